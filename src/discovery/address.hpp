// A peer's IP or onion address: whether it may be dialled, and whose neighbour it is.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "petal/endpoint.hpp"
#include "wire/messages.hpp"

namespace petal::discovery {

/// Addresses that one operator can cheaply hold together.
enum class Group : std::uint64_t {};

struct Address {
    /// IPv6, with IPv4 in its mapped form.
    std::array<std::uint8_t, 16> ip{};
    std::uint16_t port = 0;
    /// The key of a version 3 onion service. If it is set, `ip` is zero.
    std::optional<Hash256> onion;

    /// Nothing unless the host is a numeric address or a valid onion name.
    [[nodiscard]] static std::optional<Address> from_endpoint(const Endpoint& endpoint);
    /// Nothing unless a stranger may send us there: a routable address, and a port that is not a system
    /// service's. Overlay networks other than Tor give nothing.
    [[nodiscard]] static std::optional<Address> from_gossip(const wire::NetAddress& gossip);

    [[nodiscard]] Endpoint endpoint() const;

    /// Whether it is on the public internet, or on Tor. A NAT64, 6to4 or Teredo address is judged by the IPv4
    /// addresses inside it.
    [[nodiscard]] bool routable() const;
    [[nodiscard]] bool loopback() const;
    /// The /16 of an IPv4 address, in whatever form, and the /32 of an IPv6 one. On loopback, each address
    /// and port is its own group. Onion addresses cost nothing to make, so like Bitcoin Core we allow them
    /// just 16 groups, by their first four bits.
    [[nodiscard]] Group group() const;
    /// The same for every port of one machine, except on loopback.
    [[nodiscard]] Address host() const;

    friend auto operator<=>(const Address&, const Address&) = default;
};

}  // namespace petal::discovery
