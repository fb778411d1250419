// How work is shared among peers, and which chain wins. Every time here is virtual.
#include <fmt/core.h>

#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Leaves the wallet 700, after a spend at the far end that only a carried coin reveals.
void mine_history(SimFixture& fixture, Height blocks) {
    const Transaction spent = fixture.payment(5000);
    fixture.chain.mine({spent, fixture.payment(700)});
    fixture.chain.mine_empty(blocks - 2);
    fixture.chain.mine({SimFixture::spend_of(spent)});
}

constexpr Balance right_balance = complete_balance(700);

/// The seconds that a sync takes when the quickest peer fails in this way as it is first asked for blocks.
double seconds_after_failure(const std::function<void(SimFixture&, Node&)>& fault) {
    SimFixture fixture;
    mine_history(fixture, 400);
    Node& failing = fixture.add_node();
    failing.latency = 1ms;
    fixture.add_node();
    bool asked = false;
    failing.hears = [&](const wire::Message& message) {
        asked |= asks_for_proofs(message);
        return !asked;
    };
    fixture.start({.attesters = 1});
    EXPECT_TRUE(fixture.app.run_until([&] { return asked; }, 1s));
    fault(fixture, failing);
    must(fixture.finish());
    EXPECT_EQ(fixture.app.balance(), right_balance);
    return fixture.internet.seconds();
}

TEST(Peers, WorkMovesOffASilentPeerWithin15Seconds) {
    EXPECT_LT(seconds_after_failure([](SimFixture& fixture, Node& node) { fixture.internet.mute(node); }),
              15);
}

TEST(Peers, WorkMovesOffAVanishedPeerAtOnce) {
    const auto vanish = [](SimFixture& fixture, Node& node) {
        node.door = Node::Door::refuses;
        fixture.internet.cut(node);
    };
    EXPECT_LT(seconds_after_failure(vanish), 1);
}

TEST(Peers, APrunedPeerIsAskedOnlyForWhatItKeeps) {
    SimFixture fixture;
    mine_history(fixture, 1000);
    Node& pruned = fixture.add_node();
    pruned.options.services &= ~wire::service::network;
    pruned.latency = 1ms;
    fixture.add_node();
    EXPECT_LT(fixture.sync(), 1);
    EXPECT_EQ(fixture.app.balance(), right_balance);
    EXPECT_THAT(fixture.all<PeerDropped>(), IsEmpty());
}

TEST(Peers, APrunedPeerAloneIsNamedAsTheObstacle) {
    SimFixture fixture;
    mine_history(fixture, 1000);
    fixture.add_node().options.services &= ~wire::service::network;
    fixture.start();
    EXPECT_THAT(fixture.finish(1s).error().message, HasSubstr("pruned"));
    EXPECT_FALSE(fixture.app.balance().complete);
}

TEST(Peers, ALonePeerAtOneKilobyteASecondFinishes) {
    SimFixture fixture;
    mine_history(fixture, 2500);
    Node& node = fixture.add_node();
    node.bytes_per_second = 1000;
    node.fragment = 500;
    fixture.sync();
    EXPECT_EQ(fixture.app.balance(), right_balance);
    EXPECT_THAT(fixture.all<PeerDropped>(), IsEmpty());
}

TEST(Peers, TheLastPeerLeftFinishesWithoutACrossCheck) {
    SimFixture fixture;
    mine_history(fixture, 400);
    fixture.add_node();
    Node& leaving = fixture.add_node();
    fixture.start();
    fixture.app.run_for(100ms);
    leaving.door = Node::Door::refuses;
    fixture.internet.cut(leaving);
    must(fixture.finish(15s));
    EXPECT_EQ(fixture.app.balance(), right_balance);
    EXPECT_FALSE(fixture.app.status().cross_checked);

    leaving.door = Node::Door::open;
    fixture.sync();
    EXPECT_TRUE(fixture.app.status().cross_checked);
}

TEST(Peers, OneAttesterOnRequestFetchesEachBlockOnce) {
    for (const std::uint32_t attesters : {1, 2}) {
        SimFixture fixture;
        mine_history(fixture, 400);
        for (int i = 0; i < 3; ++i) fixture.add_node();
        fixture.sync({.attesters = attesters});
        EXPECT_EQ(fixture.all<Progress>().back().totals.blocks, 400 * attesters);
        EXPECT_EQ(fixture.app.status().cross_checked, attesters == 2);
        EXPECT_EQ(fixture.app.balance(), right_balance);
    }
}

TEST(Peers, ANewTipGetsASecondAttesterWhoExposesTheFirst) {
    SimFixture fixture;
    mine_history(fixture, 10);
    const Transaction hidden = fixture.payment(40);
    Node& liar = fixture.add_node();
    liar.options.omit = [&](const Transaction& tx) { return tx == hidden; };
    Node& honest = fixture.add_node();
    fixture.follow();

    fixture.chain.mine({hidden});
    fixture.internet.show(liar, fixture.view());
    fixture.app.run_for(4s);
    EXPECT_FALSE(fixture.app.balance().complete);
    EXPECT_THAT(fixture.app.status().waiting_for, HasSubstr("second peer"));

    fixture.internet.show(honest, fixture.view());
    fixture.app.run_for(1s);
    EXPECT_EQ(fixture.app.balance(), (Balance{.confirmed = 740, .complete = true, .spendable = 740}));
    const std::vector<PeerDropped> dropped = fixture.all<PeerDropped>();
    ASSERT_EQ(dropped.size(), 1);
    EXPECT_EQ(dropped[0].peer, liar.endpoint.text());
    EXPECT_TRUE(dropped[0].misbehaved);
}

/// As on mainnet, each block brings some 6 kB of decoys, and half of their coins are soon spent.
View heavy_chain() {
    SimFixture fixture;
    std::deque<Transaction> unspent;
    for (int height = 1; height <= 6000; ++height) {
        const Bytes decoy = decoy_of(fixture.own_script(), height);
        unspent.push_back(
            loopback::spend({loopback::made_up_outpoint(height)}, {{9, decoy}, {0, Bytes(5500, 0x6a)}}));
        std::vector<Transaction> transactions{unspent.back()};
        if (unspent.size() > 100) {
            if (height % 2 == 0) transactions.push_back(SimFixture::spend_of(unspent.front()));
            unspent.pop_front();
        }
        fixture.chain.mine(std::move(transactions));
    }
    return fixture.view();
}

TEST(Peers, EightAreQuickerThanOneAndASlowOneCostsLittle) {
    constexpr double rate = 250e3;
    const View chain = heavy_chain();
    double megabytes = 0;
    const auto seconds = [&](int peers, double first_rate) {
        SimFixture fixture;
        for (int i = 0; i < peers; ++i) {
            Node& node = fixture.internet.add_node(chain);
            node.bytes_per_second = i == 0 ? first_rate : rate;
            node.latency = 40ms;
            node.fragment = 16'384;
        }
        const double taken = fixture.sync();
        EXPECT_EQ(fixture.app.status().cross_checked, peers > 1);
        const ScanTotals totals = fixture.all<Progress>().back().totals;
        megabytes = static_cast<double>(totals.bytes_received) / 1e6;
        fmt::print("{} peers, the first at {} bytes a second: {:.1f} s, {:.1f} MB, {} filters\n", peers,
                   first_rate, taken, megabytes, totals.filters_sent);
        return taken;
    };
    const double one = seconds(1, rate);
    const double one_pass = megabytes;
    const double eight = seconds(8, rate);
    EXPECT_GE(one / eight, 2.4);
    EXPECT_LT(megabytes / one_pass, 2.5) << "the third pass should cost little";
    for (const double slow : {rate / 100, rate / 10}) EXPECT_LT(seconds(8, slow) / eight, 1.2);
}

TEST(Peers, AreFoundThroughDnsSeedsAndRemembered) {
    Network network = test_network();
    network.dns_seeds = {{"seed.petal.test", {}}};
    SimFixture fixture(Keyring::singles(), network);
    mine_history(fixture, 20);
    for (int i = 0; i < 30; ++i) {
        Node& node = fixture.add_node();
        if (i % 10 != 0) node.options.services &= ~wire::service::bloom;
        if (i % 10 == 1) node.door = Node::Door::ignores;
        fixture.internet.dns["seed.petal.test"].push_back(node.endpoint.host);
    }
    fixture.app.start({});
    must(fixture.finish(30s));
    EXPECT_EQ(fixture.app.balance(), right_balance);
    EXPECT_TRUE(fixture.app.status().cross_checked);

    fixture.internet.dns.clear();
    fixture.chain.mine();
    fixture.publish();
    fixture.app.start({});
    must(fixture.finish(5s));
    EXPECT_EQ(fixture.app.status().scanned_height, 21);
}

TEST(Status, NamesWhatItWaitsFor) {
    SimFixture fixture;
    mine_history(fixture, 20);
    Node& node = fixture.add_node();
    const auto after = [&](Duration time) {
        fixture.app.run_for(time);
        return fixture.app.status().waiting_for;
    };
    const auto swallow = [](const wire::Message& message) {
        return !std::holds_alternative<wire::Headers>(message) &&
               !std::holds_alternative<wire::Pong>(message);
    };
    node.door = Node::Door::refuses;
    fixture.start({.follow = true});
    EXPECT_THAT(after(1s), HasSubstr("connection refused"));
    node.door = Node::Door::open;
    node.says = swallow;
    EXPECT_EQ(after(5s), "headers");
    EXPECT_THAT(after(15s), HasSubstr("headers from 127.1.0.1:18444, which is slow or silent"));
    node.says = {};
    EXPECT_EQ(after(2min), "");
    EXPECT_EQ(fixture.app.balance(), right_balance);

    must(fixture.app.stop());
    fixture.start({.until = 25});
    EXPECT_EQ(after(5s), "block 25: the chain ends at 20");
}

TEST(Chain, AReorgOfAnyDepthListsWhatItUndid) {
    for (const Height depth : {1, 4500}) {
        SimFixture fixture;
        const Transaction kept = fixture.payment(700);
        const Transaction lost = fixture.payment(30);
        const Transaction spend = SimFixture::spend_of(kept);
        fixture.chain.mine({kept});
        fixture.chain.mine({lost, spend});
        fixture.chain.mine_empty(depth - 1);
        const BlockHash old_tip = fixture.chain.tip();
        Node& moving = fixture.add_node();
        fixture.add_node();  // It stays on the losing branch.
        fixture.follow();
        EXPECT_EQ(fixture.app.balance().confirmed, 30);

        fixture.chain.rewind(1);
        fixture.chain.mine_empty(depth + 1);
        fixture.internet.show(moving, fixture.view());
        fixture.app.run_for(20s);
        EXPECT_EQ(fixture.app.status().header_hash, fixture.chain.tip());
        EXPECT_EQ(fixture.app.balance(),
                  (Balance{.confirmed = 700, .pending = -670, .complete = true, .spendable = 700}));
        const std::vector<Reorg> reorgs = fixture.all<Reorg>();
        ASSERT_EQ(reorgs.size(), 1);
        EXPECT_EQ(reorgs[0].fork_height, 1);
        EXPECT_EQ(reorgs[0].old_height, depth + 1);
        EXPECT_EQ(reorgs[0].old_hash, old_tip);
        EXPECT_THAT(reorgs[0].undone, ElementsAre(lost.txid(), spend.txid()));
    }
}

TEST(Chain, ALowWorkFloodStoresNothing) {
    // Blocks that come late may carry the easiest target, which here has a 16,384th of the usual work.
    Network network = test_network();
    network.pow.minimum_difficulty_rule = true;
    network.pow.retarget_period = 1'000'000;
    network.anchors[0].bits = 0x1f01ffff;
    SimFixture fixture(Keyring::singles(), network);
    mine_history(fixture, 5);
    fixture.add_node();
    fixture.follow();

    loopback::Chain cheap(network);
    while (cheap.height() < 54'000) cheap.mine({}, loopback::anyone_script(), cheap.tip_time() + 1201);
    const Node& flooder =
        fixture.internet.add_node(std::make_shared<const loopback::Chain>(std::move(cheap)));
    must(fixture.app.stop());
    fixture.file.store.database().execute(
        "CREATE TEMP TRIGGER guard BEFORE INSERT ON headers BEGIN SELECT RAISE(ABORT, 'a header was "
        "stored'); END");
    fixture.file.store.commit();
    fixture.sync();
    EXPECT_EQ(fixture.app.status().header_hash, fixture.chain.tip());
    EXPECT_EQ(fixture.app.balance(), right_balance);
    const std::vector<PeerDropped> dropped = fixture.all<PeerDropped>();
    ASSERT_EQ(dropped.size(), 1);
    EXPECT_EQ(dropped[0].peer, flooder.endpoint.text());
    EXPECT_THAT(dropped[0].reason, HasSubstr("too little work"));
}

TEST(Chain, TooLittleWorkIsNeverSynced) {
    Network network = test_network();
    network.minimum_work = ChainWork::from_hex("40").value();  // Each block has 2.
    SimFixture fixture(Keyring::singles(), network);
    mine_history(fixture, 30);
    fixture.add_node();
    fixture.start();
    EXPECT_THAT(fixture.finish().error().message, HasSubstr("too little work"));
    fixture.follow();
    EXPECT_THAT(fixture.all<Synced>(), IsEmpty());
    EXPECT_FALSE(fixture.app.balance().complete);

    fixture.chain.mine();
    fixture.publish();
    fixture.app.run_for(1s);
    EXPECT_EQ(fixture.app.balance(), right_balance);
}

TEST(Chain, AStaleTipIsNeverSynced) {
    Network network = test_network();
    network.max_tip_age = 24h;
    SimFixture fixture(Keyring::singles(), network);
    const auto mine_aged = [&](std::chrono::seconds age) {
        const auto time =
            static_cast<std::uint32_t>((fixture.internet.now().wall - age).time_since_epoch().count());
        fixture.chain.mine({}, loopback::anyone_script(), time);
        fixture.publish();
    };
    mine_history(fixture, 30);
    fixture.add_node();
    mine_aged(25h);
    fixture.start();
    EXPECT_THAT(fixture.finish().error().message, HasSubstr("25 hours old"));
    fixture.follow();
    EXPECT_THAT(fixture.all<Synced>(), IsEmpty());

    mine_aged(23h);
    fixture.app.run_for(1s);
    EXPECT_EQ(fixture.app.balance(), right_balance);
    fixture.app.run_for(65min);
    EXPECT_FALSE(fixture.app.balance().complete);
    EXPECT_THAT(fixture.app.status().waiting_for, HasSubstr("a recent block"));
}

}  // namespace
}  // namespace petal::sim
