// BIP158's Golomb-Rice coding of a sorted list. Each gap is a quotient in unary and then a remainder, and
// bits fill each byte from the top.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "petal/bytes.hpp"

namespace petal::filter::golomb {

/// The basic filter's P.
inline constexpr unsigned remainder_bits = 19;
/// What a gap with a quotient of zero takes.
inline constexpr unsigned min_code_bits = 1 + remainder_bits;

void append(Bytes& out, std::span<const std::uint64_t> sorted_values);

/// Allocates for `count`, so the caller bounds that. As in Bitcoin Core, the codes must end in the last byte,
/// whose spare bits may be anything.
[[nodiscard]] Result<std::vector<std::uint64_t>> decode(ByteView coding, std::size_t count);

}  // namespace petal::filter::golomb
