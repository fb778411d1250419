#include "primitives/block_check.hpp"

#include <algorithm>
#include <functional>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal {
namespace {

bool has_repeat(std::vector<Txid> txids) {
    // Any order brings equals together, and one word nearly always settles this one.
    std::sort(txids.begin(), txids.end(), [](const Txid& a, const Txid& b) {
        using Words = std::array<std::uint64_t, 4>;
        return std::bit_cast<Words>(a) < std::bit_cast<Words>(b);
    });
    return std::adjacent_find(txids.begin(), txids.end()) != txids.end();
}

/// From the last output that has one.
std::optional<Hash256> witness_commitment(const Transaction& coinbase) {
    constexpr std::array<std::uint8_t, 6> prefix{0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed};
    std::optional<Hash256> last;
    for (const TxOutput& output : coinbase.outputs()) {
        Reader script(output.script);
        if (script.array<prefix.size()>() != prefix) continue;
        if (const Hash256 hash = script.hash(); script.ok()) last = hash;
    }
    return last;
}

Hash256 witness_root(const Block& block) {
    std::vector<Txid> wtxids(block.transactions.size());  // The coinbase's counts as zero.
    Bytes encoded;
    Writer writer(encoded);
    for (std::size_t i = 1; i < wtxids.size(); ++i) {
        encoded.clear();
        block.transactions[i].write(writer);
        wtxids[i].bytes = crypto::sha256d(encoded);
    }
    return merkle_root(wtxids);
}

}  // namespace

std::optional<std::string> fault_in_txids(const BlockHeader& header, std::vector<Txid> txids) {
    if (merkle_root(txids) != header.merkle_root) return "does not match its header's Merkle root";
    // CVE-2012-2459: the last transactions can be repeated without changing the root.
    if (has_repeat(std::move(txids))) return "holds a transaction twice";
    return std::nullopt;
}

std::optional<std::string> fault_in_txids(const Block& block) {
    // Inner nodes of the true tree can pass for 64-byte transactions, but none can pass for a coinbase.
    if (!block.transactions.front().is_coinbase()) return "does not start with a coinbase";
    return fault_in_txids(block.header, block.txids());
}

std::optional<std::string> fault_in_witnesses(const Block& block, bool segwit) {
    const std::vector<Transaction>& all = block.transactions;
    const std::optional<Hash256> commitment = segwit ? witness_commitment(all.front()) : std::nullopt;
    if (!commitment) {
        if (std::none_of(all.begin(), all.end(), std::mem_fn(&Transaction::has_witness))) return std::nullopt;
        return segwit ? "has a witness, and commits to none" : "has a witness, on a chain without segwit";
    }
    Reader stack(all.front().inputs().front().witness);
    const std::uint64_t items = stack.compact_size();
    const ByteView reserved = stack.sized_bytes();
    if (items != 1 || reserved.size() != sizeof(Hash256)) return "lacks the witness of its coinbase";
    if (crypto::sha256d({witness_root(block), reserved}) != *commitment)
        return "does not match its witness commitment";
    return std::nullopt;
}

}  // namespace petal
