#include "chain/difficulty.hpp"

#include <algorithm>
#include <array>

#include "base/overloaded.hpp"
#include "chain/work.hpp"

namespace petal::chain {
namespace {

constexpr Height emergency_blocks = 6;
constexpr std::int64_t emergency_seconds = std::int64_t{12} * 60 * 60;
/// Each end of a window is the middle one of three blocks, so that one false time counts for little.
constexpr Height window_end_blocks = 3;

/// ASERT works in fixed point, with this many bits of fraction.
constexpr int fraction_bits = 16;
constexpr std::int64_t fixed_one = std::int64_t{1} << fraction_bits;
/// Fits in fixed point, and is thousands of half-lives however long they are.
constexpr std::int64_t max_lag_seconds = std::int64_t{1} << 46;

std::int64_t median_time(std::span<const PastBlock, median_span> blocks) {
    std::array<std::uint32_t, median_span> times{};
    std::transform(blocks.begin(), blocks.end(), times.begin(),
                   [](const PastBlock& block) { return block.time; });
    std::nth_element(times.begin(), times.begin() + median_span / 2, times.end());
    return times[median_span / 2];
}

std::uint32_t emergency_bits(const ProofOfWork& pow, std::span<const PastBlock> past) {
    const std::int64_t taken = median_time(past.last<median_span>()) - median_time(past.first<median_span>());
    return taken < emergency_seconds ? past.back().bits : scale_bits(pow, past.back().bits, 5, -2);
}

/// Where times are equal, the order of these comparisons decides which block's work counts.
const PastBlock& middle_by_time(std::span<const PastBlock, window_end_blocks> blocks) {
    const PastBlock* first = &blocks.front();
    const PastBlock* middle = &blocks[1];
    const PastBlock* last = &blocks.back();
    if (first->time > last->time) std::swap(first, last);
    if (first->time > middle->time) middle = first;
    return middle->time > last->time ? *last : *middle;
}

std::uint32_t window_bits(const ProofOfWork& pow, const WindowRule& rule, std::span<const PastBlock> past) {
    const PastBlock& from = middle_by_time(past.first<window_end_blocks>());
    const PastBlock& to = middle_by_time(past.last<window_end_blocks>());
    const std::int64_t intended = std::int64_t{rule.blocks} * pow.spacing_seconds;
    const std::int64_t taken = std::clamp(std::int64_t{to.time} - from.time, intended / 2, intended * 2);
    return bits_for_rate(pow, from.work, to.work, taken);
}

/// 2^x in fixed point, for a fraction x, by the cubic that the ASERT specification prescribes.
std::uint32_t two_to_the(std::uint64_t x) {
    const std::uint64_t cubic = ((5'127 * x + 971'821'376) * x + 195'766'423'245'049) * x;
    return static_cast<std::uint32_t>(fixed_one + ((cubic + (std::uint64_t{1} << 47)) >> 48));
}

}  // namespace

const DifficultyEra* era_at(const ProofOfWork& pow, Height height) {
    const auto found = std::find_if(pow.eras.rbegin(), pow.eras.rend(),
                                    [&](const DifficultyEra& era) { return era.first_height <= height; });
    return found == pow.eras.rend() ? nullptr : &*found;
}

bool goes_by_period(const ProofOfWork& pow, Height height) {
    const DifficultyEra* era = era_at(pow, height);
    return pow.retarget_period != 0 && (era == nullptr || std::holds_alternative<EmergencyRule>(era->rule));
}

Height past_needed(const DifficultyEra& era) {
    return std::visit(Overloaded{[](const EmergencyRule&) { return emergency_blocks + median_span; },
                                 [](const WindowRule& rule) { return rule.blocks + window_end_blocks; },
                                 [](const AsertRule&) { return Height{1}; },
                                 [](const OwnRule& rule) { return rule.past_blocks; }},
                      era.rule);
}

Height past_needed(const ProofOfWork& pow) {
    Height most = 0;
    for (const DifficultyEra& era : pow.eras) most = std::max(most, past_needed(era));
    return most;
}

std::uint32_t era_bits(const ProofOfWork& pow, const DifficultyEra& era, Height height, std::uint32_t time,
                       std::span<const PastBlock> past) {
    const auto needed = static_cast<std::size_t>(past_needed(era));
    if (past.size() < needed) return 0;
    past = past.last(needed);
    const std::uint32_t parent_time = past.back().time;
    if (!std::holds_alternative<OwnRule>(era.rule) && excused_as_late(pow, parent_time, time)) {
        return pow.limit_bits;
    }
    return std::visit(Overloaded{[&](const EmergencyRule&) { return emergency_bits(pow, past); },
                                 [&](const WindowRule& rule) { return window_bits(pow, rule, past); },
                                 [&](const AsertRule& rule) {
                                     return asert_bits(pow, rule, height - era.first_height + 1, parent_time);
                                 },
                                 [&](const OwnRule& rule) { return rule.bits(height, time, past); }},
                      era.rule);
}

std::uint32_t asert_bits(const ProofOfWork& pow, const AsertRule& rule, std::int64_t blocks,
                         std::int64_t parent_time) {
    const std::int64_t lag = parent_time - rule.reference_parent_time - blocks * pow.spacing_seconds;
    // The division rounds towards zero and the shift downwards. Both are prescribed.
    const std::int64_t doublings =
        std::clamp(lag, -max_lag_seconds, max_lag_seconds) * fixed_one / rule.half_life_seconds;
    return scale_bits(pow, rule.reference_bits, two_to_the(static_cast<std::uint16_t>(doublings)),
                      (doublings >> fraction_bits) - fraction_bits);
}

bool holds_next_bits(const ProofOfWork& pow, Height anchor_height) {
    return pow.whole_period && goes_by_period(pow, anchor_height + 1) && opens_period(pow, anchor_height + 1);
}

Height usable_anchor_height(const ProofOfWork& pow, Height height) {
    // A rule that reads more than the parent allows no anchor in its era, nor so close below that the era's
    // first block looks past it. An anchor that holds the next block's bits must not be read at all.
    for (auto era = pow.eras.rbegin(); era != pow.eras.rend(); ++era) {
        const bool judges_later_blocks = era == pow.eras.rbegin() || (era - 1)->first_height > height + 1;
        if (const Height needed = past_needed(*era); needed > 1 && judges_later_blocks) {
            height = std::min(height, era->first_height - needed - (pow.whole_period ? 1 : 0));
        }
    }
    if (height > 0 && goes_by_period(pow, height + 1)) {
        height -= (height + (pow.whole_period ? 1 : 0)) % pow.retarget_period;
    }
    return std::max(height, 0);
}

}  // namespace petal::chain
