// A span of block heights.
#pragma once

#include "petal/types.hpp"

namespace petal {

/// Both ends included.
struct Range {
    Height first = 0;
    Height last = -1;

    [[nodiscard]] Height size() const { return last < first ? 0 : last - first + 1; }
    [[nodiscard]] bool empty() const { return last < first; }
};

}  // namespace petal
