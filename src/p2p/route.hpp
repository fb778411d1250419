// Which peers to use, and how to reach them.
#pragma once

#include <vector>

#include "petal/options.hpp"

namespace petal::p2p {

/// Who chose a peer, which decides how far it is trusted.
enum class Trust {
    named,       ///< The user or the app.
    discovered,  ///< A DNS seed or another peer.
};

struct Route {
    /// If there are any, no others are used.
    std::vector<Endpoint> named_peers;
    /// Anything but `off` needs `crypto::has_ellswift`.
    Encryption encryption = Encryption::off;
    /// The driver dials through a proxy.
    bool proxied = false;

    [[nodiscard]] bool discovers_peers() const { return named_peers.empty(); }
    [[nodiscard]] Trust trust() const { return discovers_peers() ? Trust::discovered : Trust::named; }
};

}  // namespace petal::p2p
