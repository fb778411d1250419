// A stored wallet's privacy setting: changing it, and reporting on it. Each may throw `Failure`.
#pragma once

#include "store/store.hpp"

namespace petal::store {

/// The setting is valid. The caller stores the state, and commits.
[[nodiscard]] Result<PrivacyChange> set_privacy(Store& store, scan::ScanState& state, const Network& network,
                                                const Privacy& setting);

[[nodiscard]] PrivacyReport privacy_report(Store& store, const Network& network);

}  // namespace petal::store
