// Bloom filters that are loaded for relay alone, while blocks come from a source that needs none.
#pragma once

#include <map>

#include "p2p/filter_channel.hpp"
#include "scan/loaded_filters.hpp"
#include "scan/scan_context.hpp"

namespace petal::mempool {

class RelayFilters final : public scan::LoadedFilters {
public:
    explicit RelayFilters(scan::ScanContext& scan) : scan_(scan) {}

    void keep_loaded(p2p::Peer& peer) override;
    void forget(PeerId peer) override { loaded_.erase(peer); }
    [[nodiscard]] std::uint64_t listening(const p2p::Peer& peer) const override;
    [[nodiscard]] bool hears_all(Instant now) const override;
    void on_relayed(const p2p::Peer& peer, const Transaction& tx) override;
    void add(const std::vector<OutPoint>& outpoints) override;

private:
    struct Loaded {
        p2p::FilterChannel channel;
        /// A lower bound of the peer's filter.
        BloomFilter mirror;
        std::uint64_t number = 0;
        std::uint64_t scripts_version = 0;
        /// The mirror holds every coin up to this block.
        BlockHash tip;
        std::uint64_t relayed = 0;
    };

    scan::ScanContext& scan_;
    std::map<PeerId, Loaded> loaded_;
    std::uint64_t last_number_ = 0;
};

}  // namespace petal::mempool
