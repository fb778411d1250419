#include "relay/sizing.hpp"

#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "relay/binomial.hpp"
#include "relay/iblt_sizing.hpp"
#include "support/data.hpp"

namespace petal::relay {
namespace {

using test::must;

/// Successes in so many trials, found by the gaps between them.
std::uint64_t draw_binomial(std::uint64_t trials, double chance, std::mt19937_64& random) {
    if (chance >= 1) return trials;
    std::uint64_t successes = 0;
    for (double at = 0;; ++successes) {
        const double uniform = std::ldexp(static_cast<double>((random() >> 11U) + 1), -53);
        at += 1 + std::floor(std::log(uniform) / std::log1p(-chance));
        if (at > static_cast<double>(trials)) return successes;
    }
}

bool peels(IbltShape shape, std::uint64_t added, std::uint64_t removed, std::mt19937_64& random) {
    Iblt table = must(Iblt::create(shape, static_cast<std::uint32_t>(random())));
    for (std::uint64_t i = 0; i < added; ++i) table.insert(random());
    for (std::uint64_t i = 0; i < removed; ++i) table.erase(random());
    return table.peel().complete;
}

TEST(Binomial, AgreesWithExactSums) {
    const Binomial coins(10, 0.5);
    EXPECT_NEAR(coins.above(0), 1023.0 / 1024, 1e-14);
    EXPECT_NEAR(coins.above(7), 56.0 / 1024, 1e-14);
    EXPECT_EQ(coins.above(10), 0);
    EXPECT_EQ(coins.bound(56.5 / 1024), 7);
    EXPECT_EQ(coins.bound(55.5 / 1024), 8);
    EXPECT_NEAR(Binomial(10'000'000, 1e-7).above(0), 1 - std::exp(-1), 1e-7);
    EXPECT_NEAR(Binomial(10'000'001, 0.5).above(5'000'000), 0.5, 1e-9);
    EXPECT_EQ(Binomial(5, 0).bound(1e-9), 0);
    EXPECT_EQ(Binomial(5, 1).bound(1e-9), 5);
    EXPECT_EQ(Binomial(0, 0.3).bound(1e-9), 0);
    // So near to 1 that the term below the mode is too small to matter.
    EXPECT_EQ(Binomial(5, 1 - 1e-16).bound(0.5), 5);
}

// The receiver lacks as much as is tolerated. Keys that both sides hold cancel, so they are left out.
TEST(Sizing, TheFirstRoundFailsAtMostOnceIn240) {
    std::mt19937_64 random(1);
    std::uint64_t all_trials = 0;
    std::uint64_t all_failures = 0;
    const std::vector<std::array<std::uint64_t, 3>> cases{{1, 0, 100},
                                                          {1, 100'000, 2000},
                                                          {2, 1, 2000},
                                                          {5, 10'000'000, 2000},
                                                          {50, 0, 1000},
                                                          {200, 600, 3000},
                                                          {2000, 1900, 500},
                                                          {2000, 1999, 2000},
                                                          {2000, 2050, 1000},
                                                          {2000, 6000, 3000},
                                                          {2000, 100'000, 2000},
                                                          {10'000, 30'000, 500},
                                                          {200'000, 1'000'000, 20}};
    for (const auto& [n, m, trials] : cases) {
        const FilterPlan filter = plan_first_filter(n, m, FilterKind::fast);
        const IbltShape shape = plan_first_table(n, m, filter, filter.rate);
        const std::uint64_t most_held = std::min(n - 1, m);
        const std::uint64_t held = most_held - std::min(most_held, tolerated_shortfall(n));
        std::uint64_t failures = 0;
        for (std::uint64_t trial = 0; trial < trials; ++trial) {
            failures +=
                peels(shape, n - 1 - held, draw_binomial(m - held, filter.rate, random), random) ? 0 : 1;
        }
        EXPECT_LE(failures, Binomial(trials, 1.0 / 240).bound(1e-3)) << n << " " << m;
        all_trials += trials;
        all_failures += failures;
    }
    EXPECT_LE(all_failures, all_trials / 240);
}

TEST(Sizing, RecoveryFailsRarelyWhateverTheReceiverLacks) {
    std::mt19937_64 random(2);
    constexpr std::uint64_t n = 2000;
    int failures = 0;
    for (const std::uint64_t m : {2000, 2100, 6000, 100'000}) {
        for (const std::uint64_t lacked : {0, 20, 400, 1999}) {
            const double f = plan_first_filter(n, m, FilterKind::regular).rate;
            for (int trial = 0; trial < 12; ++trial) {
                const std::uint64_t y = draw_binomial(m - (n - 1 - lacked), f, random);
                const FailedRound round{n, m, n - lacked + y, f};
                const CandidateBounds bounds = bound_candidates(round);
                ASSERT_LE(bounds.true_positives, n - lacked);
                ASSERT_GE(bounds.false_positives, y);

                const double rate = plan_recovery_filter(round).rate;
                const std::uint64_t b = draw_binomial(lacked, rate, random);
                const IbltShape shape = plan_recovery_table(round, lacked - b, rate);
                ASSERT_LE(shape.cells, 60 + 3 * (y + b) / 2 + 20) << m << " " << lacked;
                failures += peels(shape, b, y, random) ? 0 : 1;
            }
        }
    }
    EXPECT_LE(failures, 1);
}

TEST(Sizing, AnyNumbersGiveShapesThatCanBeBuilt) {
    const auto check_table = [](IbltShape shape) {
        EXPECT_TRUE(shape.cells > 0 && shape.cells <= Iblt::max_cells &&
                    shape.cells % shape.hash_functions == 0);
        EXPECT_LE(shape.check_bits, 28);
    };
    const auto check_filter = [](const FilterPlan& filter, std::uint32_t max_probes) {
        EXPECT_TRUE(filter.bytes >= 1 && filter.probes >= 1 && filter.probes <= max_probes);
        EXPECT_TRUE(filter.rate > 0 && filter.rate <= 1) << filter.rate;
    };
    const std::array<std::uint64_t, 4> counts{0, 1, 3000, ~std::uint64_t{0}};
    for (const std::uint64_t n : counts) {
        for (const std::uint64_t m : counts) {
            check_filter(plan_first_filter(n, m, FilterKind::fast), 15);
            check_filter(plan_first_filter(n, m, FilterKind::regular), 50);
            for (const double f : {0.0, 1e-300, 0.001, 1.0, -1.0, std::nan("")}) {
                check_table(plan_first_table(n, m, plan_first_filter(n, m, FilterKind::fast), f));
                for (const std::uint64_t z : counts) {
                    check_filter(plan_recovery_filter({n, m, z, f}), 15);
                    check_table(plan_recovery_table({n, m, z, f}, z / 2, f));
                }
            }
        }
    }
}

TEST(Sizing, PredictsATablesBytes) {
    std::mt19937_64 random(3);
    for (const IbltShape shape : {IbltShape{100, 5, 16}, {400, 4, 18}, {20, 5, 28}}) {
        Iblt table = must(Iblt::create(shape, 0));
        for (int i = 0; i < 2000; ++i) table.insert(random());
        EXPECT_NEAR(expected_bytes(shape, 2000) / static_cast<double>(table.encode().size()), 1, 0.01);
    }
}

}  // namespace
}  // namespace petal::relay
