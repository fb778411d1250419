// The command's peak memory, with a large wallet and with hostile peers on loopback.
#include <atomic>
#include <csignal>
#include <fstream>
#include <list>
#include <thread>

#include "base/codec.hpp"
#include "crypto/random.hpp"
#include "support/process.hpp"
#include "support/socket.hpp"
#include "unit/client/fixture.hpp"
#include "wire/v2_responder.hpp"

namespace petal::test {
namespace {

using namespace std::chrono_literals;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;
#endif

/// Unlike `ru_maxrss`, this owes nothing to the parent.
double peak_megabytes(const Process& process) {
    std::ifstream status("/proc/" + std::to_string(process.pid()) + "/status");
    double kilobytes = 0;
    for (std::string word; status >> word;) {
        if (word == "VmHWM:" && status >> kilobytes) return kilobytes * 1024 / 1e6;
    }
    throw std::runtime_error("the process has ended");
}

enum class PeersAs { named_under_balanced, strangers_under_auto };

/// Follows these peers until the wallet is right and `enough` holds.
void expect_right_within(double megabytes, const Chain& chain, const std::vector<Endpoint>& peers,
                         const std::function<bool()>& enough,
                         PeersAs peers_as = PeersAs::named_under_balanced) {
    const bool named = peers_as == PeersAs::named_under_balanced;
    const TempDirectory directory;
    const bool segwit = chain.network().payments.segwit;
    const Client client = must(
        Client::create(directory.path(), {.network = chain.network(),
                                          .watch = {{segwit ? descriptor() : key_hashes}},
                                          .privacy = must(Privacy::parse(named ? "balanced" : "auto"))}));
    std::vector<std::string> words{PETAL_COMMAND, "--wallet", directory.path(), "sync", "--follow"};
    for (const Endpoint& peer : peers)
        words.insert(words.end(), {named ? "--connect" : "--add-peer", peer.text()});
    Process petal(words);
    const auto give_up = std::chrono::steady_clock::now() + Process::patience;
    while (!must(client.balance()).complete || must(client.status()).header_hash != chain.tip() ||
           !enough()) {
        ASSERT_TRUE(petal.running() && std::chrono::steady_clock::now() < give_up) << petal.err();
        std::this_thread::sleep_for(50ms);
    }
    const double peak = peak_megabytes(petal);
    petal.signal(SIGINT);
    petal.wait();
    EXPECT_EQ(holdings_of(client), holdings_on(chain, segwit ? own_scripts() : std::set{key_hash_script(0)}));
    std::cout << "peak memory: " << peak << " MB\n";
    EXPECT_TRUE(sanitized || peak < megabytes) << peak;
}

TEST(Memory, IsBoundedWithTwentyThousandTransactions) {
    const std::set<Bytes> own = own_scripts();
    const std::vector<Bytes> scripts(own.begin(), own.end());
    Chain chain(regtest());
    for (std::uint64_t seed = 0; seed < 20'000;) {
        std::vector<Transaction> block;
        for (; block.size() < 100; ++seed) {
            std::vector<TxOutput> outputs(seed % 500 == 0 ? 2000 : 1);
            for (std::size_t i = 0; i < outputs.size(); ++i)
                outputs[i] = {
                    1000, i % 2 == 0 ? scripts[(seed + i) % scripts.size()] : loopback::stranger_script(i)};
            const OutPoint input =
                seed % 4 == 3 ? OutPoint{block.back().txid(), 0} : loopback::made_up_outpoint(seed);
            block.push_back(loopback::spend({input}, std::move(outputs)));
        }
        chain.mine(std::move(block));
    }
    const Server server = must(Server::start(chain));
    expect_right_within(100, chain, {server.endpoint()}, [] { return true; });
}

/// Its outputs are as small as can be on the wire, which makes it as large as can be once decoded.
Transaction bulky(std::size_t bytes, std::uint64_t seed, const Bytes& script = {}) {
    std::vector<TxOutput> outputs((bytes - 200) / 9);
    outputs[0] = {1, script};
    return loopback::spend({loopback::made_up_outpoint(seed)}, std::move(outputs));
}

Bytes frame(const wire::Message& message) {
    return wire::v1_frame(regtest().magic, wire::command_of(message), wire::encode_payload(message));
}

/// One connection of a hostile peer. Every call throws once the client has gone.
class Link {
public:
    Link(Socket socket, const Chain& its_chain, std::atomic<std::size_t>& sent, bool encrypted)
        : chain(its_chain), socket_(std::move(socket)), sent_(sent) {
        if (encrypted) transport_ = std::make_unique<wire::Responder>(regtest().magic, crypto::random_u64);
    }

    void send(const wire::Message& message) {
        transport_->send(message);
        write(transport_->take_output());
    }

    void write(ByteView bytes) {
        if (!socket_.write(bytes)) throw std::runtime_error("closed");
        sent_ += bytes.size();
    }

    [[noreturn]] void flood(const Bytes& bytes) {
        while (true) write(bytes);
    }

    wire::Message read() {
        while (true) {
            if (std::optional<wire::Message> message = must(transport_->next())) return std::move(*message);
            write(transport_->take_output());
            const Bytes bytes = socket_.read_some();
            if (bytes.empty()) throw std::runtime_error("closed");
            transport_->receive(bytes);
        }
    }

    /// As an honest node would.
    void answer(const wire::Message& message) {
        for (loopback::Messages replies = session_.begin(chain, message);; replies = session_.resume(chain)) {
            for (const wire::Message& reply : replies) send(reply);
            if (!session_.busy()) return;
        }
    }

    /// Is honest up to the first message of this kind, which it leaves unanswered.
    template <typename Kind>
    Kind serve_until() {
        for (wire::Message message = read();; message = read()) {
            if (const auto* wanted = std::get_if<Kind>(&message)) return *wanted;
            answer(message);
        }
    }

    const Chain& chain;

private:
    Socket socket_;
    std::atomic<std::size_t>& sent_;
    std::unique_ptr<wire::Transport> transport_ = std::make_unique<wire::V1Transport>(chain.network().magic);
    loopback::Session session_;
};

using Conduct = void (*)(Link&);

Bytes repeated(const Bytes& bytes, int times) {
    Bytes all;
    while (times-- > 0) Writer(all).bytes(bytes);
    return all;
}

const Bytes& largest_transaction() {
    static const Bytes bytes = frame(wire::Tx{bulky(wire::max_payload_size, 0)});
    return bytes;
}

void huge_counts(Link& link) {
    static std::atomic<std::size_t> turn = 0;
    const std::array commands{"inv", "headers", "addrv2", "tx", "merkleblock", "notfound"};
    const std::string_view command = commands[turn++ % commands.size()];
    Bytes payload(command == "tx" ? 4 : command == "merkleblock" ? 84 : 0, 1);
    Writer(payload).compact_size(0xffff'ffff);
    Bytes bytes = wire::v1_frame(regtest().magic, command, payload);
    if (command == "notfound") std::fill_n(&bytes[16], 4, 0xff);
    link.serve_until<wire::GetHeaders>();
    link.flood(bytes);
}

void floods_of_each_kind(Link& link) {
    wire::Inv inv;
    for (std::uint64_t i = 0; i < wire::max_inv_items; ++i)
        inv.items.push_back({wire::InvType::tx, loopback::made_up_outpoint(i).txid.bytes});
    const std::vector addresses(wire::max_addresses,
                                wire::NetAddress{0, ~0ULL, 99, Bytes(wire::max_address_size), 1});
    Bytes bytes = wire::v1_frame(regtest().magic, "unheardof", Bytes(wire::max_payload_size));
    for (const wire::Message& message : loopback::Messages{
             inv, wire::NotFound{inv.items}, wire::GetData{inv.items}, wire::AddrV2{addresses}, wire::Pong{},
             MerkleBlock{{}, 16'000, std::vector<Hash256>(16'000), Bytes(4000, 0xff)}}) {
        Writer(bytes).bytes(frame(message));
    }
    link.serve_until<wire::Mempool>();
    link.flood(bytes);
}

void huge_transactions(Link& link) {
    link.serve_until<wire::GetHeaders>();
    link.flood(largest_transaction());
}

void huge_encrypted_transactions(Link& link) {
    static const wire::Message tx = wire::Tx{bulky(wire::max_payload_size, 0)};
    link.serve_until<wire::GetHeaders>();
    while (true) link.send(tx);
}

/// Holds back the last byte, so that the rest has to be kept.
void unfinished_messages(Link& link) {
    link.serve_until<wire::GetHeaders>();
    link.write(ByteView(largest_transaction()).first(largest_transaction().size() - 1));
    while (true) link.read();
}

/// As large as Bitcoin Cash allows.
const Bytes& largest_proof() {
    constexpr std::uint32_t count = 64'000'000 / MerkleBlock::min_transaction_size;
    static const Bytes bytes = wire::v1_frame(
        cash().magic, "merkleblock",
        MerkleBlock{{}, count, std::vector<Hash256>(count), Bytes(count * 3 / 8, 0xff)}.encode());
    return bytes;
}

void huge_proofs(Link& link) {
    link.serve_until<wire::GetHeaders>();
    link.flood(largest_proof());
}

void unfinished_proofs(Link& link) {
    link.serve_until<wire::GetHeaders>();
    link.write(ByteView(largest_proof()).first(largest_proof().size() - 1));
    while (true) link.read();
}

void matching_everything(Link& link) {
    while (true) {
        link.serve_until<wire::FilterLoad>();
        link.answer(wire::FilterLoad{must(BloomFilter::create({0, 0}, 0, BloomUpdate::none))});
    }
}

void header_branches(Link& link) {
    static const std::vector<Bytes> branches = [] {
        std::vector<Bytes> frames;
        for (std::uint64_t seed = 0; seed < 3; ++seed) {
            Chain branch(regtest());
            wire::Headers headers;
            while (headers.headers.size() < wire::max_headers)
                headers.headers.push_back(branch.mine({}, loopback::stranger_script(seed))->header);
            frames.push_back(frame(headers));
        }
        return frames;
    }();
    link.serve_until<wire::GetHeaders>();
    for (std::size_t i = 0;; ++i) link.write(branches[i % branches.size()]);
}

void a_byte_a_second(Link& link) {
    link.serve_until<wire::GetHeaders>();
    for (const std::uint8_t& byte : largest_transaction()) {
        link.write({&byte, 1});
        std::this_thread::sleep_for(1s);
    }
}

void never_reading(Link& link) {
    link.serve_until<wire::GetHeaders>();
    link.flood(repeated(frame(wire::Ping{1}), 10'000));
}

void made_up_payments(Link& link) {
    static std::atomic<std::uint64_t> seed = 1'000'000;
    const Bytes script = own_script(0);
    link.serve_until<wire::Mempool>();
    while (true) {
        const Transaction tx = bulky(100'000, ++seed, script);
        link.write(frame(wire::Inv{{{wire::InvType::tx, tx.txid().bytes}}}));
        for (wire::GetData asked = link.serve_until<wire::GetData>();
             asked.items.at(0).hash != tx.txid().bytes; asked = link.serve_until<wire::GetData>()) {
            link.answer(asked);
        }
        link.write(frame(wire::Tx{tx}));
    }
}

/// Announces and sends new transactions as fast as they are asked for. Every hundredth pays the wallet.
void endless_relay(Link& link) {
    static std::atomic<std::uint64_t> seed = 1'000'000;
    const Bytes script = own_script(0);
    link.answer(link.serve_until<wire::SendHeaders>());
    while (true) {
        std::map<Hash256, Transaction> unsent;
        wire::Inv inv;
        for (int i = 0; i < 2000; ++i) {
            const std::uint64_t number = ++seed;
            const Transaction tx =
                bulky(i == 0 ? 100'000 : 400, number, number % 100 == 0 ? script : Bytes{});
            inv.items.push_back({wire::InvType::tx, tx.txid().bytes});
            unsent.emplace(tx.txid().bytes, tx);
        }
        link.send(inv);
        while (!unsent.empty()) {
            const wire::GetData asked = link.serve_until<wire::GetData>();
            if (asked.items.at(0).type != wire::InvType::tx) link.answer(asked);
            for (const wire::InvItem& item : asked.items) {
                if (const auto tx = unsent.extract(item.hash)) link.send(wire::Tx{tx.mapped()});
            }
        }
    }
}

/// Listens on loopback, and treats each connection alike.
class HostilePeer {
public:
    HostilePeer(Conduct conduct, const Chain& chain)
        : thread_([this, conduct, &chain] {
              while (!stopping_) {
                  const std::size_t sent_before = sent_;
                  try {
                      Link link(listener_.accept(), chain, sent_, conduct == huge_encrypted_transactions);
                      if (!stopping_) conduct(link);
                  } catch (const std::runtime_error&) {
                      // An encrypted handshake that it does not speak is no turn.
                      connections_ended_ += sent_ > sent_before ? 1 : 0;
                  }
              }
          }) {}
    HostilePeer(const HostilePeer&) = delete;
    HostilePeer& operator=(const HostilePeer&) = delete;
    ~HostilePeer() {
        stopping_ = true;
        (void)Socket::connected(endpoint());
        thread_.join();
    }

    [[nodiscard]] Endpoint endpoint() const { return listener_.local(); }
    [[nodiscard]] std::size_t sent() const { return sent_; }
    /// It was thrown out, or has sent this much.
    [[nodiscard]] bool had_its_turn(std::size_t bytes) const {
        return connections_ended_ > 0 || sent_ >= bytes;
    }

private:
    Socket listener_ = Socket::listening();
    std::atomic<bool> stopping_ = false;
    std::atomic<std::size_t> sent_ = 0;
    std::atomic<int> connections_ended_ = 0;
    std::thread thread_;
};

struct Role {
    Conduct conduct;
    /// How much it must have sent before the test may end.
    std::size_t bytes;
};

/// Eight peers share these roles, beside one honest peer.
void withstand(const std::vector<Role>& roles, const Chain& chain, double megabytes) {
    const Server honest = must(Server::start(chain));
    std::list<HostilePeer> hostile;
    std::vector<Endpoint> peers;
    for (std::size_t i = 0; i < 8; ++i)
        peers.push_back(hostile.emplace_back(roles[i % roles.size()].conduct, chain).endpoint());
    peers.push_back(honest.endpoint());
    expect_right_within(megabytes, chain, peers, [&] {
        std::size_t i = 0;
        return std::all_of(hostile.begin(), hostile.end(), [&](const HostilePeer& peer) {
            return peer.had_its_turn(roles[i++ % roles.size()].bytes);
        });
    });
}

void withstand(const std::vector<Role>& roles) {
    Chain chain = paying_chain(20);
    for (std::uint64_t seed = 0; seed < 12; ++seed) chain.mine({bulky(1'000'000, 5000 + seed)});
    chain.mine_empty(wire::max_headers);
    add_payments(chain, 20);
    withstand(roles, chain, 100);
}

constexpr std::size_t plenty = 40'000'000;

TEST(HostilePeers, EachOfAnotherKind) {
    withstand({{huge_counts, plenty},
               {floods_of_each_kind, plenty},
               {huge_transactions, plenty},
               {matching_everything, 1},
               {header_branches, plenty},
               {a_byte_a_second, 1},
               {never_reading, plenty},
               {made_up_payments, 5'000'000}});
}

TEST(HostilePeers, AllWithHugeTransactions) {
    withstand({{huge_transactions, plenty}});
}

TEST(HostilePeers, AllWithHugeEncryptedTransactions) {
    if (!encryption_available()) GTEST_SKIP() << "this build lacks BIP324";
    withstand({{huge_encrypted_transactions, plenty}});
}

TEST(HostilePeers, AllWithUnfinishedMessagesButOne) {
    std::vector<Role> roles(7, {unfinished_messages, wire::max_payload_size - 1000});
    roles.push_back({huge_transactions, plenty});
    withstand(roles);
}

TEST(HostilePeers, AllWithTheLargestProofsOfBitcoinCash) {
    Chain chain(cash());
    chain.mine({loopback::payment(key_hash_script(0), 10'000, 1)});
    std::vector<Role> roles(7, {unfinished_proofs, largest_proof().size() - 1});
    roles.push_back({huge_proofs, 2 * plenty});
    withstand(roles, chain, 500);
}

TEST(HostilePeers, AllMatchingEverything) {
    withstand({{matching_everything, 1}});
}

TEST(HostilePeers, AllWithFloods) {
    withstand({{floods_of_each_kind, plenty}, {made_up_payments, 5'000'000}});
}

TEST(HostilePeers, TwoStrangersWithEndlessRelay) {
    const Chain chain = paying_chain(20);
    const HostilePeer first(endless_relay, chain);
    const HostilePeer second(endless_relay, chain);
    expect_right_within(
        60, chain, {first.endpoint(), second.endpoint()},
        [&] { return first.sent() + second.sent() >= 3 * plenty; }, PeersAs::strangers_under_auto);
}

TEST(HostilePeers, AllWithHugeCountsOrNeverReading) {
    withstand({{huge_counts, plenty}, {huge_counts, plenty}, {huge_counts, plenty}, {never_reading, plenty}});
}

}  // namespace
}  // namespace petal::test
