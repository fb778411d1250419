// The part of a network that says what its nodes offer and may send. The defaults are Bitcoin's.
#pragma once

#include <cstdint>

#include "petal/transaction.hpp"

namespace petal {

struct PeerProtocol {
    /// The largest block that the chain can ever have, without witnesses. It bounds what a Merkle proof may
    /// claim. Memory is bounded by `max_held_bytes`.
    std::uint32_t max_block_bytes = 1'000'000;
    /// Service bits that every node of the chain sets.
    std::uint64_t chain_services = 0;
    /// Whether service bit 6 means BIP157, and bit 11 BIP324. Other chains have other uses for both.
    bool compact_filters = true;
    bool v2_transport = true;

    /// The largest transaction, without witnesses.
    std::uint32_t max_transaction_bytes = 1'000'000;
    /// The most that is taken of one block from one peer: the transactions that match, or all of them in the
    /// rare case that a proof will not do. A block may be larger, as long as no more of it matches.
    std::uint32_t max_held_bytes = 64'000'000;
    /// False if some nodes work on several of a peer's messages at once. Each filter and each request for
    /// blocks is then seen through before the next is sent.
    bool answers_in_order = true;
    TxFormat transactions = TxFormat::plain;
    /// Whether `PrivacyEstimate`, which models Bitcoin's traffic, may be quoted and used for budgets.
    bool bitcoin_traffic = true;
};

}  // namespace petal
