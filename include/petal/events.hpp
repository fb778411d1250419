// What a running client reports. An event about the wallet follows the commit that it describes.
// Text that came from a peer has been made printable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "petal/spend.hpp"
#include "petal/wallet.hpp"

namespace petal {

/// Counts since the run began, or since it last paused or changed mode.
struct ScanTotals {
    /// Filtered blocks whose proofs verified, compact filters, or whole blocks. A block counts once for each
    /// time a peer served it.
    std::uint64_t blocks = 0;
    /// Transactions in those proofs, and how many of them were not the wallet's.
    std::uint64_t matches = 0;
    std::uint64_t false_positives = 0;
    std::uint64_t filters_sent = 0;
    /// Fetched because their compact filters matched, or because the mode is `blocks`.
    std::uint64_t whole_blocks = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t bytes_sent = 0;
    /// Unconfirmed transactions that were fetched, whoever's they were.
    std::uint64_t relayed_transactions = 0;
};

/// A newer one replaces any that is still unread.
struct Progress {
    Height header_height = 0;
    /// The current pass runs from `first` to `last` and has reached `reached`. While headers are still
    /// arriving, `last` is the peers' unverified estimate.
    Height first = 0;
    Height reached = 0;
    Height last = 0;
    /// From 1. A further pass follows one in which the watched range grew.
    std::uint32_t pass = 1;
    std::uint32_t peers = 0;
    std::string waiting_for;
    ScanTotals totals;
};

struct PeerConnected {
    std::string peer;
    std::string user_agent;
    /// By BIP324.
    bool encrypted = false;
};

/// A connection ended, or could not be made.
struct PeerDropped {
    std::string peer;
    std::string reason;
    /// It broke the protocol or left out a match, and is not used again in this run.
    bool misbehaved = false;
};

/// A transaction entered the history, or its entry changed.
struct TransactionChanged {
    HistoryEntry entry;
};

/// A broadcast was stored, or its state or note changed.
struct BroadcastChanged {
    Broadcast broadcast;
};

/// Blocks above `fork_height` were replaced by a chain with more work.
struct Reorg {
    Height fork_height = 0;
    Height old_height = 0;
    BlockHash old_hash;
    /// The wallet's transactions that those blocks held.
    std::vector<Txid> undone;
};

/// The run goes on in another mode: no peer serves the last, a peer serves a better one, or the wallet has
/// outgrown its Bloom filter.
struct ModeChanged {
    ScanMode mode = ScanMode::compact;
    std::string reason;
};

/// Something that the user should know, and that Petal has dealt with.
struct Warning {
    std::string message;
};

/// The scan has reached the tip, or `SyncOptions::until`. While following, it comes again for each new tip.
struct Synced {
    Status status;
};

/// The last event of a run. Without an error, the run reached its goal or was asked to stop.
struct Stopped {
    std::optional<Error> error;
};

using Event = std::variant<Progress, PeerConnected, PeerDropped, TransactionChanged, Reorg, ModeChanged,
                           Warning, Synced, Stopped, BroadcastChanged>;

}  // namespace petal
