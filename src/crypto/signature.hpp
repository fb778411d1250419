// ECDSA and BIP340 signatures.
#pragma once

#include "crypto/curve.hpp"

namespace petal::crypto {

using SchnorrSignature = std::array<std::uint8_t, 64>;

/// In DER, with a low R and a low S, so at most 70 bytes. Byte for byte what Bitcoin Core signs.
[[nodiscard]] Bytes sign_ecdsa(const SecretKey& key, const Hash256& digest);
/// Takes only what nodes relay: strict DER, and a low S.
[[nodiscard]] bool verify_ecdsa(ByteView public_key, const Hash256& digest, ByteView signature);

/// `entropy` should be fresh, which guards against side channels.
[[nodiscard]] SchnorrSignature sign_schnorr(const SecretKey& key, ByteView message, const Hash256& entropy);
[[nodiscard]] bool verify_schnorr(ByteView x_only_key, ByteView message, ByteView signature);

}  // namespace petal::crypto
