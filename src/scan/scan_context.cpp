#include "scan/scan_context.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace petal::scan {

Height ScanContext::target() const {
    return std::min(chain.height(), goal.until.value_or(Coverage::beyond));
}

bool ScanContext::scanned() const {
    return !growth_check_due && !state.rescan_due && state.scanned_height() >= target();
}

Coverage ScanContext::planned_for(const PeerDownloadState& asking, Instant now,
                                  std::optional<Height> outpaced_by) const {
    Coverage planned = state.coverage;
    asking.claim(planned, false);
    for (const auto& [id, download] : downloads) {
        const bool outpaced = outpaced_by && download.base_window() * *outpaced_by < asking.base_window();
        if (&download != &asking && download.peer.ready() && now < download.overdue_at() && !outpaced)
            download.claim(planned, true);
    }
    return planned;
}

Height ScanContext::affordable(std::uint64_t bytes_each) const {
    if (!data_left) return Coverage::beyond;
    return static_cast<Height>(std::clamp<std::uint64_t>(*data_left / bytes_each, 1, Coverage::beyond));
}

PeerDownloadState* ScanContext::download_of(p2p::EndpointId attester) {
    for (auto& [id, download] : downloads) {
        if (download.peer.ready() && download.peer.endpoint_id() == attester) return &download;
    }
    return nullptr;
}

void ScanContext::report(const wallet::MatchedBlock& block, const wallet::Findings& findings) {
    growth_check_due |= findings.new_use;
    reports.totals.matches += block.transactions.size();
    reports.totals.false_positives += block.transactions.size() - findings.own_transactions;
    for (const HistoryEntry& entry : findings.changed)
        reports.after_commit.emplace_back(TransactionChanged{entry});
}

void ScanContext::note_filter_sent(const p2p::Peer& peer) {
    ++reports.totals.filters_sent;
    const double rate = watch_set.note_sent();
    if (std::exchange(downloads.at(peer.id()).disclosed_rate, rate) == rate) return;
    state.exposure.lowest_rate_sent = std::min(state.exposure.lowest_rate_sent.value_or(rate), rate);
    storage.add_disclosure(
        {.peer = peer.name(), .named = peer.named(), .filter_rate = rate, .last_told = wall});
    reports.commit_before_sending = true;
}

void ScanContext::punish(const Lie& lie) {
    bool connected = false;
    for (auto& [id, download] : downloads) {
        if (download.peer.endpoint_id() != lie.liar) continue;
        download.peer.drop(lie.what);
        connected = true;
    }
    if (connected) return;
    reports.ready.emplace_back(
        Warning{fmt::format("an earlier peer lied: {}; the blocks that it served are being scanned again",
                            p2p::describe(lie.what, network))});
}

void ScanContext::void_all_queues() {
    for (auto& [id, download] : downloads) {
        if (download.queue) download.queue->make_void();
    }
}

void ScanContext::forget_from(Height height) {
    state.coverage.forget_from(height);
    void_all_queues();
}

}  // namespace petal::scan
