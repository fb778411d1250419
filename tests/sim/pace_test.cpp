// Choices that are made for speed alone. Every time here is virtual.
#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

TEST(Pace, BlocksDoNotHoldUpTheHeadersWhenPeersAreMany) {
    constexpr Height blocks = 16'000;
    constexpr double bytes_per_second = 500e3;
    SimFixture fixture;
    fixture.chain.mine_empty(blocks);
    const View chain = fixture.view();
    for (int i = 0; i < 8; ++i) fixture.internet.add_node(chain).bytes_per_second = bytes_per_second;
    fixture.start();
    ASSERT_TRUE(fixture.app.run_until([&] { return fixture.app.status().header_height == blocks; }, 1h));
    const double headers_alone = blocks * (BlockHeader::size + 1) / bytes_per_second;
    EXPECT_LT(fixture.internet.seconds(), 1.25 * headers_alone);
}

TEST(Pace, PeersThatClaimMoreHeadersThanTheyHaveAreStillAskedForBlocks) {
    SimFixture fixture;
    fixture.chain.mine_empty(600);
    fixture.chain.mine({fixture.payment(700)});
    for (int i = 0; i < 4; ++i) {
        fixture.add_node().says = [](wire::Message& message) {
            if (auto* version = std::get_if<wire::Version>(&message)) version->height += 10'000;
            return true;
        };
    }
    EXPECT_LT(fixture.sync(), 5);
    EXPECT_EQ(fixture.app.balance(), complete_balance(700));
}

TEST(Pace, WaitingForEachAnswerCostsFewRoundTripsOnAnyRoute) {
    const auto seconds = [](const Network& network, Duration latency) {
        SimFixture fixture(Keyring::singles(), network);
        fixture.chain.mine_empty(5000);
        fixture.add_node().latency = latency;
        return fixture.sync();
    };
    for (const Duration latency : {50ms, 1500ms})
        EXPECT_LT(seconds(sorted_network(), latency), 2.5 * seconds(test_network(), latency));
}

TEST(Pace, QuickPeersDoNotWaitForASlowOneThatIsNotYetOverdue) {
    SimFixture fixture;
    fixture.chain.mine_empty(1'900);
    const View chain = fixture.view();
    Node& slow = fixture.internet.add_node(chain);
    slow.latency = 1ms;
    for (int i = 0; i < 3; ++i) fixture.internet.add_node(chain);
    bool asked = false;
    slow.hears = [&](const wire::Message& message) {
        if (asks_for_proofs(message) && !std::exchange(asked, true))
            slow.stalled_until = fixture.internet.now().steady + 2900ms;
        return true;
    };
    fixture.start();
    ASSERT_TRUE(fixture.app.run_until(
        [&] {
            const Status status = fixture.app.status();
            return status.cross_checked && status.scanned_height == chain->height();
        },
        1h));
    EXPECT_TRUE(asked);
    EXPECT_LT(fixture.internet.seconds(), 1);
}

TEST(Pace, AWalletOfManyScriptsReadsTinyBlocksInsteadOfMatchingThem) {
    std::vector<Bytes> scripts;
    for (std::uint64_t i = 0; i < 12; ++i) scripts.push_back(loopback::stranger_script(1000 + i));
    const Keyring keyring = Keyring::of_scripts(scripts);

    for (const auto& [scripts_per_element, blocks_read] : {std::pair(4000U, 3U), {3U, 23U}}) {
        SimFixture fixture(keyring);
        const Transaction spent = fixture.payment(5000);
        fixture.chain.mine({spent});
        fixture.chain.mine_empty(20);
        for (std::uint64_t block = 0; block < 5; ++block) {
            std::vector<Transaction> strangers;
            for (std::uint64_t i = 100 + block * 10; strangers.size() < 10; ++i)
                strangers.push_back(loopback::payment(loopback::stranger_script(i), 1, i));
            fixture.chain.mine(std::move(strangers));
        }
        fixture.chain.mine({fixture.payment(700)});
        fixture.chain.mine({SimFixture::spend_of(spent)});
        fixture.add_node().options.services |= wire::service::compact_filters;

        sync::EngineOptions options{.route = {fixture.internet.endpoints()}};
        options.tuning.scripts_per_element = scripts_per_element;
        fixture.app.start(options, ScanMode::compact);
        must(fixture.finish());
        EXPECT_EQ(fixture.app.balance(), complete_balance(700));
        EXPECT_EQ(fixture.all<Progress>().back().totals.whole_blocks, blocks_read);
    }
}

}  // namespace
}  // namespace petal::sim
