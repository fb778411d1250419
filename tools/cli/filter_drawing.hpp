#pragma once

#include "petal/bloom_filter.hpp"

namespace petal::cli {

/// Draws the filter's bits in a few lines, and marks those that the element's hash functions pick.
void explain_lookup(const BloomFilter& filter, ByteView element);

}  // namespace petal::cli
