// Unconfirmed transactions, and what peers can learn from the messages that they get.
#include <fmt/core.h>

#include "crypto/hash.hpp"
#include "privacy/base_filter.hpp"
#include "sim/economy.hpp"
#include "sim/stage.hpp"

namespace petal::sim {
namespace {

using testing::ElementsAre;

class Unconfirmed : public testing::Test, public Stage {
protected:
    Unconfirmed() {
        chain.mine({coin});
        add_node();
        add_node();
        follow();
    }

    void relay(const Transaction& tx) {
        chain.mempool().add(tx);
        publish();
        app.run_for(1s);
    }

    /// Only the second node offers these.
    void forge(const std::vector<Transaction>& transactions) {
        loopback::Chain own = chain;
        for (const Transaction& tx : transactions) own.mempool().add(tx);
        internet.show(internet.nodes[1], std::make_shared<const loopback::Chain>(std::move(own)));
        app.run_for(30s);
    }

    [[nodiscard]] std::vector<TxState> states_of(const Transaction& tx) const {
        std::vector<TxState> states;
        for (const TransactionChanged& changed : all<TransactionChanged>()) {
            if (changed.entry.txid == tx.txid()) states.push_back(changed.entry.state);
        }
        return states;
    }

    const Transaction coin = payment(5000);
};

TEST_F(Unconfirmed, APaymentIsPendingUntilItConfirms) {
    const Transaction paid = payment(40);
    relay(paid);
    EXPECT_EQ(app.balance(),
              (Balance{.confirmed = 5000, .pending = 40, .complete = true, .spendable = 5000}));
    chain.mine({paid});
    publish();
    app.run_for(1s);
    EXPECT_EQ(app.balance(), (Balance{.confirmed = 5040, .complete = true, .spendable = 5040}));
    EXPECT_THAT(states_of(paid), ElementsAre(TxState::pending, TxState::confirmed));
}

TEST_F(Unconfirmed, ADoubleSpendThatPaysSomeoneElseIsSeen) {
    const Transaction paid = payment(40);
    relay(paid);
    relay(loopback::spend({paid.inputs()[0].previous}, {{39, loopback::stranger_script(77)}}));
    EXPECT_THAT(states_of(paid), ElementsAre(TxState::pending, TxState::conflicted));
    EXPECT_EQ(app.balance().pending, 0);
}

TEST_F(Unconfirmed, WhatNoPeerOffersExpires) {
    const Transaction paid = payment(40);
    relay(paid);
    chain.mempool().remove(paid.txid());
    internet.show(internet.nodes[0], view());
    app.run_for(1h);
    EXPECT_EQ(app.balance().pending, 40);
    publish();
    app.run_for(22min);
    EXPECT_THAT(states_of(paid), ElementsAre(TxState::pending, TxState::expired));
    EXPECT_EQ(app.history().size(), 1);
}

TEST_F(Unconfirmed, AForgedSpendLeavesTheCoinAlone) {
    const std::vector<Coin> before = app.coins();
    forge({spend_of(coin)});
    EXPECT_EQ(app.balance(),
              (Balance{.confirmed = 5000, .pending = -5000, .complete = true, .spendable = 5000}));
    EXPECT_EQ(app.coins(), before);
}

TEST_F(Unconfirmed, TenThousandFakesEvictOnlyEachOther) {
    const std::vector<Coin> before = app.coins();
    const Transaction real = payment(40);
    chain.mempool().add(real);
    internet.show(internet.nodes[0], view());
    app.run_for(1s);

    std::vector<Transaction> fakes;
    fakes.reserve(10'000);
    while (fakes.size() < 10'000) fakes.push_back(payment(1'000'000));
    int fetched = 0;
    internet.nodes[1].says = [&](const wire::Message& message) {
        fetched += std::holds_alternative<wire::Tx>(message) ? 1 : 0;
        return true;
    };
    forge(fakes);
    EXPECT_EQ(fetched, 10'000) << "what was evicted must not be fetched again";
    EXPECT_THAT(states_of(fakes.back()), ElementsAre(TxState::pending));
    EXPECT_THAT(states_of(real), ElementsAre(TxState::pending));
    EXPECT_EQ(app.balance().confirmed, 5000);
    EXPECT_EQ(app.coins(), before);
    EXPECT_EQ(file.read([](store::Store& store) { return store.unconfirmed().size(); }),
              wallet::UnconfirmedPool::max_entries);
}

TEST(UnconfirmedPayment, ToAScriptBeyondTheRangeIsSeenOnceTheRangeGrows) {
    const Keyring& keyring = Keyring::ranged();
    Stage stage(keyring);  // It starts with two scripts of each keychain.
    stage.chain.mine();
    stage.chain.mempool().add(loopback::spend({loopback::made_up_outpoint(1)},
                                              {{1, keyring.scripts(0)[0]}, {40, keyring.scripts(0)[3]}}));
    stage.add_node();
    stage.follow();
    EXPECT_EQ(stage.app.balance().pending, 1);
    stage.chain.mine({loopback::payment(keyring.scripts(0)[1], 700, 2)});
    stage.publish();
    stage.app.run_for(5s);
    EXPECT_EQ(stage.app.balance(), complete_balance(700, 41));
}

TEST(UnconfirmedSpend, IsHeardFromAPeerWhoseFilterHadFallenBehind) {
    Stage stage;
    stage.chain.mine();
    Node& attester = stage.add_node();
    Node& bystander = stage.add_node();
    stage.start({.attesters = 1, .follow = true});
    stage.app.run_for(5s);
    const Transaction paid = stage.payment(40);
    stage.chain.mine({paid});
    stage.internet.show(attester, stage.view());
    stage.app.run_for(5s);

    attester.door = Node::Door::refuses;
    stage.internet.cut(attester);
    stage.chain.mempool().add(Stage::spend_of(paid));
    stage.internet.show(bystander, stage.view());
    stage.app.run_for(5s);
    EXPECT_EQ(stage.app.balance(), complete_balance(40, -40));
}

TEST(UnconfirmedSpend, ThatConfirmsAsSomeoneElsesIsReportedGone) {
    Stage stage;
    stage.file.reset(scan::initial_state(stage.network, Height{2}, {}).value());
    const Transaction paid = stage.payment(40);
    const Transaction spend = Stage::spend_of(paid);
    stage.chain.mine();
    stage.chain.mine({paid, spend});
    stage.add_node();
    stage.follow();

    // A reorg moves the coin to before the birthday. The spend then turns up in a whole block.
    stage.chain.rewind(0);
    stage.chain.mine({paid});
    stage.chain.mine_empty(2);
    stage.publish();
    stage.app.run_for(5s);
    must(stage.app.stop());
    stage.chain.mine({spend, stage.payment(700)});
    stage.publish();
    stage.internet.nodes[0].options.services |= wire::service::compact_filters;
    stage.app.start({.named_peers = stage.internet.endpoints(), .mode = ScanMode::compact});
    must(stage.finish());

    const HistoryEntry last = stage.all<TransactionChanged>().back().entry;
    EXPECT_EQ(last.txid, spend.txid());
    EXPECT_EQ(last.state, TxState::expired);
}

/// Each message that peers get, and when, over one eventful run, by a wallet that watches these scripts.
/// Nothing if coins were trimmed, which is allowed to depend on whose they are.
std::vector<std::string> transcript(const Keyring& watched, const Keyring& paid, std::uint64_t seed) {
    Stage stage(watched);
    stage.file.store.database().execute(
        "CREATE TEMP TABLE trims (height); CREATE TEMP TRIGGER note_trim AFTER UPDATE OF dropped_at ON coins "
        "WHEN new.dropped_at IS NOT NULL BEGIN INSERT INTO trims VALUES (new.dropped_at); END");
    Dice dice(seed);
    Economy economy(dice, paid, {.busy_percent = 60}, test_network());
    economy.mine(25);
    for (int count = dice.between(1, 6); count > 0; --count)
        stage.internet.add_node(economy.view()).latency = 1ms * dice.between(1, 50);
    std::vector<std::string> sent;
    stage.internet.on_request = [&](const Node& node, PeerId, const wire::Message& message) {
        sent.push_back(fmt::format("{} {} {} {}", stage.internet.seconds(), node.endpoint.host,
                                   wire::command_of(message),
                                   to_hex(crypto::sha256(wire::encode_payload(message)))));
    };

    const sync::EngineOptions options{.named_peers = stage.internet.endpoints(),
                                      .goal = {.follow = true},
                                      .tuning = {.reload_after = 12, .first_window = 4, .parallel_above = 4}};
    stage.app.start(options);
    for (int turn = 0; turn < 40; ++turn) {
        stage.app.run_for(dice.one_of<Duration>({50ms, 5s, 5s, 5min}));
        const int change = dice.between(0, 9);
        if (change == 0) economy.mine(1);
        if (change == 1) economy.reorganise(economy.chain().height() - 3, 4);
        if (change == 2) economy.replace();
        if (change == 3) economy.evict();
        if (change == 4) stage.internet.cut(dice.pick(stage.internet.nodes));
        if (change == 5) {
            must(stage.app.stop());
            stage.app.start(options);
        }
        if (change > 5) economy.relay();
        for (Node& node : stage.internet.nodes) stage.internet.show(node, economy.view());
    }
    if (stage.file.store.database().query("SELECT 1 FROM trims").step()) return {};
    return sent;
}

TEST(Privacy, TwinsThatOwnDifferentMatchesSendTheSameBytes) {
    // The economy pays the first twin's scripts, and their first three decoys.
    const Keyring& first = Keyring::singles();
    std::vector<Bytes> decoys;
    for (std::size_t i = 0; i < first.entries().size(); ++i)
        decoys.push_back(decoy_of(first.scripts(i)[0], 1));
    const Keyring second = Keyring::of_scripts(decoys);
    int compared = 0;
    // In the first, a reorg undoes a transaction that only one twin has whole, and a peer offers it again.
    for (std::uint64_t seed = 709; seed < 709 + 40; ++seed) {
        const std::vector<std::string> one = transcript(first, first, seed);
        const std::vector<std::string> other = transcript(second, first, seed);
        if (one.empty() || other.empty()) continue;
        ++compared;
        const auto parting = std::mismatch(one.begin(), one.end(), other.begin(), other.end());
        EXPECT_EQ(parting.first == one.end() ? "" : *parting.first,
                  parting.second == other.end() ? "" : *parting.second)
            << "seed " << seed;
    }
    EXPECT_GE(compared, 30);
}

TEST(Privacy, EveryPeerGetsTheSameBase) {
    Stage stage;
    stage.chain.mine_empty(2000);
    for (int i = 0; i < 8; ++i) stage.add_node();
    const BloomFilter base = stage.file.read([](store::Store& store) { return store.filter().base.filter; });
    std::set<const Node*> sent_base;
    stage.internet.on_request = [&](const Node& node, PeerId, const wire::Message& message) {
        const auto* load = std::get_if<wire::FilterLoad>(&message);
        if (load == nullptr) return;
        // With no coin to carry, a filter is the base or else holds nothing.
        if (load->filter == base) sent_base.insert(&node);
        EXPECT_TRUE(load->filter == base || load->filter.bits_set() == 0);
        EXPECT_EQ(load->filter.tweak(), base.tweak());
        EXPECT_EQ(load->filter.size(), privacy::geometry);
    };
    stage.sync();
    EXPECT_EQ(sent_base.size(), 8);
}

TEST(Privacy, AReloadFollows500MatchedOutputs) {
    // One output matches in each block, and is spent in the next, so a fresh filter is always sharper.
    Stage stage;
    OutPoint coin = loopback::made_up_outpoint(1);
    for (int height = 1; height <= 2000; ++height) {
        const Transaction tx = loopback::spend({coin}, {{1, decoy_of(stage.own_script(), height)}});
        coin = {tx.txid(), 0};
        stage.chain.mine({tx});
    }
    stage.add_node();
    std::vector<int> matched_under_each;
    stage.internet.on_request = [&](const Node&, PeerId, const wire::Message& message) {
        if (std::holds_alternative<wire::FilterLoad>(message)) matched_under_each.push_back(0);
    };
    stage.internet.on_filtering = [&](const auto&...) { ++matched_under_each.back(); };
    stage.sync();
    ASSERT_GE(matched_under_each.size(), 2);
    matched_under_each.pop_back();
    // What was in flight at the 500th is still served under the old filter.
    EXPECT_THAT(matched_under_each, testing::Each(testing::AllOf(testing::Ge(500), testing::Le(1000))));
}

}  // namespace
}  // namespace petal::sim
