// How peers are reached: the checks on what an app asks for, and the driver that carries it out.
#pragma once

#include "net/driver.hpp"
#include "p2p/route.hpp"

namespace petal::peer_scan {

/// Reads the peers, the encryption, the proxy and the dialer.
[[nodiscard]] Result<p2p::Route> route_for(const SyncOptions& options, const Network& network);
/// For options that `route_for` has taken.
[[nodiscard]] net::Driver driver_for(const SyncOptions& options);

}  // namespace petal::peer_scan
