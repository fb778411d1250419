#include "scan/bloom/bloom_source.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include <fmt/core.h>

#include "scan/bloom/bloom_plan.hpp"

namespace petal::scan {
namespace {

using namespace std::chrono_literals;

constexpr Duration fresh_block_wait = 3s;
/// A peer this much quicker than another does that one's few blocks again, sooner than wait for them.
constexpr Height outpacing_factor = 64;
/// Each block moves the density this far towards its own count.
constexpr double density_weight = 1.0 / 64;

}  // namespace

BloomSource::BloomSource(ScanContext& scan, bool needs_decoys) : scan_(scan), needs_decoys_(needs_decoys) {
    assert(!scan.watch_set.settings().privacy.compact_only);
}

void BloomSource::begin() {
    if (needs_decoys_) scan_.state.forget_unfiltered();
    scan_.state.change_mode(ScanMode::bloom);
}

std::optional<Job> BloomSource::pick_job(const Needs& needs) const {
    return pick_bloom_job(needs);
}

Range BloomSource::job_share(const PeerDownloadState& download, const Demand& demand, Range range) const {
    if (range.empty()) return range;
    // Jobs shrink towards the end, so that the peers finish together, but each must be worth a filter.
    const Height fair = (demand.blocks.last - range.first) / static_cast<Height>(2 * scan_.downloads.size());
    const Height size =
        std::max(std::clamp(fair, download.window / 8, 4 * download.window), scan_.tuning.first_window);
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

void BloomSource::request(PeerDownloadState& download, const Demand& demand, Instant now) {
    BloomRequestQueue* const queue = queue_of(download);
    if (queue != nullptr) {
        queue->review(scan_.tuning.reload_after);
        if (queue->in_flight(queue->kind()) >= download.window) return;
    }
    Coverage planned = scan_.planned_for(download, now, outpacing_factor);
    const Worker worker = download.worker();
    const Needs needs{planned, demand, worker};

    // Going on with the same filter costs nothing. Only running ahead gives way to other work.
    if (queue != nullptr &&
        (queue->kind() != RequestKind::payments || queue->next() <= download.reserved.range.last)) {
        const Range more = queue->within_filter(needed_from(needs, queue->kind(), queue->next()));
        if (!more.empty()) return work_on(download, more, demand, now);
    }
    download.reserved = {};

    for (const auto& [id, other] : scan_.downloads) {
        if (now < fresh_until_ && &other != &download && listening(other.peer) != 0 &&
            other.peer.serving(now)) {
            planned.add(queue_of(other)->within_filter({fresh_from_, demand.blocks.last}), RequestKind::full,
                        other.peer.endpoint_id());
        }
    }
    std::optional<Job> job = pick_job(needs);
    if (job && queue != nullptr && queue->kind() == job->kind && !queue->within_filter(job->range).empty()) {
        return work_on(download, job->range, demand, now);
    }
    if (queue != nullptr && !queue->drained()) return;

    if (job) {
        // A filter of coins holds those of its whole range, so the range must be short.
        if (job->kind == RequestKind::spends) job->range = job_share(download, demand, job->range);
        load(download, *job, demand);
        work_on(download, job->range, demand, now);
    } else if ((scan_.goal.follow || scan_.goal.seeks_unconfirmed()) && scan_.scanned() &&
               download.peer.known_height >= 0 && (listening(download.peer) == 0 || !hears_all(now))) {
        load(download, {RequestKind::full, {std::max(scan_.target() + 1, scan_.state.start), scan_.target()}},
             demand);
    }
}

void BloomSource::load(PeerDownloadState& download, const Job& job, const Demand& demand) {
    // No peer is admitted for BIP37 unless it may hold a filter.
    auto queue =
        std::make_unique<BloomRequestQueue>(p2p::FilterChannel::open(download.peer).value(), scan_.chain,
                                            scan_.watch_set, scan_.ledger, scan_.pool, job, demand.frontier);
    if (download.queue && queue_of(download)->ambiguous_block() == job.range.first) queue->take_whole_block();
    download.queue = std::move(queue);
    download.pace_for(job.kind);
    ++peers_[download.peer.id()].filters_loaded;
    scan_.note_filter_sent(download.peer);
}

RequestQueue::Step BloomSource::on_answer(PeerDownloadState& download, wire::Message& message) {
    BloomRequestQueue& queue = *queue_of(download);
    const BloomRequestQueue::Response response = queue.on_answer(message);
    if (!response.block) return response.step;

    const double weight = std::max(density_weight, 1.0 / static_cast<double>(download.served + 1));
    download.density += (static_cast<double>(response.matched_outputs) - download.density) * weight;
    const wallet::MatchedBlock& block = *response.block;
    const Verdict verdict =
        enter_block(block, queue.kind(), download.peer.endpoint_id(), scan_.ledger, scan_.state);
    scan_.pool.on_block(block.transactions, block.block.height);
    scan_.report(block, verdict.findings);
    for (const Lie& lie : verdict.lies) scan_.punish(lie);
    if (verdict.coverage_lost) scan_.void_all_queues();
    check_surplus(download);
    return response.step;
}

void BloomSource::check_surplus(PeerDownloadState& download) {
    BloomRequestQueue& queue = *queue_of(download);
    PeerState& peer = peers_.at(download.peer.id());
    if (!queue.open() || queue.surplus() < peer.surplus_limit || queue.surplus() <= queue.explained()) return;
    // The same filter goes again. A sharper one would let a peer steer the rate towards zero.
    queue.retire();
    peer.surplus_limit *= 2;
    if (std::exchange(peer.warned_of_surplus, true)) return;
    scan_.reports.ready.emplace_back(
        Warning{fmt::format("{} sends far more transactions than the filter matches; something on the way "
                            "may be changing the filter",
                            download.peer.name())});
}

void BloomSource::on_new_blocks(Height first, Instant now) {
    if (!scan_.goal.follow || now < fresh_until_) return;
    fresh_from_ = first;
    fresh_until_ = now + fresh_block_wait;
}

Instant BloomSource::next_deadline(Instant now) const {
    return fresh_until_ > now ? fresh_until_ : never;
}

std::uint64_t BloomSource::listening(const p2p::Peer& peer) const {
    const PeerDownloadState& download = scan_.downloads.at(peer.id());
    return download.queue && download.queue->open() && queue_of(download)->kind() == RequestKind::full
               ? peers_.at(peer.id()).filters_loaded
               : 0;
}

bool BloomSource::hears_all(Instant now) const {
    return std::any_of(scan_.downloads.begin(), scan_.downloads.end(), [&](const auto& entry) {
        const PeerDownloadState& download = entry.second;
        return download.peer.serving(now) && listening(download.peer) != 0 &&
               queue_of(download)->next() > scan_.target();
    });
}

void BloomSource::on_relayed(const p2p::Peer& peer, const Transaction& tx) {
    PeerDownloadState& download = scan_.downloads.at(peer.id());
    if (!download.queue) return;
    queue_of(download)->mirror(tx);
    check_surplus(download);
}

void BloomSource::add(const std::vector<OutPoint>& outpoints) {
    for (auto& [id, download] : scan_.downloads) {
        if (listening(download.peer) == 0) continue;
        for (const OutPoint& outpoint : outpoints) queue_of(download)->add(outpoint);
    }
}

}  // namespace petal::scan
