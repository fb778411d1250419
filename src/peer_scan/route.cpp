#include "peer_scan/route.hpp"

#include <fmt/core.h>

#include "base/remedies.hpp"
#include "crypto/ellswift.hpp"
#include "crypto/random.hpp"
#include "discovery/onion.hpp"
#include "net/socks5.hpp"

namespace petal {

bool encryption_available() {
    return crypto::has_ellswift();
}

namespace peer_scan {
namespace {

Result<void> check_route(const SyncOptions& options, const Network& network) {
    if (options.encryption == Encryption::require && !network.protocol.v2_transport) {
        return fail(ErrorCode::unsupported,
                    fmt::format("encryption is required, but the nodes of {} do not speak BIP324; to hide "
                                "the filter from the path, use a Tor proxy",
                                printable(network.name)));
    }
    if (options.encryption == Encryption::require && !encryption_available()) {
        return fail(
            ErrorCode::unsupported,
            "encryption is required, but this build lacks BIP324; rebuild with -DPETAL_ENCRYPTION=ON");
    }
    if (!options.proxy) return {};
    if (options.dialer) return fail(ErrorCode::invalid_argument, "set a proxy or a dialer, but not both");
    return net::parse_proxy(*options.proxy).map([](const Endpoint&) {});
}

Result<Endpoint> check_onion(const Endpoint& peer, const SyncOptions& options) {
    if (!peer.is_onion()) return peer;
    if (!discovery::onion_key(peer.host)) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("'{}' is not a version 3 onion address; check it for typing errors", peer.host));
    }
    if (options.proxy || options.dialer) return peer;
    return fail(ErrorCode::invalid_argument,
                fmt::format("{} is an onion address, {}", peer.host, remedy::use_proxy));
}

}  // namespace

Result<p2p::Route> route_for(const SyncOptions& options, const Network& network) {
    if (Result<void> valid = check_route(options, network); !valid) return fail(valid.error());
    p2p::Route route{.encryption = encryption_available() && network.protocol.v2_transport
                                       ? options.encryption
                                       : Encryption::off,
                     .proxied = options.proxy.has_value()};
    for (const auto& [texts, endpoints] : {std::pair(&options.peers, &route.named_peers),
                                           std::pair(&options.added_peers, &route.added_peers)}) {
        for (const std::string& text : *texts) {
            Result<Endpoint> endpoint =
                Endpoint::parse(text, network.port).and_then([&](const Endpoint& parsed) {
                    return check_onion(parsed, options);
                });
            if (!endpoint) return fail(endpoint.error());
            endpoints->push_back(std::move(*endpoint));
        }
    }
    return route;
}

net::Driver driver_for(const SyncOptions& options) {
    std::optional<net::Proxy> proxy;
    if (options.proxy) proxy = net::Proxy{net::parse_proxy(*options.proxy).value(), crypto::random_u64};
    return net::Driver(options.resolver, options.dialer, std::move(proxy));
}

}  // namespace peer_scan
}  // namespace petal
