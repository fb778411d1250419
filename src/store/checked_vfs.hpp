// A file layer for SQLite that puts a checksum on every page, and a seal on the file as a whole. SQLite
// itself would read a flipped bit as an amount, and would take half a commit for a whole one if its journal
// were lost.
#pragma once

#include <cstdint>

#include "petal/bytes.hpp"

struct sqlite3_file;

namespace petal::store {

inline constexpr int page_size = 4096;
/// The end of each page: its number (4 bytes), the start of the SHA-256 of all before (8), and room for the
/// seal (8). Only the first page holds the seal, which is the sum of every page's checksum.
inline constexpr int page_trailer_size = 20;

/// A 32-bit field of SQLite's file header.
[[nodiscard]] std::uint32_t big_endian_at(ByteView bytes, std::size_t offset);

/// Registers the layer on first use, and returns its name. A page that fails gives `SQLITE_IOERR_DATA`.
///
/// A writer must sync its commits, must not spill its cache, and must use `auto_vacuum`: SQLite does not
/// journal a free page when it reuses one, so a rollback would break the seal.
[[nodiscard]] const char* checked_vfs();

/// The `errno` of this thread's first failed write since the last call, or 0. SQLite forgets that of a
/// commit.
[[nodiscard]] int take_write_error();

/// How much of a file to check.
enum class Depth {
    /// That all its pages come from one commit. It reads their checksums alone.
    seal,
    /// That too, and every byte.
    pages,
};

/// For a database file of this layer's, under a lock. Returns an SQLite result code.
[[nodiscard]] int check_file(sqlite3_file& file, Depth depth);

}  // namespace petal::store
