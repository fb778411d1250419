// The Bloom filter's inner loops, in vector code.
#pragma once

#include "petal/bloom_filter.hpp"

namespace petal::filter {

/// The size may pass BIP37's limit on bytes, up to 2^25 of them.
[[nodiscard]] Hashing hashing_for(BloomSize size, std::uint32_t tweak);

/// One instruction set's loops. Those that hash need at least one byte of bits, and at least one function.
struct Kernels {
    void (*insert)(const Hashing& hashing, ByteView element, std::uint8_t* bits);
    bool (*contains)(const Hashing& hashing, ByteView element, const std::uint8_t* bits);
    void (*insert_all)(const Hashing& hashing, std::span<const ByteView> elements, std::uint8_t* bits);
    /// Writes a 1 or a 0 to `found` for each element.
    void (*contains_each)(const Hashing& hashing, std::span<const ByteView> elements,
                          const std::uint8_t* bits, std::uint8_t* found);
    std::uint32_t (*count_set)(ByteView bits);
};

/// The best that this CPU runs. A filter asks once, since asking costs a third as much as a lookup.
[[nodiscard]] const Kernels* best_kernels();

}  // namespace petal::filter
