#include "scan/scanner.hpp"

#include <algorithm>
#include <utility>

namespace petal::scan {
namespace {

using namespace std::chrono_literals;

/// Three kinds of request among three peers take as long as two scans in order, and cost more.
constexpr std::size_t parallel_peers = 4;
constexpr int max_gaps = 3;
constexpr Duration rest_after_gap = 500ms;

}  // namespace

Scanner::Scanner(ScanContext& scan, std::unique_ptr<BlockSource> source)
    : scan_(scan), source_(std::move(source)) {
    find_start();
}

void Scanner::add(p2p::Peer& peer) {
    // Not before a peer can serve this source, since a change of source gives up some of what was scanned.
    if (!std::exchange(begun_, true)) source_->begin();
    scan_.downloads.try_emplace(peer.id(), peer, scan_.tuning);
}

void Scanner::remove(const p2p::Peer& peer) {
    source_->on_peer_ended(peer.id());
    scan_.downloads.erase(peer.id());
}

Instant Scanner::owed_since(const p2p::Peer& peer) const {
    const PeerDownloadState& download = scan_.downloads.at(peer.id());
    return download.queue && !download.queue->drained() ? download.queue->batches().front().sent_at : never;
}

Demand Scanner::demand(Instant now) const {
    const auto serving = static_cast<std::size_t>(
        std::count_if(scan_.downloads.begin(), scan_.downloads.end(),
                      [&](const auto& download) { return download.second.peer.serving(now); }));
    const Height frontier = scan_.state.coverage.payments_end(scan_.state.start);
    const std::uint32_t attesters = serving >= 2 && !scan_.state.rescan_due ? source_->attesters() : 1;
    return {.blocks = {scan_.state.start, target()},
            .frontier = frontier,
            .payment_attesters = attesters,
            .spend_attesters = scan_.state.rescan_due ? 0 : attesters,
            .parallel = source_->attesters() > 1 && serving >= parallel_peers &&
                        target() - frontier > parallel_above(),
            .frontier_first = serving >= scan_.tuning.frontier_first_peers};
}

Height Scanner::parallel_above() const {
    if (!went_parallel_) return scan_.tuning.parallel_above;
    // Where blocks are heavy, leaving that many to two peers would be much of the whole time.
    Height widest = 0;
    for (const auto& [id, download] : scan_.downloads) widest = std::max(widest, download.base_window());
    return std::min(scan_.tuning.parallel_above, 2 * widest);
}

bool Scanner::has_work(Instant now) const {
    const Demand wanted = demand(now);
    return std::any_of(scan_.downloads.begin(), scan_.downloads.end(), [&](const auto& download) {
        return download.second.peer.serving(now) &&
               source_->pick_job({scan_.state.coverage, wanted, download.second.worker()});
    });
}

Height Scanner::reached(Instant now) const {
    const Demand wanted = demand(now);
    if (scan_.state.rescan_due || !source_->second_attester_is_slow())
        return std::min(target(), wanted.frontier - 1);
    return std::min(target(), scan_.state.attested_height(has_work(now) ? wanted.spend_attesters : 1));
}

Result<void> Scanner::grow() {
    if (std::exchange(scan_.growth_check_due, false)) {
        if (const Result<bool> planned = scan_.watch_set.plan_growth(); !planned)
            return fail(planned.error());
    }
    if (!scan_.watch_set.growing()) return {};
    // Before anything is asked of any peer, there is no pass to spoil.
    scan_.state.rescan_due |= scan_.state.coverage != Coverage{};
    for (auto& [id, download] : scan_.downloads) {
        if (!download.queue) continue;
        download.queue->retire();
        scan_.state.rescan_due = true;
    }
    scan_.watch_set.grow();
    if (!scan_.watch_set.growing()) scan_.pool.on_growth();
    scan_.growth_check_due = true;
    return {};
}

Result<void> Scanner::advance(Now now, bool headers_settled) {
    scan_.wall = now.wall;
    source_->prepare(now);
    if (Result<void> grown = grow(); !grown || scan_.growth_check_due) return grown;

    if (scan_.state.rescan_due && headers_settled &&
        scan_.state.coverage.payments_end(scan_.state.start) > target()) {
        scan_.state.rescan_due = false;
        ++pass_;
        forget_from(0);
    }
    scan_.state.coverage.compact();
    if (demand(now.steady).payment_attesters > 1) {
        if (const std::optional<Height> first = scan_.state.coverage.first_unpairable(scan_.state.start))
            forget_from(*first);
    }

    Demand wanted = demand(now.steady);
    wanted.headers_settled = headers_settled;
    went_parallel_ = wanted.parallel;
    for (auto& [id, download] : scan_.downloads) {
        download.allowance = scan_.affordable(source_->most_bytes_per_block() * scan_.downloads.size());
        const bool draining = download.queue && !download.queue->open() && !download.queue->drained();
        // A node answers in order, so blocks asked of the peer that brings the headers would starve the rest.
        const bool brings_headers = wanted.parallel && !headers_settled &&
                                    download.peer.known_height == scan_.chain.height() &&
                                    download.peer.version().height > scan_.chain.height();
        if (download.peer.serving(now.steady) && now.steady >= download.resting_until && !draining &&
            !brings_headers)
            source_->request(download, wanted, now.steady);
    }
    return {};
}

Instant Scanner::next_deadline(Instant now) const {
    if (scan_.growth_check_due) return now;
    Instant deadline = source_->next_deadline(now);
    for (const auto& [id, download] : scan_.downloads) {
        for (const Instant time : {download.resting_until, download.overdue_at()}) {
            if (time > now) deadline = std::min(deadline, time);
        }
    }
    return deadline;
}

Scanner::Served Scanner::on_message(p2p::Peer& peer, wire::Message& message, Now now) {
    PeerDownloadState& download = scan_.downloads.at(peer.id());
    if (!download.queue) return Served::nothing;
    const auto* pong = std::get_if<wire::Pong>(&message);
    const RequestQueue::Step step =
        pong != nullptr ? download.queue->on_pong(pong->nonce) : source_->on_answer(download, message);
    return account(download, step, now.steady);
}

Scanner::Served Scanner::account(PeerDownloadState& download, const RequestQueue::Step& step, Instant now) {
    if (step.gap) {
        download.resting_until = now + rest_after_gap;
        if (++download.gaps >= max_gaps) download.peer.drop(*step.gap);
        return Served::gap;
    }
    if (step.served.empty()) return step.progress ? Served::part : Served::nothing;
    download.gaps = 0;
    if (step.batch && !fills_window(step.batch->kind)) return Served::block;
    ++download.served;
    ++scan_.reports.totals.blocks;
    if (step.batch) download.resize_window(*step.batch, now, scan_.tuning);
    return Served::block;
}

void Scanner::find_start() {
    scan_.state.start = scan_.state.origin.first_block(scan_.chain, scan_.state.start);
}

void Scanner::forget_from(Height height) {
    scan_.forget_from(height);
    source_->on_forgotten(height);
}

void Scanner::on_truncated(Height fork_height, const BlockRef& old_tip, Now now) {
    if (scan_.state.origin.time) scan_.state.start = std::min(scan_.state.start, fork_height + 1);
    scan_.state.note_tip(scan_.chain);
    undo_above(fork_height, old_tip, now);
}

void Scanner::on_extended(Range added, Now now) {
    scan_.state.note_tip(scan_.chain);
    find_start();
    scan_.growth_check_due = true;  // Another process may have handed out addresses.
    source_->on_new_blocks(added.first, now.steady);
    // After a move to an earlier anchor, the wallet knows of blocks that these headers must bear out.
    if (scan_.ledger.highest_block() < added.first) return;
    for (const BlockRef& found : scan_.storage.blocks_between(added.first, added.last)) {
        if (found.hash != scan_.chain.hash_at(found.height)) return undo_above(found.height - 1, found, now);
    }
}

void Scanner::undo_above(Height fork_height, const BlockRef& old_tip, Now now) {
    const wallet::Undone undone = scan_.ledger.undo_above(fork_height);
    scan_.pool.on_reorg(fork_height, undone, now.wall);
    forget_from(fork_height + 1);
    source_->on_reorg({fork_height + 1, old_tip.height});
    Reorg reorg{fork_height, old_tip.height, old_tip.hash, {}};
    for (const wallet::ConfirmedRecord& own : undone.own) reorg.undone.push_back(own.entry.txid);
    scan_.reports.after_commit.emplace_back(std::move(reorg));
}

}  // namespace petal::scan
