// BIP341: how a taproot output commits to its key and scripts.
#pragma once

#include <optional>

#include "crypto/curve.hpp"

namespace petal::keys {

/// BIP342's leaf version, the only one that descriptors can write.
inline constexpr std::uint8_t tapscript_version = 0xc0;

[[nodiscard]] Hash256 tap_leaf_hash(ByteView script, std::uint8_t leaf_version = tapscript_version);
/// The order of the two makes no difference.
[[nodiscard]] Hash256 tap_branch_hash(const Hash256& left, const Hash256& right);

/// Only the internal key's x counts. Nothing for one tweak in 2^127.
[[nodiscard]] std::optional<crypto::PublicKey> tap_output_key(
    const crypto::PublicKey& internal_key, const std::optional<Hash256>& merkle_root,
    crypto::Workload workload = crypto::Workload::few);
/// The secret of that key.
[[nodiscard]] std::optional<crypto::SecretKey> tap_output_secret(const crypto::SecretKey& internal_key,
                                                                 const std::optional<Hash256>& merkle_root);

}  // namespace petal::keys
