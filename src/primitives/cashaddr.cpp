#include "primitives/cashaddr.hpp"

#include <algorithm>

#include "primitives/bech32.hpp"

namespace petal::cashaddr {
namespace {

/// The longest hash takes 112 characters, which leaves room for any prefix in use.
constexpr std::size_t max_length = 200;
constexpr std::size_t checksum_length = 8;
constexpr char separator = ':';

/// The version byte is a zero bit, four bits of type, and three that pick the hash's size.
constexpr unsigned type_shift = 3;
constexpr unsigned reserved_bit = 0x80;
constexpr std::array<std::size_t, 8> hash_sizes{20, 24, 28, 32, 40, 48, 56, 64};

std::string checksum_of(std::string_view prefix, ByteView symbols) {
    bech32::Checksum<checksum_length> checksum(
        {0x98f2bc8e61, 0x79b76d99e2, 0xf33e5fb3c4, 0xae2eabe2a8, 0x1e4f43e470});
    for (const std::uint8_t character : bytes_of(prefix)) checksum.add(character & 31);
    checksum.add(0);
    for (const std::uint8_t symbol : symbols) checksum.add(symbol);
    return checksum.finish(1);
}

}  // namespace

std::string encode(const Address& address) {
    const auto size =
        std::find(hash_sizes.begin(), hash_sizes.end(), address.hash.size()) - hash_sizes.begin();
    Bytes payload = address.hash;
    payload.insert(payload.begin(),
                   static_cast<std::uint8_t>(static_cast<int>(address.type) << type_shift | size));
    const Bytes symbols = bech32::to_symbols(payload);
    return address.prefix + separator + bech32::spell(symbols) + checksum_of(address.prefix, symbols);
}

std::optional<Address> decode(std::string_view text, std::string_view usual_prefix) {
    if (text.size() > max_length) return std::nullopt;
    const std::string lower = bech32::fold_case(text).value_or("");
    std::string_view prefix = usual_prefix;
    std::string_view body = lower;
    if (const std::size_t split = body.find(separator); split != std::string_view::npos) {
        prefix = body.substr(0, split);
        body.remove_prefix(split + 1);
    }
    if (prefix.empty() || body.size() <= checksum_length) return std::nullopt;

    const std::optional<Bytes> symbols = bech32::read_symbols(body.substr(0, body.size() - checksum_length));
    if (!symbols || !body.ends_with(checksum_of(prefix, *symbols))) return std::nullopt;
    const Bytes payload = bech32::from_symbols(*symbols).value_or(Bytes{});
    if (payload.empty() || (payload[0] & reserved_bit) != 0 ||
        payload.size() != 1 + hash_sizes[payload[0] % hash_sizes.size()]) {
        return std::nullopt;
    }
    return Address{std::string(prefix), static_cast<Type>(payload[0] >> type_shift),
                   Bytes(payload.begin() + 1, payload.end())};
}

}  // namespace petal::cashaddr
