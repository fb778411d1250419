// Makes the two sources that a mode names.
#pragma once

#include <memory>

#include "mempool/mempool_source.hpp"
#include "scan/block_source.hpp"
#include "scan/scan_context.hpp"
#include "sync/mode_policy.hpp"

namespace petal::sync {

struct Sources {
    std::unique_ptr<scan::BlockSource> blocks;
    /// It may refer to `blocks`.
    std::unique_ptr<mempool::MempoolSource> mempool;
};

[[nodiscard]] Sources make_sources(const Mode& mode, scan::ScanContext& scan);

}  // namespace petal::sync
