// The hash functions that Bitcoin uses.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include "petal/types.hpp"

namespace petal::crypto {

using Hash160 = std::array<std::uint8_t, 20>;
using Hash512 = std::array<std::uint8_t, 64>;

[[nodiscard]] Hash256 sha256(ByteView data);
/// Of the parts, joined.
[[nodiscard]] Hash256 sha256(std::initializer_list<ByteView> parts);
[[nodiscard]] Hash256 sha256d(ByteView data);
[[nodiscard]] Hash256 sha256d(std::initializer_list<ByteView> parts);
/// RIPEMD-160 of SHA-256.
[[nodiscard]] Hash160 hash160(ByteView data);
/// BIP340's tagged hash of the parts, joined.
[[nodiscard]] Hash256 tagged_hash(std::string_view tag, std::initializer_list<ByteView> parts);
/// For the checksums of onion addresses.
[[nodiscard]] Hash256 sha3_256(ByteView data);

[[nodiscard]] Hash256 hmac_sha256(ByteView key, ByteView data);
[[nodiscard]] Hash512 hmac_sha512(ByteView key, ByteView data);

/// Litecoin's work hash: scrypt with N = 1024, r = 1 and p = 1, the data being both password and salt.
[[nodiscard]] Hash256 scrypt_1024(ByteView data);

}  // namespace petal::crypto
