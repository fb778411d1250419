// The carry set: the unspent outputs that match the base filter, ours or not.
//
// A segwit spend without change matches only by outpoint, and each `filterload` erases the outpoints that the
// node had added. Carrying only our own would name them, so decoys are carried too, up to a cap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "petal/types.hpp"

namespace petal::privacy {

/// A script that holds more is a busy service's, and gives no cover.
inline constexpr std::size_t max_coins_per_decoy = 16;

/// The node adds an outpoint for each output that matches, so after this many a fresh filter is considered.
inline constexpr std::uint64_t outputs_before_reload = 500;

[[nodiscard]] constexpr bool worth_reloading(double drifted_rate, double fresh_rate) {
    return fresh_rate <= 0.9 * drifted_rate;
}

struct CarriedCoin {
    OutPoint outpoint;
    /// `Secret::rank` of its script.
    std::int64_t rank = 0;
    bool ours = false;
};

struct Trimmed {
    std::vector<OutPoint> kept;
    std::vector<OutPoint> dropped;
};

/// Drops busy decoy scripts, then whole decoy scripts by rank until `cap` coins are left. Never drops one of
/// ours, and never goes by age, which would make our old coins stand out.
[[nodiscard]] Trimmed trim(std::vector<CarriedCoin> coins, std::size_t cap);

}  // namespace petal::privacy
