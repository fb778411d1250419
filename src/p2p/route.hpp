// Which peers to use, and how to reach them.
#pragma once

#include <vector>

#include "petal/options.hpp"

namespace petal::p2p {

struct Route {
    /// If there are any, no others are used.
    std::vector<Endpoint> named_peers;
    /// Anything but `off` needs `crypto::has_ellswift`.
    Encryption encryption = Encryption::off;
    /// The driver dials through a proxy.
    bool proxied = false;

    [[nodiscard]] bool discovers_peers() const { return named_peers.empty(); }
};

}  // namespace petal::p2p
