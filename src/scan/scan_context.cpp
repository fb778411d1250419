#include "scan/scan_context.hpp"

#include <algorithm>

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
