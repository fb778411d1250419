#include "mempool/filtered_source.hpp"

namespace petal::mempool {

void FilteredSource::ask(p2p::Peer& peer, bool digested) {
    // With no filter loaded, the answer would be the node's whole mempool.
    const std::uint64_t filter = filters_.listening(peer);
    if (filter == 0) return;
    // A reload calls for another look, but not if the last one is unfinished or overflowed the pool: what was
    // evicted would be fetched again, bring on another reload, and so on for ever.
    const auto asked = asked_.find(peer.id());
    if (asked != asked_.end() && (asked->second == filter || !digested)) return;
    peer.send(wire::Mempool{});
    asked_[peer.id()] = filter;
}

}  // namespace petal::mempool
