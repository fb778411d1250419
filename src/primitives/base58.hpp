// Base58, and Base58Check: the form of legacy addresses and of keys.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "petal/bytes.hpp"

namespace petal::base58 {

/// Decoding takes quadratic time, so longer text is refused. An extended key has 111 characters.
inline constexpr std::size_t max_length = 512;

[[nodiscard]] std::string encode(ByteView bytes);
/// Takes no blanks. It leaves no other copy of the bytes, so wiping the result wipes a secret.
[[nodiscard]] std::optional<Bytes> decode(std::string_view text);

/// The same, with a checksum of four bytes after the payload.
[[nodiscard]] std::string encode_checked(ByteView payload);
[[nodiscard]] std::optional<Bytes> decode_checked(std::string_view text);

}  // namespace petal::base58
