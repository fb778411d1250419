// Decides whether a sync has reached its goal and, if not, names what it is waiting for.
#pragma once

#include <set>

#include "p2p/header_sync.hpp"
#include "p2p/peer_manager.hpp"
#include "scan/scanner.hpp"
#include "sync/wait_reason.hpp"

namespace petal::sync {

struct CompletionState {
    enum class Kind {
        done,
        working,
        no_peers,
        /// Every peer is slow or silent.
        stalled,
        /// The peers are serving, but none has what is needed. Another might, or time might bring it.
        lacking,
        /// The same, where only another peer can help.
        dead_end,
        /// The same, because every peer is pruned.
        pruned,
        /// The peers would serve it, but it is more than the user has allowed.
        too_large,
    };

    Kind kind = Kind::working;
    WaitReason waiting_for;

    /// Whether no peer that is connected can scan what is left.
    [[nodiscard]] bool unserved() const { return kind == Kind::no_peers || kind == Kind::pruned; }
};

class Completion {
public:
    /// All four must outlive it.
    Completion(const scan::ScanContext& scan, const scan::Scanner& scanner, const p2p::PeerManager& peers,
               const p2p::HeaderSync& headers)
        : scan_(scan), scanner_(scanner), peers_(peers), headers_(headers) {}

    void on_ready(const p2p::Peer& peer) { returning_.erase(peer.dialled()); }
    void on_ended(const p2p::Peer& peer, p2p::Outcome outcome);

    [[nodiscard]] CompletionState judge(Now now);
    [[nodiscard]] Instant next_deadline() const { return grace_ends_; }

    /// Why the chain cannot yet be the network's, if it cannot.
    [[nodiscard]] std::optional<WaitReason> doubt(UnixTime now) const;

private:
    [[nodiscard]] CompletionState judge_unscanned(Instant now) const;
    [[nodiscard]] std::optional<WaitCause> wait_for_latecomers(Instant now);

    const scan::ScanContext& scan_;
    const scan::Scanner& scanner_;
    const p2p::PeerManager& peers_;
    const p2p::HeaderSync& headers_;
    /// Named peers whose connection broke, and that are about to be dialled again.
    std::set<Endpoint> returning_;

    /// The target and the cross-checked height, and since when they have stood so.
    std::pair<Height, Height> reached_{-1, -1};
    Instant reached_at_;
    Instant grace_ends_ = never;
    bool done_before_ = false;
};

}  // namespace petal::sync
