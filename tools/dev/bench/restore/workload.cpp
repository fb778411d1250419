#include "workload.hpp"

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include <fmt/core.h>

#include "chain/work.hpp"
#include "crypto/hash.hpp"
#include "keys/descriptor.hpp"
#include "node/harness/node_wallet.hpp"
#include "primitives/script.hpp"

namespace petal::bench {
namespace {

namespace fs = std::filesystem;
using test::must;

/// Coinbases mature, and one is split up, before the traffic starts.
constexpr Height warm_up_blocks = 102;
constexpr std::size_t bytes_per_request = 4'000'000;

test::NodeOptions node_options(const fs::path& directory) {
    // Regtest's self-checks walk the whole chain for each block.
    return {.arguments = {"-datadir=" + directory.string(), "-checkblockindex=0", "-checkmempool=0",
                          "-checkblocks=1", "-maxtipage=1000000000", "-dbcache=2000", "-maxconnections=200"}};
}

std::vector<std::vector<Bytes>> derive(const std::string& descriptor, std::uint32_t count) {
    return must(keys::Descriptor::parse(descriptor, test::RealNode::network().addresses))
        .at(0)
        .scripts(0, count);
}

class Miner {
public:
    Miner(const ChainShape& shape, test::RealNode& node, test::NodeWallet& wallet)
        : shape_(shape), node_(node), wallet_(wallet), tip_(node.block_at(0).header) {
        const test::Account account;
        const std::uint32_t spends_with_change = shape.payments / 6 + 1;
        wallet.import(account, shape.payments, spends_with_change);
        receiving_ = derive(account.watch_items()[0], shape.payments);
        change_ = derive(account.watch_items()[1], spends_with_change);
        for (std::uint32_t i = 0; i < shape.payments; ++i) {
            payment_heights_.push_back(warm_up_blocks + 1 +
                                       static_cast<Height>(random_() % (shape.blocks - warm_up_blocks)));
        }
        std::sort(payment_heights_.begin(), payment_heights_.end());
    }

    void mine() {
        for (Height height = 1; height <= shape_.blocks; ++height) {
            std::vector<Transaction> transactions;
            if (height == warm_up_blocks) transactions.push_back(split_first_coinbase());
            if (height > warm_up_blocks) transactions = traffic(height);
            add_block(height, std::move(transactions));
        }
        submit();
    }

private:
    /// As long as a P2WPKH, and spent with a witness of the same size, but of a version that needs no
    /// signature.
    Bytes stranger_script() {
        Bytes program(20);
        std::generate(program.begin(), program.end(),
                      [&] { return static_cast<std::uint8_t>(random_() | 1); });
        return script::pay_to_witness(2, program);
    }

    static TxInput stranger_input(const OutPoint& coin) {
        TxInput input{coin};
        Writer witness(input.witness);
        witness.compact_size(2);
        witness.sized_bytes(Bytes(71, 1));
        witness.sized_bytes(Bytes(33, 2));
        return input;
    }

    OutPoint take_coin() {
        std::swap(coins_[random_() % coins_.size()], coins_.back());
        const OutPoint coin = coins_.back();
        coins_.pop_back();
        return coin;
    }

    Transaction split_first_coinbase() {
        Transaction split({stranger_input(bank_)},
                          {{bank_value_, stranger_script()}, {0, stranger_script()}, {0, stranger_script()}});
        bank_ = {split.txid(), 0};
        coins_ = {{split.txid(), 1}, {split.txid(), 2}};
        return split;
    }

    Transaction stranger_transaction() {
        Transaction tx({stranger_input(take_coin()), stranger_input(take_coin())},
                       {{0, stranger_script()}, {0, stranger_script()}, {0, stranger_script()}});
        for (std::uint32_t index = 0; index < 3; ++index) coins_.push_back({tx.txid(), index});
        return tx;
    }

    Transaction payment() {
        const Amount value = 50'000 + paid_ % 10'000;
        bank_value_ -= value;
        Transaction tx(
            {stranger_input(bank_), stranger_input(take_coin())},
            {{value, receiving_[paid_++].at(0)}, {bank_value_, stranger_script()}, {0, stranger_script()}});
        bank_ = {tx.txid(), 1};
        coins_.push_back({tx.txid(), 2});
        unspent_.push_back(tx);
        return tx;
    }

    Transaction spend() {
        const Transaction parent = std::move(unspent_.front());
        unspent_.pop_front();
        const std::uint32_t spend = paid_ / 3;
        return spend % 2 == 0 ? wallet_.sweep(parent)
                              : wallet_.spend_with_change({parent}, change_[spend / 2].at(0));
    }

    std::vector<Transaction> traffic(Height height) {
        std::vector<Transaction> transactions;
        while (paid_ < payment_heights_.size() && payment_heights_[paid_] == height) {
            transactions.push_back(payment());
            if (paid_ % 3 == 0) transactions.push_back(spend());
        }
        while (transactions.size() + 1 < shape_.transactions_per_block)
            transactions.push_back(stranger_transaction());
        return transactions;
    }

    /// With BIP34's height and BIP141's commitment.
    Transaction coinbase(Height height, const std::vector<Transaction>& transactions) {
        std::vector<Txid> wtxids(1);
        for (const Transaction& tx : transactions) wtxids.push_back({crypto::sha256d(tx.encode())});
        Bytes commitment{script::op_return, 36, 0xaa, 0x21, 0xa9, 0xed};
        Writer(commitment).bytes(crypto::sha256d({merkle_root(wtxids), Hash256{}}));

        TxInput input{{Txid{}, 0xffffffff}};
        script::append_number(input.script, static_cast<std::uint32_t>(height));
        input.script.push_back(script::op_0);
        Writer(input.witness).compact_size(1);
        Writer(input.witness).sized_bytes(Hash256{});
        Transaction tx({input}, {{height == 1 ? bank_value_ : 0, stranger_script()}, {0, commitment}});
        if (height == 1) bank_ = {tx.txid(), 0};
        return tx;
    }

    void add_block(Height height, std::vector<Transaction> transactions) {
        transactions.insert(transactions.begin(), coinbase(height, transactions));
        Block block{{0x20000000, tip_.hash(), {}, tip_.time + 60, tip_.bits, 0}, std::move(transactions)};
        block.header.merkle_root = merkle_root(block.txids());
        while (!chain::meets_target(network_, block.header)) ++block.header.nonce;
        tip_ = block.header;

        const std::string hex = to_hex(block.encode());
        unsent_bytes_ += hex.size();
        unsent_.push_back({hex});
        if (unsent_bytes_ > bytes_per_request) submit();
    }

    void submit() {
        for (const test::Json& refusal : node_.call_each("submitblock", std::exchange(unsent_, {}))) {
            if (!refusal.is_null()) throw std::runtime_error("the node refused a block: " + refusal.dump());
        }
        unsent_bytes_ = 0;
    }

    const ChainShape& shape_;
    const Network network_ = test::RealNode::network();
    test::RealNode& node_;
    test::NodeWallet& wallet_;
    std::mt19937_64 random_{1};
    BlockHeader tip_;
    std::vector<std::vector<test::Json>> unsent_;
    std::size_t unsent_bytes_ = 0;

    std::vector<OutPoint> coins_;
    OutPoint bank_;
    Amount bank_value_ = 50 * satoshis_per_coin;

    std::vector<std::vector<Bytes>> receiving_;
    std::vector<std::vector<Bytes>> change_;
    std::vector<Height> payment_heights_;
    std::uint32_t paid_ = 0;
    std::deque<Transaction> unspent_;
};

void make(const ChainShape& shape, const fs::path& directory) {
    fmt::print(stderr, "Making the chain '{}', which is kept for later runs...\n", shape.name);
    fs::remove_all(directory);
    fs::create_directories(directory);
    test::RealNode node(node_options(directory));
    test::NodeWallet wallet(node);
    Miner(shape, node, wallet).mine();
    node.call("syncwithvalidationinterfacequeue");
    const std::string expected = wallet.view().dump();

    Bytes hashes;
    for (Height first = 0; first <= shape.blocks;) {
        std::vector<std::vector<test::Json>> calls;
        while (first <= shape.blocks && calls.size() < 10'000) calls.push_back({first++});
        for (const test::Json& hash : node.call_each("getblockhash", calls)) {
            Writer(hashes).bytes(must(from_display_hex(hash.get<std::string>())));
        }
    }
    test::write_file(directory / "hashes", hashes);

    node.call("stop");
    while (fs::exists(directory / "regtest" / "bitcoind.pid"))
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    test::write_file(directory / "expected.json", bytes_of(expected));
}

}  // namespace

ServedChain::ServedChain(const ChainShape& shape, const fs::path& work, bool serves_filters)
    : directory_(work / shape.name) {
    if (!fs::exists(directory_ / "expected.json")) make(shape, directory_);
    test::NodeOptions options = node_options(directory_);
    options.bloom_filters = options.compact_filters = serves_filters;
    node_.emplace(options);
    const Bytes hashes = test::read_file(directory_ / "hashes");
    for (Reader reader(hashes); !reader.finished();) hashes_.push_back({reader.hash()});
}

test::Json ServedChain::expected() const {
    return test::Json::parse(test::read_file(directory_ / "expected.json"));
}

}  // namespace petal::bench
