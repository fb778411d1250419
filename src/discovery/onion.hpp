// The names of Tor's version 3 onion services, as its rendezvous specification defines them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "petal/types.hpp"

namespace petal::discovery {

/// 56 characters and `.onion`, for the service with this public key.
[[nodiscard]] std::string onion_name(const Hash256& key);
/// The reverse, in either letter case. Nothing unless the length, the version and the checksum are right.
[[nodiscard]] std::optional<Hash256> onion_key(std::string_view name);

}  // namespace petal::discovery
