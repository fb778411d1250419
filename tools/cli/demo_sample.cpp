#include "demo_sample.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "crypto/hash.hpp"
#include "keys/bip32.hpp"
#include "keys/descriptor.hpp"

namespace petal::cli {
namespace {

constexpr Height sample_height = 3000;
/// Enough for a filter of the default rate to match a dozen or so by chance.
constexpr int strangers_per_block = 12;
constexpr Amount fee = 1'410;

struct SampleCoin {
    OutPoint outpoint;
    Amount value = 0;
};

class SampleMiner {
public:
    explicit SampleMiner(const Network& network)
        : sample_{descriptor_from_seed(crypto::sha256(bytes_of("Petal's sample wallet")), network),
                  loopback::Chain(network)},
          paths_(must(keys::Descriptor::parse(sample_.descriptor, network.addresses))) {}

    SampleCoin receive(Height height, std::uint32_t index, Amount value) {
        const Bytes script = paths_.front().scripts(index).at(0);
        return {{mine(height, loopback::payment(script, value, ++seed_), value), 0}, value};
    }

    SampleCoin spend_with_change(Height height, const SampleCoin& coin, Amount paid) {
        const Amount change = coin.value - paid - fee;
        const Transaction tx =
            loopback::spend({coin.outpoint}, {{paid, stranger()}, {change, paths_.back().scripts(0).at(0)}});
        return {{mine(height, tx, -paid - fee), 1}, change};
    }

    /// No script of the wallet's appears in a sweep, so only its outpoints can give it away.
    void sweep(Height height, const SampleCoin& first, const SampleCoin& second) {
        const Amount total = first.value + second.value;
        mine(height, loopback::spend({first.outpoint, second.outpoint}, {{total - fee, stranger()}}), -total);
    }

    Sample finish() {
        while (sample_.chain.height() < sample_height) add_block(traffic());
        return std::move(sample_);
    }

private:
    Bytes stranger() { return loopback::stranger_script(++seed_); }

    std::vector<Transaction> traffic() {
        std::vector<Transaction> transactions;
        transactions.reserve(strangers_per_block + 1);
        for (int i = 0; i < strangers_per_block; ++i) {
            const OutPoint source = loopback::made_up_outpoint(++seed_);
            transactions.push_back(loopback::spend({source}, {{250'000, stranger()}, {740'000, stranger()}}));
        }
        return transactions;
    }

    void add_block(std::vector<Transaction> transactions) {
        sample_.transactions += sample_.chain.mine(std::move(transactions))->transactions.size();
    }

    Txid mine(Height height, const Transaction& tx, Amount change) {
        while (sample_.chain.height() < height - 1) add_block(traffic());
        std::vector<Transaction> transactions = traffic();
        transactions.insert(transactions.begin() + height % strangers_per_block, tx);
        add_block(std::move(transactions));
        sample_.changes[tx.txid()] = change;
        return tx.txid();
    }

    Sample sample_;
    /// Receiving, then change.
    std::vector<keys::Descriptor> paths_;
    std::uint64_t seed_ = 0;
};

}  // namespace

std::string descriptor_from_seed(const Hash256& seed, const Network& network) {
    const std::optional<keys::ExtendedKey> key = keys::ExtendedKey::from_seed(seed);
    if (!key) throw Failure("the seed gives no key; try again");
    return fmt::format("wpkh({}/<0;1>/*)", key->public_text(network.addresses.extended_public_prefix));
}

Sample mine_sample() {
    SampleMiner miner(must(Network::named("regtest")));
    const SampleCoin first = miner.receive(212, 0, 50'000'000);
    const SampleCoin second = miner.receive(740, 1, 12'500'000);
    const SampleCoin change = miner.spend_with_change(1315, first, 20'000'000);
    miner.receive(1866, 2, 3'300'000);
    miner.sweep(2291, second, change);
    miner.receive(2804, 7, 75'000'000);
    return miner.finish();
}

}  // namespace petal::cli
