// Relays a block between two peers in one process, for the command, the tests and the benchmark.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "petal/relay.hpp"

namespace petal::relay_trial {

/// Small, distinct transactions that are in no real block. Relay looks only at their txids.
[[nodiscard]] std::vector<Transaction> made_up_transactions(std::size_t count, std::uint64_t seed);

/// A block of made-up transactions, coinbase included, sorted by txid. Each has `padding` bytes of script.
[[nodiscard]] Block made_up_block(std::size_t count, std::size_t padding, std::uint64_t seed);

/// Terms that suit the block, whatever its size, with Graphene or without.
[[nodiscard]] relay::Terms terms_for(const Block& block, bool graphene);

/// A receiver that lacks some of a block's transactions and holds others that are not in it.
struct Receiving {
    relay::Mempool mempool;
    /// Positions in the block, ascending.
    std::vector<std::size_t> lacked;
};

/// Picks `missing` transactions at random, from those after the coinbase. The mempool points into `block` and
/// `others`.
[[nodiscard]] Receiving draw_receiver(const Block& block, std::size_t missing,
                                      const std::vector<Transaction>& others, std::mt19937_64& random);

/// One relay, from the first request to the rebuilt block.
struct Exchange {
    /// Requests and answers in turn.
    std::vector<relay::Message> messages;
    Block rebuilt;

    /// In both directions, with each message's frame.
    [[nodiscard]] std::size_t bytes() const;
    [[nodiscard]] std::size_t round_trips() const { return messages.size() / 2; }
    /// For Graphene, whether the first table failed to peel; it may still name transactions to ask for. For
    /// Xthin, whether the first answer was not enough.
    [[nodiscard]] bool first_round_failed() const;
};

[[nodiscard]] Result<Exchange> relay_block(const Block& block, const relay::Mempool& mempool,
                                           const relay::Terms& terms, std::uint64_t seed);

/// What the parts of a `grblk` take. All are zero for any other message.
struct GrapheneParts {
    std::size_t filter = 0;
    std::size_t table = 0;
    std::size_t order = 0;
};

[[nodiscard]] GrapheneParts parts_of(const relay::Message& message, const relay::Terms& terms);

// These two are worked out from the formats, and count as `Exchange::bytes` does.
[[nodiscard]] std::size_t whole_block_bytes(const Block& block);
/// BIP152 in its low-bandwidth mode, with the coinbase alone prefilled.
[[nodiscard]] std::size_t compact_block_bytes(const Block& block, const std::vector<std::size_t>& lacked);

}  // namespace petal::relay_trial
