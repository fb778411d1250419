// Time and chance as inputs, so that protocol logic reads no clock and can be simulated.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "petal/types.hpp"

namespace petal {

using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

inline constexpr Instant never = Instant::max();

struct Now {
    /// For deadlines.
    Instant steady;
    /// For comparing with block times, and for what is stored.
    UnixTime wall;
};

/// Secure in production, seeded in tests.
using Random = std::function<std::uint64_t()>;

}  // namespace petal
