// The client as an app embeds it, against loopback nodes.
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "chain/header_cursor.hpp"
#include "client/event_queue.hpp"
#include "support/process.hpp"
#include "support/socket.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

using namespace std::chrono_literals;

class Embedding : public testing::Test {
protected:
    TempDirectory directory;
    Server server = must(Server::start(paying_chain(12)));
    Client client = must(Client::create(directory.path(), small_wallet()));
};

/// Reads what is queued, and gives the confirmed transactions that it tells of.
std::set<Txid> drain(Client& client) {
    std::set<Txid> told;
    while (const std::optional<Event> event = client.next_event(0ms)) {
        const auto* changed = std::get_if<TransactionChanged>(&*event);
        if (changed != nullptr && changed->entry.height) told.insert(changed->entry.txid);
    }
    return told;
}

TEST_F(Embedding, ClientsComeAndGoWhilePaymentsArriveAndTheNodeRestarts) {
    const SyncOptions options = from(server, true);
    const std::uint16_t port = server.endpoint().port;
    Chain chain = server.chain();
    std::optional<Server> node(std::move(server));
    for (std::uint32_t round = 0; round < 1000; ++round) {
        if (round % 50 == 40) node.reset();
        if (round % 50 == 0 && !node) node.emplace(must(Server::start(chain, {.port = port})));

        Client brief = must(Client::open(directory.path()));
        must(brief.start(options));
        if (round % 5 == 0) {
            const Transaction paid = loopback::payment(own_script(round % 30), 5000, 1000 + round);
            const auto pay = [&](Chain& on) {
                round % 10 == 0 ? on.mempool().add(paid) : (void)on.mine({paid});
            };
            pay(chain);
            if (node) node->update(pay);
        }
        std::this_thread::sleep_for(round % 17 * 300us);
        if (round % 2 == 0) brief.stop();
        if (round % 6 == 0) must(brief.start(options));
    }
    node.emplace(must(Server::start(chain, {.port = port})));
    must(client.sync(from(*node)));
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
}

TEST_F(Embedding, AFollowerCatchesUpWhenItsNodeReturns) {
    must(client.start(from(server, true)));
    await<Synced>(client);
    Chain chain = server.chain();
    const std::uint16_t port = server.endpoint().port;
    server = must(Server::start(Chain(regtest())));
    await<PeerDropped>(client);
    add_payments(chain, 3);
    server = must(Server::start(chain, {.port = port}));
    await_height(client, chain.height());
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
}

TEST_F(Embedding, AnotherProcessHoldsOnlyTheRightToSyncAndOnlyWhileItLives) {
    Process other({PETAL_COMMAND, "--wallet", directory.path(), "sync", "--follow", "--connect",
                   server.endpoint().text()});
    while (other.running() && !must(client.balance()).complete) std::this_thread::sleep_for(5ms);
    EXPECT_EQ(code_of(client.sync(from(server))), ErrorCode::busy) << other.err();
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    EXPECT_EQ(must(client.reserve_address()).index, 12U);
    other.signal(SIGKILL);
    other.wait();
    must(client.sync(from(server)));
    EXPECT_EQ(must(client.next_address()).index, 13U);
}

TEST_F(Embedding, TheHandlerMayCallAnything) {
    std::size_t told = 0;
    must(client.sync(from(server, true), [&](const Event& event) {
        if (const auto* changed = std::get_if<TransactionChanged>(&event)) {
            // The commit came first.
            EXPECT_EQ(must(client.transaction(changed->entry.txid)).txid(), changed->entry.txid);
            EXPECT_FALSE(must(client.proof(changed->entry.txid)).empty());
            ++told;
        }
        if (!std::holds_alternative<Synced>(event)) return;
        EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
        EXPECT_EQ(must(client.reserve_address()).index, 12U);
        EXPECT_EQ(code_of(client.start(from(server))), ErrorCode::busy);
        client.stop();
        must(client.rescan());
    }));
    EXPECT_EQ(told, must(client.history()).size());
}

TEST_F(Embedding, SyncReturnsThoughItsHandlerTakesTheLastEvent) {
    must(client.sync(from(server, true), [&](const Event&) {
        client.stop();
        drain(client);
    }));
    bool nested = false;
    must(client.sync(from(server, true), [&](const Event&) {
        if (std::exchange(nested, true)) return;
        client.stop();
        EXPECT_TRUE(must(client.sync(from(server))).complete);
    }));
}

TEST_F(Embedding, AHandlerThatThrowsStopsTheRun) {
    EXPECT_THROW(
        (void)client.sync(from(server, true), [](const Event&) { throw std::logic_error("the app's"); }),
        std::logic_error);
    EXPECT_TRUE(must(client.sync(from(server))).complete);
}

TEST_F(Embedding, NoWalletEventIsLostWithoutAReader) {
    must(client.start(from(server, true)));
    while (!must(client.balance()).complete) std::this_thread::sleep_for(5ms);
    client.stop();
    EXPECT_EQ(drain(client).size(), holdings_on(server.chain()).history.size());
}

TEST_F(Embedding, ASleepingHandlerHoldsUpNeitherTheSyncNorItsStopping) {
    std::atomic<bool> stopped = false;
    std::thread stopper([&] {
        while (!must(client.balance()).complete) std::this_thread::sleep_for(5ms);
        client.stop();
        stopped = true;
    });
    std::size_t told = 0;
    must(client.sync(from(server, true), [&](const Event& event) {
        while (!stopped) std::this_thread::sleep_for(1ms);
        told += std::holds_alternative<TransactionChanged>(event) ? 1 : 0;
    }));
    stopper.join();
    EXPECT_EQ(told, holdings_on(server.chain()).history.size());
}

TEST(EventQueue, KeepsEveryWalletEventButOnlyTheNewestNotices) {
    client::EventQueue queue;
    queue.push(TransactionChanged{{.state = TxState::confirmed}});
    for (Height i = 0; i < 50'000; ++i) {
        queue.push(Progress{.header_height = i});
        queue.push(PeerDropped{});
    }
    queue.push(Stopped{});
    std::vector<Event> events;
    while (std::optional<Event> event = queue.pop(std::chrono::milliseconds::min())) events.push_back(*event);
    ASSERT_EQ(events.size(), client::EventQueue::max_notices + 3);
    EXPECT_TRUE(std::holds_alternative<TransactionChanged>(events.front()));
    EXPECT_EQ(std::get<Progress>(events[events.size() - 3]).header_height, 49'999);
    EXPECT_TRUE(std::holds_alternative<Stopped>(events.back()));
}

TEST_F(Embedding, TheLastOfManyReservedAddressesIsFound) {
    for (int i = 0; i < 500; ++i) must(client.reserve_address());
    server.update([](Chain& chain) { chain.mine({loopback::payment(own_script(499), 777, 499)}); });
    const Holdings expected = holdings_on(server.chain(), own_scripts(500));
    client = must(Client::open(directory.path()));
    must(client.sync(from(server)));
    EXPECT_EQ(holdings_of(client), expected);

    WalletOptions restore = small_wallet();
    restore.gap_limit = 500;
    Client restored = must(Client::create(directory.path() / "restored", restore));
    must(restored.sync(from(server)));
    EXPECT_EQ(holdings_of(restored), expected);
}

TEST_F(Embedding, AnAddressReservedWhileFollowingIsWatched) {
    must(client.start(from(server, true)));
    await<Synced>(client);
    while (must(client.reserve_address()).index < 99) {
    }
    server.update([](Chain& chain) { chain.mine({loopback::payment(own_script(99), 777, 99)}); });
    await_height(client, server.chain().height());
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    EXPECT_TRUE(must(client.balance()).complete);
}

TEST_F(Embedding, WatchAddsAndRescanLosesNothing) {
    server.update([](Chain& chain) { add_payments(chain, 7, 1); });
    must(client.sync(from(server)));
    const Holdings first = holdings_on(server.chain());

    must(client.watch({{descriptor(1)}}));
    EXPECT_FALSE(must(client.balance()).complete);
    EXPECT_EQ(holdings_of(client), first);
    must(client.sync(from(server)));
    std::set<Bytes> both = own_scripts();
    both.merge(own_scripts(100, 1));
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain(), both));

    must(client.watch({{descriptor(1)}}));
    EXPECT_TRUE(must(client.balance()).complete) << "nothing was added";
    for (const std::optional<Height> height : {std::optional<Height>(), {0}, {9}, {1'000'000}}) {
        must(client.rescan(height));
        EXPECT_EQ(holdings_of(client), holdings_on(server.chain(), both));
        EXPECT_TRUE(must(client.sync(from(server))).complete);
        EXPECT_EQ(holdings_of(client), holdings_on(server.chain(), both));
    }
    EXPECT_EQ(code_of(client.rescan(-1)), ErrorCode::invalid_argument);
}

TEST_F(Embedding, HeadersAheadOfTheScanSurviveAStop) {
    const auto no_blocks = [](const wire::Message& message) {
        return std::holds_alternative<MerkleBlock>(message) ? loopback::Messages{}
                                                            : loopback::Messages{message};
    };
    const Server headers_only = must(Server::start(server.chain(), {.rewrite = no_blocks}));
    const Height tip = server.chain().height();
    must(client.start(from(headers_only)));
    await<Progress>(client, [&](const Progress& progress) { return progress.header_height == tip; });
    client = must(Client::open(directory.path()));
    const Status status = must(client.status());
    EXPECT_EQ(status.header_height, tip);
    EXPECT_EQ(status.scanned_height, 0);
    must(client.rescan(tip));
    must(client.sync(from(server)));
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
}

Anchor anchor_at(const Chain& chain, Height height) {
    chain::HeaderCursor cursor(chain.network(), chain.start());
    for (Height at = 1; at <= height; ++at)
        must(
            cursor.advance(chain.block_at(at)->header, chain.hash_at(at), UnixTime(std::chrono::years(100))));
    const BlockHeader& header = chain.block_at(height)->header;
    return {height, header.hash(), header.time, header.bits, cursor.work()};
}

TEST_F(Embedding, ARescanFromBeforeTheCheckpointLosesNothing) {
    for (const bool reorg : {false, true}) {
        WalletOptions options = small_wallet();
        options.checkpoint = anchor_at(server.chain(), 8);
        Client late = must(Client::create(directory.path() / (reorg ? "a" : "b"), options));
        must(late.sync(from(server)));
        const Holdings since = holdings_of(late);
        EXPECT_FALSE(since.history.empty());
        EXPECT_LT(since.history.size(), holdings_on(server.chain()).history.size());

        must(late.rescan(1));
        EXPECT_EQ(holdings_of(late), since);
        EXPECT_FALSE(must(late.balance()).complete);
        if (reorg) server.update([](Chain& chain) { chain.rewind(11), chain.mine_empty(10); });
        EXPECT_TRUE(must(late.sync(from(server))).complete);
        EXPECT_EQ(holdings_of(late), holdings_on(server.chain()));
    }
}

TEST(OwnNetwork, WorksAndIsNeverTakenForAnother) {
    Network own = regtest();
    own.name = "example";
    own.magic = {1, 2, 3, 4};
    own.addresses.bech32_prefix = "ex";
    own.anchors.front().hash.bytes[0] ^= 1;
    const Server server = must(Server::start(paying_chain(5, own)));
    const TempDirectory directory;
    must(Client::create(directory.path(), small_wallet(own)));

    Client client = must(Client::open(directory.path(), own));
    must(client.sync(from(server)));
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    EXPECT_THAT(must(client.next_address()).address, testing::StartsWith("ex1"));

    EXPECT_EQ(code_of(Client::open(directory.path())), ErrorCode::wrong_network);
    EXPECT_EQ(code_of(Client::open(directory.path(), regtest())), ErrorCode::wrong_network);
    own.anchors = regtest().anchors;
    EXPECT_EQ(code_of(Client::open(directory.path(), own)), ErrorCode::wrong_network);
}

/// Discovery with no real lookup, and no connection but to the test's own node.
class Discovery : public testing::Test {
protected:
    struct Dials {
        std::mutex mutex;
        std::set<Endpoint> asked;
    };

    [[nodiscard]] Network seeded() const {
        Network network = regtest();
        network.port = server.endpoint().port;
        network.dns_seeds = {{"seed.invalid", {}}};
        return network;
    }

    static std::vector<wire::NetAddress> private_addresses() {
        std::vector<wire::NetAddress> addresses;
        Bytes unique_local(16, 1);
        unique_local[0] = 0xfd;
        for (const Bytes& ip : {Bytes{10, 0, 0, 1},
                                {192, 168, 1, 1},
                                {172, 16, 0, 9},
                                {127, 0, 0, 2},
                                {169, 254, 7, 7},
                                {100, 64, 0, 1},
                                unique_local}) {
            addresses.push_back(
                {0, ~0ULL, ip.size() == 4 ? wire::network_id::ipv4 : wire::network_id::ipv6, ip, 8333});
        }
        return addresses;
    }

    [[nodiscard]] SyncOptions options(const Result<std::vector<std::string>>& answer) const {
        SyncOptions stubs{.timeout = 4min};
        stubs.resolver = [answer](const std::string&) { return answer; };
        stubs.dialer = [log = dials, node = server.endpoint()](const Endpoint& peer) -> Result<int> {
            const std::lock_guard lock(log->mutex);
            log->asked.insert(peer);
            if (peer != node) return fail(ErrorCode::network, "refused by the test");
            return Socket::connected(node).release();
        };
        return stubs;
    }

    [[nodiscard]] SyncOptions with_dns() const { return options(std::vector{server.endpoint().host}); }
    [[nodiscard]] SyncOptions without_dns() const {
        return options(fail(ErrorCode::network, "no such name"));
    }

    TempDirectory directory;
    std::shared_ptr<Dials> dials = std::make_shared<Dials>();
    std::atomic<int> gossiped = 0;
    Server server = must(Server::start(
        paying_chain(5),
        {.session = {.addresses = private_addresses()}, .rewrite = [this](wire::Message message) {
             gossiped += std::holds_alternative<wire::AddrV2>(message) ? 1 : 0;
             return loopback::Messages{std::move(message)};
         }}));
    Client client = must(Client::create(directory.path(), {seeded(), {{descriptor()}}, 20, {1e-6, 100}}));
};

TEST_F(Discovery, AFailureOfDnsIsNamedAndARememberedPeerMakesUpForIt) {
    EXPECT_THAT(error_of(client.sync(without_dns())), HasSubstr("every DNS seed failed"));
    EXPECT_THAT(must(client.status()).waiting_for, HasSubstr("no such name"));

    must(client.sync(with_dns()));
    server.update([](Chain& chain) { add_payments(chain, 3); });
    client = must(Client::open(directory.path(), seeded()));
    must(client.sync(without_dns()));
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
}

TEST_F(Discovery, PrivateAddressesFromGossipNeverReachTheDialer) {
    for (int run = 0; run < 2; ++run) must(client.sync(with_dns()));
    EXPECT_GT(gossiped, 0);
    const std::lock_guard lock(dials->mutex);
    EXPECT_EQ(dials->asked, std::set{server.endpoint()});
}

TEST_F(Discovery, AnUnpaddedFilterGoesToNoStranger) {
    Client bare = must(Client::create(directory.path() / "bare", small_wallet(seeded())));
    EXPECT_EQ(code_of(bare.sync(with_dns())), ErrorCode::invalid_argument);
    const std::lock_guard lock(dials->mutex);
    EXPECT_TRUE(dials->asked.empty());
}

}  // namespace
}  // namespace petal::test
