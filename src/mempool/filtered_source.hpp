// Relay under a Bloom filter: a peer announces what matches as it arrives, and answers `mempool` (BIP35) with
// what matched before.
#pragma once

#include <map>
#include <memory>

#include "mempool/mempool_source.hpp"
#include "scan/loaded_filters.hpp"

namespace petal::mempool {

class FilteredSource final : public MempoolSource {
public:
    /// It borrows the filters, which must outlive it.
    FilteredSource(wallet::UnconfirmedPool& pool, scan::LoadedFilters& filters)
        : pool_(pool), filters_(filters) {}
    FilteredSource(wallet::UnconfirmedPool& pool, std::unique_ptr<scan::LoadedFilters> filters)
        : pool_(pool), filters_(*filters), owned_filters_(std::move(filters)) {}

    [[nodiscard]] bool filtered() const override { return true; }
    [[nodiscard]] bool add(p2p::Peer& peer) override;
    void remove(PeerId peer) override;

    [[nodiscard]] bool listens_to(const p2p::Peer& peer) const override { return asked_.contains(peer.id()); }
    [[nodiscard]] bool polls(const p2p::Peer&) const override { return true; }
    [[nodiscard]] bool can_ask_again(const p2p::Peer& peer) const override {
        return filters_.listening(peer) != 0;
    }
    [[nodiscard]] bool hears_all(Instant now) const override { return filters_.hears_all(now); }

    [[nodiscard]] bool poll(p2p::Peer& peer, bool digested) override;
    void ask_again(const p2p::Peer& peer) override { asked_.erase(peer.id()); }

    /// The pool holds decoys exactly as it does our own.
    [[nodiscard]] bool has(const Txid& txid, Now now) override { return pool_.note_offer(txid, now.wall); }
    void on_fetched(const p2p::Peer& peer, const Transaction& tx, Now now) override;

private:
    wallet::UnconfirmedPool& pool_;
    scan::LoadedFilters& filters_;
    std::unique_ptr<scan::LoadedFilters> owned_filters_;
    /// The filter under which each peer was last sent `mempool`.
    std::map<PeerId, std::uint64_t> asked_;
};

}  // namespace petal::mempool
