#include "scan/scanner.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace petal::scan {
namespace {

using namespace std::chrono_literals;

/// Three passes among three peers take as long as two scans in order, and cost more.
constexpr std::size_t parallel_peers = 4;
constexpr int max_gaps = 3;
/// A peer this much quicker than another does that one's few blocks again, sooner than wait for them.
constexpr Height outpaced_by = 64;
constexpr Duration rest_after_gap = 500ms;

}  // namespace

void Scanner::add(p2p::Peer& peer) {
    // Not before a peer can serve this mode, since a change of mode gives up some of what was scanned.
    if (!std::exchange(begun_, true)) state.change_mode(mode_);
    downloads_.try_emplace(peer.id(), peer, tuning);
}

Height Scanner::target() const {
    return std::min(chain.height(), goal.until.value_or(Coverage::beyond));
}

bool Scanner::scanned() const {
    return !check_growth_ && !state.rescan_due && state.scanned_height() >= target();
}

Instant Scanner::owed_since(const p2p::Peer& peer) const {
    const PeerDownloadState& download = downloads_.at(peer.id());
    return download.queue && !download.queue->drained() ? download.queue->batches().front().sent_at : never;
}

Demand Scanner::demand(Instant now) const {
    const auto serving = static_cast<std::size_t>(
        std::count_if(downloads_.begin(), downloads_.end(),
                      [&](const auto& download) { return download.second.peer.serving(now); }));
    const Height frontier = state.coverage.payments_end(state.start);
    const std::uint32_t attesters = serving >= 2 && !state.rescan_due ? goal.attesters : 1;
    return {
        .mode = mode_,
        .blocks = {state.start, target()},
        .frontier = frontier,
        .payment_attesters = attesters,
        .spend_attesters = state.rescan_due ? 0 : attesters,
        .parallel = goal.attesters > 1 && serving >= parallel_peers && target() - frontier > parallel_above(),
        .frontier_first = serving >= tuning.frontier_first_peers};
}

Height Scanner::parallel_above() const {
    if (!went_parallel_) return tuning.parallel_above;
    // Where blocks are heavy, leaving that many to two peers would be much of the whole time.
    Height widest = 0;
    for (const auto& [id, download] : downloads_) widest = std::max(widest, download.base_window());
    return std::min(tuning.parallel_above, 2 * widest);
}

bool Scanner::has_work(Instant now) const {
    const Demand wanted = demand(now);
    return std::any_of(downloads_.begin(), downloads_.end(), [&](const auto& download) {
        return download.second.peer.serving(now) &&
               pick_job(state.coverage, wanted, download.second.worker());
    });
}

Height Scanner::reached(Instant now) const {
    const Demand wanted = demand(now);
    // A second attester by filter hashes takes next to no time.
    if (state.rescan_due || mode_ == ScanMode::compact) return std::min(target(), wanted.frontier - 1);
    return std::min(target(), state.attested_height(has_work(now) ? wanted.spend_attesters : 1));
}

Result<void> Scanner::grow() {
    if (std::exchange(check_growth_, false)) {
        if (const Result<bool> planned = watch_set.plan_growth(); !planned) return fail(planned.error());
    }
    if (!watch_set.growing()) return {};
    // Before anything is asked of any peer, there is no pass to spoil.
    state.rescan_due |= state.coverage != Coverage{};
    for (auto& [id, download] : downloads_) {
        if (!download.queue) continue;
        download.queue->retire();
        state.rescan_due = true;
    }
    watch_set.grow();
    if (!watch_set.growing()) pool.on_growth();
    check_growth_ = true;
    return {};
}

Result<void> Scanner::advance(Now now, bool headers_settled) {
    prepare(now);
    if (Result<void> grown = grow(); !grown || check_growth_) return grown;

    if (state.rescan_due && headers_settled && state.coverage.payments_end(state.start) > target()) {
        state.rescan_due = false;
        ++pass_;
        forget_from(0);
    }
    state.coverage.compact();
    if (demand(now.steady).payment_attesters > 1) {
        if (const std::optional<Height> first = state.coverage.first_unpairable(state.start))
            forget_from(*first);
    }

    const Demand wanted = demand(now.steady);
    went_parallel_ = wanted.parallel;
    for (auto& [id, download] : downloads_) {
        const bool draining = download.queue && !download.queue->open() && !download.queue->drained();
        // A node answers in order, so blocks asked of the peer that brings the headers would starve the rest.
        const bool brings_headers = wanted.parallel && !headers_settled &&
                                    download.peer.known_height == chain.height() &&
                                    download.peer.version().height > chain.height();
        if (download.peer.serving(now.steady) && now.steady >= download.resting_until && !draining &&
            !brings_headers)
            plan(download, wanted, now.steady);
    }
    return {};
}

Coverage Scanner::planned_for(const PeerDownloadState& asking, Instant now) const {
    Coverage planned = state.coverage;
    asking.claim(planned, false);
    for (const auto& [id, download] : downloads_) {
        const bool outpaced =
            mode_ == ScanMode::bloom && download.base_window() * outpaced_by < asking.base_window();
        if (&download != &asking && download.peer.ready() && now < download.overdue_at() && !outpaced)
            download.claim(planned, true);
    }
    return planned;
}

Instant Scanner::next_deadline(Instant now) const {
    if (check_growth_) return now;
    Instant deadline = never;
    for (const auto& [id, download] : downloads_) {
        for (const Instant time : {download.resting_until, download.overdue_at()}) {
            if (time > now) deadline = std::min(deadline, time);
        }
    }
    return deadline;
}

Scanner::Served Scanner::on_message(p2p::Peer& peer, wire::Message& message, Now now) {
    PeerDownloadState& download = downloads_.at(peer.id());
    if (!download.queue) return Served::nothing;
    const auto* pong = std::get_if<wire::Pong>(&message);
    return pong != nullptr ? account(download, download.queue->on_pong(pong->nonce), now.steady)
                           : on_answer(download, message, now);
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
    ++reports.totals.blocks;
    if (step.batch) download.resize_window(*step.batch, now, tuning);
    return Served::block;
}

void Scanner::report(const wallet::MatchedBlock& block, const wallet::Findings& findings) {
    check_growth_ |= findings.new_use;
    reports.totals.matches += block.transactions.size();
    reports.totals.false_positives += block.transactions.size() - findings.own_transactions;
    for (const HistoryEntry& entry : findings.changed)
        reports.after_commit.emplace_back(TransactionChanged{entry});
}

PeerDownloadState* Scanner::download_of(p2p::EndpointId attester) {
    for (auto& [id, download] : downloads_) {
        if (download.peer.ready() && download.peer.endpoint_id() == attester) return &download;
    }
    return nullptr;
}

void Scanner::punish(const Lie& lie) {
    bool connected = false;
    for (auto& [id, download] : downloads_) {
        if (download.peer.endpoint_id() != lie.liar) continue;
        download.peer.drop(lie.what);
        connected = true;
    }
    if (connected) return;
    reports.ready.emplace_back(
        Warning{fmt::format("an earlier peer lied: {}; what it vouched for is being scanned again",
                            p2p::describe(lie.what, network))});
}

void Scanner::void_all_queues() {
    for (auto& [id, download] : downloads_) {
        if (download.queue) download.queue->make_void();
    }
}

void Scanner::forget_from(Height height) {
    state.coverage.forget_from(height);
    void_all_queues();
}

void Scanner::on_new_blocks(Height, Instant) {
    check_growth_ = true;  // Another process may have handed out addresses.
}

}  // namespace petal::scan
