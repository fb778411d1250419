// How work is shared among peers, and which chain wins. Every time here is virtual.
#include <fmt/core.h>

#include "sim/stage.hpp"

namespace petal::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Leaves the wallet 700, after a spend at the far end that only a carried coin reveals.
void mine_history(Stage& stage, Height blocks) {
    const Transaction spent = stage.payment(5000);
    stage.chain.mine({spent, stage.payment(700)});
    stage.chain.mine_empty(blocks - 2);
    stage.chain.mine({Stage::spend_of(spent)});
}

constexpr Balance right_balance = complete_balance(700);

/// The seconds that a sync takes when the quickest peer fails in this way as it is first asked for blocks.
double seconds_after_failure(const std::function<void(Stage&, Node&)>& fault) {
    Stage stage;
    mine_history(stage, 400);
    Node& failing = stage.add_node();
    failing.latency = 1ms;
    stage.add_node();
    bool asked = false;
    failing.hears = [&](const wire::Message& message) {
        asked |= asks_for_proofs(message);
        return !asked;
    };
    stage.start({.attesters = 1});
    EXPECT_TRUE(stage.app.run_until([&] { return asked; }, 1s));
    fault(stage, failing);
    must(stage.finish());
    EXPECT_EQ(stage.app.balance(), right_balance);
    return stage.internet.seconds();
}

TEST(Peers, WorkMovesOffASilentPeerWithin15Seconds) {
    EXPECT_LT(seconds_after_failure([](Stage& stage, Node& node) { stage.internet.mute(node); }), 15);
}

TEST(Peers, WorkMovesOffAVanishedPeerAtOnce) {
    const auto vanish = [](Stage& stage, Node& node) {
        node.door = Node::Door::refuses;
        stage.internet.cut(node);
    };
    EXPECT_LT(seconds_after_failure(vanish), 1);
}

TEST(Peers, APrunedPeerIsAskedOnlyForWhatItKeeps) {
    Stage stage;
    mine_history(stage, 1000);
    Node& pruned = stage.add_node();
    pruned.options.services &= ~wire::service::network;
    pruned.latency = 1ms;
    stage.add_node();
    EXPECT_LT(stage.sync(), 1);
    EXPECT_EQ(stage.app.balance(), right_balance);
    EXPECT_THAT(stage.all<PeerDropped>(), IsEmpty());
}

TEST(Peers, APrunedPeerAloneIsNamedAsTheObstacle) {
    Stage stage;
    mine_history(stage, 1000);
    stage.add_node().options.services &= ~wire::service::network;
    stage.start();
    EXPECT_THAT(stage.finish(1s).error().message, HasSubstr("pruned"));
    EXPECT_FALSE(stage.app.balance().complete);
}

TEST(Peers, ALonePeerAtOneKilobyteASecondFinishes) {
    Stage stage;
    mine_history(stage, 2500);
    Node& node = stage.add_node();
    node.bytes_per_second = 1000;
    node.fragment = 500;
    stage.sync();
    EXPECT_EQ(stage.app.balance(), right_balance);
    EXPECT_THAT(stage.all<PeerDropped>(), IsEmpty());
}

TEST(Peers, TheLastPeerLeftFinishesWithoutACrossCheck) {
    Stage stage;
    mine_history(stage, 400);
    stage.add_node();
    Node& leaving = stage.add_node();
    stage.start();
    stage.app.run_for(100ms);
    leaving.door = Node::Door::refuses;
    stage.internet.cut(leaving);
    must(stage.finish(15s));
    EXPECT_EQ(stage.app.balance(), right_balance);
    EXPECT_FALSE(stage.app.status().cross_checked);

    leaving.door = Node::Door::open;
    stage.sync();
    EXPECT_TRUE(stage.app.status().cross_checked);
}

TEST(Peers, OneAttesterOnRequestFetchesEachBlockOnce) {
    for (const std::uint32_t attesters : {1, 2}) {
        Stage stage;
        mine_history(stage, 400);
        for (int i = 0; i < 3; ++i) stage.add_node();
        stage.sync({.attesters = attesters});
        EXPECT_EQ(stage.all<Progress>().back().totals.blocks, 400 * attesters);
        EXPECT_EQ(stage.app.status().cross_checked, attesters == 2);
        EXPECT_EQ(stage.app.balance(), right_balance);
    }
}

TEST(Peers, ANewTipGetsASecondAttesterWhoExposesTheFirst) {
    Stage stage;
    mine_history(stage, 10);
    const Transaction hidden = stage.payment(40);
    Node& liar = stage.add_node();
    liar.options.omit = [&](const Transaction& tx) { return tx == hidden; };
    Node& honest = stage.add_node();
    stage.follow();

    stage.chain.mine({hidden});
    stage.internet.show(liar, stage.view());
    stage.app.run_for(4s);
    EXPECT_FALSE(stage.app.balance().complete);
    EXPECT_THAT(stage.app.status().waiting_for, HasSubstr("second peer"));

    stage.internet.show(honest, stage.view());
    stage.app.run_for(1s);
    EXPECT_EQ(stage.app.balance(), (Balance{.confirmed = 740, .complete = true, .spendable = 740}));
    const std::vector<PeerDropped> dropped = stage.all<PeerDropped>();
    ASSERT_EQ(dropped.size(), 1);
    EXPECT_EQ(dropped[0].peer, liar.endpoint.text());
    EXPECT_TRUE(dropped[0].misbehaved);
}

/// As on mainnet, each block brings some 6 kB of decoys, and half of their coins are soon spent.
View heavy_chain() {
    Stage stage;
    std::deque<Transaction> unspent;
    for (int height = 1; height <= 6000; ++height) {
        const Bytes decoy = decoy_of(stage.own_script(), height);
        unspent.push_back(
            loopback::spend({loopback::made_up_outpoint(height)}, {{9, decoy}, {0, Bytes(5500, 0x6a)}}));
        std::vector<Transaction> transactions{unspent.back()};
        if (unspent.size() > 100) {
            if (height % 2 == 0) transactions.push_back(Stage::spend_of(unspent.front()));
            unspent.pop_front();
        }
        stage.chain.mine(std::move(transactions));
    }
    return stage.view();
}

TEST(Peers, EightAreQuickerThanOneAndASlowOneCostsLittle) {
    constexpr double rate = 250e3;
    const View chain = heavy_chain();
    double megabytes = 0;
    const auto seconds = [&](int peers, double first_rate) {
        Stage stage;
        for (int i = 0; i < peers; ++i) {
            Node& node = stage.internet.add_node(chain);
            node.bytes_per_second = i == 0 ? first_rate : rate;
            node.latency = 40ms;
            node.fragment = 16'384;
        }
        const double taken = stage.sync();
        EXPECT_EQ(stage.app.status().cross_checked, peers > 1);
        const ScanTotals totals = stage.all<Progress>().back().totals;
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
    Stage stage(Keyring::singles(), network);
    mine_history(stage, 20);
    for (int i = 0; i < 30; ++i) {
        Node& node = stage.add_node();
        if (i % 10 != 0) node.options.services &= ~wire::service::bloom;
        if (i % 10 == 1) node.door = Node::Door::ignores;
        stage.internet.dns["seed.petal.test"].push_back(node.endpoint.host);
    }
    stage.app.start({});
    must(stage.finish(30s));
    EXPECT_EQ(stage.app.balance(), right_balance);
    EXPECT_TRUE(stage.app.status().cross_checked);

    stage.internet.dns.clear();
    stage.chain.mine();
    stage.publish();
    stage.app.start({});
    must(stage.finish(5s));
    EXPECT_EQ(stage.app.status().scanned_height, 21);
}

TEST(Status, NamesWhatItWaitsFor) {
    Stage stage;
    mine_history(stage, 20);
    Node& node = stage.add_node();
    const auto after = [&](Duration time) {
        stage.app.run_for(time);
        return stage.app.status().waiting_for;
    };
    const auto swallow = [](const wire::Message& message) {
        return !std::holds_alternative<wire::Headers>(message) &&
               !std::holds_alternative<wire::Pong>(message);
    };
    node.door = Node::Door::refuses;
    stage.start({.follow = true});
    EXPECT_THAT(after(1s), HasSubstr("connection refused"));
    node.door = Node::Door::open;
    node.says = swallow;
    EXPECT_EQ(after(5s), "headers");
    EXPECT_THAT(after(15s), HasSubstr("headers from 127.1.0.1:18444, which is slow or silent"));
    node.says = {};
    EXPECT_EQ(after(2min), "");
    EXPECT_EQ(stage.app.balance(), right_balance);

    must(stage.app.stop());
    stage.start({.until = 25});
    EXPECT_EQ(after(5s), "block 25: the chain ends at 20");
}

TEST(Chain, AReorgOfAnyDepthListsWhatItUndid) {
    for (const Height depth : {1, 4500}) {
        Stage stage;
        const Transaction kept = stage.payment(700);
        const Transaction lost = stage.payment(30);
        const Transaction spend = Stage::spend_of(kept);
        stage.chain.mine({kept});
        stage.chain.mine({lost, spend});
        stage.chain.mine_empty(depth - 1);
        const BlockHash old_tip = stage.chain.tip();
        Node& moving = stage.add_node();
        stage.add_node();  // It stays on the losing branch.
        stage.follow();
        EXPECT_EQ(stage.app.balance().confirmed, 30);

        stage.chain.rewind(1);
        stage.chain.mine_empty(depth + 1);
        stage.internet.show(moving, stage.view());
        stage.app.run_for(20s);
        EXPECT_EQ(stage.app.status().header_hash, stage.chain.tip());
        EXPECT_EQ(stage.app.balance(),
                  (Balance{.confirmed = 700, .pending = -670, .complete = true, .spendable = 700}));
        const std::vector<Reorg> reorgs = stage.all<Reorg>();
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
    Stage stage(Keyring::singles(), network);
    mine_history(stage, 5);
    stage.add_node();
    stage.follow();

    loopback::Chain cheap(network);
    while (cheap.height() < 54'000) cheap.mine({}, loopback::anyone_script(), cheap.tip_time() + 1201);
    const Node& flooder = stage.internet.add_node(std::make_shared<const loopback::Chain>(std::move(cheap)));
    must(stage.app.stop());
    stage.file.store.database().execute(
        "CREATE TEMP TRIGGER guard BEFORE INSERT ON headers BEGIN SELECT RAISE(ABORT, 'a header was "
        "stored'); END");
    stage.file.store.commit();
    stage.sync();
    EXPECT_EQ(stage.app.status().header_hash, stage.chain.tip());
    EXPECT_EQ(stage.app.balance(), right_balance);
    const std::vector<PeerDropped> dropped = stage.all<PeerDropped>();
    ASSERT_EQ(dropped.size(), 1);
    EXPECT_EQ(dropped[0].peer, flooder.endpoint.text());
    EXPECT_THAT(dropped[0].reason, HasSubstr("too little work"));
}

TEST(Chain, TooLittleWorkIsNeverSynced) {
    Network network = test_network();
    network.minimum_work = ChainWork::from_hex("40").value();  // Each block has 2.
    Stage stage(Keyring::singles(), network);
    mine_history(stage, 30);
    stage.add_node();
    stage.start();
    EXPECT_THAT(stage.finish().error().message, HasSubstr("too little work"));
    stage.follow();
    EXPECT_THAT(stage.all<Synced>(), IsEmpty());
    EXPECT_FALSE(stage.app.balance().complete);

    stage.chain.mine();
    stage.publish();
    stage.app.run_for(1s);
    EXPECT_EQ(stage.app.balance(), right_balance);
}

TEST(Chain, AStaleTipIsNeverSynced) {
    Network network = test_network();
    network.max_tip_age = 24h;
    Stage stage(Keyring::singles(), network);
    const auto mine_aged = [&](std::chrono::seconds age) {
        const auto time =
            static_cast<std::uint32_t>((stage.internet.now().wall - age).time_since_epoch().count());
        stage.chain.mine({}, loopback::anyone_script(), time);
        stage.publish();
    };
    mine_history(stage, 30);
    stage.add_node();
    mine_aged(25h);
    stage.start();
    EXPECT_THAT(stage.finish().error().message, HasSubstr("25 hours old"));
    stage.follow();
    EXPECT_THAT(stage.all<Synced>(), IsEmpty());

    mine_aged(23h);
    stage.app.run_for(1s);
    EXPECT_EQ(stage.app.balance(), right_balance);
    stage.app.run_for(65min);
    EXPECT_FALSE(stage.app.balance().complete);
    EXPECT_THAT(stage.app.status().waiting_for, HasSubstr("a recent block"));
}

}  // namespace
}  // namespace petal::sim
