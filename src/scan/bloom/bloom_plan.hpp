// Which blocks a peer should scan next, and with which Bloom filter. Pure functions of who attests what.
//
// Work goes lowest first. One peer therefore scans once, in order, and two or three make two such scans. With
// more, those that would otherwise idle run ahead and look for payments alone; their ranges are served twice
// more once the coins before them are known. Every range is treated alike, since picking among them would
// show where our coins are.
#pragma once

#include <optional>

#include "scan/scan_plan.hpp"

namespace petal::scan {

/// The most useful job for the peer, as far as the same need runs.
[[nodiscard]] std::optional<Job> pick_bloom_job(const Needs& needs);

/// The blocks from `next` on that still need the peer's answer to this kind of request.
[[nodiscard]] Range needed_from(const Needs& needs, RequestKind kind, Height next);

}  // namespace petal::scan
