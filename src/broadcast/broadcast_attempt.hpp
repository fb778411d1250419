// One attempt to get one transaction to the network, on connections of its own that never get a filter.
//
// No node says that it has accepted a transaction. A `pong` after it shows that it was read, and the only
// sign of more is an announcement by a node that was never told of it. So one peer is told, and the others
// only listen. They announce every transaction, so listening shows them nothing.
#pragma once

#include <functional>

#include "broadcast/broadcast_update.hpp"
#include "p2p/peer_manager.hpp"
#include "wallet/outbox.hpp"

namespace petal::broadcast {

class BroadcastAttempt final : public Machine, private p2p::PeerListener {
public:
    static constexpr Duration default_patience = std::chrono::minutes(2);
    static constexpr Duration usual_echo_wait = std::chrono::seconds(30);

    struct Options {
        p2p::Route route;
        /// Bounds the whole attempt.
        Duration patience = default_patience;
        /// How long a peer that was kept out gets to announce the transaction, once another has read it.
        Duration echo_wait = usual_echo_wait;
    };

    /// `outgoing` is a live one of the outbox's. The network and `random` must outlive it. What `sink` is
    /// told during a call must be on disk before that call's actions are carried out.
    BroadcastAttempt(const Network& network, const wallet::Outbox& outbox, wallet::OutgoingRecord outgoing,
                     ByteView address_book, const Options& options, const Random& random,
                     std::function<void(const BroadcastUpdate&)> sink, Now now);
    BroadcastAttempt(const BroadcastAttempt&) = delete;
    BroadcastAttempt& operator=(const BroadcastAttempt&) = delete;
    ~BroadcastAttempt() override = default;

    void on_connected(PeerId id, const Endpoint& remote, Now now) override;
    void on_bytes(PeerId id, ByteView bytes, Now now) override;
    void on_closed(PeerId id, const std::string& reason, Now now) override;
    void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                     Now now) override;
    [[nodiscard]] std::vector<Action> advance(Now now) override;
    [[nodiscard]] Instant next_deadline() const override { return deadline_; }
    [[nodiscard]] bool finished() const override { return failure_ || done_; }

    [[nodiscard]] const Txid& txid() const { return outgoing_.transaction.txid(); }
    /// Whether a peer has read the transaction.
    [[nodiscard]] bool delivered() const { return delivered_at_ != never; }
    [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
    /// For a caller that ends it without ending the driver.
    [[nodiscard]] std::vector<Action> hang_up() const { return peers_.close_all(); }

private:
    enum class Stage {
        greeting,   ///< Its fee floor, if it has one, comes before the awaited `pong`.
        listening,  ///< It has been told nothing.
        announced,
        sent,
        read,
    };

    struct PeerState {
        Stage stage = Stage::greeting;
        std::uint64_t awaited_pong = 0;
        Amount fee_floor = 0;
        Instant send_unasked_at = never;
        bool asked = false;
    };

    void on_ready(p2p::Peer& peer, Now now) override;
    void on_message(p2p::Peer& peer, wire::Message& message, Now now) override;
    void on_hang_up(p2p::Peer& peer, const std::string& how) override;
    void on_ended(const p2p::Peer& peer, const p2p::Ending&) override { states_.erase(peer.id()); }

    void on_pong(p2p::Peer& peer, PeerState& state, Instant now);
    void on_request(p2p::Peer& peer, PeerState& state, const Txid& wanted, Instant now);
    void on_reject(p2p::Peer& peer, const PeerState& state, const wire::Reject& reject);
    void on_announced(const p2p::Peer& peer);
    void ping(p2p::Peer& peer, PeerState& state, Instant now);
    void refuse(p2p::Peer& peer, const p2p::DropReason& reason);
    [[nodiscard]] std::optional<p2p::DropReason> objection(Amount fee_floor) const;

    void choose_peers(Instant now);
    void announce(p2p::Peer& peer, Instant now);
    void send(p2p::Peer& peer, PeerState& state, Instant now);
    /// Those at this stage that have not stalled.
    [[nodiscard]] std::vector<p2p::Peer*> peers_at(Stage stage, Instant now);
    [[nodiscard]] bool busy(Instant now);
    [[nodiscard]] bool untold(const p2p::Peer* peer) const;
    void decide_outcome(Instant now);
    void set_deadline(Instant now);

    wallet::OutgoingRecord outgoing_;
    std::vector<Transaction> ancestors_;
    Duration echo_wait_;
    const Random& random_;
    std::function<void(const BroadcastUpdate&)> sink_;
    /// Whether the last peer that has not been told must stay so.
    bool keep_one_out_;

    p2p::PeerManager peers_;
    std::map<PeerId, PeerState> states_;

    std::set<Endpoint> hung_up_;
    int refusals_by_discovered_ = 0;
    std::string last_refusal_;
    Instant gives_up_at_;
    Instant stops_gathering_at_ = never;
    Instant delivered_at_ = never;
    Instant deadline_ = never;
    bool done_ = false;
    std::optional<Error> failure_;
};

}  // namespace petal::broadcast
