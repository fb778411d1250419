// Unconfirmed transactions, and what peers can learn from the messages that they get.
#include <fmt/core.h>

#include "crypto/hash.hpp"
#include "privacy/base_filter.hpp"
#include "sim/chain_generator.hpp"
#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

using testing::ElementsAre;

class FilteredRelay : public testing::Test, public SimFixture {
protected:
    FilteredRelay() {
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

TEST_F(FilteredRelay, APaymentIsPendingUntilItConfirms) {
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

TEST_F(FilteredRelay, ADoubleSpendThatPaysSomeoneElseIsSeen) {
    const Transaction paid = payment(40);
    relay(paid);
    relay(loopback::spend({paid.inputs()[0].previous}, {{39, loopback::stranger_script(77)}}));
    EXPECT_THAT(states_of(paid), ElementsAre(TxState::pending, TxState::conflicted));
    EXPECT_EQ(app.balance().pending, 0);
}

TEST_F(FilteredRelay, WhatNoPeerOffersExpires) {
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

TEST_F(FilteredRelay, AForgedSpendLeavesTheCoinAlone) {
    const std::vector<Coin> before = app.coins();
    forge({spend_of(coin)});
    EXPECT_EQ(app.balance(),
              (Balance{.confirmed = 5000, .pending = -5000, .complete = true, .spendable = 5000}));
    EXPECT_EQ(app.coins(), before);
}

TEST_F(FilteredRelay, TenThousandFakesEvictOnlyEachOther) {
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
    SimFixture fixture(keyring);  // It starts with two scripts of each keychain.
    fixture.chain.mine();
    fixture.chain.mempool().add(loopback::spend({loopback::made_up_outpoint(1)},
                                                {{1, keyring.scripts(0)[0]}, {40, keyring.scripts(0)[3]}}));
    fixture.add_node();
    fixture.follow();
    EXPECT_EQ(fixture.app.balance().pending, 1);
    fixture.chain.mine({loopback::payment(keyring.scripts(0)[1], 700, 2)});
    fixture.publish();
    fixture.app.run_for(5s);
    EXPECT_EQ(fixture.app.balance(), complete_balance(700, 41));
}

TEST(UnconfirmedSpend, IsHeardFromAPeerWhoseFilterHadFallenBehind) {
    SimFixture fixture;
    fixture.chain.mine();
    Node& attester = fixture.add_node();
    Node& bystander = fixture.add_node();
    fixture.start({.attesters = 1, .follow = true});
    fixture.app.run_for(5s);
    const Transaction paid = fixture.payment(40);
    fixture.chain.mine({paid});
    fixture.internet.show(attester, fixture.view());
    fixture.app.run_for(5s);

    attester.door = Node::Door::refuses;
    fixture.internet.cut(attester);
    fixture.chain.mempool().add(SimFixture::spend_of(paid));
    fixture.internet.show(bystander, fixture.view());
    fixture.app.run_for(5s);
    EXPECT_EQ(fixture.app.balance(), complete_balance(40, -40));
}

TEST(UnconfirmedSpend, ThatConfirmsAsSomeoneElsesIsReportedGone) {
    SimFixture fixture;
    fixture.file.reset(scan::initial_state(fixture.network, Height{2}, {}).value());
    const Transaction paid = fixture.payment(40);
    const Transaction spend = SimFixture::spend_of(paid);
    fixture.chain.mine();
    fixture.chain.mine({paid, spend});
    fixture.add_node();
    fixture.follow();

    // A reorg moves the coin to before the birthday. The spend then turns up in a whole block.
    fixture.chain.rewind(0);
    fixture.chain.mine({paid});
    fixture.chain.mine_empty(2);
    fixture.publish();
    fixture.app.run_for(5s);
    must(fixture.app.stop());
    fixture.chain.mine({spend, fixture.payment(700)});
    fixture.publish();
    fixture.internet.nodes[0].options.services |= wire::service::compact_filters;
    fixture.app.start({.route = {fixture.internet.endpoints()}}, ScanMode::compact);
    must(fixture.finish());

    const HistoryEntry last = fixture.all<TransactionChanged>().back().entry;
    EXPECT_EQ(last.txid, spend.txid());
    EXPECT_EQ(last.state, TxState::expired);
}

/// Each message that peers get, and when, over one eventful run, by a wallet that watches these scripts.
struct Transcript {
    /// Empty if coins were trimmed, which is allowed to depend on whose they are.
    std::vector<std::string> sent;
    /// A reorg undid a transaction of this wallet's, and a peer then offered it again.
    bool fetched_undone = false;
};

Transcript transcript(const Keyring& watched, const Keyring& paid, std::uint64_t seed) {
    SimFixture fixture(watched);
    fixture.file.store.database().execute(
        "CREATE TEMP TABLE trims (height); CREATE TEMP TRIGGER note_trim AFTER UPDATE OF dropped_at ON coins "
        "WHEN new.dropped_at IS NOT NULL BEGIN INSERT INTO trims VALUES (new.dropped_at); END");
    SeededRandom rng(seed);
    ChainGenerator generator(rng, paid, {.busy_percent = 60}, test_network());
    generator.mine(25);
    for (int count = rng.between(1, 6); count > 0; --count)
        fixture.internet.add_node(generator.view()).latency = 1ms * rng.between(1, 50);
    Transcript made;
    fixture.internet.on_request = [&](const Node& node, PeerId, const wire::Message& message) {
        if (const auto* request = std::get_if<wire::GetData>(&message)) {
            for (const Reorg& reorg : fixture.all<Reorg>()) {
                for (const Txid& txid : reorg.undone)
                    made.fetched_undone |= std::count(request->items.begin(), request->items.end(),
                                                      wire::InvItem{wire::InvType::tx, txid.bytes}) > 0;
            }
        }
        made.sent.push_back(fmt::format("{} {} {} {}", fixture.internet.seconds(), node.endpoint.host,
                                        wire::command_of(message),
                                        to_hex(crypto::sha256(wire::encode_payload(message)))));
    };

    const sync::EngineOptions options{.route = {fixture.internet.endpoints()},
                                      .goal = {.follow = true},
                                      .tuning = {.reload_after = 12, .first_window = 4, .parallel_above = 4}};
    fixture.app.start(options);
    for (int turn = 0; turn < 40; ++turn) {
        fixture.app.run_for(rng.one_of<Duration>({50ms, 5s, 5s, 5min}));
        const int change = rng.between(0, 9);
        if (change == 0) generator.mine(1);
        if (change == 1) generator.reorganise(generator.chain().height() - 3, 4);
        if (change == 2) generator.replace();
        if (change == 3) generator.evict();
        if (change == 4) fixture.internet.cut(rng.pick(fixture.internet.nodes));
        if (change == 5) {
            must(fixture.app.stop());
            fixture.app.start(options);
        }
        if (change > 5) generator.relay();
        for (Node& node : fixture.internet.nodes) fixture.internet.show(node, generator.view());
    }
    if (fixture.file.store.database().query("SELECT 1 FROM trims").step()) return {};
    return made;
}

TEST(Privacy, TwinsThatOwnDifferentMatchesSendTheSameBytes) {
    // The generator pays the first twin's scripts, and their first three decoys.
    const Keyring& first = Keyring::singles();
    std::vector<Bytes> decoys;
    for (std::size_t i = 0; i < first.entries().size(); ++i)
        decoys.push_back(decoy_of(first.scripts(i)[0], 1));
    const Keyring second = Keyring::of_scripts(decoys);
    int compared = 0;
    int undone_fetched = 0;
    for (std::uint64_t seed = 709; seed < 709 + 40; ++seed) {
        const auto [one, one_fetched_undone] = transcript(first, first, seed);
        const auto [other, other_fetched_undone] = transcript(second, first, seed);
        if (one.empty() || other.empty()) continue;
        ++compared;
        undone_fetched += one_fetched_undone != other_fetched_undone ? 1 : 0;
        const auto parting = std::mismatch(one.begin(), one.end(), other.begin(), other.end());
        EXPECT_EQ(parting.first == one.end() ? "" : *parting.first,
                  parting.second == other.end() ? "" : *parting.second)
            << "seed " << seed;
    }
    EXPECT_GE(compared, 30);
    EXPECT_GT(undone_fetched, 0) << "no reorg undid a transaction that only one twin has whole";
}

TEST(Privacy, EveryPeerGetsTheSameBase) {
    SimFixture fixture;
    fixture.chain.mine_empty(2000);
    for (int i = 0; i < 8; ++i) fixture.add_node();
    const BloomFilter base =
        fixture.file.read([](store::Store& store) { return store.filter().base.filter; });
    std::set<const Node*> sent_base;
    fixture.internet.on_request = [&](const Node& node, PeerId, const wire::Message& message) {
        const auto* load = std::get_if<wire::FilterLoad>(&message);
        if (load == nullptr) return;
        // With no coin to carry, a filter is the base or else holds nothing.
        if (load->filter == base) sent_base.insert(&node);
        EXPECT_TRUE(load->filter == base || load->filter.bits_set() == 0);
        EXPECT_EQ(load->filter.tweak(), base.tweak());
        EXPECT_EQ(load->filter.size(), privacy::geometry);
    };
    fixture.sync();
    EXPECT_EQ(sent_base.size(), 8);
}

TEST(Privacy, AReloadFollows500MatchedOutputs) {
    // One output matches in each block, and is spent in the next, so a fresh filter is always sharper.
    SimFixture fixture;
    OutPoint coin = loopback::made_up_outpoint(1);
    for (int height = 1; height <= 2000; ++height) {
        const Transaction tx = loopback::spend({coin}, {{1, decoy_of(fixture.own_script(), height)}});
        coin = {tx.txid(), 0};
        fixture.chain.mine({tx});
    }
    fixture.add_node();
    std::vector<int> matched_under_each;
    fixture.internet.on_request = [&](const Node&, PeerId, const wire::Message& message) {
        if (std::holds_alternative<wire::FilterLoad>(message)) matched_under_each.push_back(0);
    };
    fixture.internet.on_filtering = [&](const auto&...) { ++matched_under_each.back(); };
    fixture.sync();
    ASSERT_GE(matched_under_each.size(), 2);
    matched_under_each.pop_back();
    // What was in flight at the 500th is still served under the old filter.
    EXPECT_THAT(matched_under_each, testing::Each(testing::AllOf(testing::Ge(500), testing::Le(1000))));
}

}  // namespace
}  // namespace petal::sim
