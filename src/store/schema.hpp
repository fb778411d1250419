// The layout of a wallet's database. docs/store.md describes it.
#pragma once

#include "store/database.hpp"

namespace petal::store {

/// Raise it with any change that an earlier Petal could misread, and migrate from the one before.
inline constexpr std::uint32_t format_version = 1;

void create_schema(Database& database);

/// Throws unless the file is a wallet of this format. Reads only its first bytes, and changes nothing.
void check_format(Database& database);

}  // namespace petal::store
