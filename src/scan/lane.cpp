#include "scan/lane.hpp"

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

void Lane::resize_window(const Run::Batch& finished, Instant now, const ScanTuning& tuning) {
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

void Lane::pace_for(Pass pass) {
    if (pass == Pass::spends && !base_pace) base_pace = {window, density};
    if (pass != Pass::spends && base_pace)
        std::tie(window, density) = *std::exchange(base_pace, std::nullopt);
}

bool Lane::request(Job job, Instant now) {
    Range& range = job.range;
    const Height batch = std::clamp(window / 4, 1, max_batch);
    for (Height room = window - run->in_flight(job.pass);
         !range.empty() && room >= std::min(batch, range.size());) {
        const Height count = std::min(batch, range.size());
        ask({job.pass, {range.first, range.first + count - 1}}, now);
        range.first += count;
        room -= count;
    }
    return range.empty();
}

bool Lane::has_asked(Pass pass, Height height) const {
    return run && !run->is_void() &&
           std::any_of(run->batches().begin(), run->batches().end(), [&](const Run::Batch& batch) {
               return batch.pass == pass && batch.blocks.first <= height && height <= batch.blocks.last;
           });
}

Instant Lane::overdue_at() const {
    if (!run || run->is_void() || run->drained()) return never;
    return run->batches().front().sent_at + 2 * peer.round_trip() + 3s;
}

void Lane::claim(Coverage& planned, bool reservation) const {
    if (!run || run->is_void()) return;
    // Batches mostly follow on from each other, and each change to the coverage costs a pass over it.
    Job claimed;
    const auto add = [&](Pass pass, Range range) {
        if (range.empty() || pass == Pass::whole_blocks) return;
        if (claimed.range.empty() || pass != claimed.pass || range.first != claimed.range.last + 1) {
            planned.add(claimed.range, claimed.pass, peer.witness());
            claimed = {pass, range};
        }
        claimed.range.last = range.last;
    };
    for (const Run::Batch& batch : run->batches()) add(batch.pass, batch.blocks);
    if (reservation && run->open()) {
        add(reserved.pass,
            {reserved.range.first, std::min(reserved.range.last, reserved.range.first + 4 * window)});
    }
    planned.add(claimed.range, claimed.pass, peer.witness());
}

}  // namespace petal::scan
