// BIP158 written as plainly as it reads, sharing no hashing or coding with petal::filter. The tests hold the
// library to it.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <set>
#include <vector>

#include "base/codec.hpp"

namespace petal::reference {

inline std::uint64_t siphash(std::uint64_t k0, std::uint64_t k1, ByteView data) {
    std::uint64_t v0 = k0 ^ 0x736f6d6570736575;
    std::uint64_t v1 = k1 ^ 0x646f72616e646f6d;
    std::uint64_t v2 = k0 ^ 0x6c7967656e657261;
    std::uint64_t v3 = k1 ^ 0x7465646279746573;
    const auto absorb = [&](std::uint64_t word, int rounds) {
        v3 ^= word;
        for (int round = 0; round < rounds; ++round) {
            v0 += v1;
            v1 = std::rotl(v1, 13) ^ v0;
            v2 += v3;
            v3 = std::rotl(v3, 16) ^ v2;
            v0 = std::rotl(v0, 32) + v3;
            v3 = std::rotl(v3, 21) ^ v0;
            v2 += v1;
            v1 = std::rotl(v1, 17) ^ v2;
            v2 = std::rotl(v2, 32);
        }
        v0 ^= word;
    };
    Reader reader(data);
    while (reader.rest().size() >= 8) absorb(reader.integer<std::uint64_t>(), 2);
    std::uint64_t last = std::uint64_t{data.size()} << 56;
    for (std::size_t i = 0; i < reader.rest().size(); ++i) last |= std::uint64_t{reader.rest()[i]} << 8 * i;
    absorb(last, 2);
    v2 ^= 0xff;
    absorb(0, 4);
    return v0 ^ v1 ^ v2 ^ v3;
}

inline std::uint64_t compact_value(const BlockHash& block, std::uint64_t count, ByteView element) {
    __extension__ using Wide = unsigned __int128;
    Reader key(block.bytes);
    const auto k0 = key.integer<std::uint64_t>();
    const auto k1 = key.integer<std::uint64_t>();
    return static_cast<std::uint64_t>(Wide{siphash(k0, k1, element)} * count * 784'931 >> 64);
}

inline Bytes compact_filter(const BlockHash& block, const std::vector<Bytes>& elements) {
    const std::set<Bytes> distinct(elements.begin(), elements.end());
    std::multiset<std::uint64_t> values;
    for (const Bytes& element : distinct) values.insert(compact_value(block, distinct.size(), element));
    std::vector<bool> bits;
    std::uint64_t previous = 0;
    for (const std::uint64_t value : values) {
        const std::uint64_t gap = value - previous;
        bits.insert(bits.end(), gap >> 19, true);
        bits.push_back(false);
        for (int bit = 18; bit >= 0; --bit) bits.push_back((gap >> bit & 1) != 0);
        previous = value;
    }
    Bytes encoded;
    Writer(encoded).compact_size(values.size());
    for (std::size_t i = 0; i < bits.size(); ++i) {
        if (i % 8 == 0) encoded.push_back(0);
        if (bits[i]) encoded.back() |= static_cast<std::uint8_t>(0x80 >> i % 8);
    }
    return encoded;
}

/// Nothing if the filter is malformed.
inline std::optional<bool> matches_any(const BlockHash& block, ByteView encoded,
                                       const std::vector<Bytes>& scripts) {
    Reader reader(encoded);
    const std::uint64_t count = reader.compact_size();
    unsigned byte = 0;
    unsigned bits_read = 0;
    const auto next_bit = [&] {
        if (bits_read % 8 == 0) byte = reader.integer<std::uint8_t>();
        return byte >> (7 - bits_read++ % 8) & 1;
    };
    std::vector<std::uint64_t> values;
    for (std::uint64_t value = 0; values.size() < count && reader.ok(); values.push_back(value)) {
        std::uint64_t gap = 0;
        while (next_bit() == 1) ++gap;
        for (int bit = 0; bit < 19; ++bit) gap = gap << 1 | next_bit();
        value += gap;
    }
    if (!reader.finished()) return std::nullopt;
    return std::any_of(scripts.begin(), scripts.end(), [&](const Bytes& script) {
        return std::binary_search(values.begin(), values.end(), compact_value(block, count, script));
    });
}

}  // namespace petal::reference
