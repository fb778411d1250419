// How every connection is opened, admitted and closed, whatever it is for: with encryption and a proxy as
// asked, and once more without encryption where that is allowed.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "p2p/peer.hpp"
#include "petal/options.hpp"

namespace petal::p2p {

/// Which peers to use, and how to reach them.
struct Routing {
    /// If empty, peers are discovered.
    std::vector<Endpoint> named_peers;
    Encryption encryption = Encryption::off;
    bool proxied = false;

    [[nodiscard]] discovery::Reachability reachability() const {
        return {proxied, encryption == Encryption::require};
    }
};

class Connector {
public:
    /// What it refers to must outlive it.
    Connector(const Network& network, Routing routing, Requirements requirements,
              const std::unique_ptr<discovery::PeerSource>& source, std::map<PeerId, Peer>& peers,
              const Random& random)
        : network_(network),
          routing_(std::move(routing)),
          requirements_(requirements),
          source_(source),
          peers_(peers),
          random_(random) {}

    /// Adds the dials and lookups that the source wants, and a peer for each dial.
    void consult_source(std::vector<Action>& actions, Now now);
    /// For a peer that has finished its handshake. Drops one that is not needed, and then returns false.
    [[nodiscard]] bool admit(Peer& peer, Now now);
    /// For a peer that has ended, which the caller then erases. Returns the ending that the source was told
    /// of, or nothing if the node is being dialled again.
    std::optional<Ending> close(const Peer& peer, std::vector<Action>& actions, Now now);

private:
    void dial(action::Dial dial, bool may_encrypt, std::vector<Action>& actions, Instant now);
    [[nodiscard]] bool named() const { return !routing_.named_peers.empty(); }

    const Network& network_;
    Routing routing_;
    Requirements requirements_;
    const std::unique_ptr<discovery::PeerSource>& source_;
    std::map<PeerId, Peer>& peers_;
    const Random& random_;
    /// Named peers that have shown that they lack BIP324. The address book knows it of the others.
    std::set<Endpoint> unencrypted_;
    /// Named peers that let an encrypted handshake time out.
    std::set<Endpoint> silent_;
    /// Named peers that have ever answered the greeting.
    std::set<Endpoint> answered_;
};

}  // namespace petal::p2p
