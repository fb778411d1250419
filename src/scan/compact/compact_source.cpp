#include "scan/compact/compact_source.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace petal::scan {
namespace {

// No more filters are asked for while this much waits for its blocks.
constexpr std::size_t max_held_bytes = 2'000'000;
constexpr std::size_t max_pending_blocks = 2000;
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
constexpr int max_filter_requests = 2;
constexpr int max_evasions = 2;
constexpr Height reorg_margin = 6;
constexpr Height max_read_after_reorg = 24;

/// A very large wallet reads a tiny block without matching its filter, which is quicker.
bool too_small_to_match(const CompactFilter& filter, const ScriptSet& scripts, const ScanTuning& tuning) {
    return filter.size() > 0 && scripts.size() > tuning.scripts_per_element * (filter.size() + 1);
}

}  // namespace

void CompactSource::forget_from(Height height) {
    scan_.forget_from(height);
    on_forgotten(height);
}

void CompactSource::on_forgotten(Height first) {
    pending_.erase(pending_.lower_bound(first), pending_.end());
}

void CompactSource::on_reorg(Range undone) {
    after_reorg_ = {undone.first,
                    undone.first + std::min(undone.size() + reorg_margin, max_read_after_reorg) - 1};
}

std::optional<Job> CompactSource::pick_job(const Needs& needs) const {
    const Range reach = needs.reach();
    if (const Height first = needs.first_unscanned(); first <= reach.last) {
        const Height end = needs.planned.find(
            first, [](const Attestations& attestations) { return attestations.payments.size() > 0; });
        return Job{RequestKind::filters, {first, std::min(reach.last, end - 1)}};
    }
    // A hash can only be compared with a filter that has arrived.
    const Height last = std::min(reach.last, needs.demand.frontier - 1);
    const Height first = needs.first_unchecked();
    if (first > last) return std::nullopt;
    const Height end = needs.planned.find(
        first, [&](const Attestations& attestations) { return !needs.spends(attestations); });
    return Job{RequestKind::filter_hashes, {first, std::min(last, end - 1)}};
}

void CompactSource::request(PeerDownloadState& download, const Demand& demand, Instant now) {
    if (!download.queue || !download.queue->open())
        download.queue = std::make_unique<CompactRequestQueue>(download.peer, scan_.chain);
    if (download.queue->in_flight(RequestKind::filters) >= download.window) return;

    const bool backed_up = held_bytes_ > max_held_bytes || pending_.size() > max_pending_blocks;

    Coverage planned = scan_.planned_for(download, now);
    while (std::optional<Job> job = pick_job({planned, demand, download.worker()})) {
        if (job->kind == RequestKind::filter_hashes) {
            job->range.last = std::min<Height>(job->range.last, job->range.first + wire::max_cfheaders - 1);
            if (download.queue->in_flight(RequestKind::filter_hashes) >= max_hashes_in_flight) return;
            download.ask(*job, now);
        } else if (backed_up && (job->range.first > demand.frontier || pending_.contains(job->range.first))) {
            return;
        } else if (auto pending = pending_.lower_bound(job->range.first);
                   pending != pending_.end() && pending->first == job->range.first) {
            // Their filters are in hand. A run of them is passed at once, since each step costs a pass over
            // the plan.
            job->range.last = job->range.first;
            while (++pending != pending_.end() && pending->first == job->range.last + 1) ++job->range.last;
        } else {
            if (pending != pending_.end()) job->range.last = std::min(job->range.last, pending->first - 1);
            if (!download.request(*job, now)) return;
        }
        planned.add(job->range, job->kind, download.peer.endpoint_id());
    }
}

RequestQueue::Step CompactSource::on_answer(PeerDownloadState& download, wire::Message& message) {
    CompactRequestQueue& queue = queue_of(download);
    CompactRequestQueue::Response response;
    if (auto* hashes = std::get_if<wire::CFHeaders>(&message)) {
        response = queue.on_hashes(std::move(*hashes));
    } else if (auto* filter = std::get_if<wire::CFilter>(&message)) {
        response = queue.on_filter(std::move(*filter));
    } else if (auto* block = std::get_if<Block>(&message)) {
        response.step = queue.on_block(*block);
        const auto pending = pending_.find(response.step.served.first);
        if (!response.step.served.empty() && pending != pending_.end()) {
            ++scan_.reports.totals.whole_blocks;
            recent_block_bytes_ = std::max(stripped_size_of(*block), recent_block_bytes_ / 2);
            pending->second.block = std::move(*block);
        }
    }
    Height height = response.step.served.first;
    for (const Hash256& hash : response.hashes) {
        on_claim(download, height++, hash, std::exchange(response.filter, std::nullopt));
    }
    return response.step;
}

void CompactSource::on_claim(PeerDownloadState& download, Height height, const Hash256& hash,
                             std::optional<CompactFilter> filter) {
    const p2p::EndpointId attester = download.peer.endpoint_id();
    if (!download.peer.ready()) return;
    if (const auto evaded = evasions_.find(attester);
        evaded != evasions_.end() && evaded->second >= max_evasions) {
        return scan_.punish({attester, {p2p::DropCause::withheld_disputed_filters}});
    }
    // Keyed, so that no peer can make two filters with one digest.
    FilterClaim claim{scan_.watch_set.settings().secret.rank(hash), std::move(filter)};
    const auto hold = [&](PendingBlock& pending) {
        held_bytes_ += claim.filter ? claim.filter->encoded().size() : 0;
        pending.claims[attester] = std::move(claim);
    };

    if (const auto pending = pending_.find(height); pending != pending_.end()) {
        const auto earlier = pending->second.claims.find(attester);
        if (earlier != pending->second.claims.end() && earlier->second.digest != claim.digest) {
            scan_.punish({attester, {.cause = p2p::DropCause::changed_filter, .height = height}});
            return revoke({attester});
        }
        if (claim.filter) hold(pending->second);
    } else if (scan_.state.coverage.at(height).attesters() > 0) {
        const std::optional<std::int64_t> attested = scan_.storage.filter_digest(height);
        if (attested == claim.digest || attested == read_in_full) return attest(height, attester);
        // One dispute at a time: an open one stops the frontier.
        if (height < scan_.state.coverage.payments_end(scan_.state.start))
            open_dispute(height, attester, std::move(claim));
    } else if (claim.filter) {
        const bool tiny = too_small_to_match(*claim.filter, reader_.scripts(), scan_.tuning);
        const Result<bool> matches = tiny ? false : claim.filter->matches_any(reader_.scripts());
        if (!matches) {
            download.queue->make_void();
            return scan_.punish(
                {attester, {p2p::DropCause::invalid_filter, matches.error().message, height}});
        }
        if (*matches || tiny || (height >= after_reorg_.first && height <= after_reorg_.last)) {
            pending_[height].matched = *matches;
            return hold(pending_[height]);
        }
        scan_.storage.put_filter_digest(height, claim.digest);
        attest(height, attester);
    }
}

void CompactSource::attest(Height height, p2p::EndpointId attester) {
    scan_.state.attest(height, RequestKind::filters, attester);
    scan_.state.unfiltered_from = std::min(scan_.state.unfiltered_from.value_or(height), height);
}

void CompactSource::open_dispute(Height height, p2p::EndpointId challenger, FilterClaim challenge) {
    PendingBlock& pending = pending_[height];
    pending.disputed = true;
    for (const p2p::EndpointId attester : scan_.state.coverage.at(height).payments.named()) {
        pending.claims[attester].digest = scan_.storage.filter_digest(height).value_or(read_in_full);
    }
    challenge.challenge = true;
    pending.claims[challenger] = std::move(challenge);
    scan_.state.coverage.forget({height, height});
}

bool CompactSource::request_filter(Height height, PendingBlock& pending, Instant now) {
    bool on_its_way = false;
    for (auto& [attester, claim] : pending.claims) {
        PeerDownloadState* const download = scan_.download_of(attester);
        if (claim.filter || download == nullptr || !download->peer.serving(now)) continue;
        const bool asked = download->has_asked(RequestKind::filters, height);
        if (!asked && (claim.filter_requests == max_filter_requests || height > download->peer.known_height))
            continue;
        if (!asked && can_ask(*download, height, now)) {
            download->ask({RequestKind::filters, {height, height}}, now);
            ++claim.filter_requests;
        }
        // It can come from no one else, so it is awaited for as long as its peer serves.
        on_its_way |= height >= download->peer.servable().first;
    }
    return on_its_way;
}

bool CompactSource::can_ask(PeerDownloadState& download, Height height, Instant now) {
    const Range servable = download.peer.servable();
    if (!download.peer.serving(now) || now < download.resting_until || height < servable.first ||
        height > servable.last)
        return false;
    if (!download.queue || (!download.queue->open() && download.queue->drained()))
        download.queue = std::make_unique<CompactRequestQueue>(download.peer, scan_.chain);
    return download.queue->open();
}

std::vector<Height> CompactSource::blocks_on_their_way(Instant now) const {
    std::vector<Height> heights;
    for (const auto& [id, download] : scan_.downloads) {
        if (!download.queue || download.queue->is_void() || !download.peer.serving(now) ||
            now >= download.overdue_at())
            continue;
        for (const RequestQueue::Batch& batch : download.queue->batches()) {
            if (batch.kind == RequestKind::whole_blocks) heights.push_back(batch.blocks.first);
        }
    }
    std::sort(heights.begin(), heights.end());
    return heights;
}

void CompactSource::prepare(Now now) {
    while (!pending_.empty()) {
        const auto first = pending_.begin();
        const Height height = first->first;
        if (first->second.disputed && request_filter(height, first->second, now.steady)) break;
        if (height > scan_.state.coverage.payments_end(scan_.state.start) || !first->second.block) break;
        PendingBlock pending = std::move(first->second);
        pending_.erase(first);
        for (const auto& [attester, claim] : pending.claims) {
            held_bytes_ -= std::min(held_bytes_, claim.filter ? claim.filter->encoded().size() : 0);
        }
        read_block(height, std::move(pending));
    }
    if (pending_.empty()) held_bytes_ = 0;
    fetch_blocks(now.steady);
}

void CompactSource::fetch_blocks(Instant now) {
    std::size_t room = std::clamp<std::size_t>(block_window_bytes / recent_block_bytes_, 2, max_block_window);
    room = std::min<std::size_t>(room,
                                 scan_.affordable(std::uint64_t{2} * scan_.network.protocol.max_block_bytes));
    const std::vector<Height> awaited = blocks_on_their_way(now);
    for (auto pending = pending_.begin(); pending != pending_.end() && room > 0; ++pending, --room) {
        const Height height = pending->first;
        if (pending->second.block || std::binary_search(awaited.begin(), awaited.end(), height)) continue;
        auto source = scan_.downloads.upper_bound(last_block_source_);
        for (std::size_t tried = 0; tried < scan_.downloads.size(); ++tried, ++source) {
            if (source == scan_.downloads.end()) source = scan_.downloads.begin();
            PeerDownloadState& download = source->second;
            const bool passed_over =
                now >= download.overdue_at() || download.has_asked(RequestKind::whole_blocks, height);
            if (passed_over || !can_ask(download, height, now)) continue;
            download.ask({RequestKind::whole_blocks, {height, height}}, now);
            if (pending->second.matched) {
                scan_.storage.add_disclosure({.peer = download.peer.name(),
                                              .named = download.peer.named(),
                                              .matched_blocks = 1,
                                              .last_told = scan_.wall});
            }
            last_block_source_ = source->first;
            break;
        }
    }
}

CompactSource::Ruling CompactSource::rule_on(Height height, const PendingBlock& pending,
                                             const ScriptSet& must_hold) {
    Ruling ruling;
    for (const auto& [attester, claim] : pending.claims) {
        if (!claim.filter) continue;
        if (claim.filter->contains_all(must_hold).value_or(false)) {
            ruling.upheld.insert(claim.digest);
            continue;
        }
        ruling.discredited.insert(attester);
        scan_.punish({attester, {.cause = p2p::DropCause::omitted_script, .height = height}});
    }
    for (const auto& [attester, claim] : pending.claims) {
        if (claim.filter || ruling.upheld.contains(claim.digest)) continue;
        // An attester from an earlier run may simply be away, and its claim stands until a filter
        // contradicts it.
        const bool evaded = claim.challenge || claim.filter_requests > 0;
        if (!evaded && ruling.upheld.empty()) continue;
        if (evaded) ++evasions_[attester];
        ruling.discredited.insert(attester);
        scan_.reports.ready.emplace_back(
            Warning{fmt::format("a peer's filter for block {} was disputed, and it did not show it; the "
                                "blocks that it served are being scanned again",
                                height)});
    }
    return ruling;
}

void CompactSource::note_undecided(Height height, const PendingBlock& pending) {
    scan_.reports.ready.emplace_back(Warning{
        fmt::format("peers disagree on the filter of block {}, so the block was read in full", height)});
    for (const auto& [attester, claim] : pending.claims) {
        PeerDownloadState* const download = scan_.download_of(attester);
        if (download != nullptr && ++undecided_disputes_[download->peer.id()] >= max_undecided_disputes) {
            download->peer.drop({p2p::DropCause::too_many_disputes});
        }
    }
}

void CompactSource::revoke(const std::set<p2p::EndpointId>& liars) {
    if (liars.empty()) return;
    for (const p2p::EndpointId liar : liars) scan_.state.coverage.revoke(liar, scan_.state.start);
    forget_from(scan_.state.coverage.payments_end(scan_.state.start));
}

void CompactSource::read_block(Height height, PendingBlock pending) {
    const wallet::BlockReader::Reading reading =
        reader_.read(*pending.block, {height, scan_.chain.hash_at(height)});
    const wallet::Findings findings = scan_.ledger.apply(reading.own);
    scan_.pool.on_block(pending.block->transactions, height);
    scan_.report(reading.own, findings);

    const Ruling ruling = rule_on(height, pending, reading.certain_scripts);
    const bool undecided = ruling.upheld.size() > 1;
    if (undecided) note_undecided(height, pending);
    for (const auto& [attester, claim] : pending.claims) {
        if (ruling.discredited.contains(attester)) continue;
        scan_.storage.put_filter_digest(height, undecided ? read_in_full : claim.digest);
        attest(height, attester);
    }
    // Later blocks were read without a coin that was hidden here.
    if (pending.disputed && findings.new_coin) forget_from(height + 1);
    revoke(ruling.discredited);
}

}  // namespace petal::scan
