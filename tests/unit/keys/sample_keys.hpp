// Keys that the tests make for themselves.
#pragma once

#include <string>
#include <vector>

#include "base/codec.hpp"
#include "keys/bip32.hpp"
#include "keys/descriptor.hpp"
#include "primitives/base58.hpp"
#include "support/data.hpp"

namespace petal::test {

inline constexpr std::uint32_t xpub_version = 0x0488b21e;
inline constexpr std::uint32_t xprv_version = 0x0488ade4;

/// The value, or a throw.
template <typename T>
T must(std::optional<T> value) {
    if (!value) throw std::runtime_error("a value is missing");
    return std::move(*value);
}

inline const Network& mainnet() {
    static const Network network = must(Network::named("mainnet"));
    return network;
}

inline keys::ExtendedKey sample_key(std::uint8_t seed, const keys::KeyPath& path = {}) {
    return must(must(keys::ExtendedKey::from_seed(Bytes(32, seed))).derive(path));
}

inline std::string xpub(const keys::ExtendedKey& key) {
    return key.public_text(xpub_version);
}

inline std::string xprv(const keys::ExtendedKey& key, std::uint32_t version = xprv_version) {
    Bytes bytes = must(base58::decode_checked(key.public_text(version)));
    bytes.resize(bytes.size() - 33);
    bytes.push_back(0);
    Writer(bytes).bytes(key.pair.secret->bytes());
    return base58::encode_checked(bytes);
}

inline std::string wif(const keys::ExtendedKey& key) {
    Bytes bytes{mainnet().addresses.wif_prefix};
    Writer(bytes).bytes(key.pair.secret->bytes());
    bytes.push_back(1);
    return base58::encode_checked(bytes);
}

inline std::string key_hex(const keys::ExtendedKey& key) {
    return to_hex(key.pair.public_key.compressed());
}

inline Result<std::vector<keys::Descriptor>> parse(std::string_view text) {
    return keys::Descriptor::parse(text, mainnet().addresses);
}

/// The only alternative of a mainnet descriptor.
inline keys::Descriptor descriptor(std::string_view text) {
    const std::vector<keys::Descriptor> all = must(parse(text));
    EXPECT_EQ(all.size(), 1U) << text;
    return all.at(0);
}

inline std::string without_checksum(const keys::Descriptor& written) {
    const std::string text = written.text();
    return text.substr(0, text.find('#'));
}

inline std::string repeat(std::string_view text, std::size_t times) {
    std::string repeated;
    for (std::size_t i = 0; i < times; ++i) repeated += text;
    return repeated;
}

}  // namespace petal::test
