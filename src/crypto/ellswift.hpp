// BIP324's key exchange, whose public keys cannot be told from random bytes.
#pragma once

#include <array>
#include <cstdint>

#include "crypto/curve.hpp"

namespace petal::crypto {

/// Any 64 bytes are a valid one.
using EllSwiftKey = std::array<std::uint8_t, 64>;

/// False in a build that was configured without encryption. The other functions then
/// throw `std::logic_error`.
[[nodiscard]] bool has_ellswift();

/// One of the public key's many encodings, picked by `entropy`.
[[nodiscard]] EllSwiftKey ellswift_public_key(const SecretKey& secret, const Hash256& entropy);

/// The secret that both ends of a connection arrive at.
[[nodiscard]] Hash256 ellswift_shared_secret(const SecretKey& secret, const EllSwiftKey& ours,
                                             const EllSwiftKey& theirs, bool initiating);

}  // namespace petal::crypto
