// Picks an IBLT's shape for a difference whose size is partly left to chance.
#pragma once

#include <cstdint>

#include "petal/iblt.hpp"
#include "relay/binomial.hpp"

namespace petal::relay {

/// A difference of `certain + chance` keys.
struct ExpectedDifference {
    std::uint64_t certain = 0;
    Binomial chance{0, 0};
    /// How many of them, at most, the side with fewer holds.
    std::uint64_t minority = 0;
};

struct FittedShape {
    IbltShape shape;
    /// False if the shape is the largest there is, and fails more often than was asked.
    bool suffices = true;
};

/// The smallest known shape that fails at most this often, which is `IbltShape::min_failure_rate` or more.
[[nodiscard]] FittedShape fit_shape(const ExpectedDifference& difference, double failure_rate);

/// The mean size on the wire of a table that holds this many keys.
[[nodiscard]] double expected_bytes(IbltShape shape, std::uint64_t keys);

}  // namespace petal::relay
