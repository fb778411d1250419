// Makes the sources that a mode names.
#pragma once

#include <memory>

#include "mempool/mempool_sync.hpp"
#include "scan/block_source.hpp"
#include "scan/scan_context.hpp"
#include "sync/mode_policy.hpp"

namespace petal::sync {

struct Sources {
    std::unique_ptr<scan::BlockSource> blocks;
    /// They may refer to `blocks`.
    mempool::MempoolSources mempool;
    /// What both kinds need of a peer.
    p2p::Requirements requirements;
};

[[nodiscard]] Sources make_sources(const Mode& mode, scan::ScanContext& scan);

}  // namespace petal::sync
