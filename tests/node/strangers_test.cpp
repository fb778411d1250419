// The default setting against a real node, seen through a relay that records every message.
#include <list>

#include "node/fixture.hpp"

namespace petal::test {
namespace {

struct Offer {
    const char* name;
    bool bloom_filters;
    bool compact_filters;

    friend void PrintTo(const Offer& offer, std::ostream* out) { *out << offer.name; }
};

class ByDefault : public testing::TestWithParam<Offer> {
protected:
    static NodeOptions node_options() {
        NodeOptions options = prompt_relay();
        options.bloom_filters = GetParam().bloom_filters;
        options.compact_filters = GetParam().compact_filters;
        return options;
    }

    [[nodiscard]] std::size_t filters_sent() const {
        return relay.requests("filterload").size() + relay.requests("filteradd").size();
    }
    [[nodiscard]] SyncOptions as_stranger() const { return {.added_peers = {relay.address()}}; }

    /// Returns once the node announces transactions to the wallet.
    void follow(SyncOptions options) {
        options.follow = true;
        const std::size_t before = wallet.events<Synced>().size();
        must(wallet->start(options));
        wallet.wait_until("the first sync", [&] { return wallet.events<Synced>().size() > before; });
        wait_for_node(relay, wallet);
    }

    /// A payment, its double-spend, and a spend from another device.
    void expect_relay_is_seen(const Transaction& coin) {
        const Transaction payment = fixture.pay(5);
        fixture.node.submit(payment);
        wallet.wait_for_state(payment, TxState::pending);
        wait_for_node(relay, wallet);
        fixture.node.submit(Faucet::double_spend(payment));
        wallet.wait_for_state(payment, TxState::conflicted);

        const Transaction spend = fixture.owner.sweep(coin);
        fixture.node.submit(spend);
        wallet.wait_for_state(spend, TxState::pending);
        EXPECT_EQ(wallet.balance().pending, -coin.outputs()[0].value);
        fixture.node.mine({spend});
        wallet.wait_for_state(spend, TxState::confirmed);
        EXPECT_EQ(wallet.balance().pending, 0);
    }

    Fixture fixture{node_options()};
    Relay relay{fixture.node.endpoint()};
    LightWallet wallet{{.network = RealNode::network(), .watch = {fixture.account.watch_items()}}};
};

INSTANTIATE_TEST_SUITE_P(, ByDefault,
                         testing::Values(Offer{"both", true, true}, Offer{"bloom", true, false},
                                         Offer{"neither", false, false}),
                         testing::PrintToStringParamName());

TEST_P(ByDefault, AStrangerIsSentNoFilterAndTheHistoryIsTheNodes) {
    const Transactions paid{fixture.pay(0), fixture.pay(1), fixture.pay(2)};
    fixture.node.mine_each({fixture.faucet.pay_strangers(9), paid, {fixture.owner.sweep(paid[0])}});
    const Status status = must(wallet.try_sync(as_stranger()));
    EXPECT_EQ(status.mode, GetParam().compact_filters ? ScanMode::compact : ScanMode::blocks);
    EXPECT_TRUE(fixture.agrees(wallet, 4));
    EXPECT_TRUE(status.last_synced.has_value());
    EXPECT_GT(status.bytes_received, 80 * fixture.node.height());

    // Growth, a reorg, a restart and a broadcast.
    const std::vector<std::uint32_t> indexes{1000, 2000, 3000, 4000, 5000, 6000, 7000};
    fixture.owner.import_each(fixture.account, indexes);
    Transactions far;
    for (const std::uint32_t index : indexes) far.push_back(fixture.pay(index));
    const Height fork = fixture.node.mine(far) - 1;
    must(wallet.try_sync(as_stranger()));
    EXPECT_GT(wallet.status().filter.scripts, status.filter.scripts);
    fixture.node.rewind(fork);
    fixture.node.mine_each({{}, far});
    wallet.restart();
    const Transaction sent = fixture.owner.sweep(paid[1]);
    EXPECT_EQ(must(wallet->broadcast(sent, as_stranger())).state, BroadcastState::delivered);
    fixture.node.mine({sent});
    must(wallet.try_sync(as_stranger()));
    EXPECT_TRUE(fixture.agrees(wallet, 12));
    EXPECT_EQ(proofs_of(wallet.client()), fixture.owner.proofs());

    follow(as_stranger());
    expect_relay_is_seen(paid[2]);
    EXPECT_EQ(filters_sent(), 0);
    EXPECT_THAT(relay.requests("mempool"), IsEmpty());
    const PrivacyReport report = must(wallet->privacy_report());
    EXPECT_EQ(report.lowest_rate_sent, std::nullopt);
    EXPECT_EQ(report.disclosures.size(), GetParam().compact_filters ? 1 : 0);
}

TEST_P(ByDefault, ANamedPeerIsSentAFilterOnlyWhereItIsNeeded) {
    const Transaction coin = fixture.pay(0);
    fixture.node.mine({coin});
    const ScanMode best = GetParam().compact_filters ? ScanMode::compact
                          : GetParam().bloom_filters ? ScanMode::bloom
                                                     : ScanMode::blocks;
    EXPECT_EQ(wallet.sync({relay.address()}).mode, best);
    EXPECT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_EQ(filters_sent() > 0, best == ScanMode::bloom);

    follow({.peers = {relay.address()}});
    expect_relay_is_seen(coin);
    EXPECT_EQ(filters_sent() > 0, GetParam().bloom_filters);
    const std::vector<Disclosure> told = must(wallet->privacy_report()).disclosures;
    ASSERT_EQ(told.size(), GetParam().bloom_filters ? 1 : 0);
    for (const Disclosure& disclosure : told) {
        EXPECT_EQ(disclosure.peer, relay.address());
        EXPECT_TRUE(disclosure.named && disclosure.filter_rate.has_value());
    }
}

TEST_P(ByDefault, ASyncFetchesTheMempoolWhereTheNodeListsIt) {
    const Transaction payment = fixture.pay(0);
    for (const Transaction& tx : fixture.faucet.pay_strangers(5)) fixture.node.submit(tx);
    fixture.node.submit(payment);
    SyncOptions options = as_stranger();
    options.unconfirmed = Unconfirmed::fetch;
    must(wallet.try_sync(options));
    EXPECT_EQ(wallet.state_of(payment).has_value(), GetParam().bloom_filters);
    EXPECT_EQ(wallet.events<Warning>().empty(), GetParam().bloom_filters);
    EXPECT_EQ(relay.replies("tx").size(), GetParam().bloom_filters ? 6 : 0);
    EXPECT_EQ(filters_sent(), 0);
}

TEST(ThreeStrangers, TheThirdIsQuietenedUntilOneOfTheOthersLeaves) {
    Fixture fixture(prompt_relay());
    std::list<Relay> relays;
    SyncOptions options{.follow = true};
    for (int i = 0; i < 3; ++i)
        options.added_peers.push_back(relays.emplace_back(fixture.node.endpoint()).address());
    LightWallet wallet(fixture.wallet_options("auto"));
    must(wallet->start(options));
    const auto quiet = [](const Relay& relay) { return !relay.requests("feefilter").empty(); };
    wallet.wait_until("a fee filter", [&] { return std::any_of(relays.begin(), relays.end(), quiet); });
    Relay& third = *std::find_if(relays.begin(), relays.end(), quiet);
    for (Relay& relay : relays) wait_for_node(relay, wallet);

    const Transaction first = fixture.pay(0);
    fixture.node.submit(first);
    wallet.wait_for_state(first, TxState::pending);
    wait_for_node(third, wallet);
    EXPECT_THAT(third.replies("inv"), IsEmpty());

    relays.remove_if([&](const Relay& relay) { return &relay != &third; });
    wallet.wait_until("its end", [&] { return third.requests("feefilter").size() == 2; });
    wait_for_node(third, wallet);
    const Transaction second = fixture.pay(1);
    fixture.node.submit(second);
    wallet.wait_for_state(second, TxState::pending);
}

}  // namespace
}  // namespace petal::test
