#include "scan/bloom/bloom_source.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace petal::scan {
namespace {

using namespace std::chrono_literals;

constexpr Duration fresh_block_wait = 3s;
/// Each block moves the density this far towards its own count.
constexpr double density_weight = 1.0 / 64;

}  // namespace

Range BloomSource::job_share(const PeerDownloadState& download, const Demand& demand, Range range) const {
    if (range.empty()) return range;
    // Jobs shrink towards the end, so that the peers finish together, but each must be worth a filter.
    const Height fair = (demand.blocks.last - range.first) / static_cast<Height>(2 * downloads_.size());
    const Height size =
        std::max(std::clamp(fair, download.window / 8, 4 * download.window), tuning.first_window);
    return {range.first, std::min(range.last, range.first + size - 1)};
}

void BloomSource::work_on(PeerDownloadState& download, Range range, const Demand& demand, Instant now) {
    const BloomRequestQueue& queue = *queue_of(download);
    if (demand.parallel) {
        if (range.first > download.reserved.range.last)
            download.reserved = {queue.kind(), job_share(download, demand, range)};
        range.last = std::min(range.last, download.reserved.range.last);
    }
    download.request({queue.kind(), queue.within_filter(range)}, now);
    download.reserved.range.first = std::max(range.first, queue.next());
}

void BloomSource::plan(PeerDownloadState& download, const Demand& demand, Instant now) {
    BloomRequestQueue* const queue = queue_of(download);
    if (queue != nullptr) {
        queue->review(tuning.reload_after);
        if (queue->in_flight(queue->kind()) >= download.window) return;
    }
    Coverage planned = planned_for(download, now);

    // Going on with the same filter costs nothing. Only running ahead gives way to other work.
    if (queue != nullptr &&
        (queue->kind() != RequestKind::payments || queue->next() <= download.reserved.range.last)) {
        const Range more = queue->within_filter(
            needed_from(planned, demand, download.worker(), queue->kind(), queue->next()));
        if (!more.empty()) return work_on(download, more, demand, now);
    }
    download.reserved = {};

    for (const auto& [id, other] : downloads_) {
        if (now < fresh_until_ && &other != &download && listening(other.peer) != 0 &&
            other.peer.serving(now)) {
            planned.add(queue_of(other)->within_filter({fresh_from_, demand.blocks.last}), RequestKind::full,
                        other.peer.endpoint_id());
        }
    }
    std::optional<Job> job = pick_job(planned, demand, download.worker());
    if (job && queue != nullptr && queue->kind() == job->kind && !queue->within_filter(job->range).empty()) {
        return work_on(download, job->range, demand, now);
    }
    if (queue != nullptr && !queue->drained()) return;

    if (job) {
        // A filter of coins holds those of its whole range, so the range must be short.
        if (job->kind == RequestKind::spends) job->range = job_share(download, demand, job->range);
        load(download, *job, demand);
        work_on(download, job->range, demand, now);
    } else if (goal.follow && scanned() && download.peer.known_height >= 0 &&
               (listening(download.peer) == 0 || !hears_all(now))) {
        load(download, {RequestKind::full, {std::max(target() + 1, state.start), target()}}, demand);
    }
}

void BloomSource::load(PeerDownloadState& download, const Job& job, const Demand& demand) {
    auto queue = std::make_unique<BloomRequestQueue>(download.peer, chain, watch_set, ledger, pool, job,
                                                     demand.frontier);
    if (download.queue && queue_of(download)->ambiguous_block() == job.range.first) queue->take_whole_block();
    download.queue = std::move(queue);
    download.pace_for(job.kind);
    ++download.loads;
    ++reports.totals.filters_sent;

    std::optional<double>& lowest = state.exposure.lowest_rate_sent;
    if (const double rate = watch_set.note_sent(); !lowest || rate < *lowest) {
        lowest = rate;
        reports.commit_before_sending = true;
    }
}

Scanner::Served BloomSource::on_answer(PeerDownloadState& download, wire::Message& message, Now now) {
    BloomRequestQueue& queue = *queue_of(download);
    const BloomRequestQueue::Response response = queue.on_answer(message);
    if (!response.block) return account(download, response.step, now.steady);

    const double weight = std::max(density_weight, 1.0 / static_cast<double>(download.served + 1));
    download.density += (static_cast<double>(response.matched_outputs) - download.density) * weight;
    const wallet::MatchedBlock& block = *response.block;
    const Verdict verdict = enter_block(block, queue.kind(), download.peer.endpoint_id(), ledger, state);
    pool.on_block(block.transactions, block.block.height);
    report(block, verdict.findings);
    for (const Lie& lie : verdict.lies) punish(lie);
    if (verdict.coverage_lost) void_all_queues();
    check_surplus(download);
    return account(download, response.step, now.steady);
}

void BloomSource::check_surplus(PeerDownloadState& download) {
    BloomRequestQueue& queue = *queue_of(download);
    if (!queue.open() || queue.surplus() < download.surplus_limit || queue.surplus() <= queue.explained())
        return;
    // The same filter goes again. A sharper one would let a peer steer the rate towards zero.
    queue.retire();
    download.surplus_limit *= 2;
    if (std::exchange(download.warned_of_surplus, true)) return;
    reports.ready.emplace_back(
        Warning{fmt::format("{} sends far more transactions than the filter matches; something on the way "
                            "may be changing the filter",
                            download.peer.name())});
}

void BloomSource::on_new_blocks(Height first, Instant now) {
    Scanner::on_new_blocks(first, now);
    if (!goal.follow || now < fresh_until_) return;
    fresh_from_ = first;
    fresh_until_ = now + fresh_block_wait;
}

Instant BloomSource::next_deadline(Instant now) const {
    return std::min(Scanner::next_deadline(now), fresh_until_ > now ? fresh_until_ : never);
}

std::uint64_t BloomSource::listening(const p2p::Peer& peer) const {
    const PeerDownloadState& download = downloads_.at(peer.id());
    return download.queue && download.queue->open() && queue_of(download)->kind() == RequestKind::full
               ? download.loads
               : 0;
}

bool BloomSource::hears_all(Instant now) const {
    return std::any_of(downloads_.begin(), downloads_.end(), [&](const auto& entry) {
        const PeerDownloadState& download = entry.second;
        return download.peer.serving(now) && listening(download.peer) != 0 &&
               queue_of(download)->next() > target();
    });
}

void BloomSource::on_relayed(const p2p::Peer& peer, const Transaction& tx) {
    PeerDownloadState& download = downloads_.at(peer.id());
    if (!download.queue) return;
    queue_of(download)->mirror(tx);
    check_surplus(download);
}

void BloomSource::watch_for_conflicts(const std::vector<OutPoint>& inputs) {
    for (auto& [id, download] : downloads_) {
        if (listening(download.peer) == 0) continue;
        for (const OutPoint& input : inputs) queue_of(download)->add(input);
    }
}

}  // namespace petal::scan
