// The system's secure random bytes.
#pragma once

#include <cstdint>

#include "petal/types.hpp"

namespace petal::crypto {

/// Both throw if the system has no entropy to give.
[[nodiscard]] Hash256 random_hash();
[[nodiscard]] std::uint64_t random_u64();

}  // namespace petal::crypto
