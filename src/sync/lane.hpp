// One peer's share of the scan: its current run, and how many blocks to keep in flight.
#pragma once

#include <optional>

#include "sync/filter_run.hpp"

namespace petal::sync {

/// Sizes that suit real chains. A simulation shrinks them, so that short chains reach every path.
struct ScanTuning {
    /// Matched outputs after which a filter is due for reloading.
    std::uint64_t reload_after = 500;
    Height first_window = 16;
    /// Peers run ahead only while more blocks than this are left, since each job costs a filter.
    Height parallel_above = 500;
};

struct Lane {
    Lane(Peer& its_peer, const ScanTuning& tuning) : peer(its_peer), window(tuning.first_window) {}

    /// Depth only hides latency, and a change of filter waits for all that is in flight. So the window is a
    /// round trip and a second at the measured rate, and no more than will match one filter's worth of
    /// outputs.
    void resize_window(const FilterRun::Batch& finished, Instant now, const ScanTuning& tuning);
    /// Asks for the start of this range, as far as the window allows.
    void request(Range range, Instant now);

    /// From this time, its oldest request is overdue and others may take its work.
    [[nodiscard]] Instant overdue_at() const;
    /// Counts what it has asked for as done, and with `reservation` what it has set aside too.
    void claim(Coverage& planned, bool reservation) const;
    [[nodiscard]] Worker worker() const { return {peer.witness(), peer.servable()}; }

    Peer& peer;
    std::optional<FilterRun> run;
    /// Filters loaded so far.
    std::uint64_t loads = 0;
    /// Set aside for it, so that parallel jobs are long enough to be worth a filter.
    Height reserved_until = -1;

    Height window;
    std::uint64_t served = 0;
    /// Outputs matched per block, lately.
    double density = 0;
    std::uint64_t next_nonce = 1;

    /// Gaps since it last served a block, and the pause that lets others try first.
    int gaps = 0;
    Instant resting_until;
    std::uint64_t surplus_limit = 50;
    bool warned_of_surplus = false;
};

}  // namespace petal::sync
