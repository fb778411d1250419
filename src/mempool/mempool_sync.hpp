// Follows unconfirmed transactions: live announcements, and `mempool` for what came before.
//
// A node never reports that a transaction has left its mempool. So every peer is asked again in rounds, and
// what none of them offers in a round expires. Every announcement is fetched alike, whether or not it turns
// out to be ours.
#pragma once

#include <deque>
#include <map>

#include "scan/bloom/bloom_source.hpp"

namespace petal::mempool {

class MempoolSync {
public:
    MempoolSync(wallet::UnconfirmedPool& pool, scan::BloomSource& scanner) : pool_(pool), scanner_(scanner) {}

    void add(p2p::Peer& peer) { states_[peer.id()] = State{.peer = &peer}; }
    void remove(const p2p::Peer& peer) { states_.erase(peer.id()); }

    /// Takes any message. Ignores transactions that were not asked for.
    void on_message(const p2p::Peer& peer, const wire::Message& message, Now now);

    void advance(Now now);
    [[nodiscard]] Instant next_deadline() const;

private:
    struct Request {
        Instant lapses_at;
        int repeats = 0;
    };

    struct State {
        p2p::Peer* peer = nullptr;
        /// The filter under which it was last sent `mempool`.
        std::uint64_t polled_filter = 0;
        bool in_round = false;
        std::size_t fetched_in_round = 0;
        /// In the order announced, which puts parents first.
        std::deque<Txid> announced;
        std::map<Txid, Request> requested;
        /// When the oldest request lapses.
        Instant lapses_at = never;
    };

    void on_announced(const p2p::Peer& peer, const Txid& txid, Now now);
    void on_transaction(const p2p::Peer& peer, const Transaction& tx, Now now);
    void run_rounds(Now now);
    static void fetch(State& state, Instant now);

    wallet::UnconfirmedPool& pool_;
    scan::BloomSource& scanner_;
    std::map<PeerId, State> states_;
    Instant round_ends_ = never;
    bool asked_twice_ = false;
    UnixTime round_began_;
    Instant next_round_;
    bool can_poll_ = false;
};

}  // namespace petal::mempool
