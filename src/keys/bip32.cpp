#include "keys/bip32.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "crypto/secret.hpp"
#include "primitives/base58.hpp"

namespace petal::keys {
namespace {

std::array<std::uint8_t, 4> big_endian(std::uint32_t value) {
    auto bytes = std::bit_cast<std::array<std::uint8_t, 4>>(value);
    std::reverse(bytes.begin(), bytes.end());
    return bytes;
}

std::uint32_t read_big_endian(Reader& reader) {
    return std::bit_cast<std::uint32_t>(big_endian(reader.integer<std::uint32_t>()));
}

crypto::ScalarView left_half(const crypto::Hash512& digest) {
    return std::span(digest).first<32>();
}

Hash256 right_half(const crypto::Hash512& digest) {
    return Reader(std::span(digest).last<32>()).hash();
}

/// BIP32's `I`: the child's tweak, then its chain code. A hardened index needs the secret.
crypto::Hash512 child_digest(const crypto::KeyedHmac512& hmac, const KeyPair& parent, std::uint32_t index) {
    constexpr std::array<std::uint8_t, 1> private_tag{0};
    if (index >= hardened) return hmac.of({private_tag, parent.secret->bytes(), big_endian(index)});
    return hmac.of({parent.public_key.compressed(), big_endian(index)});
}

}  // namespace

std::optional<KeyPair> KeyPair::of(std::optional<crypto::SecretKey> key) {
    if (!key) return std::nullopt;
    const crypto::PublicKey point = key->public_key();
    return KeyPair{point, std::make_shared<const crypto::SecretKey>(std::move(*key))};
}

std::optional<KeyPair> KeyPair::of(const std::optional<crypto::PublicKey>& key) {
    if (!key) return std::nullopt;
    return KeyPair{*key, nullptr};
}

std::optional<ExtendedKey> ExtendedKey::from_seed(ByteView seed) {
    crypto::Hash512 digest = crypto::hmac_sha512(bytes_of("Bitcoin seed"), seed);
    const crypto::WipeOnExit wipe_digest(digest);
    const auto master = KeyPair::of(crypto::SecretKey::parse(left_half(digest)));
    if (!master) return std::nullopt;
    return ExtendedKey{*master, right_half(digest)};
}

std::uint32_t ExtendedKey::version_of(ByteView bytes) {
    Reader reader(bytes);
    return read_big_endian(reader);
}

Result<ExtendedKey> ExtendedKey::decode(ByteView bytes, bool is_private) {
    Reader reader(bytes);
    read_big_endian(reader);  // the version
    const auto levels = reader.integer<std::uint8_t>();
    const Fingerprint parent = reader.array<4>();
    const std::uint32_t number = read_big_endian(reader);
    const Hash256 code = reader.hash();
    const ByteView key = reader.take(33);
    if (!reader.finished()) return fail(ErrorCode::invalid_argument, "an extended key has 78 bytes");
    if (levels == 0 && (parent != Fingerprint{} || number != 0)) {
        return fail(ErrorCode::invalid_argument,
                    "the extended key has depth 0, yet names a parent or an index");
    }

    std::optional<KeyPair> decoded;
    if (!is_private) {
        decoded = KeyPair::of(crypto::PublicKey::parse(key));
    } else if (key[0] == 0) {
        decoded = KeyPair::of(crypto::SecretKey::parse(key.subspan(1)));
    }
    if (!decoded) return fail(ErrorCode::invalid_argument, "the extended key holds no valid key of its kind");
    return ExtendedKey{*decoded, code, levels, parent, number};
}

std::string ExtendedKey::public_text(std::uint32_t version) const {
    Bytes bytes;
    Writer writer(bytes);
    writer.bytes(big_endian(version));
    writer.integer(depth);
    writer.bytes(parent_fingerprint);
    writer.bytes(big_endian(child_number));
    writer.bytes(chain_code);
    writer.bytes(pair.public_key.compressed());
    return base58::encode_checked(bytes);
}

Fingerprint ExtendedKey::fingerprint() const {
    return Reader(crypto::hash160(pair.public_key.compressed())).array<4>();
}

std::optional<ExtendedKey> ExtendedKey::child(std::uint32_t index) const {
    if (depth == max_depth || (index >= hardened && !pair.secret)) return std::nullopt;
    crypto::Hash512 digest = child_digest(crypto::KeyedHmac512(chain_code), pair, index);
    const crypto::WipeOnExit wipe_digest(digest);
    const auto derived = pair.secret ? KeyPair::of(pair.secret->plus(left_half(digest)))
                                     : KeyPair::of(pair.public_key.plus(left_half(digest)));
    if (!derived) return std::nullopt;
    return ExtendedKey{*derived, right_half(digest), static_cast<std::uint8_t>(depth + 1), fingerprint(),
                       index};
}

std::optional<ExtendedKey> ExtendedKey::derive(std::span<const std::uint32_t> path) const {
    std::optional<ExtendedKey> key = *this;
    for (const std::uint32_t index : path) {
        if (key) key = key->child(index);
    }
    return key;
}

ParentKey::ParentKey(ExtendedKey key) : key_(std::move(key)), hmac_(key_.chain_code) {}

std::optional<crypto::PublicKey> ParentKey::child_key(std::uint32_t index, crypto::Workload workload) const {
    if (index < hardened) {
        return key_.pair.public_key.plus(left_half(child_digest(hmac_, key_.pair, index)), workload);
    }
    const std::optional<ExtendedKey> child = key_.child(index);
    if (!child) return std::nullopt;
    return child->pair.public_key;
}

}  // namespace petal::keys
