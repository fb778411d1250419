#include "petal/block.hpp"

#include <cassert>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "crypto/hash_pairs.hpp"

namespace petal {
namespace {

/// No input, no output and an empty payload.
constexpr std::size_t min_typed_transaction_size = 11;

// The fields lie in memory as they do on the wire, so a header is encoded by copying it.
static_assert(sizeof(BlockHeader) == BlockHeader::size);

}  // namespace

BlockHeader BlockHeader::read(Reader& reader) {
    return std::bit_cast<BlockHeader>(reader.array<size>());
}

Result<BlockHeader> BlockHeader::decode(ByteView bytes) {
    if (bytes.size() != size) {
        return fail(ErrorCode::malformed, fmt::format("a block header has 80 bytes, not {}", bytes.size()));
    }
    Reader reader(bytes);
    return read(reader);
}

std::array<std::uint8_t, BlockHeader::size> BlockHeader::encode() const {
    return std::bit_cast<std::array<std::uint8_t, size>>(*this);
}

BlockHash BlockHeader::hash() const {
    return {crypto::sha256d(encode())};
}

Result<Block> Block::decode(ByteView bytes, TxFormat format) {
    Reader reader(bytes);
    Block block{BlockHeader::read(reader), {}};
    const std::size_t count =
        reader.count(format == TxFormat::typed ? min_typed_transaction_size : Transaction::min_size);
    if (count == 0) return fail(ErrorCode::malformed, "a block is cut short, or has no transactions");
    block.transactions.reserve(std::min(count, bytes.size() / Transaction::min_size));
    for (std::size_t i = 0; i < count; ++i) {
        Result<Transaction> tx = Transaction::read(reader, format);
        if (!tx) return fail(tx.error());
        block.transactions.push_back(std::move(*tx));
    }
    if (!reader.finished()) return fail(ErrorCode::malformed, "bytes follow the end of a block");
    return block;
}

Bytes Block::encode(Witness witness) const {
    Bytes bytes;
    Writer writer(bytes);
    writer.bytes(header.encode());
    writer.compact_size(transactions.size());
    for (const Transaction& tx : transactions) tx.write(writer, witness);
    return bytes;
}

std::vector<Txid> Block::txids() const {
    std::vector<Txid> ids;
    ids.reserve(transactions.size());
    for (const Transaction& tx : transactions) ids.push_back(tx.txid());
    return ids;
}

Hash256 merkle_root(std::span<const Txid> txids) {
    assert(!txids.empty());
    std::vector<Hash256> level;
    level.reserve(txids.size() + 1);
    for (const Txid& txid : txids) level.push_back(txid.bytes);
    while (level.size() > 1) crypto::hash_pairs(level);
    return level.front();
}

}  // namespace petal
