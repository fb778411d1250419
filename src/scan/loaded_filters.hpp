// The Bloom filters that peers hold, as those who follow relay need to know them. A connection holds one
// filter, so during a Bloom scan relay has to borrow the scan's.
#pragma once

#include <vector>

#include "p2p/peer.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::scan {

/// The base, these coins, and the inputs that are watched for conflicts.
[[nodiscard]] inline BloomFilter full_filter(const wallet::WatchSet& watch_set,
                                             const wallet::UnconfirmedPool& pool,
                                             const std::vector<OutPoint>& coins) {
    BloomFilter filter = watch_set.base();
    for (const OutPoint& coin : coins) filter.insert(coin);
    for (const OutPoint& input : pool.watched_inputs()) filter.insert(input);
    return filter;
}

class LoadedFilters {
public:
    virtual ~LoadedFilters() = default;

    /// Called in each turn while the scan is at the tip, for each peer that relay is followed from.
    virtual void keep_loaded(p2p::Peer& /*peer*/) {}
    virtual void forget(PeerId /*peer*/) {}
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
