// Choices that are made for speed alone. Every time here is virtual.
#include "sim/stage.hpp"

namespace petal::sim {
namespace {

TEST(Pace, BlocksDoNotHoldUpTheHeadersWhenPeersAreMany) {
    constexpr Height blocks = 16'000;
    constexpr double bytes_per_second = 500e3;
    Stage stage;
    stage.chain.mine_empty(blocks);
    const View chain = stage.view();
    for (int i = 0; i < 8; ++i) stage.internet.add_node(chain).bytes_per_second = bytes_per_second;
    stage.start();
    ASSERT_TRUE(stage.app.run_until([&] { return stage.app.status().header_height == blocks; }, 1h));
    const double headers_alone = blocks * (BlockHeader::size + 1) / bytes_per_second;
    EXPECT_LT(stage.internet.seconds(), 1.25 * headers_alone);
}

TEST(Pace, PeersThatClaimMoreHeadersThanTheyHaveAreStillAskedForBlocks) {
    Stage stage;
    stage.chain.mine_empty(600);
    stage.chain.mine({stage.payment(700)});
    for (int i = 0; i < 4; ++i) {
        stage.add_node().says = [](wire::Message& message) {
            if (auto* version = std::get_if<wire::Version>(&message)) version->height += 10'000;
            return true;
        };
    }
    EXPECT_LT(stage.sync(), 5);
    EXPECT_EQ(stage.app.balance(), complete_balance(700));
}

TEST(Pace, WaitingForEachAnswerCostsFewRoundTripsOnAnyRoute) {
    const auto seconds = [](const Network& network, Duration latency) {
        Stage stage(Keyring::singles(), network);
        stage.chain.mine_empty(5000);
        stage.add_node().latency = latency;
        return stage.sync();
    };
    for (const Duration latency : {50ms, 1500ms})
        EXPECT_LT(seconds(sorted_network(), latency), 2.5 * seconds(test_network(), latency));
}

TEST(Pace, QuickPeersDoNotWaitForASlowOneThatIsNotYetOverdue) {
    Stage stage;
    stage.chain.mine_empty(1'900);
    const View chain = stage.view();
    Node& slow = stage.internet.add_node(chain);
    slow.latency = 1ms;
    for (int i = 0; i < 3; ++i) stage.internet.add_node(chain);
    bool asked = false;
    slow.hears = [&](const wire::Message& message) {
        if (asks_for_proofs(message) && !std::exchange(asked, true))
            slow.stalled_until = stage.internet.now().steady + 2900ms;
        return true;
    };
    stage.start();
    ASSERT_TRUE(stage.app.run_until(
        [&] {
            const Status status = stage.app.status();
            return status.cross_checked && status.scanned_height == chain->height();
        },
        1h));
    EXPECT_TRUE(asked);
    EXPECT_LT(stage.internet.seconds(), 1);
}

TEST(Pace, AWalletOfManyScriptsReadsTinyBlocksInsteadOfMatchingThem) {
    std::vector<Bytes> scripts;
    for (std::uint64_t i = 0; i < 12; ++i) scripts.push_back(loopback::stranger_script(1000 + i));
    const Keyring keyring = Keyring::of_scripts(scripts);

    for (const auto& [scripts_per_element, blocks_read] : {std::pair(4000U, 3U), {3U, 23U}}) {
        Stage stage(keyring);
        const Transaction spent = stage.payment(5000);
        stage.chain.mine({spent});
        stage.chain.mine_empty(20);
        for (std::uint64_t block = 0; block < 5; ++block) {
            std::vector<Transaction> strangers;
            for (std::uint64_t i = 100 + block * 10; strangers.size() < 10; ++i)
                strangers.push_back(loopback::payment(loopback::stranger_script(i), 1, i));
            stage.chain.mine(std::move(strangers));
        }
        stage.chain.mine({stage.payment(700)});
        stage.chain.mine({Stage::spend_of(spent)});
        stage.add_node().options.services |= wire::service::compact_filters;

        sync::EngineOptions options{.named_peers = stage.internet.endpoints(), .mode = ScanMode::compact};
        options.tuning.scripts_per_element = scripts_per_element;
        stage.app.start(options);
        must(stage.finish());
        EXPECT_EQ(stage.app.balance(), complete_balance(700));
        EXPECT_EQ(stage.all<Progress>().back().totals.whole_blocks, blocks_read);
    }
}

}  // namespace
}  // namespace petal::sim
