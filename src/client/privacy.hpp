// A stored wallet's privacy setting: changing it, and reporting on it. Each may throw `store::Failure`.
#pragma once

#include "store/store.hpp"

namespace petal::client {

/// The setting is valid. The caller stores the state, and commits.
[[nodiscard]] Result<PrivacyChange> set_privacy(store::Store& store, scan::ScanState& state,
                                                const Network& network, const Privacy& setting);

[[nodiscard]] PrivacyReport privacy_report(store::Store& store, const Network& network);

}  // namespace petal::client
