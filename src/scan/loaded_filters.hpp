// The Bloom filters that a scan has loaded, as those who follow relay need to know them. A connection holds
// one filter, so relay has to borrow it.
#pragma once

#include <vector>

#include "p2p/peer.hpp"

namespace petal::scan {

class LoadedFilters {
public:
    virtual ~LoadedFilters() = default;

    /// A peer listens while its filter holds the base and the carry set. This differs for each such filter
    /// that it has been sent, and is 0 while it does not listen.
    [[nodiscard]] virtual std::uint64_t listening(const p2p::Peer& peer) const = 0;
    /// Whether some peer listens with every coin up to the tip. One whose queue stopped lower lacks the rest.
    [[nodiscard]] virtual bool hears_all(Instant now) const = 0;
    /// The peer has matched this transaction, and has updated its copy of the filter by it.
    virtual void on_relayed(const p2p::Peer& peer, const Transaction& tx) = 0;
    /// Adds these to the filter of each peer that listens.
    virtual void add(const std::vector<OutPoint>& outpoints) = 0;
};

}  // namespace petal::scan
