// What a broadcast says to peers, and what it concludes from their answers.
#include <future>

#include "broadcast/broadcaster.hpp"
#include "store/wallet_directory.hpp"
#include "support/socket.hpp"
#include "unit/broadcast/spender.hpp"

namespace petal::test {
namespace {

using Delivering = Spender;
using enum BroadcastState;

/// Lets a test change each message of one kind that a node sends, or drop it by returning false.
template <typename T, typename Change>
Server::Options changing(Change change) {
    return {.rewrite = [change](wire::Message message) {
        T* const sent = std::get_if<T>(&message);
        return sent == nullptr || change(*sent) ? loopback::Messages{std::move(message)}
                                                : loopback::Messages{};
    }};
}

/// A node that passes each transaction on to this one.
Server::Options linked_to(Node& other) {
    return {.observe = [&other](const wire::Message& message) {
        if (const auto* sent = std::get_if<wire::Tx>(&message)) other.add(sent->tx);
    }};
}

TEST_F(Delivering, NeedsNoBloomServiceAndSendsWitnessesWhateverIsAsked) {
    Server::Options options = changing<wire::GetData>([](wire::GetData& request) {
        request.items.at(0).type = wire::InvType::tx;
        return true;
    });
    options.session.services = wire::service::network | wire::service::witness;
    options.encryption = false;
    const Node plain(funded_chain(), options);

    const Transaction tx = paying(500);
    EXPECT_EQ(must(client.broadcast(tx, via({&plain}))), (Broadcast{tx.txid(), delivered, ""}));
    EXPECT_TRUE(plain.holds(tx));
    EXPECT_EQ(plain.received<wire::Inv>().size(), 1);
    EXPECT_EQ(plain.received<wire::Tx>().size(), 1);
    EXPECT_THAT(plain.received<wire::FilterLoad>(), IsEmpty());
    EXPECT_THAT(plain.received<wire::GetHeaders>(), IsEmpty());
}

TEST_F(Delivering, KeepsToTheEncryptionAndTheProxyThatAreAskedFor) {
    const Node plain(funded_chain(), {.encryption = false});
    SyncOptions options = via({&plain});
    options.encryption = Encryption::require;
    EXPECT_THAT(error_of(client.broadcast(paying(500), options)), HasSubstr("BIP324"));

    const Socket dead_proxy = Socket::bound();
    options = {.peers = options.peers, .timeout = 1s, .proxy = dead_proxy.local().text()};
    EXPECT_EQ(code_of(client.broadcast(paying(500), options)), ErrorCode::timed_out);
    EXPECT_THAT(plain.received<wire::Version>(), IsEmpty());
}

TEST_F(Delivering, ANodeThatHasItAlreadyIsNoFailure) {
    const Transaction tx = paying(500);
    node.add(tx);
    EXPECT_EQ(must(client.broadcast(tx, via({&node}))).state, delivered);
    EXPECT_EQ(must(client.broadcast(tx, via({&node}))).state, delivered);
    EXPECT_EQ(node.received<wire::Tx>().size(), 2);

    node.mine({tx});
    must(client.sync(via({&node})));
    EXPECT_EQ(must(client.broadcast(tx, via({&node}))).state, confirmed);
    EXPECT_EQ(node.received<wire::Tx>().size(), 2);
}

TEST_F(Delivering, IsSeenOnlyFromThePeerThatWasKeptOut) {
    const Node near(funded_chain(), linked_to(node));
    const Transaction unrelated =
        signed_spend({loopback::made_up_outpoint(9)}, {{5'000, loopback::stranger_script(9)}});
    for (const Transaction& tx : {paying(500), unrelated}) {
        EXPECT_EQ(must(client.broadcast(tx, via({&near, &node}))).state, seen);
    }
    EXPECT_THAT(node.received<wire::Tx>(), IsEmpty());
    EXPECT_THAT(node.received<wire::Inv>(), IsEmpty());
    EXPECT_THAT(unconfirmed(), ElementsAre(std::pair(paying(500).txid(), TxState::pending)));
}

TEST_F(Delivering, IsNotSeenIfTheNodeThatReadItRefusedIt) {
    const Node strict(funded_chain(), {.session = {.refuse = [](const Transaction&) { return true; }}});
    SyncOptions options = via({&strict, &node});
    options.timeout = 5s;
    EXPECT_EQ(must(client.broadcast(paying(500), options)).state, delivered);
    EXPECT_FALSE(node.holds(paying(500)));
}

TEST_F(Delivering, AnEchoFromTheSameNodeShowsNothingAndIsFetchedLikeAnyMatch) {
    must(client.start(via({&node}, true)));
    await_height(client, 1);
    const Transaction tx = paying(500);
    must(client.broadcast(tx, via({&node})));
    // The node answers in order, so the client has dealt with the echo once it has a later payment.
    const Transaction later = loopback::payment(own_script(3), 1'000, 3);
    node.add(later);
    await_state(later, TxState::pending);

    EXPECT_THAT(states(), ElementsAre(delivered));
    EXPECT_THAT(figures(), ElementsAre(150'000, 1'000 - 30'500, 50'000));
    EXPECT_THAT(unconfirmed(), testing::SizeIs(2));
    std::vector<wire::InvItem> asked;
    for (const wire::GetData& request : node.received<wire::GetData>())
        asked.insert(asked.end(), request.items.begin(), request.items.end());
    EXPECT_THAT(asked, testing::Contains(wire::InvItem{wire::InvType::tx, tx.txid().bytes}));
}

TEST_F(Delivering, AScanningPeerThatWasNotToldCanEchoIt) {
    const Node near(funded_chain(), linked_to(node));
    must(client.start(via({&node}, true)));
    await_height(client, 1);
    must(must(Client::open(directory.path())).broadcast(paying(500), via({&near})));
    await_state(paying(500), seen);
}

TEST_F(Delivering, CitesTheFeeFloorAndStaysQueued) {
    const Node dear(funded_chain(), {.session = {.fee_floor = 2'001}});
    const std::string floor = "fee floor (feefilter) is 2.001 sat/vB, and the transaction pays 2 sat/vB";
    // It has 115 virtual bytes.
    EXPECT_THAT(error_of(client.broadcast(paying(230), via({&dear}))), HasSubstr(floor));
    EXPECT_THAT(states(), ElementsAre(queued));
    EXPECT_THAT(must(client.broadcasts()).at(0).note, HasSubstr(floor));
    EXPECT_THAT(dear.received<wire::Tx>(), IsEmpty());

    EXPECT_EQ(must(client.broadcast(paying(230), via({&dear, &node}))),
              (Broadcast{paying(230).txid(), delivered, ""}));
    EXPECT_EQ(must(client.broadcast(paying(231), via({&dear}))).state, delivered);
    const Transaction unrelated = signed_spend({loopback::made_up_outpoint(9)}, paying(0).outputs());
    EXPECT_THAT(must(client.broadcast(unrelated, via({&dear}))).note, HasSubstr("fee is unknown"));
}

TEST_F(Delivering, NamesANodeThatTakesNoTransactions) {
    const Node blocks_only(funded_chain(), changing<wire::Version>([](wire::Version& version) {
                               version.relay = false;
                               return true;
                           }));
    EXPECT_THAT(error_of(client.broadcast(paying(500), via({&blocks_only}))), HasSubstr("-blocksonly"));
    const Node downloading(funded_chain(),
                           {.session = {.fee_floor = std::numeric_limits<std::int64_t>::max()}});
    EXPECT_THAT(error_of(client.broadcast(paying(500), via({&downloading}))), HasSubstr("still downloading"));
    EXPECT_THAT(states(), ElementsAre(queued));
}

TEST_F(Delivering, IsNotDeliveredUntilThePongAndStopEndsTheWait) {
    std::promise<void> read;
    std::atomic<int> pongs = 0;
    Node mute(funded_chain(), changing<wire::Pong>([&](wire::Pong&) {
                  if (++pongs == 2) read.set_value();
                  return pongs == 1;
              }));
    auto outcome =
        std::async(std::launch::async, [&] { return client.broadcast(paying(500), via({&mute})); });
    read.get_future().wait();
    client.stop();
    EXPECT_THAT(error_of(outcome.get()), HasSubstr("stopped before a peer had read it"));
    EXPECT_THAT(states(), ElementsAre(queued));

    must(client.sync(via({&node})));
    EXPECT_TRUE(node.holds(paying(500)));
    EXPECT_THAT(states(), ElementsAre(delivered));
}

TEST_F(Delivering, GivesUpOnANodeThatHangsUpOnIt) {
    std::atomic<bool> read = false;
    std::optional<Node> touchy;
    Server::Options options = changing<wire::Pong>([&](wire::Pong&) {
        if (!read.exchange(false)) return true;
        touchy->server.disconnect_all();
        return false;
    });
    options.observe = [&](const wire::Message& message) {
        read = read || std::holds_alternative<wire::Tx>(message);
    };
    options.session.refuse = [](const Transaction&) { return true; };
    touchy.emplace(funded_chain(), options);
    EXPECT_THAT(error_of(client.broadcast(paying(500), via({&*touchy}))), HasSubstr("hung up on being sent"));
    EXPECT_EQ(touchy->received<wire::Tx>().size(), 2);
}

TEST_F(Delivering, FindsPeersThroughSeedsAndSendsParentsFirst) {
    WalletOptions seeded = small_wallet();
    seeded.network.dns_seeds = {{"seed.invalid", {}}};
    seeded.network.port = node.server.endpoint().port;
    const TempDirectory other;
    Client stranger = must(Client::create(other.path(), seeded));
    const Transaction parent = paying(500);
    const Transaction child = signed_spend({{parent.txid(), 1}}, {{60'000, loopback::stranger_script(2)}});
    must(stranger.queue_broadcast(parent));

    const auto resolver =
        [address = node.server.endpoint().host](const std::string&) -> Result<std::vector<std::string>> {
        return std::vector{address};
    };
    EXPECT_EQ(must(stranger.broadcast(child, {.resolver = resolver})).state, delivered);
    const std::vector<wire::Tx> sent = node.received<wire::Tx>();
    ASSERT_EQ(sent.size(), 2);
    EXPECT_EQ(sent[0].tx, parent);
    EXPECT_EQ(sent[1].tx, child);
}

TEST_F(Delivering, AFollowingSyncTriesEverLessOftenAndNeverStops) {
    must(client.queue_broadcast(paying(500)));
    store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
    const scan::ScanState state = store.scan_state();
    const Random random = [] { return 0; };
    scan::Reports reports;
    Now now{Instant(24h), {}};
    broadcast::Broadcaster broadcaster(regtest(), store, state, {{{{"127.0.0.1", 1}}}, true}, random, reports,
                                       now);

    // No socket is opened: each dial is refused here, on a virtual clock.
    std::vector<std::int64_t> rests;
    for (Instant idle_since = never; rests.size() < 10;) {
        std::vector<Action> actions;
        broadcaster.advance(actions, true, now);
        bool dialled = false;
        for (const Action& action : actions) {
            if (const auto* dial = std::get_if<action::Dial>(&action)) {
                broadcaster.on_closed(dial->peer, "refused", now);
                dialled = true;
            }
        }
        if (!broadcaster.busy()) idle_since = std::min(idle_since, now.steady);
        if (broadcaster.busy() && idle_since != never)
            rests.push_back((now.steady - std::exchange(idle_since, never)) / 1s);
        ASSERT_NE(broadcaster.next_deadline(), never);
        if (!dialled) now.steady = broadcaster.next_deadline();
    }
    EXPECT_THAT(rests, ElementsAre(15, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600));
}

}  // namespace
}  // namespace petal::test
