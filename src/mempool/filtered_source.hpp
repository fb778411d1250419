// Relay under a Bloom filter: a peer announces what matches as it arrives, and answers `mempool` (BIP35) with
// what matched before.
#pragma once

#include <map>

#include "mempool/mempool_source.hpp"
#include "scan/loaded_filters.hpp"

namespace petal::mempool {

class FilteredSource final : public MempoolSource {
public:
    /// The filters must outlive it.
    explicit FilteredSource(scan::LoadedFilters& filters) : filters_(filters) {}

    [[nodiscard]] bool can_ask_again() const override { return true; }
    [[nodiscard]] bool can_ask(const p2p::Peer& peer) const override { return filters_.listening(peer) != 0; }
    [[nodiscard]] bool hears_all(Instant now) const override { return filters_.hears_all(now); }
    [[nodiscard]] bool has_asked(const p2p::Peer& peer) const override { return asked_.contains(peer.id()); }

    void ask(p2p::Peer& peer, bool digested) override;
    void ask_again(const p2p::Peer& peer) override { asked_.erase(peer.id()); }
    void on_peer_ended(PeerId peer) override { asked_.erase(peer); }

    void on_fetched(const p2p::Peer& peer, const Transaction& tx) override { filters_.on_relayed(peer, tx); }
    void watch_for_conflicts(const std::vector<OutPoint>& inputs) override { filters_.add(inputs); }

private:
    scan::LoadedFilters& filters_;
    /// The filter under which each peer was last sent `mempool`.
    std::map<PeerId, std::uint64_t> asked_;
};

}  // namespace petal::mempool
