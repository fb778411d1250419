#include "mempool/filtered_source.hpp"

#include "p2p/filter_channel.hpp"

namespace petal::mempool {

bool FilteredSource::add(p2p::Peer& peer) {
    return p2p::FilterChannel::open(peer).has_value();
}

void FilteredSource::remove(PeerId peer) {
    asked_.erase(peer);
    filters_.forget(peer);
}

bool FilteredSource::poll(p2p::Peer& peer, bool digested) {
    filters_.keep_loaded(peer);
    // With no filter loaded, the answer would be the node's whole mempool.
    const std::uint64_t filter = filters_.listening(peer);
    if (filter == 0) return false;
    // A reload calls for another look, but not if the last one is unfinished or overflowed the pool: what was
    // evicted would be fetched again, bring on another reload, and so on for ever.
    const auto asked = asked_.find(peer.id());
    if (asked != asked_.end() && (asked->second == filter || !digested)) return false;
    asked_[peer.id()] = filter;
    return true;
}

void FilteredSource::on_fetched(const p2p::Peer& peer, const Transaction& tx, Now now) {
    filters_.on_relayed(peer, tx);
    filters_.add(pool_.add(tx, static_cast<std::uint64_t>(peer.endpoint_id()), now.wall));
}

}  // namespace petal::mempool
