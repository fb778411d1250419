#include "scan/peer_download_state.hpp"

#include <algorithm>
#include <tuple>

namespace petal::scan {
namespace {

using namespace std::chrono_literals;

/// btcd counts a `getdata` of more than 505 items towards a ban.
constexpr Height max_batch = 500;
constexpr double min_window = 4;
constexpr double max_window = 8000;

}  // namespace

void PeerDownloadState::resize_window(const RequestQueue::Batch& finished, Instant now,
                                      const ScanTuning& tuning) {
    using Seconds = std::chrono::duration<double>;
    const Seconds taken = std::max<Duration>(now - finished.sent_at, 1us);
    const double by_time =
        static_cast<double>(served - finished.served_before) * (Seconds(peer.round_trip() + 1s) / taken);
    const double by_matches = static_cast<double>(tuning.reload_after) / std::max(density, 1e-9);
    // Growth is tied to what has really been served, so a lucky first batch commits it to little.
    const double by_record = 4.0 * static_cast<double>(served);
    window =
        static_cast<Height>(std::clamp(std::min({by_time, by_matches, by_record}), min_window, max_window));
}

void PeerDownloadState::pace_for(RequestKind kind) {
    if (kind == RequestKind::spends && !base_pace) base_pace = {window, density};
    if (kind != RequestKind::spends && base_pace)
        std::tie(window, density) = *std::exchange(base_pace, std::nullopt);
}

bool PeerDownloadState::request(Job job, Instant now) {
    Range& range = job.range;
    const Height most = std::min(window, allowance);
    const Height batch = std::clamp(most / 4, 1, max_batch);
    for (Height room = most - queue->in_flight(job.kind);
         !range.empty() && room >= std::min(batch, range.size());) {
        const Height count = std::min(batch, range.size());
        ask({job.kind, {range.first, range.first + count - 1}}, now);
        range.first += count;
        room -= count;
    }
    return range.empty();
}

bool PeerDownloadState::has_asked(RequestKind kind, Height height) const {
    return queue && !queue->is_void() &&
           std::any_of(
               queue->batches().begin(), queue->batches().end(), [&](const RequestQueue::Batch& batch) {
                   return batch.kind == kind && batch.blocks.first <= height && height <= batch.blocks.last;
               });
}

Instant PeerDownloadState::overdue_at() const {
    if (!queue || queue->is_void() || queue->drained()) return never;
    return queue->batches().front().sent_at + 2 * peer.round_trip() + 3s;
}

void PeerDownloadState::claim(Coverage& planned, bool reservation) const {
    if (!queue || queue->is_void()) return;
    // Batches mostly follow on from each other, and each change to the coverage costs a pass over it.
    Job claimed;
    const auto add = [&](RequestKind kind, Range range) {
        if (range.empty() || kind == RequestKind::whole_blocks) return;
        if (claimed.range.empty() || kind != claimed.kind || range.first != claimed.range.last + 1) {
            planned.add(claimed.range, claimed.kind, peer.endpoint_id());
            claimed = {kind, range};
        }
        claimed.range.last = range.last;
    };
    for (const RequestQueue::Batch& batch : queue->batches()) add(batch.kind, batch.blocks);
    if (reservation && queue->open()) {
        add(reserved.kind,
            {reserved.range.first, std::min(reserved.range.last, reserved.range.first + 4 * window)});
    }
    planned.add(claimed.range, claimed.kind, peer.endpoint_id());
}

}  // namespace petal::scan
