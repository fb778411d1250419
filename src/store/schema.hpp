// The layout of a wallet's database, and how an older one is brought up to it. docs/store.md describes both.
#pragma once

#include "store/database.hpp"

namespace petal::store {

/// Raise it with any change that a released Petal could misread, and add an `Upgrade` in schema.cpp.
inline constexpr std::uint32_t format_version = 2;

void create_schema(Database& database);

/// Throws unless the file is a wallet of this format or an older one. Reads only its first bytes, and changes
/// nothing. Those may be of a migration that a crash cut short, so only `format_of` tells which format it is.
void check_format(Database& database);

/// Inside a transaction. Throws as `check_format` does.
[[nodiscard]] std::uint32_t format_of(Database& database);

/// Inside a write transaction, which the caller commits. Does nothing to a wallet of this format.
void migrate(Database& database);

enum class Extent {
    everything,
    /// Reads no table that a repair can do without.
    for_repair,
};

/// Inside a transaction. Makes an older wallet read as if it were migrated, through temporary tables, and
/// writes nothing to its file.
void imitate_migration(Database& database, Extent extent);

}  // namespace petal::store
