// The audit's targets, the figures that the library quotes from it, and proof that it can fail.
#include "audit/audit.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "petal/merkle_block.hpp"
#include "privacy/base_filter.hpp"
#include "support/data.hpp"

namespace petal::audit {
namespace {

using test::must;

void expect_quoted_figures(std::string_view name, const Verdict& verdict) {
    for (const PrivacyPreset& preset : privacy_presets()) {
        if (preset.name != name) continue;
        // They are rounded, and `own-node`'s few decoys count as none.
        const auto close = [](double quoted, double found) { EXPECT_NEAR(quoted, found, 3 + 0.02 * found); };
        EXPECT_NEAR(preset.modelled.megabytes_a_month / verdict.megabytes_a_month, 1, 0.02);
        close(preset.modelled.decoy_scripts, verdict.seen.scripts.decoys);
        close(preset.modelled.decoy_coins, verdict.seen.coins.decoys);
        return;
    }
    FAIL() << "no such preset";
}

std::vector<Block> blocks_of_2024() {
    std::vector<Block> blocks;
    for (const int height : {830'000, 831'330, 831'331, 831'332}) {
        const auto path = test::data_path(fmt::format("blocks/mainnet-{}.bin", height));
        blocks.push_back(must(Block::decode(test::read_file(path))));
    }
    return blocks;
}

TEST(Audit, BalancedMeetsItsTargets) {
    const Verdict verdict = run(petal_at(must(Privacy::parse("balanced"))));
    EXPECT_LE(verdict.seen.scripts.precision(), 0.006);
    EXPECT_LE(verdict.seen.coins.precision(), 0.05);
    EXPECT_EQ(verdict.missed, 0);
    EXPECT_TRUE(verdict.meets_targets());
    expect_quoted_figures("balanced", verdict);

    // The observer loses none of the wallet's scripts, and the graph gives a good share of them away.
    EXPECT_EQ(verdict.seen.scripts.own, verdict.own_scripts);
    EXPECT_GT(verdict.seen.groups.own, 0.3 * verdict.own_scripts);
    EXPECT_GT(verdict.seen.groups.precision(), 0.95);
}

class OtherPresets : public testing::TestWithParam<const char*> {};

TEST_P(OtherPresets, AreQuotedAsTheAuditFindsThem) {
    const Verdict verdict = run(petal_at(must(Privacy::parse(GetParam()))));
    EXPECT_EQ(verdict.missed, 0);
    expect_quoted_figures(GetParam(), verdict);
}

INSTANTIATE_TEST_SUITE_P(Audit, OtherPresets, testing::Values("own-node", "frugal", "wide"));

TEST(Audit, ABudgetBetweenPresetsIsAboutWhatItsRateCosts) {
    for (const double budget : {15.0, 50.0, 400.0}) {
        const Verdict verdict = run(petal_at(must(Privacy::for_budget(budget))), {}, 1);
        EXPECT_NEAR(verdict.megabytes_a_month / budget, 1, 0.15) << budget;
    }
}

TEST(Audit, AHighRateDoesNotSaveConventionalWallets) {
    const auto at_high_rate = [](auto policy) {
        return run([&](const Wallet& wallet, SeededRandom& rng) { return policy(wallet, rng, 2e-4); }, {}, 1);
    };
    const Verdict bitcoinj = at_high_rate(bitcoinj_policy);
    const Verdict breadwallet = at_high_rate(breadwallet_policy);
    EXPECT_GT(bitcoinj.seen.scripts_one_filter.precision(), 0.9);
    EXPECT_LT(breadwallet.seen.scripts_one_filter.precision(), 0.01);
    for (const Verdict& verdict : {bitcoinj, breadwallet}) {
        EXPECT_EQ(verdict.seen.scripts.own, verdict.own_scripts);
        EXPECT_EQ(verdict.seen.scripts.decoys, 0);
        EXPECT_EQ(verdict.missed, 0);
    }
}

TEST(Audit, CatchesAFilterThatCarriesOnlyTheWalletsOwnCoins) {
    const Verdict verdict = run(petal_at({.coin_cap = 0}), {}, 1);
    EXPECT_GT(verdict.seen.coins.precision(), 0.9);
    EXPECT_FALSE(verdict.meets_targets());
}

TEST(Audit, CatchesAFilterThatCarriesNoCoins) {
    struct Forgetful final : Policy {
        explicit Forgetful(BloomFilter first) : filter(std::move(first)) {}
        BloomFilter load(Height) override { return filter; }
        BloomFilter filter;
    };
    const PolicyMaker forgetful = [](const Wallet& wallet, SeededRandom& rng) {
        return std::make_unique<Forgetful>(petal_policy(wallet, rng, {})->load(0));
    };
    EXPECT_GE(run(forgetful, {}, 1).missed, 15);
}

TEST(Audit, TheModelHasItsStatedLifetimes) {
    constexpr int draws = 100'000;
    for (const auto& [age, unspent] : {std::pair{144, 0.48}, {1008, 0.32}, {52'560, 0.05}}) {
        SeededRandom rng(1);
        int survivors = 0;
        for (int i = 0; i < draws; ++i) survivors += rng.spend_height(0) >= age ? 1 : 0;
        EXPECT_NEAR(static_cast<double>(survivors) / draws, unspent, 0.005);
    }
}

TEST(Audit, TheModelsTrafficIsThatOfTheBlocksOf2024) {
    PETAL_REQUIRE_DATA();
    const Traffic real = Traffic::of(blocks_of_2024());
    const Traffic model = Model{}.traffic;
    const auto close = [](double quoted, double found) { EXPECT_NEAR(quoted / found, 1, 0.001); };
    close(model.transactions, real.transactions);
    close(model.block_bytes, real.block_bytes);
    close(model.filter_bytes, real.filter_bytes);
    for (std::size_t i = 0; i < real.classes.size(); ++i) {
        close(model.classes[i].bytes, real.classes[i].bytes);
        close(model.classes[i].elements, real.classes[i].elements);
        close(model.classes[i].inputs, real.classes[i].inputs);
    }
}

TEST(Audit, RealFiltersMatchAsManyBytesOfThoseBlocksAsTheModelSays) {
    PETAL_REQUIRE_DATA();
    const std::vector<Block> blocks = blocks_of_2024();
    // About `wide` on the wire. A lower rate would need many more filters to settle.
    constexpr double rate = 1.5e-3;
    SeededRandom rng(1);
    double found = 0;
    double modelled = 0;
    for (int i = 0; i < 40; ++i) {
        BloomFilter filter = must(BloomFilter::create(privacy::geometry, rng.tweak(), BloomUpdate::none));
        for (std::uint64_t n = privacy::elements_for(rate); n > 0; --n) filter.insert(rng.outpoint());
        for (const Block& block : blocks) {
            modelled += Traffic::of_2024().matching_bytes(filter.rate());
            for (const std::uint32_t position : filter_block(block, filter).positions)
                found += message_header + static_cast<double>(block.transactions[position].stripped_size());
        }
    }
    EXPECT_NEAR(found / modelled, 1, 0.1);
}

TEST(Audit, ThePresetsWithNoFilterAreQuotedAtWhatCompactFiltersCost) {
    for (const PrivacyPreset& preset : privacy_presets().last(2)) {
        EXPECT_NEAR(preset.modelled.megabytes_a_month,
                    Traffic::of_2024().compact_wallet_a_month(preset.privacy), 0.5)
            << preset.name;
    }
}

TEST(Audit, TheDocsGiveTheSameCosts) {
    const Bytes page = test::read_file(test::source_path("docs/privacy.md"));
    std::string text(page.begin(), page.end());
    std::erase(text, ',');
    const auto expect_row = [&](std::string_view start, const std::string& cell) {
        const std::size_t at = text.find(fmt::format("\n| {}", start));
        ASSERT_NE(at, std::string::npos) << start;
        EXPECT_THAT(text.substr(at, text.find('\n', at + 1) - at), testing::HasSubstr("| " + cell + " "));
    };
    for (const PrivacyPreset& preset : privacy_presets())
        expect_row(fmt::format("`{}`", preset.name), fmt::format("{:g}", preset.modelled.megabytes_a_month));

    const Traffic traffic = Traffic::of_2024();
    const auto false_blocks = [&](const char* name) {
        return fmt::format("{:.0f} MB",
                           traffic.false_blocks_a_month(watched_scripts(must(Privacy::parse(name)))));
    };
    expect_row("Compact filters and", fmt::format("{:.0f} MB", traffic.compact_filters_a_month()));
    expect_row("Each block that matches", fmt::format("{:.2f} MB", traffic.whole_block()));
    expect_row("False positives under `max`", false_blocks("max"));
    expect_row("False positives under `auto`", false_blocks("auto"));
    expect_row("Whole blocks from", fmt::format("{:.1f} GB", traffic.whole_blocks_a_month() / 1000));
    expect_row("Unfiltered relay", fmt::format("{:.1f} MB", traffic.relay_an_hour()));
}

}  // namespace
}  // namespace petal::audit
