// Owns one set of connections, whatever they are for. It dials, falls back from the v2 transport to v1 where
// that is allowed, admits, times out and closes. It has no socket, clock or thread.
//
// Its owner is a `Machine`, which passes on the four inputs and calls `close_ended`, `dial` and `flush` in
// each `advance`. Anyone may end a connection with `Peer::drop`.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "discovery/address_book.hpp"
#include "discovery/peer_source.hpp"
#include "p2p/peer.hpp"
#include "p2p/route.hpp"

namespace petal::p2p {

struct Ending {
    Outcome outcome;
    DropReason reason;
};

/// A `Peer` stays where it is from `on_ready` until `on_ended` has returned.
class PeerListener {
public:
    virtual ~PeerListener() = default;

    /// It has finished its handshake, meets the requirements, and is wanted.
    virtual void on_ready(Peer& peer, Now now) = 0;
    /// In the order sent, from `on_ready` until the peer is dropped. The handshake, pings and addresses are
    /// not passed on. The listener may move from the message.
    virtual void on_message(Peer& peer, wire::Message& message, Now now) = 0;
    /// A ready peer has hung up. The listener may drop it with a reason that says more than `how`.
    virtual void on_hang_up(Peer& /*peer*/, const std::string& /*how*/) {}
    /// Exactly once for each peer, whether or not it became ready. A fall-back to v1 is no ending.
    virtual void on_ended(const Peer& peer, const Ending& ending) = 0;
};

class PeerManager {
public:
    struct Options {
        Route route;
        Requirements requirements;
        /// Called once, and only if the route discovers peers.
        std::function<discovery::AddressBook()> load_address_book;
        /// A silent peer is usually given longer if no other is serving. With this, it never is.
        bool impatient = false;
        FilterRecipients filter_recipients = FilterRecipients::nobody;
        /// Discovery goes on looking, slowly, for a peer that has these services too.
        std::uint64_t sought_services = 0;
    };

    /// What it refers to must outlive it. It calls no listener until it is given an input.
    PeerManager(const Network& network, const Options& options, const Random& random, PeerListener& listener);
    PeerManager(const PeerManager&) = delete;
    PeerManager& operator=(const PeerManager&) = delete;
    ~PeerManager() = default;

    void on_connected(PeerId id, const Endpoint& remote, Now now);
    void on_bytes(PeerId id, ByteView bytes, Now now);
    void on_closed(PeerId id, const std::string& how, Now now);
    void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses, Now now);

    /// Closes the peers that were dropped or are out of time.
    void close_ended(std::vector<Action>& actions, Now now);
    /// Adds the dials and the lookups that are due.
    void dial(std::vector<Action>& actions, Now now);
    /// Sends what has been queued on the peers. Returns how many bytes that is.
    std::size_t flush(std::vector<Action>& actions);
    [[nodiscard]] Instant next_deadline(Instant now) const;
    /// For an owner that is about to destroy it while the driver goes on. The listener is told nothing.
    [[nodiscard]] std::vector<Action> close_all() const;

    /// Every connection, ready or not.
    [[nodiscard]] const std::map<PeerId, Peer>& all() const { return peers_; }
    [[nodiscard]] std::map<PeerId, Peer>& all() { return peers_; }
    /// The first that passes the test, or null.
    template <typename Test>
    [[nodiscard]] const Peer* find(Test test) const {
        const auto found =
            std::find_if(peers_.begin(), peers_.end(), [&](const auto& entry) { return test(entry.second); });
        return found == peers_.end() ? nullptr : &found->second;
    }
    template <typename Test>
    [[nodiscard]] bool any(Test test) const {
        return find(test) != nullptr;
    }

    /// Sends `getaddr` if more addresses are wanted.
    void ask_for_addresses(Peer& peer) const;
    /// The peer made real progress, so it is dialled again soon if its connection breaks.
    void note_useful(const Peer& peer) { source_->on_useful(peer.id()); }
    /// While true, the present peers cannot serve what is needed, so more than the usual number are sought.
    void want_another(bool wanted) { source_->want_another(wanted); }
    /// No further peer is worth waiting for, though dialling goes on. Ask after `dial`.
    [[nodiscard]] bool exhausted() const { return source_->exhausted(); }
    /// Says whom it is trying, and how the last tries failed.
    [[nodiscard]] std::string describe_search() const { return source_->waiting_for(); }
    /// Null unless the route discovers peers.
    [[nodiscard]] discovery::AddressBook* address_book() { return book_ ? &*book_ : nullptr; }

private:
    void open(action::Dial request, bool may_encrypt, std::vector<Action>& actions, Instant now);
    void on_message(Peer& peer, wire::Message& message, Now now);
    void admit(Peer& peer, Now now);
    void close(const Peer& peer, std::vector<Action>& actions, Now now);
    [[nodiscard]] Ending ending_of(const Peer& peer) const;
    /// Whether it can be given up on early, as others can do its work.
    [[nodiscard]] bool replaceable(const Peer& peer, Instant now) const;

    const Network& network_;
    Route route_;
    Requirements requirements_;
    bool impatient_;
    FilterRecipients filter_recipients_;
    const Random& random_;
    PeerListener& listener_;

    std::optional<discovery::AddressBook> book_;
    std::unique_ptr<discovery::PeerSource> source_;
    std::map<PeerId, Peer> peers_;

    // What has been learnt of named peers. The address book has the like for the others.
    /// They have shown that they lack BIP324.
    std::set<Endpoint> unencrypted_;
    /// They let an encrypted handshake time out.
    std::set<Endpoint> silent_;
    /// They have answered a greeting, and so are on our network.
    std::set<Endpoint> answered_;
};

}  // namespace petal::p2p
