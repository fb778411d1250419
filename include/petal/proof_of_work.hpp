// The part of a network that says how hard each block must be.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "petal/block.hpp"

namespace petal {

/// Expected hashes spent on a chain: an unsigned 256-bit number.
struct ChainWork {
    /// Most significant first, so that the default ordering is the numeric one.
    std::array<std::uint8_t, 32> bytes{};

    /// Takes 1 to 64 hex digits, with or without `0x`.
    [[nodiscard]] static Result<ChainWork> from_hex(std::string_view hex);
    [[nodiscard]] std::string hex() const;

    friend auto operator<=>(const ChainWork&, const ChainWork&) = default;
};

/// Retargets by period go on. Between them, the target grows by a quarter whenever the last six blocks moved
/// the median time by 12 hours or more. This is Bitcoin Cash's emergency adjustment.
struct EmergencyRule {};

/// Each target comes from the work done and the time taken over the latest blocks, as in Bitcoin Cash's
/// cw-144.
struct WindowRule {
    Height blocks = 144;
};

/// The target doubles for each half-life that the chain is behind its schedule, as in Bitcoin Cash's
/// aserti3-2d. The schedule starts from the reference block, which is the last one before the era.
struct AsertRule {
    std::uint32_t reference_bits = 0;
    std::uint32_t reference_parent_time = 0;
    std::int32_t half_life_seconds = 2 * 24 * 60 * 60;
};

/// What a difficulty rule may know of an earlier block.
struct PastBlock {
    std::uint32_t time = 0;
    std::uint32_t bits = 0;
    /// The chain's, this block included. Use only differences, since an anchor's may be understated.
    ChainWork work;
};

/// A rule that an app supplies. It alone decides: `minimum_difficulty_rule` does not apply.
struct OwnRule {
    /// How many blocks `past` holds.
    Height past_blocks = 1;
    /// The bits that a block of this height and time must carry. `past` ends with its parent. The answer must
    /// depend on the arguments alone, and the function must not throw.
    std::function<std::uint32_t(Height height, std::uint32_t time, std::span<const PastBlock> past)> bits;
};

/// A rule, and the first block that it judges. It lasts until the next era.
struct DifficultyEra {
    Height first_height = 0;
    std::variant<EmergencyRule, WindowRule, AsertRule, OwnRule> rule;
};

struct ProofOfWork {
    /// The highest target, in compact form.
    std::uint32_t limit_bits = 0x1d00ffff;
    std::int32_t spacing_seconds = 600;
    /// Blocks between changes of target; 0 if the target never changes.
    Height retarget_period = 2016;
    /// A block more than two spacings after its parent carries the limit.
    bool minimum_difficulty_rule = false;
    /// Retargets start from the period's first block, and the time-warp limit holds.
    bool bip94 = false;
    /// The hash, in wire order, that must meet the target. Empty means the block's ID.
    std::function<Hash256(const BlockHeader&)> work_hash;
    /// The hash by which blocks are named and linked. Empty means double SHA-256.
    std::function<BlockHash(const BlockHeader&)> id_hash;
    /// A period is timed from the last block of the one before, as on Litecoin, and not from its own first.
    bool whole_period = false;
    /// Ascending. Below the first, the target changes by period, as on Bitcoin.
    std::vector<DifficultyEra> eras;
};

}  // namespace petal
