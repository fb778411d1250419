#include "sync/sources.hpp"

#include "mempool/filtered_source.hpp"
#include "scan/bloom/bloom_source.hpp"
#include "scan/compact/compact_source.hpp"

namespace petal::sync {

Sources make_sources(const Mode& mode, scan::ScanContext& scan) {
    Sources sources{.mempool = std::make_unique<mempool::NullSource>()};
    if (mode.blocks == ScanMode::compact) {
        sources.blocks = std::make_unique<scan::CompactSource>(scan);
    } else {
        auto bloom = std::make_unique<scan::BloomSource>(scan);
        if (mode.mempool == MempoolMode::filtered)
            sources.mempool = std::make_unique<mempool::FilteredSource>(*bloom);
        sources.blocks = std::move(bloom);
    }
    return sources;
}

}  // namespace petal::sync
