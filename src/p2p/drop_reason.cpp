#include "p2p/drop_reason.hpp"

#include <fmt/core.h>

#include "p2p/other_networks.hpp"

namespace petal::p2p {
namespace {

struct Entry {
    Outcome outcome;
    /// `describe` fills in the braces.
    std::string_view text;
};

constexpr Entry entry_for(DropCause cause) {
    using enum DropCause;
    using enum Outcome;
    switch (cause) {
        case closed:
        case bad_frame:
        case headers_too_new:
            break;
        case closed_on_greeting:
            return {dropped,
                    "{detail} without a word, as a node does that has no room, or is on another network than "
                    "{network}{lookalikes}"};
        case closed_owing_blocks:
            return {dropped,
                    "{detail} while it owed blocks; a node does that when it is pruned, has reached "
                    "-maxuploadtarget, or has no room"};
        case dial_timed_out:
            return {dropped, "it did not answer in {number} s"};
        case handshake_timed_out:
            return {dropped, "it did not finish the handshake in {number} s"};
        case stalled:
            return {dropped, "it sent no {detail} for {number} s"};
        case encryption_unanswered:
            return {unsuitable,
                    "encryption is required, and it did not answer the BIP324 handshake: {detail}; that "
                    "takes Bitcoin Core 26 or later with -v2transport=1"};
        case flooding:
            return {dropped, "it floods the connection with messages that were not asked for"};
        case too_many_unanswered:
            return {dropped, "it leaves too many requests unanswered"};

        case duplicate:
            return {unsuitable, "it is the same node as {detail}"};
        case surplus:
            return {dropped, "enough peers are connected"};
        case addresses_received:
            return {dropped, "it has given the addresses that it was dialled for"};
        case may_not_hold_filter:
            return {unsuitable, "it is a stranger, and so is sent no Bloom filter"};

        case other_network:
            return {unsuitable, "it is on another network: {detail}, not {network}"};
        case unknown_magic:
            return {unsuitable, "{detail}, that of {network}"};
        case unsupported_transport:
            return {unsuitable, "{detail}"};
        case old_protocol:
            return {unsuitable, "its protocol version, {number}, is too old"};
        case lacks_chain_services:
            return {unsuitable,
                    "it is on another chain than {network}, whose nodes all set service bits {bits:#x}; it "
                    "calls itself {agent}"};
        case lacks_bloom_filters:
            return {unsuitable, "it does not serve Bloom filters; start the node with -peerbloomfilters=1"};
        case lacks_compact_filters:
            return {unsuitable,
                    "it does not serve compact filters; start the node with -blockfilterindex=1 "
                    "-peerblockfilters=1"};
        case lacks_blocks:
            return {unsuitable, "it serves no blocks"};
        case takes_no_transactions:
            return {unsuitable, "it takes no transactions; start the node without -blocksonly"};

        // Chains that split keep their magic, so these two may well be honest.
        case other_chain:
            return {unsuitable, "it calls itself {agent}, and is on another chain than {network}: {detail}"};
        case lacks_anchor:
            return {unsuitable,
                    "its headers do not connect to block {height} ({detail}): it calls itself {agent}, and "
                    "is on another chain than {network}, or has not come that far"};
        case invalid_header:
            return {misbehaved, "{detail}"};
        case unconnected_headers:
            return {dropped, "it keeps sending headers that do not connect"};
        case too_many_weak_branches:
            return {dropped, "it keeps offering branches with too little work"};
        case low_work_headers:
            return {misbehaved, "it sent a flood of headers with too little work"};
        case withheld_headers:
            return {dropped, "it sends no headers when asked, as a node does until it has synced itself"};

        case withheld_block:
            return {dropped, "it would not send block {height}"};
        case withheld_transaction:
            return {dropped, "it would not send a transaction of block {height}"};
        case withheld_filter:
            return {
                dropped,
                "it would not send the compact filter of block {height}; it may still be building its index"};
        case invalid_proof:
            return {misbehaved, "its proof for block {height} is false: {detail}"};
        case invalid_block:
            return {misbehaved, "its block {height} {detail}"};
        case too_many_matches:
            return {unsuitable,
                    "more than {limit} bytes of block {height} match the filter, which is the network's "
                    "max_held_bytes"};
        case omitted_payment:
            return {misbehaved, "it left a matching payment out of block {height}"};
        case omitted_spend:
            return {misbehaved, "it left a matching spend out of block {height}"};
        case invalid_filter:
            return {misbehaved, "its filter for block {height} is false: {detail}"};
        case omitted_script:
            return {misbehaved, "it left a script out of its filter for block {height}"};
        case changed_filter:
            return {misbehaved, "it gave two different filters for block {height}"};
        case wrong_filter_hash_count:
            return {misbehaved, "it sent {number} filter hashes for {limit} blocks"};
        case withheld_disputed_filters:
            return {misbehaved, "it would not show filters whose hashes it had given"};
        case too_many_disputes:
            return {dropped, "its filters keep differing from those of other peers"};

        case closed_on_transaction:
        case closed_on_transaction_again:
            // Once may be chance.
            return {cause == closed_on_transaction ? dropped : unsuitable,
                    "it hung up on being sent the transaction, as some nodes do if it is invalid"};
        case initial_block_download:
            return {
                unsuitable,
                "its fee floor is at the maximum, as a node's is while it is still downloading the chain"};
        case fee_below_floor:
            return {unsuitable,
                    "its fee floor (feefilter) is {floor} sat/vB, and the transaction pays {rate} sat/vB; "
                    "{fee_remedy}"};
        case rejected_transaction:
            return {unsuitable, "it rejected the transaction: {detail}"};
    }
    return {dropped, "{detail}"};
}

}  // namespace

Outcome outcome_of(DropCause cause) {
    return entry_for(cause).outcome;
}

std::string describe(const DropReason& reason, const Network& network, std::string_view user_agent) {
    const std::string lookalikes =
        reason.cause == DropCause::closed_on_greeting
            ? lookalike_networks(network, static_cast<std::uint16_t>(reason.number))
            : "";
    return fmt::format(
        fmt::runtime(entry_for(reason.cause).text), fmt::arg("detail", reason.detail),
        fmt::arg("height", reason.height), fmt::arg("number", reason.number), fmt::arg("limit", reason.limit),
        fmt::arg("network", printable(network.name)), fmt::arg("agent", printable(user_agent)),
        fmt::arg("lookalikes", lookalikes.empty() ? "" : ", such as " + lookalikes),
        fmt::arg("bits", static_cast<std::uint64_t>(reason.number)),
        fmt::arg("rate", static_cast<double>(reason.number) / 1000),
        fmt::arg("floor", static_cast<double>(reason.limit) / 1000),
        fmt::arg("fee_remedy", network.relay.replace_by_fee ? "bump the fee"
                                                            : "abandon it, and send again at a higher rate"));
}

}  // namespace petal::p2p
