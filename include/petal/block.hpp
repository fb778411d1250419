// Block headers and whole blocks. Decoding checks their form only.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "petal/transaction.hpp"

namespace petal {

struct BlockHeader {
    static constexpr std::size_t size = 80;

    std::int32_t version = 0;
    BlockHash previous;
    Hash256 merkle_root{};
    std::uint32_t time = 0;
    std::uint32_t bits = 0;
    std::uint32_t nonce = 0;

    [[nodiscard]] static Result<BlockHeader> decode(ByteView bytes);
    /// Fails the reader if it runs out.
    [[nodiscard]] static BlockHeader read(Reader& reader);
    [[nodiscard]] std::array<std::uint8_t, size> encode() const;
    /// Double SHA-256, which is the block's ID on every built-in network. See `Network::block_id`.
    [[nodiscard]] BlockHash hash() const;

    friend bool operator==(const BlockHeader&, const BlockHeader&) = default;
};

struct Block {
    BlockHeader header;
    std::vector<Transaction> transactions;

    [[nodiscard]] static Result<Block> decode(ByteView bytes, TxFormat format = TxFormat::plain);
    [[nodiscard]] Bytes encode(Witness witness = Witness::keep) const;
    [[nodiscard]] std::vector<Txid> txids() const;
};

/// The root of the Merkle tree over one or more txids.
[[nodiscard]] Hash256 merkle_root(std::span<const Txid> txids);

}  // namespace petal
