#include "discovery/address.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "base/codec.hpp"
#include "discovery/onion.hpp"

namespace petal::discovery {
namespace {

using Ip = std::array<std::uint8_t, 16>;

/// A range of IPv4 addresses, or of IPv6 addresses by their first 32 bits.
struct Prefix {
    std::uint32_t value;
    unsigned length;

    [[nodiscard]] constexpr bool holds(std::uint32_t word) const {
        return (word ^ value) >> (32 - length) == 0;
    }
};

// From IANA's special-purpose address registries.
constexpr Prefix loopback_v4{0x7f00'0000, 8};
constexpr std::array<Prefix, 14> unroutable_v4{{
    {0x0000'0000, 8},   // this network
    {0x0a00'0000, 8},   // private
    {0x6440'0000, 10},  // carrier-grade NAT
    loopback_v4,
    {0xa9fe'0000, 16},  // link-local
    {0xac10'0000, 12},  // private
    {0xc000'0000, 24},  // protocol assignments
    {0xc000'0200, 24},  // documentation
    {0xc058'6300, 24},  // 6to4 relays
    {0xc0a8'0000, 16},  // private
    {0xc612'0000, 15},  // benchmarking
    {0xc633'6400, 24},  // documentation
    {0xcb00'7100, 24},  // documentation
    {0xe000'0000, 3},   // multicast, reserved and broadcast
}};
constexpr Prefix global_unicast{0x2000'0000, 3};
constexpr Prefix teredo{0x2001'0000, 32};
constexpr Prefix six_to_four{0x2002'0000, 16};
constexpr std::array<Prefix, 3> unroutable_global{{
    {0x2001'0000, 23},  // protocol assignments
    {0x2001'0db8, 32},  // documentation
    {0x3fff'0000, 20},  // documentation
}};

/// These two carry an IPv4 address in their last four bytes.
constexpr Ip mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr Ip nat64_prefix{0, 0x64, 0xff, 0x9b};
constexpr std::size_t v4_offset = 12;
constexpr Ip loopback_v6{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};

constexpr std::uint16_t first_unprivileged_port = 1024;

enum class GroupKind : std::uint64_t { v4 = 1, v6, loopback, onion };

Group make_group(GroupKind kind, std::uint64_t value) {
    return Group{static_cast<std::uint64_t>(kind) << 56 | value};
}

std::uint32_t word_at(const Ip& ip, std::size_t offset) {
    std::uint32_t word = 0;
    for (std::size_t i = 0; i < 4; ++i) word = word << 8 | ip[offset + i];
    return word;
}

bool starts_with(const Ip& ip, const Ip& prefix) {
    return std::equal(ip.begin(), ip.begin() + v4_offset, prefix.begin());
}

bool any_holds(std::span<const Prefix> prefixes, std::uint32_t word) {
    return std::any_of(prefixes.begin(), prefixes.end(), [&](const Prefix& p) { return p.holds(word); });
}

/// The IPv4 address at which packets for this one end up.
std::optional<std::uint32_t> inner_v4(const Ip& ip) {
    if (starts_with(ip, mapped_prefix) || starts_with(ip, nat64_prefix)) return word_at(ip, v4_offset);
    if (six_to_four.holds(word_at(ip, 0))) return word_at(ip, 2);
    if (teredo.holds(word_at(ip, 0))) return ~word_at(ip, v4_offset);
    return std::nullopt;
}

}  // namespace

std::optional<Address> Address::from_endpoint(const Endpoint& endpoint) {
    Address address{mapped_prefix, endpoint.port};
    if (inet_pton(AF_INET, endpoint.host.c_str(), &address.ip[v4_offset]) == 1) return address;
    if (inet_pton(AF_INET6, endpoint.host.c_str(), address.ip.data()) == 1) return address;
    if (const std::optional<Hash256> key = onion_key(endpoint.host)) return Address{{}, endpoint.port, key};
    return std::nullopt;
}

std::optional<Address> Address::from_gossip(const wire::NetAddress& gossip) {
    Address address{mapped_prefix, gossip.port};
    const bool is_ip = (gossip.network == wire::network_id::ipv4 && gossip.address.size() == 4) ||
                       (gossip.network == wire::network_id::ipv6 && gossip.address.size() == 16);
    if (is_ip) {
        std::copy_backward(gossip.address.begin(), gossip.address.end(), address.ip.end());
    } else if (gossip.network == wire::network_id::tor_v3 && gossip.address.size() == sizeof(Hash256)) {
        address = {{}, gossip.port, Reader(gossip.address).hash()};
    } else {
        return std::nullopt;
    }
    if (!address.routable() || address.port < first_unprivileged_port) return std::nullopt;
    return address;
}

Endpoint Address::endpoint() const {
    if (onion) return {onion_name(*onion), port};
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (starts_with(ip, mapped_prefix)) {
        inet_ntop(AF_INET, &ip[v4_offset], text.data(), text.size());
    } else {
        inet_ntop(AF_INET6, ip.data(), text.data(), text.size());
    }
    return {text.data(), port};
}

bool Address::routable() const {
    if (onion) return true;
    const std::uint32_t first = word_at(ip, 0);
    // A Teredo address also names the server that relays its first packets.
    if (teredo.holds(first) && any_holds(unroutable_v4, word_at(ip, 4))) return false;
    if (const std::optional<std::uint32_t> v4 = inner_v4(ip)) return !any_holds(unroutable_v4, *v4);
    return global_unicast.holds(first) && !any_holds(unroutable_global, first);
}

bool Address::loopback() const {
    return ip == loopback_v6 || (starts_with(ip, mapped_prefix) && loopback_v4.holds(word_at(ip, v4_offset)));
}

Group Address::group() const {
    if (onion) return make_group(GroupKind::onion, onion->front() >> 4);
    if (loopback())
        return make_group(GroupKind::loopback, std::uint64_t{word_at(ip, v4_offset)} << 16 | port);
    if (const std::optional<std::uint32_t> v4 = inner_v4(ip)) return make_group(GroupKind::v4, *v4 >> 16);
    return make_group(GroupKind::v6, word_at(ip, 0));
}

Address Address::host() const {
    return loopback() ? *this : Address{ip, 0, onion};
}

}  // namespace petal::discovery
