// The arithmetic of proof of work: compact targets, retargets and 256-bit sums.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "petal/network.hpp"

namespace petal::chain {

/// How many blocks have a say in the median time.
inline constexpr Height median_span = 11;

/// What a header's `bits` stand for. Making one costs a division, so keep it while the bits last.
class Target {
public:
    explicit Target(std::uint32_t bits);

    [[nodiscard]] std::uint32_t bits() const { return bits_; }
    /// False if the bits are negative, zero or too large. Such a target is worth nothing and is never met.
    [[nodiscard]] bool valid() const { return valid_; }
    /// Whether it is valid, and no easier than the limit.
    [[nodiscard]] bool within(const Target& limit) const { return valid_ && value_ <= limit.value_; }
    /// The hash is in wire order.
    [[nodiscard]] bool is_met_by(const Hash256& hash) const;
    /// 2^256 / (target + 1).
    [[nodiscard]] const ChainWork& work() const { return work_; }

private:
    /// Most significant first.
    std::array<std::uint8_t, 32> value_{};
    ChainWork work_;
    std::uint32_t bits_;
    bool valid_ = false;
};

/// Nothing if the sum passes 256 bits.
[[nodiscard]] std::optional<ChainWork> add_work(const ChainWork& left, const ChainWork& right);

/// Whether the target may change at this height.
[[nodiscard]] inline bool opens_period(const ProofOfWork& pow, Height height) {
    return pow.retarget_period != 0 && height % pow.retarget_period == 0;
}

// Each of these three rounds down, and keeps the target from 1 to the network's limit.

/// The bits of a new period, given the times between which the one that ends is measured.
[[nodiscard]] std::uint32_t retarget(const ProofOfWork& pow, std::uint32_t old_bits, std::uint32_t first_time,
                                     std::uint32_t last_time);

/// The target times `factor`, times 2^`shift`.
[[nodiscard]] std::uint32_t scale_bits(const ProofOfWork& pow, std::uint32_t bits, std::uint32_t factor,
                                       std::int64_t shift);

/// The target at which miners who took a chain `from` one work `to` another in `seconds` keep to the spacing.
[[nodiscard]] std::uint32_t bits_for_rate(const ProofOfWork& pow, const ChainWork& from, const ChainWork& to,
                                          std::int64_t seconds);

/// Whether the header's own bits are within the network's limit, and its work hash meets them.
[[nodiscard]] bool meets_target(const Network& network, const BlockHeader& header);

}  // namespace petal::chain
