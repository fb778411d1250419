// Where a peer is, and the hooks through which an app can take over finding and reaching it.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "petal/result.hpp"

namespace petal {

struct Endpoint {
    /// A name, or an IPv4 or IPv6 address without brackets.
    std::string host;
    std::uint16_t port = 0;

    /// Reads `host`, `host:port`, `[v6]:port` or a bare IPv6 address.
    [[nodiscard]] static Result<Endpoint> parse(std::string_view text, std::uint16_t default_port);
    [[nodiscard]] std::string text() const;
    /// Whether the host is in Tor's `.onion` domain, of which DNS must never be asked (RFC 7686).
    [[nodiscard]] bool is_onion() const;

    friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

// Both hooks may block. Each call runs on a thread of its own, which may outlive the client, so that stopping
// never waits for one: they must be thread-safe and own what they use.

/// Turns a name into numeric IP addresses.
using Resolver = std::function<Result<std::vector<std::string>>(const std::string& name)>;

/// Returns a connected stream socket, which Petal then owns. Names reach it unresolved.
using Dialer = std::function<Result<int>(const Endpoint& peer)>;

}  // namespace petal
