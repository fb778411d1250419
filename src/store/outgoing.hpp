// The transactions that the app has given to be broadcast. Each call may throw `Failure`.
#pragma once

#include <set>

#include "store/store.hpp"
#include "wallet/outbox.hpp"

namespace petal::store {

/// Has the signed `transaction`, its `state`, and `live()`.
using wallet::OutgoingRecord;

/// Oldest first.
[[nodiscard]] std::vector<OutgoingRecord> outgoing(Store& store);
/// The coins that broadcasts are spending which may yet confirm.
[[nodiscard]] std::set<OutPoint> locked_coins(Store& store);
/// The history outside blocks, in the order seen.
[[nodiscard]] std::vector<HistoryEntry> unconfirmed_history(Store& store);

}  // namespace petal::store
