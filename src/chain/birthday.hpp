// A wallet's birthday against the chain. A height is exact. A time is not, since block times do not rise in
// order and a date has no time zone, so each comparison allows a margin.
#pragma once

#include <chrono>

#include "petal/network.hpp"
#include "petal/watch.hpp"

namespace petal::chain {

/// Headers start at least this long before the birthday. It is wide because people misremember dates, and
/// moving an anchor back means fetching every header again.
inline constexpr std::chrono::days anchor_margin{14};
/// The scan starts this long before the birthday.
inline constexpr std::chrono::days scan_margin{3};
/// A checkpoint that the app gives may lie this long after the birthday.
inline constexpr std::chrono::days checkpoint_margin{3};

/// Whether the anchor is at or below a height, or at least `anchor_margin` before a time.
[[nodiscard]] bool safely_before(const Anchor& anchor, const Birthday& birthday);

/// The block time from which to scan for a birthday that is a time.
[[nodiscard]] UnixTime scan_start_time(UnixTime birthday);

/// Whether a scan from the birthday may need blocks below the anchor. Genesis has none below it.
[[nodiscard]] bool may_precede(const Birthday& birthday, const Anchor& anchor);

/// Whether the birthday is below the checkpoint, or more than `checkpoint_margin` before it, so that payments
/// between the two would be missed. Nothing precedes genesis.
[[nodiscard]] bool clearly_precedes(const Birthday& birthday, const Anchor& checkpoint);

}  // namespace petal::chain
