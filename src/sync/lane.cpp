#include "sync/lane.hpp"

#include <algorithm>

namespace petal::sync {
namespace {

using namespace std::chrono_literals;

/// btcd counts a `getdata` of more than 505 items towards a ban.
constexpr Height max_batch = 500;
constexpr double min_window = 4;
constexpr double max_window = 8000;

}  // namespace

void Lane::resize_window(const FilterRun::Batch& finished, Instant now, const ScanTuning& tuning) {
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

void Lane::request(Range range, Instant now) {
    range = run->within_filter(range);
    const Height batch = std::clamp(window / 4, 1, max_batch);
    for (Height room = window - run->in_flight(); !range.empty() && room >= std::min(batch, range.size());) {
        const Height count = std::min(batch, range.size());
        run->request({range.first, range.first + count - 1}, next_nonce++, now, served);
        range.first += count;
        room -= count;
    }
}

Instant Lane::overdue_at() const {
    if (!run || run->is_void() || run->drained()) return never;
    return run->batches().front().sent_at + 2 * peer.round_trip() + 3s;
}

void Lane::claim(Coverage& planned, bool reservation) const {
    if (!run || run->is_void()) return;
    // Batches mostly follow on from each other, and each change to the coverage costs a pass over it.
    Range claimed{};
    const auto add = [&](Range range) {
        if (range.empty()) return;
        if (claimed.empty() || range.first != claimed.last + 1) {
            planned.add(claimed, run->pass(), peer.witness());
            claimed.first = range.first;
        }
        claimed.last = range.last;
    };
    for (const FilterRun::Batch& batch : run->batches()) add(batch.blocks);
    if (reservation && run->open()) add({run->next(), std::min(reserved_until, run->next() + 4 * window)});
    planned.add(claimed, run->pass(), peer.witness());
}

}  // namespace petal::sync
