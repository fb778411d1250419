// One thing to watch: a descriptor, an extended key, an address or a payment URI.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "keys/import/watch_list.hpp"

namespace petal::keys {

/// The item is ASCII, with no surrounding blanks. `type` applies only to a bare extended key. The error never
/// repeats the item, and for an item of another network it names both.
[[nodiscard]] Result<std::vector<WatchEntry>> parse_watch_item(std::string_view item,
                                                               std::optional<ScriptType> type,
                                                               const Network& network);

/// The script that an address or a payment URI pays. It fails as `parse_watch_item` does.
[[nodiscard]] Result<Bytes> parse_payee(std::string_view text, const Network& network);

}  // namespace petal::keys
