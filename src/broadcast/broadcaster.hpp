// A sync's part in broadcasting: it sends each live broadcast again until it confirms, and reports changes.
//
// Each transaction has a `BroadcastAttempt` of its own, so that no connection links two of them. Nothing here
// changes what the scan's peers are sent or asked: to them, the wallet's own transaction is a match like any
// other.
#pragma once

#include "broadcast/broadcast_attempt.hpp"
#include "broadcast/outbox_events.hpp"
#include "scan/reports.hpp"
#include "scan/storage.hpp"

namespace petal::broadcast {

class Broadcaster {
public:
    struct Options {
        p2p::Route route;
        /// Otherwise each transaction is sent once, and no echo is waited for.
        bool follow = false;
        /// Whether to look, each second, for what other clients have stored.
        bool shared_wallet = false;
    };

    /// What it refers to must outlive it.
    Broadcaster(const Network& network, scan::Storage& storage, const scan::ScanState& state, Options options,
                const Random& random, scan::Reports& reports, Now now);

    /// Its connections' ids have the top bit set, which no peer source's have.
    [[nodiscard]] static bool owns(PeerId id) { return static_cast<std::uint64_t>(id) >> 63 != 0; }
    void on_connected(PeerId id, const Endpoint& remote, Now now);
    void on_bytes(PeerId id, ByteView bytes, Now now);
    void on_closed(PeerId id, const std::string& reason, Now now);
    void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses, Now now);
    /// Takes any message from one of the scan's peers, whose announcements show that a broadcast has spread.
    void on_message(const p2p::Peer& peer, const wire::Message& message);

    /// What a peer has read before is sent again only once the scan is done, as it may have confirmed.
    void advance(std::vector<Action>& actions, bool scan_done, Now now);
    [[nodiscard]] Instant next_deadline() const { return deadline_; }
    [[nodiscard]] bool busy() const { return !attempts_.empty(); }

    /// Call it just before each commit, once the wallet's events are all in the reports.
    void review(Instant now);

private:
    /// For one live broadcast.
    struct Plan {
        Instant due;
        std::uint32_t requests = 0;
        BroadcastState reach = BroadcastState::queued;
        int deliveries = 0;
        int failures = 0;
    };

    void on_update(const BroadcastUpdate& update);
    void update_plans(const wallet::Outbox& outbox, Instant now, bool at_start);
    void start_due(bool scan_done, Now now);
    /// Returns whether it has ended.
    [[nodiscard]] bool run(std::uint64_t number, BroadcastAttempt& attempt, std::vector<Action>& actions,
                           Now now);
    [[nodiscard]] BroadcastAttempt& attempt_of(PeerId id);

    const Network& network_;
    scan::Storage& storage_;
    const scan::ScanState& state_;
    Options options_;
    const Random& random_;
    scan::Reports& reports_;

    OutboxEvents outbox_events_;
    std::map<Txid, Plan> plans_;
    std::map<std::uint64_t, BroadcastAttempt> attempts_;
    std::uint64_t last_number_ = 0;
    std::int64_t outside_version_;
    /// The outbox has changed since the last review.
    bool stale_ = false;
    Instant next_look_;
    Instant deadline_ = never;
};

}  // namespace petal::broadcast
