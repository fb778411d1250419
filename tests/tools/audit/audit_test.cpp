// The audit's targets, the figures that the library quotes from it, and proof that it can fail.
#include "audit/audit.hpp"

#include <gtest/gtest.h>

#include "support/data.hpp"

namespace petal::audit {
namespace {

using test::must;

void expect_quoted_figures(std::string_view name, const Verdict& verdict) {
    for (const PrivacyPreset& preset : privacy_presets()) {
        if (preset.name != name) continue;
        // They are rounded, and `own-node`'s few decoys count as none.
        const auto close = [](double quoted, double found) { EXPECT_NEAR(quoted, found, 3 + 0.02 * found); };
        EXPECT_NEAR(preset.modelled.megabytes_a_month / verdict.megabytes_a_month(), 1, 0.02);
        close(preset.modelled.decoy_scripts, verdict.seen.scripts.decoys);
        close(preset.modelled.decoy_coins, verdict.seen.coins.decoys);
        return;
    }
    FAIL() << "no such preset";
}

TEST(Audit, BalancedMeetsItsTargets) {
    const Verdict verdict = run(petal_at({}));
    EXPECT_LE(verdict.seen.scripts.precision(), 0.006);
    EXPECT_LE(verdict.seen.coins.precision(), 0.05);
    EXPECT_LE(verdict.megabytes_a_day, 2.0);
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
    for (const double budget : {3.0, 25.0, 100.0}) {
        const Verdict verdict = run(petal_at(must(Privacy::for_budget(budget))), {}, 1);
        EXPECT_NEAR(verdict.megabytes_a_month() / budget, 1, 0.2) << budget;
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

TEST(Audit, TheModelsSizesAreThoseOfRealBlocks) {
    PETAL_REQUIRE_DATA();
    // Two of the model's three.
    std::vector<Block> blocks;
    for (const char* name : {"blocks/mainnet-481829.bin", "blocks/mainnet-574200.bin"})
        blocks.push_back(must(Block::decode(test::read_file(test::data_path(name)))));
    const TransactionSizes real = TransactionSizes::of(blocks);
    const TransactionSizes model;
    EXPECT_NEAR(real.by_txid / model.by_txid, 1, 0.1);
    EXPECT_NEAR(real.by_input / model.by_input, 1, 0.1);
    EXPECT_NEAR(real.by_output / model.by_output, 1, 0.1);
}

}  // namespace
}  // namespace petal::audit
