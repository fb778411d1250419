#include "keys/taproot.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal::keys {
namespace {

Hash256 tap_tweak(const crypto::PublicKey& internal_key, const std::optional<Hash256>& merkle_root) {
    const ByteView root = merkle_root ? ByteView(*merkle_root) : ByteView();
    return crypto::tagged_hash("TapTweak", {internal_key.x_only(), root});
}

}  // namespace

Hash256 tap_leaf_hash(ByteView script, std::uint8_t leaf_version) {
    Bytes head{leaf_version};
    Writer(head).compact_size(script.size());
    return crypto::tagged_hash("TapLeaf", {head, script});
}

Hash256 tap_branch_hash(const Hash256& left, const Hash256& right) {
    return crypto::tagged_hash("TapBranch", {std::min(left, right), std::max(left, right)});
}

std::optional<crypto::PublicKey> tap_output_key(const crypto::PublicKey& internal_key,
                                                const std::optional<Hash256>& merkle_root,
                                                crypto::Workload workload) {
    return internal_key.with_even_y().plus(tap_tweak(internal_key, merkle_root), workload);
}

std::optional<crypto::SecretKey> tap_output_secret(const crypto::SecretKey& internal_key,
                                                   const std::optional<Hash256>& merkle_root) {
    return internal_key.with_even_y().plus(tap_tweak(internal_key.public_key(), merkle_root));
}

}  // namespace petal::keys
