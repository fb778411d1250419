// Coin selection, against its contract and against trying every set.
#include "spend/selection.hpp"

#include <random>
#include <set>

#include <gmock/gmock.h>

namespace petal::spend {
namespace {

using testing::ElementsAre;
using testing::Optional;
using testing::UnorderedElementsAre;

constexpr Size segwit_input{272, 1, 1, 1, 0};
constexpr Size legacy_input{592, 0, 1, 0, 0};
constexpr Size output{124, 0, 0, 0, 1};

Goal goal_of(Amount payment, Amount sat_per_kvb) {
    const FeeRule rule{{sat_per_kvb}};
    return {{-payment, output}, rule, {-294, output}, rule.cost(segwit_input)};
}

/// Each at an address of its own.
std::vector<Candidate> coins_of(const std::vector<Amount>& values) {
    std::vector<Candidate> coins;
    coins.reserve(values.size());
    for (const Amount value : values) coins.push_back({{value, segwit_input}, coins.size()});
    return coins;
}

Bundle sum_of(const Goal& goal, const std::vector<Candidate>& coins, const std::vector<std::size_t>& chosen) {
    Bundle sum = goal.fixed;
    for (const std::size_t index : chosen) sum = sum + coins.at(index).coin;
    return sum;
}

bool needs_no_change(const Goal& goal, const Bundle& sum) {
    return goal.surplus(sum) >= 0 && goal.surplus(sum) <= goal.rule.fee(sum.size) / 50;
}

TEST(Selection, TakesTheSmallestCoinThatLeavesUsefulChange) {
    EXPECT_THAT(select_coins(coins_of({900'000, 51'500, 60'000, 60'000, 7'000}), goal_of(50'000, 10'000)),
                Optional(ElementsAre(2)));
}

TEST(Selection, PrefersASetThatNeedsNoChange) {
    // Two inputs and an output come to 178 vB.
    EXPECT_THAT(select_coins(coins_of({900'000, 30'000, 25'000, 21'780}), goal_of(50'000, 10'000)),
                Optional(UnorderedElementsAre(1, 3)));
}

TEST(Selection, SpendsAnAddressWholeUnlessThatIsDear) {
    std::vector<Candidate> coins = coins_of({80'000, 20'000, 10'000});
    coins[1].address = coins[0].address;
    EXPECT_THAT(select_coins(coins, goal_of(50'000, 10'000)), Optional(UnorderedElementsAre(0, 1)));
    coins.resize(20, coins[1]);
    EXPECT_THAT(select_coins(coins, goal_of(50'000, 10'000)), Optional(ElementsAre(0)));
}

TEST(Selection, StaysWithinTheStandardWeight) {
    const std::vector<Candidate> coins = coins_of(std::vector<Amount>(3'000, 1'068));
    EXPECT_EQ(select_coins(coins, goal_of(1'400'000, 1'000)).value().size(), 1'401U);
    EXPECT_FALSE(select_coins(coins, goal_of(1'500'000, 1'000)));
}

TEST(Selection, FindsAnExactSetAmongFiftyThousandCoins) {
    std::mt19937_64 random(1);
    std::vector<Amount> values(50'000);
    for (Amount& value : values) value = static_cast<Amount>(random() % 1'000'000);
    const std::vector<Candidate> coins = coins_of(values);
    for (const Amount payment : {400'000, 1'700'000, 25'000'000}) {
        const Goal goal = goal_of(payment, 5'000);
        EXPECT_TRUE(needs_no_change(goal, sum_of(goal, coins, select_coins(coins, goal).value()))) << payment;
    }
}

TEST(Selection, AgreesWithTryingEverySet) {
    std::mt19937_64 random(2);
    const auto below = [&](Amount limit) { return static_cast<Amount>(random() % limit); };
    int exact = 0, impossible = 0;
    for (int round = 0; round < 2'000; ++round) {
        SCOPED_TRACE(round);
        std::vector<Candidate> coins(1 + below(9));
        for (std::size_t i = 0; i < coins.size(); ++i)
            coins[i] = {{below(20'000), below(4) == 0 ? legacy_input : segwit_input}, i};
        const Goal goal = goal_of(300 + below(40'000), 1'000 + below(30'000));

        bool possible = false, possible_with_change = false;
        std::optional<Amount> cheapest_exact;
        for (unsigned set = 1; set < 1U << coins.size(); ++set) {
            Bundle sum = goal.fixed;
            bool economic = true;
            for (std::size_t i = 0; i < coins.size(); ++i) {
                if ((set >> i & 1) == 0) continue;
                sum = sum + coins[i].coin;
                economic = economic && coins[i].coin.value > goal.rule.cost(coins[i].coin.size);
            }
            if (!economic) continue;
            possible = possible || goal.surplus(sum) >= 0;
            possible_with_change = possible_with_change || goal.surplus(sum + goal.change) >= 0;
            if (needs_no_change(goal, sum))
                cheapest_exact = std::min(cheapest_exact.value_or(sum.value), sum.value);
        }

        const std::optional<std::vector<std::size_t>> chosen = select_coins(coins, goal);
        ASSERT_EQ(chosen.has_value(), possible);
        impossible += possible ? 0 : 1;
        if (!chosen) continue;
        EXPECT_EQ(std::set(chosen->begin(), chosen->end()).size(), chosen->size());
        for (const std::size_t index : *chosen)
            EXPECT_GT(coins[index].coin.value, goal.rule.cost(coins[index].coin.size));
        const Bundle sum = sum_of(goal, coins, *chosen);
        const bool has_change = goal.surplus(sum + goal.change) >= 0;
        EXPECT_GE(goal.surplus(sum), 0);
        EXPECT_TRUE(has_change || needs_no_change(goal, sum) || !possible_with_change);
        const Amount cost =
            has_change ? goal.rule.fee(sum.size + output) + goal.cost_to_spend_change : sum.value;
        EXPECT_LE(cost, cheapest_exact.value_or(cost));
        exact += needs_no_change(goal, sum) ? 1 : 0;
    }
    EXPECT_GT(exact, 20);
    EXPECT_GT(impossible, 20);
}

}  // namespace
}  // namespace petal::spend
