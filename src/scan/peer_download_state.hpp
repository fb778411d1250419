// One peer's share of the scan: its current queue, and how many blocks to keep in flight.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "privacy/carry_set.hpp"
#include "scan/request_queue.hpp"
#include "scan/scan_plan.hpp"

namespace petal::scan {

/// Sizes that suit real chains. A simulation shrinks them, so that short chains reach every path.
struct ScanTuning {
    /// Matched outputs after which a filter is due for reloading.
    std::uint64_t reload_after = privacy::outputs_before_reload;
    Height first_window = 16;
    /// Peers start to run ahead only if more blocks than this are left, since each job costs a filter.
    Height parallel_above = 500;
    /// With this many peers, `Demand::frontier_first` pays.
    std::size_t frontier_first_peers = 6;
    /// Matching a compact filter hashes every script. Hashing this many takes as long as fetching and reading
    /// what one of its elements stands for: about a hundred bytes of the block.
    std::size_t scripts_per_element = 4000;
    /// The most bytes of whole blocks that strangers are asked for, unless the user allows more.
    std::uint64_t large_download = 1'000'000'000;
    /// The most bytes of whole blocks that wait for earlier ones.
    std::size_t waiting_block_bytes = 16'000'000;
};

/// Whether each block of such a request comes in a message of its own, paced by the window.
[[nodiscard]] constexpr bool fills_window(RequestKind kind) {
    return kind != RequestKind::filter_hashes && kind != RequestKind::whole_blocks;
}

struct PeerDownloadState {
    PeerDownloadState(p2p::Peer& its_peer, const ScanTuning& tuning)
        : peer(its_peer), window(tuning.first_window) {}

    /// Depth only hides latency, and a change of filter waits for all that is in flight. So the window is a
    /// round trip and a second at the measured rate, and no more than will match one filter's worth of
    /// outputs.
    void resize_window(const RequestQueue::Batch& finished, Instant now, const ScanTuning& tuning);
    /// Blocks filtered by coins alone are tiny. A window learnt from them would commit the peer to far more
    /// than it can soon serve with the base, and others would do its work again.
    void pace_for(RequestKind kind);
    [[nodiscard]] Height base_window() const { return base_pace ? base_pace->first : window; }
    /// Asks for the start of this job, as far as the window allows. Returns whether that was all of it.
    bool request(Job job, Instant now);
    /// Asks for all of it in one batch.
    void ask(const Job& job, Instant now) {
        queue->request({job.kind, job.range, next_nonce++, now, served});
    }
    [[nodiscard]] bool has_asked(RequestKind kind, Height height) const;

    /// From this time, its oldest request is overdue and others may take its work.
    [[nodiscard]] Instant overdue_at() const;
    /// Counts what it has asked for as done, and with `reservation` what it has set aside too.
    void claim(Coverage& planned, bool reservation) const;
    [[nodiscard]] Worker worker() const { return {peer.endpoint_id(), peer.servable()}; }

    p2p::Peer& peer;
    std::unique_ptr<RequestQueue> queue;
    /// Set aside for it, so that parallel jobs are long enough to be worth a filter.
    Job reserved;

    Height window;
    /// A limit on the window, for this turn: what the data that is left, or the memory, allows.
    Height allowance = Coverage::beyond;
    std::uint64_t served = 0;
    /// Outputs matched per block, lately.
    double density = 0;
    /// The window and the density to go back to, while it serves by coins alone.
    std::optional<std::pair<Height, double>> base_pace;
    std::uint64_t next_nonce = 1;
    /// The rate of the filter that it is on record as holding.
    std::optional<double> disclosed_rate;

    /// Gaps since it last served a block, and the pause that lets others try first.
    int gaps = 0;
    Instant resting_until;
};

}  // namespace petal::scan
