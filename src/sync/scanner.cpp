#include "sync/scanner.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sync/cross_check.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;

/// Three passes among three peers take as long as two scans in order, and cost more.
constexpr std::size_t parallel_peers = 4;
constexpr int max_gaps = 3;
constexpr Duration rest_after_gap = 500ms;
constexpr Duration fresh_block_wait = 3s;
/// Each block moves the density this far towards its own count.
constexpr double density_weight = 1.0 / 64;

}  // namespace

Scanner::Scanner(const chain::HeaderChain& chain, wallet::WatchSet& watch_set, wallet::Ledger& ledger,
                 wallet::UnconfirmedPool& pool, ScanState& state, const ScanGoal& goal,
                 const ScanTuning& tuning, Reports& reports)
    : watch_set_(watch_set),
      sources_{chain, watch_set, ledger, pool},
      state_(state),
      goal_(goal),
      tuning_(tuning),
      reports_(reports) {}

Height Scanner::target() const {
    return std::min(sources_.chain.height(), goal_.until.value_or(Coverage::beyond));
}

bool Scanner::scanned() const {
    return !check_growth_ && !state_.rescan_due && state_.scanned_height() >= target();
}

bool Scanner::awaits(const Peer& peer) const {
    const Lane& lane = lanes_.at(peer.id());
    return lane.run && !lane.run->drained();
}

Demand Scanner::demand(Instant now) const {
    const auto serving = static_cast<std::size_t>(std::count_if(
        lanes_.begin(), lanes_.end(), [&](const auto& lane) { return lane.second.peer.serving(now); }));
    const Height frontier = state_.coverage.payments_end(state_.start);
    const std::uint32_t witnesses = serving >= 2 && !state_.rescan_due ? goal_.witnesses : 1;
    return {.blocks = {state_.start, target()},
            .frontier = frontier,
            .payment_witnesses = witnesses,
            .spend_witnesses = state_.rescan_due ? 0 : witnesses,
            .parallel = goal_.witnesses > 1 && serving >= parallel_peers &&
                        target() - frontier > tuning_.parallel_above};
}

bool Scanner::has_work(Instant now) const {
    const Demand wanted = demand(now);
    return std::any_of(lanes_.begin(), lanes_.end(), [&](const auto& lane) {
        return lane.second.peer.serving(now) && pick_job(state_.coverage, wanted, lane.second.worker());
    });
}

Height Scanner::reached(Instant now) const {
    const Demand wanted = demand(now);
    if (state_.rescan_due) return std::min(target(), wanted.frontier - 1);
    return std::min(target(), state_.witnessed_height(has_work(now) ? wanted.spend_witnesses : 1));
}

Result<void> Scanner::advance(Instant now, bool headers_settled) {
    if (std::exchange(check_growth_, false)) {
        const Result<bool> planned = watch_set_.plan_growth();
        if (!planned) return fail(planned.error());
    }
    if (watch_set_.growing()) {
        // Before anything is asked of any peer, there is no pass to spoil.
        if (state_.coverage != Coverage{} || std::any_of(lanes_.begin(), lanes_.end(), [](const auto& lane) {
                return lane.second.run.has_value();
            })) {
            state_.rescan_due = true;
        }
        for (auto& [id, lane] : lanes_) {
            if (lane.run) lane.run->retire();
        }
        watch_set_.grow();
        check_growth_ = true;
        return {};
    }

    if (state_.rescan_due && headers_settled && state_.coverage.payments_end(state_.start) > target()) {
        state_.rescan_due = false;
        ++pass_;
        forget_from(0);
    }
    state_.coverage.compact();
    if (demand(now).payment_witnesses > 1 && state_.coverage.forget_unpairable(state_.start)) void_all_runs();

    const Demand wanted = demand(now);
    for (auto& [id, lane] : lanes_) plan(lane, wanted, now);
    return {};
}

Coverage Scanner::planned_for(const Lane& asking, Instant now) const {
    Coverage planned = state_.coverage;
    asking.claim(planned, false);
    for (const auto& [id, lane] : lanes_) {
        if (&lane != &asking && lane.peer.ready() && now < lane.overdue_at()) lane.claim(planned, true);
    }
    return planned;
}

Range Scanner::job_share(const Lane& lane, const Demand& demand, Range range) const {
    if (range.empty()) return range;
    // Jobs shrink towards the end, so that the peers finish together.
    const Height fair = (demand.blocks.last - range.first) / static_cast<Height>(2 * lanes_.size());
    const Height size = std::max(std::min(fair, 4 * lane.window), tuning_.first_window);
    return {range.first, std::min(range.last, range.first + size - 1)};
}

void Scanner::plan(Lane& lane, const Demand& demand, Instant now) {
    if (!lane.peer.serving(now) || now < lane.resting_until) return;
    if (lane.run) {
        lane.run->review(tuning_.reload_after);
        if (!lane.run->open() && !lane.run->drained()) return;
        if (lane.run->in_flight() >= lane.window) return;
    }
    Coverage planned = planned_for(lane, now);
    const auto work_on = [&](Range range) {
        if (demand.parallel) {
            if (range.first > lane.reserved_until) lane.reserved_until = job_share(lane, demand, range).last;
            range.last = std::min(range.last, lane.reserved_until);
        }
        lane.request(range, now);
    };

    // Going on with the same filter costs nothing. Only running ahead gives way to other work.
    if (lane.run && (lane.run->pass() != Pass::payments || lane.run->next() <= lane.reserved_until)) {
        const Range more = lane.run->within_filter(
            needed_from(planned, demand, lane.worker(), lane.run->pass(), lane.run->next()));
        if (!more.empty()) return work_on(more);
    }
    lane.reserved_until = -1;

    if (now < fresh_until_) {
        for (const auto& [id, other] : lanes_) {
            if (other.run && other.run->pass() == Pass::full && other.peer.serving(now) && &other != &lane) {
                planned.add(other.run->within_filter({fresh_from_, demand.blocks.last}), Pass::full,
                            other.peer.witness());
            }
        }
    }
    std::optional<Job> job = pick_job(planned, demand, lane.worker());
    if (job && lane.run && lane.run->pass() == job->pass && !lane.run->within_filter(job->range).empty()) {
        return work_on(lane.run->within_filter(job->range));
    }
    if (lane.run && !lane.run->drained()) return;

    if (job) {
        // A filter of coins holds those of its whole range, so the range must be short.
        if (job->pass == Pass::spends) job->range = job_share(lane, demand, job->range);
        load(lane, *job, demand);
        work_on(job->range);
    } else if (goal_.follow && scanned() && listening(lane.peer) == 0 && lane.peer.known_height >= 0) {
        load(lane, {Pass::full, {std::max(target() + 1, state_.start), target()}}, demand);
    }
}

void Scanner::load(Lane& lane, const Job& job, const Demand& demand) {
    lane.run.emplace(lane.peer, sources_, job, demand.frontier);
    ++lane.loads;
    ++reports_.totals.filters_sent;
}

Instant Scanner::next_deadline(Instant now) const {
    if (check_growth_) return now;
    Instant deadline = never;
    const auto consider = [&](Instant time) {
        if (time > now) deadline = std::min(deadline, time);
    };
    consider(fresh_until_);
    for (const auto& [id, lane] : lanes_) {
        consider(lane.resting_until);
        consider(lane.overdue_at());
    }
    return deadline;
}

Scanner::Served Scanner::on_merkle_block(Peer& peer, MerkleBlock proof, Instant now) {
    Lane& lane = lanes_.at(peer.id());
    return lane.run ? take(lane, lane.run->on_merkle_block(std::move(proof)), now) : Served::nothing;
}

Scanner::Served Scanner::on_transaction(Peer& peer, const Transaction& tx, Instant now) {
    Lane& lane = lanes_.at(peer.id());
    return lane.run ? take(lane, lane.run->on_transaction(tx), now) : Served::nothing;
}

Scanner::Served Scanner::on_pong(Peer& peer, std::uint64_t nonce, Instant now) {
    Lane& lane = lanes_.at(peer.id());
    return lane.run ? take(lane, lane.run->on_pong(nonce), now) : Served::nothing;
}

Scanner::Served Scanner::take(Lane& lane, FilterRun::Step step, Instant now) {
    if (step.gap) {
        lane.resting_until = now + rest_after_gap;
        if (++lane.gaps >= max_gaps)
            lane.peer.drop(Outcome::dropped, fmt::format("it would not send {}", *step.gap));
        return Served::gap;
    }
    if (!step.block) return step.progress ? Served::part : Served::nothing;

    lane.gaps = 0;
    ++lane.served;
    lane.density += (static_cast<double>(step.matched_outputs) - lane.density) *
                    std::max(density_weight, 1.0 / static_cast<double>(lane.served));
    if (step.batch) lane.resize_window(*step.batch, now, tuning_);
    enter(lane, *step.block);
    check_surplus(lane);
    return Served::block;
}

void Scanner::enter(Lane& lane, const wallet::MatchedBlock& block) {
    const Verdict verdict =
        enter_block(block, lane.run->pass(), lane.peer.witness(), sources_.ledger, state_);
    sources_.pool.on_block(block);
    check_growth_ |= verdict.findings.new_use;

    ++reports_.totals.blocks;
    reports_.totals.matches += block.transactions.size();
    reports_.totals.false_positives += block.transactions.size() - verdict.findings.own_transactions;
    for (const HistoryEntry& entry : verdict.findings.changed)
        reports_.after_commit.emplace_back(TransactionChanged{entry});

    for (const Lie& lie : verdict.lies) {
        const auto liar = std::find_if(lanes_.begin(), lanes_.end(), [&](const auto& other) {
            return other.second.peer.witness() == lie.liar;
        });
        if (liar != lanes_.end()) {
            liar->second.peer.drop(Outcome::misbehaved, lie.what);
        } else {
            reports_.ready.emplace_back(Warning{fmt::format(
                "an earlier peer lied: {}; what it vouched for is being scanned again", lie.what)});
        }
    }
    if (verdict.coverage_lost) void_all_runs();
}

void Scanner::check_surplus(Lane& lane) {
    FilterRun& run = *lane.run;
    if (!run.open() || run.surplus() < lane.surplus_limit || run.surplus() <= run.explained()) return;
    // The same filter goes again. A sharper one would let a peer steer the rate towards zero.
    run.retire();
    lane.surplus_limit *= 2;
    if (std::exchange(lane.warned_of_surplus, true)) return;
    reports_.ready.emplace_back(
        Warning{fmt::format("{} sends far more transactions than the filter matches; something on the way "
                            "may be changing the filter",
                            lane.peer.name())});
}

void Scanner::void_all_runs() {
    for (auto& [id, lane] : lanes_) {
        if (lane.run) lane.run->make_void();
    }
}

void Scanner::forget_from(Height height) {
    state_.coverage.forget_from(height);
    void_all_runs();
}

void Scanner::on_new_blocks(Height first, Instant now) {
    check_growth_ = true;  // Another process may have handed out addresses.
    if (!goal_.follow || now < fresh_until_) return;
    fresh_from_ = first;
    fresh_until_ = now + fresh_block_wait;
}

std::uint64_t Scanner::listening(const Peer& peer) const {
    const Lane& lane = lanes_.at(peer.id());
    return lane.run && lane.run->open() && lane.run->pass() == Pass::full ? lane.loads : 0;
}

void Scanner::on_relayed(const Peer& peer, const Transaction& tx) {
    Lane& lane = lanes_.at(peer.id());
    if (!lane.run) return;
    lane.run->mirror(tx);
    check_surplus(lane);
}

void Scanner::watch_for_rivals(const std::vector<OutPoint>& inputs) {
    for (auto& [id, lane] : lanes_) {
        if (listening(lane.peer) == 0) continue;
        for (const OutPoint& input : inputs) lane.run->add(input);
    }
}

}  // namespace petal::sync
