// The Bloom filter's inner loops. Each call runs the best code that the CPU has.
#pragma once

#include <cstdint>
#include <span>

#include "petal/bytes.hpp"

namespace petal::filter {

/// BIP37: hash function `i` has the seed `i * seed_step + tweak`.
inline constexpr std::uint32_t seed_step = 0xfba4c795;

/// How elements map to bits. The kernels need at least one byte of them, and at least one function.
struct Hashing {
    std::uint32_t bit_count;
    /// 2^32 / `bit_count`, rounded down.
    std::uint32_t reciprocal;
    std::uint32_t functions;
    std::uint32_t tweak;
};

void insert(Hashing hashing, std::uint8_t* bits, ByteView element);
[[nodiscard]] bool contains(Hashing hashing, const std::uint8_t* bits, ByteView element);
void insert_all(Hashing hashing, std::uint8_t* bits, std::span<const ByteView> elements);
/// Writes a 1 or a 0 to `found` for each element.
void contains_each(Hashing hashing, const std::uint8_t* bits, std::span<const ByteView> elements,
                   std::uint8_t* found);
[[nodiscard]] std::uint32_t count_bits(ByteView bits);

}  // namespace petal::filter
