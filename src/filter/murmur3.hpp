// The parts of MurmurHash3 (x86, 32-bit) that the plain and the vector code share.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "base/codec.hpp"

namespace petal::filter::murmur {

inline constexpr std::uint32_t word_factor_1 = 0xcc9e2d51;
inline constexpr int word_rotation = 15;
inline constexpr std::uint32_t word_factor_2 = 0x1b873593;
inline constexpr int state_rotation = 13;
inline constexpr std::uint32_t state_addend = 0xe6546b64;
inline constexpr std::uint32_t final_factor_1 = 0x85ebca6b;
inline constexpr std::uint32_t final_factor_2 = 0xc2b2ae35;

/// The whole word at this index.
[[nodiscard]] inline std::uint32_t word(const std::uint8_t* data, std::size_t index) {
    std::uint32_t value = 0;
    std::memcpy(&value, data + 4 * index, 4);
    return value;
}

/// The zero to three bytes after the last whole word.
[[nodiscard]] inline std::uint32_t tail(ByteView data) {
    std::uint32_t value = 0;
    for (std::size_t end = data.size(); end % 4 != 0; --end) value = value << 8 | data[end - 1];
    return value;
}

/// What a word brings to the state. It does not depend on the seed, so one scramble serves every function.
[[nodiscard]] inline std::uint32_t scramble(std::uint32_t value) {
    return std::rotl(value * word_factor_1, word_rotation) * word_factor_2;
}

/// Takes a scrambled word into the state.
[[nodiscard]] inline std::uint32_t absorb(std::uint32_t state, std::uint32_t scrambled) {
    return std::rotl(state ^ scrambled, state_rotation) * 5 + state_addend;
}

/// The hash, from a state that has taken the element's ending.
[[nodiscard]] inline std::uint32_t finish(std::uint32_t state) {
    state = (state ^ state >> 16) * final_factor_1;
    state = (state ^ state >> 13) * final_factor_2;
    return state ^ state >> 16;
}

/// What closes an element: its tail and its size.
[[nodiscard]] inline std::uint32_t ending(ByteView data) {
    const auto size = static_cast<std::uint32_t>(data.size());
    return size % 4 == 0 ? size : size ^ scramble(tail(data));
}

}  // namespace petal::filter::murmur
