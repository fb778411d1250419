// Which peers to use, and how to reach them.
#pragma once

#include <vector>

#include "petal/options.hpp"

namespace petal::p2p {

/// Who chose a peer, which decides how far it is trusted.
enum class Trust {
    named,       ///< The user or the app.
    discovered,  ///< Anyone else: a stranger.
};

/// Who may be sent a Bloom filter.
enum class FilterRecipients { nobody, named_peers, any_peer };

[[nodiscard]] constexpr bool includes(FilterRecipients recipients, Trust trust) {
    return recipients == FilterRecipients::any_peer ||
           (recipients == FilterRecipients::named_peers && trust == Trust::named);
}

struct Route {
    /// If there are any, none is discovered.
    std::vector<Endpoint> named_peers;
    /// Anything but `off` needs `crypto::has_ellswift`.
    Encryption encryption = Encryption::off;
    /// The driver dials through a proxy.
    bool proxied = false;
    /// Strangers to dial whether or not any is discovered.
    std::vector<Endpoint> added_peers;

    [[nodiscard]] bool discovers_peers() const { return named_peers.empty(); }
    [[nodiscard]] bool has_strangers() const { return discovers_peers() || !added_peers.empty(); }
};

}  // namespace petal::p2p
