// What becomes of a broadcast among peers, and how that is put on record.
#pragma once

#include "p2p/peer.hpp"
#include "wallet/wallet_storage.hpp"

namespace petal::broadcast {

struct BroadcastUpdate {
    enum class Kind {
        /// The node is about to be told of it. This must be on disk first, so that no process takes that
        /// node's announcement for another's.
        handing,
        read,
        announced,
        failed,
    };

    Txid txid;
    Kind kind = Kind::failed;
    /// For `handing` and `announced`.
    std::uint64_t node = 0;
    /// For `read` and `failed`.
    std::string note;
};

/// Names the node behind a connection, as far as its address tells.
[[nodiscard]] std::uint64_t node_of(const p2p::Peer& peer);

/// Returns whether the broadcast's state or note changed. A state never goes back.
bool record_update(wallet::WalletStorage& storage, const BroadcastUpdate& update);

}  // namespace petal::broadcast
