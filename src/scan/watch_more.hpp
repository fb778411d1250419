// Adds to what a wallet watches, between syncs.
#pragma once

#include <span>

#include "keys/import/watch_list.hpp"
#include "scan/storage.hpp"

namespace petal::scan {

/// Makes the next sync scan for these descriptors from this birthday, or else from the wallet's own. The
/// caller stores the state and commits.
[[nodiscard]] Result<void> watch_more(ScanState& state, const Network& network, Storage& storage,
                                      std::span<const keys::WatchEntry> entries,
                                      const std::optional<Birthday>& birthday);

}  // namespace petal::scan
