// Every reason for which a connection ends, whom each blames, and its words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "discovery/peer_source.hpp"
#include "petal/network.hpp"

namespace petal::p2p {

using discovery::Outcome;

/// A comment names the fields of `DropReason` that the cause fills, other than `height`.
enum class DropCause {
    // The connection.
    closed,                 ///< detail: how
    closed_on_greeting,     ///< detail: how; number: its port
    closed_owing_blocks,    ///< detail: how
    dial_timed_out,         ///< number: seconds
    handshake_timed_out,    ///< number: seconds
    stalled,                ///< detail: what it owed; number: seconds
    encryption_unanswered,  ///< detail: how the connection ended
    bad_frame,              ///< detail
    flooding,
    too_many_unanswered,

    // It is not needed.
    duplicate,  ///< detail: the name of the other connection to it
    surplus,
    addresses_received,
    may_not_hold_filter,

    // What it says of itself.
    other_network,          ///< detail: the built-in networks that fit
    unknown_magic,          ///< detail
    unsupported_transport,  ///< detail
    old_protocol,           ///< number: its version
    lacks_chain_services,   ///< number: the bits
    lacks_bloom_filters,
    lacks_compact_filters,
    lacks_blocks,
    takes_no_transactions,

    // Headers.
    other_chain,      ///< detail: the header that shows it
    lacks_anchor,     ///< detail: the anchor's hash
    invalid_header,   ///< detail
    headers_too_new,  ///< detail
    unconnected_headers,
    too_many_weak_branches,
    low_work_headers,
    withheld_headers,

    // The scan. These fill `height`, but for the last three.
    withheld_block,
    withheld_transaction,
    withheld_filter,
    invalid_proof,     ///< detail
    invalid_block,     ///< detail
    too_many_matches,  ///< limit: bytes
    omitted_payment,
    omitted_spend,
    invalid_filter,  ///< detail
    omitted_script,
    changed_filter,
    wrong_filter_hash_count,  ///< number: hashes; limit: blocks
    withheld_disputed_filters,
    too_many_disputes,

    // A broadcast.
    closed_on_transaction,
    closed_on_transaction_again,
    initial_block_download,
    fee_below_floor,       ///< number: the transaction's rate; limit: the floor; both in sat/kvB
    rejected_transaction,  ///< detail: its reason
};

struct DropReason {
    DropCause cause = DropCause::closed;
    /// Already printable.
    std::string detail;
    Height height = 0;
    std::int64_t number = 0;
    std::int64_t limit = 0;
};

/// For a peer that has finished its handshake.
[[nodiscard]] Outcome outcome_of(DropCause cause);
/// `user_agent` is the peer's own text, where the peer is known.
[[nodiscard]] std::string describe(const DropReason& reason, const Network& network,
                                   std::string_view user_agent = {});

}  // namespace petal::p2p
