#include "sync/sources.hpp"

#include "mempool/filtered_source.hpp"
#include "mempool/relay_filters.hpp"
#include "mempool/unfiltered_source.hpp"
#include "scan/blocks/whole_block_source.hpp"
#include "scan/bloom/bloom_source.hpp"
#include "scan/compact/compact_source.hpp"

namespace petal::sync {

Sources make_sources(const Mode& mode, scan::ScanContext& scan) {
    Sources sources;
    if (mode.blocks == ScanMode::bloom) {
        auto bloom = std::make_unique<scan::BloomSource>(
            scan, mode.filter_recipients == p2p::FilterRecipients::any_peer);
        if (mode.unconfirmed)
            sources.mempool.push_back(std::make_unique<mempool::FilteredSource>(scan.pool, *bloom));
        sources.blocks = std::move(bloom);
    } else if (mode.blocks == ScanMode::compact) {
        sources.blocks = std::make_unique<scan::CompactSource>(scan);
    } else {
        sources.blocks = std::make_unique<scan::WholeBlockSource>(scan);
    }
    sources.requirements = sources.blocks->requirements();

    if (mode.unconfirmed && mode.blocks != ScanMode::bloom) {
        sources.requirements.announcements = true;
        sources.mempool.push_back(std::make_unique<mempool::FilteredSource>(
            scan.pool, std::make_unique<mempool::RelayFilters>(scan)));
        sources.mempool.push_back(std::make_unique<mempool::UnfilteredSource>(
            scan.pool, scan.goal.unconfirmed == Unconfirmed::fetch));
    }
    return sources;
}

}  // namespace petal::sync
