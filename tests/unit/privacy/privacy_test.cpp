#include <algorithm>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "crypto/hash.hpp"
#include "petal/privacy.hpp"
#include "primitives/script.hpp"
#include "privacy/base_filter.hpp"
#include "privacy/carry_set.hpp"
#include "support/data.hpp"

namespace petal::privacy {
namespace {

using test::must;

TEST(Presets, AreReadByNameOrByRate) {
    EXPECT_EQ(must(Privacy::parse("auto")), Privacy{});
    EXPECT_EQ(must(Privacy::parse("balanced")), (Privacy{1e-4, 2000}));
    EXPECT_EQ(must(Privacy::parse("own-node")), (Privacy{0, 0}));
    EXPECT_EQ(must(Privacy::parse(" frugal\n")), (Privacy{2e-5, 1000}));
    EXPECT_EQ(must(Privacy::parse("wide")), (Privacy{5e-4, 4000}));
    EXPECT_TRUE(must(Privacy::parse("max")).compact_only);

    // Between two presets the cap follows the rate, and beyond them it stays.
    EXPECT_EQ(must(Privacy::parse("1e-9")), (Privacy{1e-9, 1000}));
    EXPECT_EQ(must(Privacy::parse("5e-5")), (Privacy{5e-5, 1484}));
    EXPECT_EQ(must(Privacy::parse("0.01%")), (Privacy{1e-4, 2000}));
    EXPECT_EQ(must(Privacy::parse("10%")), (Privacy{0.1, 4000}));

    for (const char* bad : {"", "%", "0", "-1e-4", "0.11", "nan", "inf", "1e-4x", "1e-999", "1%%"})
        EXPECT_THAT(test::error_of(Privacy::parse(bad)), testing::HasSubstr("is not a privacy setting"))
            << bad;
}

TEST(Secret, IgnoresTheOrderOfKeysAndNothingElse) {
    const auto of = [](std::vector<Bytes> keys) {
        return Secret::from_extended_keys(std::move(keys)).bytes();
    };
    EXPECT_EQ(of({{1, 2}, {3}}), of({{3}, {1, 2}, {3}}));
    EXPECT_NE(of({{1, 2}, {3}}), of({{1}, {2, 3}}));
    const Secret secret(of({{1}}));
    EXPECT_NE(secret.tweak(0), secret.tweak(1));
    EXPECT_NE(secret.rank(Bytes{1}), Secret(of({{2}})).rank(Bytes{1}));
}

TEST(Element, IsTheFirstPush) {
    const Bytes hash(20, 7);
    for (const Bytes& script :
         {script::pay_to_key_hash(hash), script::pay_to_script_hash(hash), script::pay_to_witness(0, hash)}) {
        EXPECT_EQ(to_bytes(element_of(script).value_or(ByteView{})), hash);
    }
    EXPECT_FALSE(element_of(Bytes{script::op_1}));
    EXPECT_FALSE(element_of(Bytes{5, 1})) << "a push that is cut short";
}

TEST(BaseFilter, PaddingReachesTheRateThatStrangersThenMatchAt) {
    BaseFilter base = BaseFilter::empty(1);
    for (const double rate : {2e-5, 1e-4, 5e-4, 1e-2}) {
        base.pad_to(rate, Secret({1}));
        EXPECT_GE(base.filter.rate(), rate);
        EXPECT_LT(base.filter.rate(), rate * 1.002);
        EXPECT_NEAR(static_cast<double>(base.padding) / static_cast<double>(elements_for(rate)), 1, 0.01);
    }
    int matched = 0;
    for (std::uint32_t i = 0; i < 200'000; ++i)
        matched +=
            base.filter.contains(crypto::sha256(std::bit_cast<std::array<std::uint8_t, 4>>(i))) ? 1 : 0;
    EXPECT_NEAR(matched, 2000, 180) << "four standard deviations";

    BaseFilter at_once = BaseFilter::empty(1);
    at_once.pad_to(1e-2, Secret({1}));
    EXPECT_EQ(at_once.filter, base.filter);
}

TEST(BaseFilter, AStepIsHalfAsMuchAgainUpToACeiling) {
    EXPECT_DOUBLE_EQ(rate_after_step(1e-4), 1.5e-4);
    EXPECT_DOUBLE_EQ(rate_after_step(9e-4), 1e-3);
}

TEST(CarrySet, KeepsOursAndDropsWholeScriptsByRank) {
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        // A coin's index stands for its script's rank, and the lowest ten are ours.
        std::vector<CarriedCoin> coins;
        std::map<std::uint32_t, std::size_t> held;
        for (std::uint32_t rank = 0; rank < 40; ++rank) {
            held[rank] = random() % 8 == 0 ? max_coins_per_decoy + random() % 2 : random() % 4;
            for (std::size_t i = 0; i < held[rank]; ++i)
                coins.push_back({{Txid{{static_cast<std::uint8_t>(i)}}, rank}, rank, rank < 10});
        }
        std::shuffle(coins.begin(), coins.end(), random);
        const std::size_t cap = random() % 120;
        const Trimmed trimmed = trim(coins, cap);

        std::set<OutPoint> expected;
        for (const auto& [rank, count] : held) {
            if (rank >= 10 && count > max_coins_per_decoy) continue;
            if (rank >= 10 && count > 0 && expected.size() + count > cap) break;
            for (std::uint8_t i = 0; i < count; ++i) expected.insert({Txid{{i}}, rank});
        }
        EXPECT_THAT(trimmed.kept, testing::UnorderedElementsAreArray(expected));
        EXPECT_EQ(trimmed.kept.size() + trimmed.dropped.size(), coins.size());
        for (const OutPoint& dropped : trimmed.dropped) EXPECT_FALSE(expected.contains(dropped));
    }
}

}  // namespace
}  // namespace petal::privacy
