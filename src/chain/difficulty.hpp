// The rules that take over from retargets by period, and what each needs of the past. They agree with Bitcoin
// Cash Node's pow.cpp.
#pragma once

#include <cstdint>
#include <span>

#include "petal/proof_of_work.hpp"

namespace petal::chain {

/// The era whose rule judges this height; null below the first.
[[nodiscard]] const DifficultyEra* era_at(const ProofOfWork& pow, Height height);

/// Whether this height is subject to retargets by period, as it is below the first era and in an emergency.
[[nodiscard]] bool goes_by_period(const ProofOfWork& pow, Height height);

/// How many of the blocks before a header the era's rule reads.
[[nodiscard]] Height past_needed(const DifficultyEra& era);
/// The most that any era reads.
[[nodiscard]] Height past_needed(const ProofOfWork& pow);

/// Whether `minimum_difficulty_rule` gives a block of this time the limit.
[[nodiscard]] inline bool excused_as_late(const ProofOfWork& pow, std::uint32_t parent_time,
                                          std::uint32_t time) {
    return pow.minimum_difficulty_rule &&
           std::int64_t{time} - parent_time > 2 * std::int64_t{pow.spacing_seconds};
}

/// The bits that the era's rule gives a block, retargets by period aside. `past` ends with its parent. If
/// that is too short the answer is 0, which no header meets.
[[nodiscard]] std::uint32_t era_bits(const ProofOfWork& pow, const DifficultyEra& era, Height height,
                                     std::uint32_t time, std::span<const PastBlock> past);

/// The bits of the block that is `blocks` after the reference block.
[[nodiscard]] std::uint32_t asert_bits(const ProofOfWork& pow, const AsertRule& rule, std::int64_t blocks,
                                       std::int64_t parent_time);

/// Whether an anchor here closes a period, and so holds the next block's bits in place of its own. Those bits
/// depend on a block below the anchor, and the next retarget on the anchor's own time.
[[nodiscard]] bool holds_next_bits(const ProofOfWork& pow, Height anchor_height);

/// The greatest height, at most this one, at which an anchor leaves every later target checkable.
[[nodiscard]] Height usable_anchor_height(const ProofOfWork& pow, Height height);

}  // namespace petal::chain
