#include "crypto/hash_pairs.hpp"

#include <algorithm>
#include <cstring>

// Only the direct calls give the compression function.
#include <openssl/sha.h>

namespace petal::crypto {
namespace {

using Chunk = std::array<std::uint8_t, SHA256_CBLOCK>;

/// Each step of a hash waits for the one before, but the processor overlaps the steps of different hashes.
constexpr std::size_t side_by_side = 8;

/// The last chunk of a message of 32 or 64 bytes: room for the rest of it, a set bit, and its length in bits.
constexpr Chunk padding(std::size_t message_size) {
    Chunk chunk{};
    chunk[message_size % chunk.size()] = 0x80;
    chunk[chunk.size() - 2] = static_cast<std::uint8_t>(message_size * 8 / 256);
    return chunk;
}

void write_digest(const SHA256_CTX& context, std::uint8_t* digest) {
    for (const std::uint32_t word : context.h) {
        const std::uint32_t big_endian = __builtin_bswap32(word);
        std::memcpy(digest, &big_endian, sizeof big_endian);
        digest += sizeof big_endian;
    }
}

}  // namespace

void hash_pairs(std::vector<Hash256>& level) {
    if (level.size() % 2 != 0) level.push_back(level.back());
    const std::size_t pairs = level.size() / 2;
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(level.data());

    static constexpr Chunk after_pair = padding(2 * sizeof(Hash256));
    SHA256_CTX fresh;
    SHA256_Init(&fresh);
    std::array<SHA256_CTX, side_by_side> contexts;
    std::array<Chunk, side_by_side> inner;
    inner.fill(padding(sizeof(Hash256)));

    for (std::size_t first = 0; first < pairs; first += side_by_side) {
        const std::size_t count = std::min(side_by_side, pairs - first);
        for (std::size_t i = 0; i < count; ++i) {
            contexts[i] = fresh;
            SHA256_Transform(&contexts[i], bytes + (first + i) * sizeof(Chunk));
        }
        for (std::size_t i = 0; i < count; ++i) SHA256_Transform(&contexts[i], after_pair.data());
        for (std::size_t i = 0; i < count; ++i) {
            write_digest(contexts[i], inner[i].data());
            contexts[i] = fresh;
        }
        for (std::size_t i = 0; i < count; ++i) SHA256_Transform(&contexts[i], inner[i].data());
        for (std::size_t i = 0; i < count; ++i) write_digest(contexts[i], level[first + i].data());
    }
    level.resize(pairs);
}

}  // namespace petal::crypto
