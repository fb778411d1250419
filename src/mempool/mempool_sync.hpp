// Follows unconfirmed transactions: fetches what its `MempoolSource` has peers announce.
//
// A node never reports that a transaction has left its mempool. So every peer is asked again in rounds, and
// what none of them offers in a round expires. Every announcement is fetched alike, whether or not it turns
// out to be ours.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "mempool/mempool_source.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::mempool {

class MempoolSync {
public:
    MempoolSync(wallet::UnconfirmedPool& pool, std::unique_ptr<MempoolSource> source)
        : pool_(pool), source_(std::move(source)) {}

    void add(p2p::Peer& peer) { states_[peer.id()] = State{.peer = &peer}; }
    void remove(const p2p::Peer& peer);

    /// Takes any message. Ignores transactions that were not asked for.
    void on_message(const p2p::Peer& peer, const wire::Message& message, Now now);

    /// `scanned` says that the scan is at the tip. Until then no peer is asked, and nothing expires.
    void advance(Now now, bool scanned);
    /// The wallet is in step with a new tip.
    void on_synced(Now now);
    [[nodiscard]] Instant next_deadline() const;

private:
    struct Request {
        Instant lapses_at;
        int repeats = 0;
    };

    struct State {
        p2p::Peer* peer = nullptr;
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
    void run_rounds(Now now, bool scanned);
    static void fetch(State& state, Instant now);

    wallet::UnconfirmedPool& pool_;
    std::unique_ptr<MempoolSource> source_;
    std::map<PeerId, State> states_;
    Instant round_ends_ = never;
    bool asked_twice_ = false;
    UnixTime round_began_;
    Instant next_round_;
    bool can_poll_ = false;
};

}  // namespace petal::mempool
