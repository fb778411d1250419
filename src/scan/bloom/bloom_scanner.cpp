#include "scan/bloom/bloom_scanner.hpp"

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

Range BloomScanner::job_share(const Lane& lane, const Demand& demand, Range range) const {
    if (range.empty()) return range;
    // Jobs shrink towards the end, so that the peers finish together, but each must be worth a filter.
    const Height fair = (demand.blocks.last - range.first) / static_cast<Height>(2 * lanes_.size());
    const Height size = std::max(std::clamp(fair, lane.window / 8, 4 * lane.window), tuning.first_window);
    return {range.first, std::min(range.last, range.first + size - 1)};
}

void BloomScanner::work_on(Lane& lane, Range range, const Demand& demand, Instant now) {
    const BloomRun& run = *run_of(lane);
    if (demand.parallel) {
        if (range.first > lane.reserved.range.last)
            lane.reserved = {run.pass(), job_share(lane, demand, range)};
        range.last = std::min(range.last, lane.reserved.range.last);
    }
    lane.request({run.pass(), run.within_filter(range)}, now);
    lane.reserved.range.first = std::max(range.first, run.next());
}

void BloomScanner::plan(Lane& lane, const Demand& demand, Instant now) {
    BloomRun* const run = run_of(lane);
    if (run != nullptr) {
        run->review(tuning.reload_after);
        if (run->in_flight(run->pass()) >= lane.window) return;
    }
    Coverage planned = planned_for(lane, now);

    // Going on with the same filter costs nothing. Only running ahead gives way to other work.
    if (run != nullptr && (run->pass() != Pass::payments || run->next() <= lane.reserved.range.last)) {
        const Range more =
            run->within_filter(needed_from(planned, demand, lane.worker(), run->pass(), run->next()));
        if (!more.empty()) return work_on(lane, more, demand, now);
    }
    lane.reserved = {};

    for (const auto& [id, other] : lanes_) {
        if (now < fresh_until_ && &other != &lane && listening(other.peer) != 0 && other.peer.serving(now)) {
            planned.add(run_of(other)->within_filter({fresh_from_, demand.blocks.last}), Pass::full,
                        other.peer.witness());
        }
    }
    std::optional<Job> job = pick_job(planned, demand, lane.worker());
    if (job && run != nullptr && run->pass() == job->pass && !run->within_filter(job->range).empty()) {
        return work_on(lane, job->range, demand, now);
    }
    if (run != nullptr && !run->drained()) return;

    if (job) {
        // A filter of coins holds those of its whole range, so the range must be short.
        if (job->pass == Pass::spends) job->range = job_share(lane, demand, job->range);
        load(lane, *job, demand);
        work_on(lane, job->range, demand, now);
    } else if (goal.follow && scanned() && lane.peer.known_height >= 0 &&
               (listening(lane.peer) == 0 || !hears_all(now))) {
        load(lane, {Pass::full, {std::max(target() + 1, state.start), target()}}, demand);
    }
}

void BloomScanner::load(Lane& lane, const Job& job, const Demand& demand) {
    auto run = std::make_unique<BloomRun>(lane.peer, chain, watch_set, ledger, pool, job, demand.frontier);
    if (lane.run && run_of(lane)->ambiguous_block() == job.range.first) run->take_whole_block();
    lane.run = std::move(run);
    lane.pace_for(job.pass);
    ++lane.loads;
    ++reports.totals.filters_sent;

    std::optional<double>& lowest = state.exposure.lowest_rate_sent;
    if (const double rate = watch_set.note_sent(); !lowest || rate < *lowest) {
        lowest = rate;
        reports.commit_before_sending = true;
    }
}

Scanner::Served BloomScanner::on_answer(Lane& lane, wire::Message& message, Now now) {
    BloomRun& run = *run_of(lane);
    const BloomRun::Delivery delivery = run.on_answer(message);
    if (!delivery.block) return account(lane, delivery.step, now.steady);

    const double weight = std::max(density_weight, 1.0 / static_cast<double>(lane.served + 1));
    lane.density += (static_cast<double>(delivery.matched_outputs) - lane.density) * weight;
    const wallet::MatchedBlock& block = *delivery.block;
    const Verdict verdict = enter_block(block, run.pass(), lane.peer.witness(), ledger, state);
    pool.on_block(block.transactions, block.block.height);
    report(block, verdict.findings);
    for (const Lie& lie : verdict.lies) punish(lie);
    if (verdict.coverage_lost) void_all_runs();
    check_surplus(lane);
    return account(lane, delivery.step, now.steady);
}

void BloomScanner::check_surplus(Lane& lane) {
    BloomRun& run = *run_of(lane);
    if (!run.open() || run.surplus() < lane.surplus_limit || run.surplus() <= run.explained()) return;
    // The same filter goes again. A sharper one would let a peer steer the rate towards zero.
    run.retire();
    lane.surplus_limit *= 2;
    if (std::exchange(lane.warned_of_surplus, true)) return;
    reports.ready.emplace_back(
        Warning{fmt::format("{} sends far more transactions than the filter matches; something on the way "
                            "may be changing the filter",
                            lane.peer.name())});
}

void BloomScanner::on_new_blocks(Height first, Instant now) {
    Scanner::on_new_blocks(first, now);
    if (!goal.follow || now < fresh_until_) return;
    fresh_from_ = first;
    fresh_until_ = now + fresh_block_wait;
}

Instant BloomScanner::next_deadline(Instant now) const {
    return std::min(Scanner::next_deadline(now), fresh_until_ > now ? fresh_until_ : never);
}

std::uint64_t BloomScanner::listening(const p2p::Peer& peer) const {
    const Lane& lane = lanes_.at(peer.id());
    return lane.run && lane.run->open() && run_of(lane)->pass() == Pass::full ? lane.loads : 0;
}

bool BloomScanner::hears_all(Instant now) const {
    return std::any_of(lanes_.begin(), lanes_.end(), [&](const auto& entry) {
        const Lane& lane = entry.second;
        return lane.peer.serving(now) && listening(lane.peer) != 0 && run_of(lane)->next() > target();
    });
}

void BloomScanner::on_relayed(const p2p::Peer& peer, const Transaction& tx) {
    Lane& lane = lanes_.at(peer.id());
    if (!lane.run) return;
    run_of(lane)->mirror(tx);
    check_surplus(lane);
}

void BloomScanner::watch_for_rivals(const std::vector<OutPoint>& inputs) {
    for (auto& [id, lane] : lanes_) {
        if (listening(lane.peer) == 0) continue;
        for (const OutPoint& input : inputs) run_of(lane)->add(input);
    }
}

}  // namespace petal::scan
