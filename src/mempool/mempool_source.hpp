// Decides what a peer is asked to announce of its mempool. It has no socket, clock or thread.
//
// `MempoolSync` fetches all that is announced, so what is fetched never depends on what is ours.
#pragma once

#include <vector>

#include "p2p/peer.hpp"

namespace petal::mempool {

class MempoolSource {
public:
    virtual ~MempoolSource() = default;

    /// Whether peers can be asked again what they hold. Only then is silence a reason to expire a
    /// transaction.
    [[nodiscard]] virtual bool can_ask_again() const = 0;
    /// Whether this peer can be asked now.
    [[nodiscard]] virtual bool can_ask(const p2p::Peer& peer) const = 0;
    /// Whether some serving peer, if asked now, would announce all that bears on the wallet.
    [[nodiscard]] virtual bool hears_all(Instant now) const = 0;
    /// Whether it has been asked. What others announce is ignored.
    [[nodiscard]] virtual bool has_asked(const p2p::Peer& peer) const = 0;

    /// Asks the peer, if that is due. `digested` says that its last answer has been fetched, and that the
    /// pool had room for it.
    virtual void ask(p2p::Peer& peer, bool digested) = 0;
    /// Makes the next `ask` due.
    virtual void ask_again(const p2p::Peer& peer) = 0;
    virtual void on_peer_ended(PeerId peer) = 0;

    /// The peer has sent a transaction that it announced.
    virtual void on_fetched(const p2p::Peer& peer, const Transaction& tx) = 0;
    /// From now on, other spends of these are to be announced too.
    virtual void watch_for_conflicts(const std::vector<OutPoint>& inputs) = 0;
};

/// Asks for nothing.
class NullSource final : public MempoolSource {
public:
    [[nodiscard]] bool can_ask_again() const override { return false; }
    [[nodiscard]] bool can_ask(const p2p::Peer&) const override { return false; }
    [[nodiscard]] bool hears_all(Instant) const override { return false; }
    [[nodiscard]] bool has_asked(const p2p::Peer&) const override { return false; }
    void ask(p2p::Peer&, bool) override {}
    void ask_again(const p2p::Peer&) override {}
    void on_peer_ended(PeerId) override {}
    void on_fetched(const p2p::Peer&, const Transaction&) override {}
    void watch_for_conflicts(const std::vector<OutPoint>&) override {}
};

}  // namespace petal::mempool
