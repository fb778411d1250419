// Every reason for which a sync is not done, and its words.
#pragma once

#include <string>

#include "p2p/peer.hpp"

namespace petal::sync {

/// A comment names the fields of `WaitReason` that the cause fills.
enum class WaitCause {
    nothing,

    // The peers are at work, or more are about to be.
    headers,
    blocks,
    second_copy,
    derivation,
    second_peer,
    connecting_peers,
    mempool,

    no_peers,        ///< detail: whom it is trying
    silent_peer,     ///< detail: its name; awaited
    all_pruned,      ///< height: the block that is needed
    large_download,  ///< bytes

    // Another peer might have it, or time might bring it.
    block_unserved,    ///< height
    header_held_back,  ///< detail: why
    until_unreached,   ///< height: the goal; tip

    // Only another peer can help.
    low_work,          ///< tip
    stale_tip,         ///< tip; age
    known_block_lost,  ///< height: the block; tip
};

struct WaitReason {
    WaitCause cause = WaitCause::nothing;
    std::string detail;
    Height height = 0;
    Height tip = 0;
    std::chrono::hours age{};
    std::uint64_t bytes = 0;
    p2p::Awaited awaited = p2p::Awaited::nothing;
};

/// Completes "waiting for".
[[nodiscard]] std::string describe(const WaitReason& reason, const Network& network);

}  // namespace petal::sync
