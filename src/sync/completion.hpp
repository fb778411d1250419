// Decides whether a sync has reached its goal and, if not, names what it is waiting for.
#pragma once

#include <map>
#include <string>

#include "sync/header_sync.hpp"
#include "sync/scanner.hpp"

namespace petal::sync {

using Peers = std::map<PeerId, Peer>;

struct Standing {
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
    };

    Kind kind = Kind::working;
    std::string waiting_for;
};

class Completion {
public:
    Completion(const Network& network, const chain::HeaderChain& chain, const ScanState& state,
               const ScanGoal& goal)
        : network_(network), chain_(chain), state_(state), goal_(goal) {}

    /// `highest_found` is the highest block in which the wallet has found anything.
    [[nodiscard]] Standing judge(const Peers& peers, const HeaderSync& headers, const Scanner& scanner,
                                 Height highest_found, Now now);
    [[nodiscard]] Instant next_deadline() const { return grace_ends_; }

    /// Why the chain cannot yet be the network's, if it cannot.
    [[nodiscard]] std::optional<std::string> doubt(Height highest_found, UnixTime now) const;

private:
    [[nodiscard]] std::optional<std::string> wait_for_latecomers(const Peers& peers, Height target,
                                                                 Instant now);

    const Network& network_;
    const chain::HeaderChain& chain_;
    const ScanState& state_;
    ScanGoal goal_;

    /// The target, and when it was first scanned.
    Height reached_height_ = -1;
    Instant reached_at_;
    Instant grace_ends_ = never;
    bool done_before_ = false;
};

}  // namespace petal::sync
