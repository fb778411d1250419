// One thing to watch: a descriptor, an extended key, an address or a payment URI.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "keys/watch_list.hpp"

namespace petal::keys {

/// The item is ASCII, with no surrounding blanks. `type` applies only to a bare extended key. The error never
/// repeats the item.
[[nodiscard]] Result<std::vector<WatchEntry>> parse_watch_item(std::string_view item,
                                                               std::optional<ScriptType> type,
                                                               const AddressFormat& format);

}  // namespace petal::keys
