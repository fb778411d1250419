// Which blocks a peer should scan next, and with what filter. Pure functions of who attests what.
//
// Work goes lowest first. One peer therefore scans once, in order, and two or three make two such scans. With
// more, those that would otherwise idle run ahead and look for payments alone; their ranges are served twice
// more once the coins before them are known. Every range is treated alike, since picking among them would
// show where our coins are.
//
// Compact filters need no order. Each is fetched once, and a second peer confirms its hash.
#pragma once

#include <optional>

#include "petal/privacy.hpp"
#include "scan/coverage.hpp"

namespace petal::scan {

struct Job {
    RequestKind kind = RequestKind::full;
    Range range;
};

struct Demand {
    ScanMode mode = ScanMode::bloom;
    /// From the birthday to the tip.
    Range blocks;
    /// The first block with no attester to its payments. Spends can be sought up to here, this one included.
    Height frontier = 0;
    std::uint32_t payment_attesters = 1;
    std::uint32_t spend_attesters = 1;
    /// Whether peers may run ahead of the frontier.
    bool parallel = false;
    /// Whether running ahead goes before a second look for spends. That look can be shared out at any time,
    /// while a frontier that moves late leaves most peers idle at the end. But fewer blocks then get by with
    /// two passes.
    bool frontier_first = false;
};

struct Worker {
    p2p::EndpointId attester{};
    Range servable;
};

// `planned` is the coverage with all that peers have taken on counted as done.

/// The most useful job for this peer, as far as the same need runs.
[[nodiscard]] std::optional<Job> pick_job(const Coverage& planned, const Demand& demand,
                                          const Worker& worker);

/// The blocks from `next` on for which this peer's word, in this pass, is still needed.
[[nodiscard]] Range needed_from(const Coverage& planned, const Demand& demand, const Worker& worker,
                                RequestKind kind, Height next);

}  // namespace petal::scan
