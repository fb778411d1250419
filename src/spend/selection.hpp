// Coin selection.
//
// It takes as few coins as will do, and of those the smallest that leaves change worth having. A set that
// needs no change wins if it costs less, counting what the change would cost to spend, and overpays by at
// most 2%. An address's coins go together unless that is dear, since spending one shows who owns the rest.
// The time is that of sorting the coins, plus a search of bounded length.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "spend/size.hpp"

namespace petal::spend {

struct FeeRule {
    FeeRate rate;
    /// For a replacement: the fees that it evicts, and the rate that it must pay on top of them.
    Amount evicted = 0;
    FeeRate increment;

    [[nodiscard]] Amount fee(const Size& size) const {
        const std::int64_t virtual_size = size.virtual_size();
        return std::max(fee_at(rate, virtual_size), evicted + fee_at(increment, virtual_size));
    }
    /// What a coin of this size adds to a fee, near enough.
    [[nodiscard]] Amount cost(const Size& size) const {
        return (rate.sat_per_kvb * size.weight + 2000) / 4000;
    }
};

/// Some inputs and outputs: what the inputs bring less what the outputs take, and their size.
struct Bundle {
    Amount value = 0;
    Size size;

    friend Bundle operator+(const Bundle& a, const Bundle& b) { return {a.value + b.value, a.size + b.size}; }
    friend bool operator==(const Bundle&, const Bundle&) = default;
};

struct Candidate {
    Bundle coin;
    /// Equal for the coins of one address.
    std::uint64_t address = 0;
};

struct Goal {
    /// The payments, and any inputs that must be spent.
    Bundle fixed;
    FeeRule rule;
    /// The change output with the least that it may hold, so with a negative value.
    Bundle change;
    Amount cost_to_spend_change = 0;

    /// What is left after the fee; negative if the bundle cannot pay it.
    [[nodiscard]] Amount surplus(const Bundle& bundle) const { return bundle.value - rule.fee(bundle.size); }
};

/// The indexes of the coins to add; nothing if no set is enough within `max_weight`. It never takes a coin
/// that costs more than it brings.
[[nodiscard]] std::optional<std::vector<std::size_t>> select_coins(std::span<const Candidate> candidates,
                                                                   const Goal& goal);

}  // namespace petal::spend
