// The short IDs by which Xthin and Graphene name transactions, and looking transactions up by them.
#pragma once

#include <span>
#include <vector>

#include "filter/siphash.hpp"
#include "petal/block.hpp"

namespace petal::relay {

using ShortId = std::uint64_t;
using ShortIds = std::vector<ShortId>;
using TxPointers = std::vector<const Transaction*>;

[[nodiscard]] TxPointers pointers_to(const std::vector<Transaction>& transactions);

/// Xthin's: the txid's first 8 bytes. They have no salt, so 2^32 tries make two that collide.
[[nodiscard]] ShortId xthin_id(const Txid& txid);
[[nodiscard]] ShortIds xthin_ids(const TxPointers& transactions);

using GrapheneKey = filter::siphash::Key;

[[nodiscard]] GrapheneKey graphene_key(const BlockHeader& header, std::uint64_t nonce);
/// Graphene's: 56 bits of each txid's SipHash.
[[nodiscard]] ShortIds graphene_ids(const GrapheneKey& key, const TxPointers& transactions);

[[nodiscard]] bool all_distinct(ShortIds ids);

/// Sorted rather than hashed, so that no choice of IDs can slow it. It points to the transactions.
class TxIndex {
public:
    /// `ids` has one for each transaction.
    TxIndex(const TxPointers& transactions, const ShortIds& ids);

    /// Null if no transaction has the ID, or if two different ones do.
    [[nodiscard]] const Transaction* find(ShortId id) const;
    [[nodiscard]] const Transaction* find(ShortId id, const Txid& txid) const;
    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    /// Ascending, and each once.
    [[nodiscard]] ShortIds ids() const;

private:
    struct Entry {
        ShortId id = 0;
        const Transaction* tx = nullptr;
    };

    /// By ID and then by txid, with each txid once.
    std::vector<Entry> entries_;
};

/// The order of a chain that sorts its blocks: by txid, read as a little-endian number.
[[nodiscard]] bool sorts_before(const Transaction& a, const Transaction& b);

}  // namespace petal::relay
