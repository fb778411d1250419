#include "relay/short_ids.hpp"

#include <algorithm>
#include <tuple>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal::relay {
namespace {

std::array<std::uint64_t, 4> words_of(const Hash256& hash) {
    return std::bit_cast<std::array<std::uint64_t, 4>>(hash);
}

}  // namespace

TxPointers pointers_to(const std::vector<Transaction>& transactions) {
    TxPointers pointers;
    pointers.reserve(transactions.size());
    for (const Transaction& tx : transactions) pointers.push_back(&tx);
    return pointers;
}

ShortId xthin_id(const Txid& txid) {
    return words_of(txid.bytes)[0];
}

ShortIds xthin_ids(const TxPointers& transactions) {
    ShortIds ids;
    ids.reserve(transactions.size());
    for (const Transaction* tx : transactions) ids.push_back(xthin_id(tx->txid()));
    return ids;
}

GrapheneKey graphene_key(const BlockHeader& header, std::uint64_t nonce) {
    const auto words =
        words_of(crypto::sha256({header.encode(), std::bit_cast<std::array<std::uint8_t, 8>>(nonce)}));
    return {words[0], words[1]};
}

ShortIds graphene_ids(const GrapheneKey& key, const TxPointers& transactions) {
    namespace siphash = filter::siphash;
    constexpr std::size_t width = siphash::batch_width;
    constexpr std::size_t rows = siphash::word_count(sizeof(Hash256));
    constexpr ShortId low_56_bits = (ShortId{1} << 56U) - 1;

    ShortIds ids(transactions.size() + width);
    std::array<std::uint64_t, rows * width> batch{};
    for (std::size_t first = 0; first < transactions.size(); first += width) {
        for (std::size_t column = 0; column < std::min(width, transactions.size() - first); ++column)
            siphash::place(transactions[first + column]->txid().bytes, batch, column);
        siphash::hash_batches(key, batch, rows, &ids[first]);
    }
    ids.resize(transactions.size());
    for (ShortId& id : ids) id &= low_56_bits;
    return ids;
}

bool all_distinct(ShortIds ids) {
    std::sort(ids.begin(), ids.end());
    return std::adjacent_find(ids.begin(), ids.end()) == ids.end();
}

TxIndex::TxIndex(const TxPointers& transactions, const ShortIds& ids) : entries_(ids.size()) {
    for (std::size_t i = 0; i < ids.size(); ++i) entries_[i] = {ids[i], transactions[i]};
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
        return a.id != b.id ? a.id < b.id : a.tx->txid() < b.tx->txid();
    });
    const auto same = [](const Entry& a, const Entry& b) {
        return a.id == b.id && a.tx->txid() == b.tx->txid();
    };
    entries_.erase(std::unique(entries_.begin(), entries_.end(), same), entries_.end());
}

const Transaction* TxIndex::find(ShortId id) const {
    const auto at = std::partition_point(entries_.begin(), entries_.end(),
                                         [&](const Entry& entry) { return entry.id < id; });
    if (at == entries_.end() || at->id != id) return nullptr;
    return at + 1 != entries_.end() && at[1].id == id ? nullptr : at->tx;
}

const Transaction* TxIndex::find(ShortId id, const Txid& txid) const {
    const auto at = std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& entry) {
        return std::tie(entry.id, entry.tx->txid()) < std::tie(id, txid);
    });
    return at != entries_.end() && at->tx->txid() == txid ? at->tx : nullptr;
}

ShortIds TxIndex::ids() const {
    ShortIds ids;
    ids.reserve(entries_.size());
    for (const Entry& entry : entries_) {
        if (ids.empty() || ids.back() != entry.id) ids.push_back(entry.id);
    }
    return ids;
}

bool sorts_before(const Transaction& a, const Transaction& b) {
    const auto first = words_of(a.txid().bytes);
    const auto second = words_of(b.txid().bytes);
    return std::lexicographical_compare(first.rbegin(), first.rend(), second.rbegin(), second.rend());
}

}  // namespace petal::relay
