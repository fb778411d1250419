// BIP32: extended keys and their derivation.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "crypto/curve.hpp"
#include "crypto/keyed_hmac.hpp"

namespace petal::keys {

/// Set in the index of a child that only the private key can derive.
inline constexpr std::uint32_t hardened = 0x8000'0000;
/// An extended key stores its depth in one byte.
inline constexpr std::size_t max_depth = 255;

using Fingerprint = std::array<std::uint8_t, 4>;
using KeyPath = std::vector<std::uint32_t>;

struct KeyPair {
    crypto::PublicKey public_key;
    /// Null for a public key. Copies share the one secret, which is wiped when the last of them goes.
    std::shared_ptr<const crypto::SecretKey> secret;

    /// Each passes on the failure of the call that made its argument.
    [[nodiscard]] static std::optional<KeyPair> of(std::optional<crypto::SecretKey> key);
    [[nodiscard]] static std::optional<KeyPair> of(const std::optional<crypto::PublicKey>& key);
};

struct ExtendedKey {
    /// The size of the serialized form, which opens with a version.
    static constexpr std::size_t size = 78;

    KeyPair pair;
    Hash256 chain_code{};
    std::uint8_t depth = 0;
    Fingerprint parent_fingerprint{};
    std::uint32_t child_number = 0;

    /// The master key; nothing for one seed in 2^127.
    [[nodiscard]] static std::optional<ExtendedKey> from_seed(ByteView seed);

    /// The version, which says whether the key is private and for which network. Both take `size` bytes.
    [[nodiscard]] static std::uint32_t version_of(ByteView bytes);
    [[nodiscard]] static Result<ExtendedKey> decode(ByteView bytes, bool is_private);
    /// The public key in Base58Check. Nothing writes a private one.
    [[nodiscard]] std::string public_text(std::uint32_t version) const;

    [[nodiscard]] Fingerprint fingerprint() const;
    /// Nothing for a hardened child of a public key, past `max_depth`, and for one index in 2^127.
    [[nodiscard]] std::optional<ExtendedKey> child(std::uint32_t index) const;
    [[nodiscard]] std::optional<ExtendedKey> derive(std::span<const std::uint32_t> path) const;
};

/// Derives many children of one key, doing once what they all need.
class ParentKey {
public:
    explicit ParentKey(ExtendedKey key);

    [[nodiscard]] const ExtendedKey& key() const { return key_; }
    /// The public key of `key().child(index)`.
    [[nodiscard]] std::optional<crypto::PublicKey> child_key(std::uint32_t index,
                                                             crypto::Workload workload) const;

private:
    ExtendedKey key_;
    crypto::KeyedHmac512 hmac_;
};

}  // namespace petal::keys
