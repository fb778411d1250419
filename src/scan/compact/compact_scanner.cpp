#include "scan/compact/compact_scanner.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace petal::scan {
namespace {

// No more filters are asked for while this much waits for its blocks.
constexpr std::size_t max_held_bytes = 2'000'000;
constexpr std::size_t max_due = 2000;
// Blocks on their way or waiting their turn: about this many bytes, and at least two.
constexpr std::size_t block_window_bytes = 3'000'000;
constexpr std::size_t max_block_window = 128;
constexpr Height max_hashes_in_flight = 4 * wire::max_cfheaders;
/// A block does not show which scripts it spends, so some disputes have no verdict, and each costs a whole
/// block.
constexpr int max_undecided_disputes = 8;
/// Stands as the digest after such a dispute. The block has been read in full, so no filter of it matters.
constexpr std::int64_t read_in_full = 0;
/// One request may be lost, and one connection may break.
constexpr int max_summons = 2;
constexpr int max_evasions = 2;
constexpr Height reorg_margin = 6;
constexpr Height max_read_after_reorg = 24;

/// Whether to read the block. A very large wallet reads a tiny one unasked, which tells a peer nothing of its
/// scripts.
Result<bool> worth_reading(const CompactFilter& filter, const ScriptSet& scripts, const ScanTuning& tuning) {
    if (filter.size() > 0 && scripts.size() > tuning.scripts_per_element * (filter.size() + 1)) return true;
    return filter.matches_any(scripts);
}

}  // namespace

void CompactScanner::forget_from(Height height) {
    Scanner::forget_from(height);
    due_.erase(due_.lower_bound(height), due_.end());
}

void CompactScanner::on_reorg(Range undone) {
    Scanner::on_reorg(undone);
    after_reorg_ = {undone.first,
                    undone.first + std::min(undone.size() + reorg_margin, max_read_after_reorg) - 1};
}

void CompactScanner::plan(Lane& lane, const Demand& demand, Instant now) {
    if (!lane.run || !lane.run->open()) lane.run = std::make_unique<CompactRun>(lane.peer, chain);
    if (lane.run->in_flight(Pass::filters) >= lane.window) return;

    const bool backed_up = held_bytes_ > max_held_bytes || due_.size() > max_due;

    Coverage planned = planned_for(lane, now);
    while (std::optional<Job> job = pick_job(planned, demand, lane.worker())) {
        if (job->pass == Pass::filter_hashes) {
            job->range.last = std::min<Height>(job->range.last, job->range.first + wire::max_cfheaders - 1);
            if (lane.run->in_flight(Pass::filter_hashes) >= max_hashes_in_flight) return;
            lane.ask(*job, now);
        } else if (backed_up && (job->range.first > demand.frontier || due_.contains(job->range.first))) {
            return;
        } else if (auto due = due_.lower_bound(job->range.first);
                   due != due_.end() && due->first == job->range.first) {
            // Their filters are in hand. A run of them is passed at once, since each step costs a pass over
            // the plan.
            job->range.last = job->range.first;
            while (++due != due_.end() && due->first == job->range.last + 1) ++job->range.last;
        } else {
            if (due != due_.end()) job->range.last = std::min(job->range.last, due->first - 1);
            if (!lane.request(*job, now)) return;
        }
        planned.add(job->range, job->pass, lane.peer.witness());
    }
}

Scanner::Served CompactScanner::on_answer(Lane& lane, wire::Message& message, Now now) {
    CompactRun& run = run_of(lane);
    CompactRun::Delivery delivery;
    if (auto* hashes = std::get_if<wire::CFHeaders>(&message)) {
        delivery = run.on_hashes(std::move(*hashes));
    } else if (auto* filter = std::get_if<wire::CFilter>(&message)) {
        delivery = run.on_filter(std::move(*filter));
    } else if (auto* block = std::get_if<Block>(&message)) {
        delivery.step = run.on_block(*block);
        const auto due = due_.find(delivery.step.served.first);
        if (!delivery.step.served.empty() && due != due_.end()) {
            ++reports.totals.whole_blocks;
            std::size_t bytes = 0;
            for (const Transaction& tx : block->transactions) bytes += tx.stripped_size();
            recent_block_bytes_ = std::max(bytes, recent_block_bytes_ / 2);
            due->second.block = std::move(*block);
        }
    }
    Height height = delivery.step.served.first;
    for (const Hash256& hash : delivery.hashes) {
        on_testimony(lane, height++, hash, std::exchange(delivery.filter, std::nullopt));
    }
    return account(lane, delivery.step, now.steady);
}

void CompactScanner::on_testimony(Lane& lane, Height height, const Hash256& hash,
                                  std::optional<CompactFilter> filter) {
    const p2p::WitnessId witness = lane.peer.witness();
    if (!lane.peer.ready()) return;
    if (const auto evaded = evasions_.find(witness);
        evaded != evasions_.end() && evaded->second >= max_evasions) {
        return punish({witness, "it would not show filters whose hashes it had given"});
    }
    // Keyed, so that no peer can make two filters with one digest.
    Testimony testimony{watch_set.settings().secret.rank(hash), std::move(filter)};
    const auto hold = [&](Due& due) {
        held_bytes_ += testimony.filter ? testimony.filter->encoded().size() : 0;
        due.testimony[witness] = std::move(testimony);
    };

    if (const auto due = due_.find(height); due != due_.end()) {
        const auto earlier = due->second.testimony.find(witness);
        if (earlier != due->second.testimony.end() && earlier->second.digest != testimony.digest) {
            punish({witness, fmt::format("it gave two different filters for block {}", height)});
            return strike({witness});
        }
        if (testimony.filter) hold(due->second);
    } else if (state.coverage.at(height).witnesses() > 0) {
        const std::optional<std::int64_t> vouched = storage.filter_digest(height);
        if (vouched == testimony.digest || vouched == read_in_full) return vouch(height, witness);
        // One dispute at a time: an open one stops the frontier.
        if (height < state.coverage.payments_end(state.start))
            open_dispute(height, witness, std::move(testimony));
    } else if (testimony.filter) {
        const Result<bool> matches = worth_reading(*testimony.filter, reader_.scripts(), tuning);
        if (!matches) {
            lane.run->make_void();
            return punish({witness, fmt::format("its filter for block {} is false: {}", height,
                                                matches.error().message)});
        }
        if (*matches || (height >= after_reorg_.first && height <= after_reorg_.last))
            return hold(due_[height]);
        storage.put_filter_digest(height, testimony.digest);
        vouch(height, witness);
    }
}

void CompactScanner::vouch(Height height, p2p::WitnessId witness) {
    state.vouch(height, Pass::filters, witness);
    state.compact_from = std::min(state.compact_from.value_or(height), height);
}

void CompactScanner::open_dispute(Height height, p2p::WitnessId challenger, Testimony challenge) {
    Due& due = due_[height];
    due.disputed = true;
    for (const p2p::WitnessId witness : state.coverage.at(height).payments.named()) {
        due.testimony[witness].digest = storage.filter_digest(height).value_or(read_in_full);
    }
    challenge.challenge = true;
    due.testimony[challenger] = std::move(challenge);
    state.coverage.forget({height, height});
}

bool CompactScanner::summon(Height height, Due& due, Instant now) {
    bool on_its_way = false;
    for (auto& [witness, testimony] : due.testimony) {
        Lane* const lane = lane_of(witness);
        if (testimony.filter || lane == nullptr || !lane->peer.serving(now)) continue;
        const bool asked = lane->has_asked(Pass::filters, height);
        if (!asked && (testimony.summons == max_summons || height > lane->peer.known_height)) continue;
        if (!asked && can_ask(*lane, height, now)) {
            lane->ask({Pass::filters, {height, height}}, now);
            ++testimony.summons;
        }
        // It can come from no one else, so it is awaited for as long as its peer serves.
        on_its_way |= height >= lane->peer.servable().first;
    }
    return on_its_way;
}

bool CompactScanner::can_ask(Lane& lane, Height height, Instant now) {
    const Range servable = lane.peer.servable();
    if (!lane.peer.serving(now) || now < lane.resting_until || height < servable.first ||
        height > servable.last)
        return false;
    if (!lane.run || (!lane.run->open() && lane.run->drained()))
        lane.run = std::make_unique<CompactRun>(lane.peer, chain);
    return lane.run->open();
}

std::vector<Height> CompactScanner::blocks_on_their_way(Instant now) const {
    std::vector<Height> heights;
    for (const auto& [id, lane] : lanes_) {
        if (!lane.run || lane.run->is_void() || !lane.peer.serving(now) || now >= lane.overdue_at()) continue;
        for (const Run::Batch& batch : lane.run->batches()) {
            if (batch.pass == Pass::whole_blocks) heights.push_back(batch.blocks.first);
        }
    }
    std::sort(heights.begin(), heights.end());
    return heights;
}

void CompactScanner::prepare(Now now) {
    while (!due_.empty()) {
        const auto first = due_.begin();
        const Height height = first->first;
        if (first->second.disputed && summon(height, first->second, now.steady)) break;
        if (height > state.coverage.payments_end(state.start) || !first->second.block) break;
        Due due = std::move(first->second);
        due_.erase(first);
        for (const auto& [witness, testimony] : due.testimony) {
            held_bytes_ -= std::min(held_bytes_, testimony.filter ? testimony.filter->encoded().size() : 0);
        }
        read_block(height, std::move(due));
    }
    if (due_.empty()) held_bytes_ = 0;
    fetch_blocks(now.steady);
}

void CompactScanner::fetch_blocks(Instant now) {
    std::size_t room = std::clamp<std::size_t>(block_window_bytes / recent_block_bytes_, 2, max_block_window);
    const std::vector<Height> awaited = blocks_on_their_way(now);
    for (auto due = due_.begin(); due != due_.end() && room > 0; ++due, --room) {
        const Height height = due->first;
        if (due->second.block || std::binary_search(awaited.begin(), awaited.end(), height)) continue;
        auto source = lanes_.upper_bound(last_block_source_);
        for (std::size_t tried = 0; tried < lanes_.size(); ++tried, ++source) {
            if (source == lanes_.end()) source = lanes_.begin();
            Lane& lane = source->second;
            const bool passed_over = now >= lane.overdue_at() || lane.has_asked(Pass::whole_blocks, height);
            if (passed_over || !can_ask(lane, height, now)) continue;
            lane.ask({Pass::whole_blocks, {height, height}}, now);
            last_block_source_ = source->first;
            break;
        }
    }
}

CompactScanner::Ruling CompactScanner::rule_on(Height height, const Due& due, const ScriptSet& must_hold) {
    Ruling ruling;
    for (const auto& [witness, testimony] : due.testimony) {
        if (!testimony.filter) continue;
        if (testimony.filter->contains_all(must_hold).value_or(false)) {
            ruling.upheld.insert(testimony.digest);
            continue;
        }
        ruling.discredited.insert(witness);
        punish({witness, fmt::format("it left a script out of its filter for block {}", height)});
    }
    for (const auto& [witness, testimony] : due.testimony) {
        if (testimony.filter || ruling.upheld.contains(testimony.digest)) continue;
        // A witness from an earlier run may simply be away, and keeps its word until a filter contradicts it.
        const bool evaded = testimony.challenge || testimony.summons > 0;
        if (!evaded && ruling.upheld.empty()) continue;
        if (evaded) ++evasions_[witness];
        ruling.discredited.insert(witness);
        reports.ready.emplace_back(
            Warning{fmt::format("a peer's filter for block {} was disputed, and it did not show it; what it "
                                "vouched for is being scanned again",
                                height)});
    }
    return ruling;
}

void CompactScanner::note_undecided(Height height, const Due& due) {
    reports.ready.emplace_back(Warning{
        fmt::format("peers disagree on the filter of block {}, so the block was read in full", height)});
    for (const auto& [witness, testimony] : due.testimony) {
        Lane* const lane = lane_of(witness);
        if (lane != nullptr && ++lane->undecided_disputes >= max_undecided_disputes) {
            lane->peer.drop(p2p::Outcome::dropped, "its filters keep differing from those of other peers");
        }
    }
}

void CompactScanner::strike(const std::set<p2p::WitnessId>& liars) {
    if (liars.empty()) return;
    for (const p2p::WitnessId liar : liars) state.coverage.strike(liar, state.start);
    forget_from(state.coverage.payments_end(state.start));
}

void CompactScanner::read_block(Height height, Due due) {
    const wallet::BlockReader::Reading reading = reader_.read(*due.block, {height, chain.hash_at(height)});
    const wallet::Findings findings = ledger.apply(reading.own);
    pool.on_block(due.block->transactions, height);
    report(reading.own, findings);

    const Ruling ruling = rule_on(height, due, reading.certain_scripts);
    const bool undecided = ruling.upheld.size() > 1;
    if (undecided) note_undecided(height, due);
    for (const auto& [witness, testimony] : due.testimony) {
        if (ruling.discredited.contains(witness)) continue;
        storage.put_filter_digest(height, undecided ? read_in_full : testimony.digest);
        vouch(height, witness);
    }
    // Later blocks were read without a coin that was hidden here.
    if (due.disputed && findings.new_coin) forget_from(height + 1);
    strike(ruling.discredited);
}

}  // namespace petal::scan
