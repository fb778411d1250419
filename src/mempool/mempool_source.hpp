// Decides what a peer is asked to announce of its mempool, and what is kept of the answer. It has no socket,
// clock or thread.
//
// `MempoolSync` fetches all that is announced, so what is fetched never depends on what is ours.
#pragma once

#include "p2p/peer.hpp"

namespace petal::mempool {

class MempoolSource {
public:
    virtual ~MempoolSource() = default;

    /// Whether peers announce only what matches a filter. Each of them is then asked for all that it
    /// announces, since it updates its filter by that. Otherwise a transaction is fetched from one peer.
    [[nodiscard]] virtual bool filtered() const = 0;
    /// Returns whether it takes this peer on. The calls below are only for such peers.
    [[nodiscard]] virtual bool add(p2p::Peer& peer) = 0;
    virtual void remove(PeerId peer) = 0;

    /// Whether its announcements are wanted now. Others are ignored.
    [[nodiscard]] virtual bool listens_to(const p2p::Peer& peer) const = 0;
    /// Whether it is to be sent `mempool`, now or once the scan is at the tip.
    [[nodiscard]] virtual bool polls(const p2p::Peer& peer) const = 0;
    /// Whether it can be asked again, now, what it holds. Only then is its silence a reason to expire a
    /// transaction.
    [[nodiscard]] virtual bool can_ask_again(const p2p::Peer& peer) const = 0;
    /// Whether some serving peer, if asked again now, would announce all that bears on the wallet.
    [[nodiscard]] virtual bool hears_all(Instant now) const = 0;

    /// Called first in each turn. `scanned` says that the scan is at the tip.
    virtual void advance(Now /*now*/, bool /*scanned*/) {}
    /// Called in each turn while the scan is at the tip. Returns whether to send `mempool` now. `digested`
    /// says that the last answer has been fetched, and that the pool had room for it.
    [[nodiscard]] virtual bool poll(p2p::Peer& peer, bool digested) = 0;
    /// Makes the next `poll` due.
    virtual void ask_again(const p2p::Peer& /*peer*/) {}
    [[nodiscard]] virtual Instant next_deadline() const { return never; }

    /// Whether there is no need to fetch it. No peer can learn from the answer what is ours.
    [[nodiscard]] virtual bool has(const Txid& txid, Now now) = 0;
    /// The peer has sent a transaction that it announced.
    virtual void on_fetched(const p2p::Peer& peer, const Transaction& tx, Now now) = 0;
    /// Unless it is `filtered`: the peer has announced one that it `has`. Calls come in the order announced.
    virtual void on_offered_again(const p2p::Peer& /*peer*/, const Txid& /*txid*/, Now /*now*/) {}
};

}  // namespace petal::mempool
