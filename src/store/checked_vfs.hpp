// A file layer for SQLite that puts a checksum on every page. SQLite itself would read a flipped bit as an
// amount.
#pragma once

#include <cstddef>

namespace petal::store {

inline constexpr int page_size = 4096;
/// The end of each page: its number, and the first bytes of the SHA-256 of all before them.
inline constexpr int page_trailer_size = 12;

/// Registers the layer on first use, and returns its name. A page that fails gives `SQLITE_IOERR_DATA`.
[[nodiscard]] const char* checked_vfs();

}  // namespace petal::store
