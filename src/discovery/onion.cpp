#include "discovery/onion.hpp"

#include "base/codec.hpp"
#include "base/text.hpp"
#include "crypto/hash.hpp"
#include "primitives/bech32.hpp"

namespace petal::discovery {
namespace {

constexpr std::string_view base32_alphabet = "abcdefghijklmnopqrstuvwxyz234567";
constexpr std::size_t symbol_count = 56;
constexpr std::uint8_t version = 3;
constexpr std::size_t checksum_size = 2;

}  // namespace

std::string onion_name(const Hash256& key) {
    Bytes checked = to_bytes(bytes_of(".onion checksum"));
    Writer(checked).bytes(key);
    checked.push_back(version);
    const Hash256 checksum = crypto::sha3_256(checked);

    Bytes bytes = to_bytes(key);
    Writer(bytes).bytes(ByteView(checksum).first(checksum_size));
    bytes.push_back(version);
    std::string name;
    for (const std::uint8_t symbol : bech32::to_symbols(bytes)) name += base32_alphabet[symbol];
    return name + ".onion";
}

std::optional<Hash256> onion_key(std::string_view name) {
    const std::string lower = to_lower(name);
    if (lower.find_first_not_of(base32_alphabet) != symbol_count) return std::nullopt;
    Bytes symbols;
    for (const char c : lower.substr(0, symbol_count))
        symbols.push_back(static_cast<std::uint8_t>(base32_alphabet.find(c)));
    const Bytes bytes = bech32::from_symbols(symbols).value_or(Bytes());
    const Hash256 key = Reader(bytes).hash();
    if (onion_name(key) != lower) return std::nullopt;
    return key;
}

}  // namespace petal::discovery
