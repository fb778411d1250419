// What a client tells about its wallet. Each value is a copy of committed state.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "petal/privacy.hpp"
#include "petal/token.hpp"
#include "petal/types.hpp"

namespace petal {

struct Balance {
    /// Proven, mature and unspent. Nothing that a peer merely says can change it.
    Amount confirmed = 0;
    /// The net change if every pending transaction confirms; negative for a spend. Unproven.
    Amount pending = 0;
    /// Proven coinbase outputs and MWEB peg-outs that cannot be spent yet.
    Amount immature = 0;
    /// False while blocks remain to be scanned, and once the tip has grown stale: the figures may then be
    /// too high or too low.
    bool complete = false;
    /// `confirmed`, less the coins that are locked or carry tokens.
    Amount spendable = 0;
    /// The part of `confirmed` that lies in coins with tokens. Only a wallet that handles tokens can move it.
    Amount with_tokens = 0;

    friend bool operator==(const Balance&, const Balance&) = default;
};

enum class TxState {
    confirmed,
    pending,     ///< Broadcast by the app, offered by a peer, or undone by a reorg, and in no block.
    conflicted,  ///< A conflicting transaction spends one of its inputs, or a reorg undid it as a coinbase or
                 ///< a peg-out.
    expired,     ///< Abandoned, or offered by no peer any more. In events only: it has left the history.
};

[[nodiscard]] std::string_view to_string(TxState state);

struct HistoryEntry {
    Txid txid;
    TxState state = TxState::pending;
    /// Set when confirmed.
    std::optional<Height> height;
    /// The block's time, or when the transaction was first seen.
    UnixTime time;
    std::int32_t confirmations = 0;
    /// Received less spent, so a spend's fee is included.
    Amount amount = 0;
    /// Known when every input is the wallet's.
    std::optional<Amount> fee;
    /// For one that is not confirmed: when a peer last offered it, or a reorg undid it. No event announces a
    /// change in this alone, and `==` leaves it out.
    std::optional<UnixTime> last_seen;

    friend bool operator==(const HistoryEntry& a, const HistoryEntry& b) {
        const auto facts = [](const HistoryEntry& e) {
            return std::tie(e.txid, e.state, e.height, e.time, e.confirmations, e.amount, e.fee);
        };
        return facts(a) == facts(b);
    }
};

struct HistoryPage {
    /// Newest first.
    std::vector<HistoryEntry> entries;
    /// The cursor for the next page, which holds across restarts. Empty if this is the last.
    std::string next;
};

/// A confirmed output of the wallet's that no confirmed transaction spends.
struct Coin {
    OutPoint outpoint;
    Amount value = 0;
    Height height = 0;
    /// Without any token prefix.
    Bytes script;
    /// Unset for scripts that have none, such as bare keys.
    std::optional<std::string> address;
    /// False for a coinbase output or an MWEB peg-out that cannot be spent yet.
    bool mature = true;
    /// A broadcast of the app's, which may yet confirm, spends it. A peer's word never locks a coin.
    bool locked = false;
    /// Petal never spends a coin that has one.
    std::optional<Token> token;

    friend bool operator==(const Coin&, const Coin&) = default;
};

struct ReceiveAddress {
    std::string address;
    std::uint32_t index = 0;
};

/// The base filter: what a peer that may hold a filter is sent, before any coin is added.
struct FilterSummary {
    std::uint32_t bytes = 0;
    std::uint32_t hash_functions = 0;
    /// Scripts watched, the unused ones that serve as padding included.
    std::uint32_t scripts = 0;
    /// The false-positive rate, from the bits that are set.
    double rate = 0;
};

struct Status {
    std::string network;
    Height header_height = 0;
    BlockHash header_hash;
    /// Every block from the birthday to here has been scanned for every watched script and coin.
    Height scanned_height = 0;
    /// Whether two peers attest each of those blocks, or it was read whole in the mode `blocks`.
    bool cross_checked = false;
    /// The same as `Balance::complete`.
    bool complete = false;
    /// What the sync is waiting for or, if none is running, last waited for. Empty when there is nothing.
    std::string waiting_for;
    /// How the newest blocks were scanned.
    ScanMode mode = ScanMode::bloom;
    FilterSummary filter;
    /// Whether this build of the library can encrypt connections.
    bool encryption_available = false;
    /// When a sync last found the wallet complete. Unset if none has.
    std::optional<UnixTime> last_synced;
    /// The traffic of the sync that is running, as of its last commit, or else of the last one.
    std::uint64_t bytes_received = 0;
    std::uint64_t bytes_sent = 0;
};

}  // namespace petal
