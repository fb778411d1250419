// The only way to put `filterload` or `filteradd` on a connection. `Peer::send` takes neither, and a channel
// cannot be opened to a peer that may not hold a filter. So no mistake elsewhere can send a stranger one.
#pragma once

#include <optional>

#include "base/codec.hpp"
#include "p2p/peer.hpp"

namespace petal::p2p {

class FilterChannel {
public:
    /// Nothing unless the peer is among its link's `FilterRecipients`, and serves BIP37. The peer must
    /// outlive the channel.
    [[nodiscard]] static std::optional<FilterChannel> open(Peer& peer) {
        if (!peer.link().may_hold_filter() || (peer.version().services & wire::service::bloom) == 0)
            return std::nullopt;
        return FilterChannel(peer);
    }

    void load(const BloomFilter& filter) const { peer_->queue(wire::FilterLoad{filter}); }
    void add(ByteView element) const { peer_->queue(wire::FilterAdd{to_bytes(element)}); }

    [[nodiscard]] Peer& peer() const { return *peer_; }

private:
    explicit FilterChannel(Peer& peer) : peer_(&peer) {}

    Peer* peer_;
};

}  // namespace petal::p2p
