// BIP37's `merkleblock`: a header, and a partial Merkle tree that proves some transactions are in its block.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "petal/block.hpp"
#include "petal/bloom_filter.hpp"

namespace petal {

struct Network;

struct MerkleBlock {
    /// One input and one output, both with empty scripts.
    static constexpr std::uint32_t min_transaction_size = 60;
    /// In a block of Bitcoin's size, as in Bitcoin Core.
    static constexpr std::uint32_t max_transactions = 1'000'000 / min_transaction_size;

    struct Match {
        Txid txid;
        /// In the block, from 0.
        std::uint32_t position = 0;

        friend bool operator==(const Match&, const Match&) = default;
    };

    BlockHeader header;
    /// The sender's word: the header does not commit to it.
    std::uint32_t transaction_count = 0;
    std::vector<Hash256> hashes;
    /// A bit for each node, depth first and from the low end of each byte: whether a match is at or below it.
    Bytes flags;

    /// Decodes exactly one payload, and checks its form only.
    [[nodiscard]] static Result<MerkleBlock> decode(ByteView payload);
    [[nodiscard]] Bytes encode() const;

    /// `all` is every txid of the block, so at least one. `matched_positions` ascend, and lie within it.
    [[nodiscard]] static MerkleBlock build(const BlockHeader& header, std::span<const Txid> all,
                                           std::span<const std::uint32_t> matched_positions);

    /// The matches in block order, if the tree is well formed and hashes to the header's root. It refuses
    /// what Bitcoin Core refuses, and a tree that descends into a 64-byte transaction as if that were an
    /// inner node. That one gives `ErrorCode::ambiguous_proof`, as the sender may be honest.
    ///
    /// Left to the caller: that the header is in the best chain, and that a matched transaction's stripped
    /// size is not 64 bytes, for then it may be an inner node. No proof shows that nothing was left out.
    [[nodiscard]] Result<std::vector<Match>> verify() const;
    /// The same within a network's limits. The form above has those of Bitcoin and Litecoin.
    [[nodiscard]] Result<std::vector<Match>> verify(const Network& network) const;

    /// Verifies, and gives for each position, in the order asked, the proof of that transaction alone: the
    /// bytes of Bitcoin Core's `gettxoutproof`. Fails if one is not a match. No node is hashed twice.
    /// A tree that is ambiguous or too large passes, so the caller has verified it, or built it from the
    /// whole block.
    [[nodiscard]] Result<std::vector<MerkleBlock>> single_proofs(
        std::span<const std::uint32_t> positions) const;

    friend bool operator==(const MerkleBlock&, const MerkleBlock&) = default;
};

struct FilteredBlock {
    MerkleBlock proof;
    /// Of the transactions that matched, ascending.
    std::vector<std::uint32_t> positions;
};

/// Matches the transactions and updates the filter, as a node with these rules does. The block has a
/// transaction.
[[nodiscard]] FilteredBlock filter_block(const Block& block, BloomFilter& filter,
                                         const PaymentRules& rules = {});

}  // namespace petal
