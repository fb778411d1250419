// Turns what people have (descriptors, extended keys, addresses, files of them) into public descriptors.
#pragma once

#include <cstdint>
#include <vector>

#include "keys/descriptor.hpp"
#include "petal/watch.hpp"

namespace petal::keys {

/// Of all the items together.
inline constexpr std::size_t max_watch_bytes = 32 * 1024 * 1024;
/// After duplicates are merged.
inline constexpr std::size_t max_watch_entries = 250'000;
/// Every script below `next_index` has to be derived and stored.
inline constexpr std::uint32_t max_next_index = 1'000'000;

struct WatchEntry {
    /// Holds no private key, and each of its scripts has a data push for a Bloom filter to match.
    Descriptor descriptor;
    bool change = false;
    /// The wallet that this came from has handed out every lower index.
    std::uint32_t next_index = 0;
};

/// Reads every form in docs/watching.md, and gives at least one entry. Entries keep the order given, except
/// that those of a `listdescriptors` result start with its active receiving `wpkh`. Those of equal
/// `Descriptor::identity` are merged. An error names the item and line, and never repeats their text.
[[nodiscard]] Result<std::vector<WatchEntry>> parse_watch_list(const Watch& watch, const Network& network);

}  // namespace petal::keys
