// Syncing without a filter: the choice of source, whole blocks, and the limits on data.
#include "sim/leak_audit.hpp"
#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t no_filters = wire::service::network | wire::service::witness;

Network seeded_network() {
    Network network = test_network();
    network.dns_seeds = {{"seed.petal.test", {}}};
    return network;
}

class Strangers : public testing::Test, public SimFixture {
protected:
    Strangers() : SimFixture(Keyring::singles(), seeded_network()) {
        internet.on_action = [this](const Action& action) {
            if (const auto* send = std::get_if<action::Send>(&action)) wire_bytes += send->bytes.size();
        };
    }

    /// The seed names it, and it must learn nothing.
    Node& add_stranger(std::uint64_t services = no_filters) {
        Node& node = add_node();
        node.options.services = services;
        node.says = [this](const wire::Message& message) {
            wire_bytes += wire::V1Transport::header_size + wire::encode_payload(message).size();
            return true;
        };
        internet.dns["seed.petal.test"].push_back(node.endpoint.host);
        guarded.insert(&node);
        leaks.guard(guarded);
        return node;
    }

    /// Each pays the wallet 1,000, and takes about this many bytes.
    void mine_large(int blocks, std::size_t bytes) {
        for (int i = 0; i < blocks; ++i)
            chain.mine({payment(1000), loopback::payment(Bytes(bytes, 0x6a), 0, 1'000'000 + chain.height())});
    }

    [[nodiscard]] std::vector<ScanMode> modes() const {
        std::vector<ScanMode> changes;
        for (const ModeChanged& changed : all<ModeChanged>()) changes.push_back(changed.mode);
        return changes;
    }

    Paths paths;
    LeakAudit leaks{internet, paths};
    std::set<const Node*> guarded;
    /// All that was put on any link, whether or not it was read.
    std::uint64_t wire_bytes = 0;
};

TEST_F(Strangers, WholeBlocksComeOnceFromAllOfThemEvenOverSlowLinks) {
    mine_large(60, 200'000);
    std::map<const Node*, int> served;
    for (int i = 0; i < 4; ++i) {
        Node& node = add_stranger(no_filters | wire::service::bloom);
        node.bytes_per_second = 50'000;
        node.latency = 150ms;
        node.fragment = 1460;
        node.hears = [&](const wire::Message& message) {
            served[&node] += std::holds_alternative<wire::GetData>(message) ? 1 : 0;
            return true;
        };
    }
    app.start({}, auto_setting);
    must(finish());
    EXPECT_EQ(app.balance(), complete_balance(60'000));
    EXPECT_THAT(modes(), testing::ElementsAre(ScanMode::blocks));
    EXPECT_EQ(app.status().mode, ScanMode::blocks);
    EXPECT_TRUE(app.status().cross_checked);
    EXPECT_LT(wire_bytes, 1.05 * 60 * 200'000);
    for (const Node& node : internet.nodes) EXPECT_GT(served[&node], 0);
    EXPECT_LT(internet.seconds(), 45 + 1.25 * 60 * 200'000 / (4 * 50'000));
}

TEST_F(Strangers, OneThatTricklesDoesNotHoldUpTheOthers) {
    mine_large(120, 300'000);
    add_stranger().bytes_per_second = 3'000'000;
    Node& slow = add_stranger();
    slow.bytes_per_second = 10'000;
    slow.fragment = 1460;
    slow.latency = 1ms;
    app.start({.route = {.added_peers = internet.endpoints()}}, ScanMode::blocks);
    must(finish(25s));
    EXPECT_EQ(app.balance(), complete_balance(120'000));
}

TEST_F(Strangers, ALinkThatGoesSilentInTheMiddleOfABlockIsDialledAgain) {
    mine_large(1, 900'000);
    Node& node = add_stranger();
    node.bytes_per_second = 100'000;
    app.start({.route = {internet.endpoints()}}, ScanMode::blocks);
    app.run_for(5s);
    internet.mute(node);
    must(finish(75s));
    EXPECT_EQ(app.balance(), complete_balance(1000));
}

TEST_F(Strangers, ALargeDownloadStopsFirstAndNamesItsSizeAndTheChoices) {
    mine_large(400, 50'000);
    add_stranger();
    sync::EngineOptions options{.tuning = {.large_download = 10'000'000}};
    app.start(options, auto_setting);
    const Error error = finish().error();
    EXPECT_EQ(error.code, ErrorCode::data_limit);
    for (const char* words :
         {"about 20.1 MB", "a node of your own", "a Bloom filter's rate", "raise the limit"})
        EXPECT_THAT(error.message, HasSubstr(words));
    EXPECT_LT(wire_bytes, 1'000'000);
    EXPECT_FALSE(app.balance().complete);

    options.goal.max_data = 25'000'000;
    app.start(options, auto_setting);
    must(finish());
    EXPECT_EQ(app.balance(), complete_balance(400'000));
}

TEST_F(Strangers, ANamedPeerMayServeALargeDownload) {
    mine_large(400, 50'000);
    add_stranger();
    app.start({.route = {internet.endpoints()}, .tuning = {.large_download = 10'000'000}}, auto_setting);
    must(finish());
    EXPECT_EQ(app.balance(), complete_balance(400'000));
}

TEST_F(Strangers, ADownloadThatItsSamplesUnderstatedStopsAtTheLimit) {
    // The samples fall on the empty blocks.
    for (int i = 0; i < 32; ++i) {
        chain.mine_empty(1);
        mine_large(3, 200'000);
    }
    add_stranger();
    app.start({.tuning = {.large_download = 4'000'000, .waiting_block_bytes = 1'000'000}}, auto_setting);
    EXPECT_EQ(finish().error().code, ErrorCode::data_limit);
    EXPECT_GT(app.status().scanned_height, 20);
    EXPECT_LT(wire_bytes, 5'500'000);
}

TEST_F(Strangers, WhileItWaitsItLooksForCompactFiltersAndChangesToThem) {
    chain.mine({payment(700)});
    for (int i = 0; i < 400; ++i) chain.mine({loopback::payment(Bytes(50'000, 0x6a), 0, 1000 + i)});
    for (int i = 0; i < 6; ++i) add_stranger();
    Node& late = add_stranger(no_filters | wire::service::compact_filters);
    late.door = Node::Door::refuses;
    app.start({.goal = {.follow = true}, .tuning = {.large_download = 10'000'000}}, auto_setting);
    app.run_for(5min);
    EXPECT_THAT(app.status().waiting_for, HasSubstr("MB of whole blocks"));
    EXPECT_THAT(all<Warning>().at(0).message, HasSubstr("MB of whole blocks"));

    late.door = Node::Door::open;
    app.run_for(15min);
    EXPECT_THAT(modes(), testing::ElementsAre(ScanMode::blocks, ScanMode::compact));
    EXPECT_EQ(app.balance(), complete_balance(700));
    EXPECT_LT(wire_bytes, 2'000'000);
}

TEST_F(Strangers, OneThatOnlyClaimsCompactFiltersCannotKeepTheWalletFromSyncing) {
    mine_large(5, 1000);
    add_stranger();
    add_stranger(no_filters | wire::service::compact_filters).hears = [](const wire::Message& message) {
        return !std::holds_alternative<wire::GetCFHeaders>(message) &&
               !std::holds_alternative<wire::GetCFilters>(message);
    };
    app.start({.goal = {.follow = true}}, auto_setting);
    app.run_for(30min);
    EXPECT_THAT(modes(), testing::ElementsAre(ScanMode::blocks));
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

TEST_F(Strangers, GoingOfflineIsNoReasonToLeaveCompactFilters) {
    add_stranger();
    for (int i = 0; i < 4; ++i) add_stranger(no_filters | wire::service::compact_filters);
    app.start({.goal = {.follow = true}}, auto_setting);
    app.run_for(1h);
    for (Node& node : internet.nodes) {
        node.door = Node::Door::refuses;
        internet.cut(node);
    }
    app.run_for(1h);
    mine_large(1, 1000);
    publish();
    for (Node& node : internet.nodes) node.door = Node::Door::open;
    app.run_for(15min);
    EXPECT_THAT(modes(), testing::IsEmpty());
    EXPECT_EQ(app.balance(), complete_balance(1000));
}

TEST_F(Strangers, EachRunStaysWithinItsLimitAndKeepsItsProgress) {
    mine_large(100, 100'000);
    for (int i = 0; i < 3; ++i)
        add_stranger(no_filters | wire::service::compact_filters | wire::service::bloom);
    leaks.guard({});
    for (const ScanMode mode : {ScanMode::blocks, ScanMode::compact}) {
        app.rescan(std::nullopt);
        int runs = 0;
        for (Result<void> outcome = fail(ErrorCode::data_limit, ""); !outcome; ++runs) {
            ASSERT_EQ(outcome.error().code, ErrorCode::data_limit) << outcome.error().message;
            ASSERT_LT(runs, 6) << to_string(mode);
            wire_bytes = 0;
            app.start({.route = {internet.endpoints()}, .goal = {.max_data = 3'000'000}}, mode);
            outcome = finish();
            const Status status = app.status();
            EXPECT_LT(wire_bytes, 3'000'000) << to_string(mode);
            EXPECT_LE(status.bytes_received + status.bytes_sent, wire_bytes);
            EXPECT_GT(status.bytes_received, outcome ? 0 : 2'000'000);
        }
        EXPECT_GE(runs, 4);
        EXPECT_EQ(app.balance(), complete_balance(100'000));
    }
}

TEST_F(Strangers, ALimitThatSamplesWouldUseUpStillAllowsProgress) {
    mine_large(1100, 5000);
    add_stranger();
    app.start({.goal = {.max_data = 400'000}}, auto_setting);
    EXPECT_EQ(finish().error().code, ErrorCode::data_limit);
    const Height first = app.status().scanned_height;
    app.start({.goal = {.max_data = 60'000}}, auto_setting);
    EXPECT_EQ(finish().error().code, ErrorCode::data_limit);
    EXPECT_GT(app.status().scanned_height, first);
}

TEST_F(Strangers, ANamedBloomNodeGoesOnFromTheirScanUnlessTheSettingNeedsDecoys) {
    mine_large(400, 100);
    add_stranger();
    app.start({}, auto_setting);
    must(finish());

    mine_large(1, 100);
    Node& pruned = add_node();
    pruned.options.services &= ~wire::service::network;
    app.start({.route = {{pruned.endpoint}}}, auto_setting);
    must(finish());
    EXPECT_EQ(app.status().mode, ScanMode::bloom);
    EXPECT_EQ(app.balance(), complete_balance(401'000));
    EXPECT_EQ(all<Progress>().back().totals.blocks, 1);

    app.start({.route = {{add_node().endpoint}}}, balanced_setting);
    must(finish());
    EXPECT_EQ(all<Progress>().back().totals.blocks, 401);
}

TEST_F(Strangers, TheTimeOfTheLastSyncIsKeptOnlyWhenItEndsComplete) {
    mine_large(3, 1000);
    add_stranger();
    app.start({.goal = {.until = 1}}, auto_setting);
    must(finish());
    EXPECT_EQ(app.status().last_synced, std::nullopt);

    app.start({}, auto_setting);
    must(finish());
    const UnixTime synced = internet.now().wall;
    EXPECT_EQ(app.status().last_synced, synced);
    internet.nodes[0].door = Node::Door::refuses;
    app.start({}, auto_setting);
    EXPECT_FALSE(finish());
    EXPECT_EQ(app.status().last_synced, synced);
}

}  // namespace
}  // namespace petal::sim
