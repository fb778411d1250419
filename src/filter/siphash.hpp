// SipHash-2-4 of many messages under one key, in vector code.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "petal/bytes.hpp"

namespace petal::filter::siphash {

using Key = std::array<std::uint64_t, 2>;

/// A batch is this many messages with the same count of words. It has a row for each word, and a column for
/// each message.
inline constexpr std::size_t batch_width = 16;

/// The last word holds the bytes left over and the message's size, so sizes in one batch may differ.
[[nodiscard]] constexpr std::size_t word_count(std::size_t message_size) {
    return message_size / 8 + 1;
}

/// Writes a message into one column of a batch.
void place(ByteView message, std::span<std::uint64_t> batch, std::size_t column);

/// Writes a hash for each column of each batch. The batches lie end to end, and have `rows` rows each.
void hash_batches(const Key& key, std::span<const std::uint64_t> batches, std::size_t rows,
                  std::uint64_t* hashes);

}  // namespace petal::filter::siphash
