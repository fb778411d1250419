// Whole relays: of real blocks, and of the made-up block that the byte and failure targets are set for.
#include <gtest/gtest.h>

#include "relay/binomial.hpp"
#include "relay_trial/trial.hpp"
#include "support/data.hpp"

namespace petal::test {
namespace {

using namespace relay_trial;
using relay::FilterKind;

struct Way {
    bool graphene;
    FilterKind filter;
};

constexpr std::array<Way, 3> ways{
    {{false, FilterKind::regular}, {true, FilterKind::regular}, {true, FilterKind::fast}}};

/// The percentage of the block that the receiver lacks, and how many other transactions it holds.
constexpr std::array<std::pair<std::size_t, std::size_t>, 7> receivers{
    {{0, 0}, {0, 20'000}, {1, 30}, {1, 5000}, {10, 1000}, {50, 5000}, {100, 0}}};

void expect_rebuilt_exactly(const Block& block, const std::vector<Transaction>& others,
                            std::mt19937_64& random) {
    for (const auto& [percent, other_count] : receivers) {
        const std::size_t missing = ((block.transactions.size() - 1) * percent + 99) / 100;
        relay::Mempool mempool = draw_receiver(block, missing, {}, random).mempool;
        for (std::size_t i = 0; i < other_count; ++i) mempool.add(others[i]);
        for (const Way& way : ways) {
            relay::Terms terms = terms_for(block, way.graphene);
            terms.filter = way.filter;
            const Exchange exchange = must(relay_block(block, mempool, terms, random()));
            SCOPED_TRACE(testing::Message() << block.header.hash().hex() << " less " << percent << "% plus "
                                            << other_count << " by " << exchange.messages[0].command);
            EXPECT_EQ(exchange.rebuilt.header, block.header);
            EXPECT_TRUE(exchange.rebuilt.transactions == block.transactions);
            // The fallback would rebuild it too, so see that the protocol itself did.
            if (block.transactions.size() < 50 || percent == 100) continue;
            for (const relay::Message& message : exchange.messages) {
                EXPECT_NE(message.command, "block");
                EXPECT_NE(message.command, way.graphene ? "get_xthin" : "get_thin");
            }
        }
    }
}

class RealBlock : public testing::TestWithParam<const char*> {};

TEST_P(RealBlock, IsRebuiltExactlyByEachProtocol) {
    PETAL_REQUIRE_DATA();
    const std::filesystem::path path = data_path(GetParam());
    const std::vector<Block> blocks =
        path.extension() == ".dat" ? read_blocks(path) : std::vector{must(Block::decode(read_file(path)))};
    ASSERT_FALSE(blocks.empty());
    const std::vector<Transaction> others = made_up_transactions(20'000, 1);
    std::mt19937_64 random(1);
    for (const Block& block : blocks) expect_rebuilt_exactly(block, others, random);
}

INSTANTIATE_TEST_SUITE_P(Relay, RealBlock,
                         testing::Values("altchains/bch-blocks-787795-787810.dat",
                                         "blocks/mainnet-227836.bin", "blocks/mainnet-370661.bin",
                                         "blocks/mainnet-413567.bin", "blocks/mainnet-481829.bin",
                                         "blocks/mainnet-574200.bin", "blocks/mainnet-702861.bin",
                                         "blocks/mainnet-830000.bin", "blocks/mainnet-831330.bin",
                                         "blocks/mainnet-831331.bin", "blocks/mainnet-831332.bin",
                                         "blocks/testnet3-1087400.bin", "blocks/testnet4-72041.bin"));

TEST(Trial, TakesABlockPastTheUsualLimit) {
    const Block block = made_up_block(33, 1'000'000, 1);
    EXPECT_EQ(must(relay_block(block, block.transactions, terms_for(block, true), 1)).round_trips(), 1);
}

TEST(Targets, FilterAndTableTakeAtMost3600BytesFor2000Of6000) {
    const std::vector<Transaction> others = made_up_transactions(4001, 0);
    std::mt19937_64 random(1);
    for (const FilterKind kind : {FilterKind::regular, FilterKind::fast}) {
        for (int trial = 0; trial < 5; ++trial) {
            const Block block = made_up_block(2000, 50, random());
            const relay::Terms terms{.filter = kind};
            const relay::Mempool mempool = draw_receiver(block, 0, others, random).mempool;
            const Exchange exchange = must(relay_block(block, mempool, terms, random()));
            ASSERT_EQ(exchange.messages[1].command, "grblk");
            const GrapheneParts parts = parts_of(exchange.messages[1], terms);
            EXPECT_LE(parts.filter + parts.table, 3600);
            EXPECT_EQ(parts.order, 0);
        }
    }
}

// Real filters, whose fill strays most when they are small. The fast one has no salt, so each trial has a new
// block and new other transactions.
TEST(Targets, TheFirstRoundFailsAtMostOnceIn240) {
    constexpr int trials = 1500;
    const std::vector<Transaction> all_others = made_up_transactions(20'000, 0);
    std::mt19937_64 random(1);
    for (const FilterKind kind : {FilterKind::regular, FilterKind::fast}) {
        std::uint64_t failures = 0;
        for (int trial = 0; trial < trials; ++trial) {
            const Block block = made_up_block(5 + random() % 40, 500, random());
            relay::Mempool mempool = draw_receiver(block, 1, {}, random).mempool;
            const std::size_t first = random() % (all_others.size() - 100);
            for (std::size_t i = 0; i < 100; ++i) mempool.add(all_others[first + i]);
            const Exchange exchange = must(relay_block(block, mempool, {.filter = kind}, random()));
            ASSERT_EQ(exchange.messages[1].command, "grblk");
            failures += exchange.first_round_failed() ? 1 : 0;
        }
        EXPECT_LE(failures, relay::Binomial(trials, 1.0 / 240).bound(0.01));
    }
}

}  // namespace
}  // namespace petal::test
