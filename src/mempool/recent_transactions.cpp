#include "mempool/recent_transactions.hpp"

#include <utility>

#include "base/codec.hpp"

namespace petal::mempool {
namespace {

std::uint64_t short_id(const Txid& txid) {
    return Reader(txid.bytes).integer<std::uint64_t>();
}

/// A peer may send witnesses though it was not asked for them.
std::size_t memory_of(const Transaction& tx) {
    constexpr std::size_t per_allocation = 64;
    std::size_t bytes =
        tx.stripped_size() + per_allocation * (4 + 2 * tx.inputs().size() + tx.outputs().size());
    for (const TxInput& input : tx.inputs()) bytes += input.witness.size();
    return bytes;
}

}  // namespace

void RecentTransactions::age(Instant now) {
    if (newer_.size() < generation_size && now < newer_since_ + generation_age) return;
    older_ = std::exchange(newer_, {});
    if (now >= newer_since_ + 2 * generation_age) older_.clear();
    newer_since_ = now;
}

void RecentTransactions::add(const Transaction& tx, Instant now) {
    age(now);
    newer_.insert(short_id(tx.txid()));
    if (memory_of(tx) > max_bytes / 8 || !whole_.emplace(tx.txid(), tx).second) return;
    oldest_first_.push_back(tx.txid());
    for (bytes_ += memory_of(tx); bytes_ > max_bytes; oldest_first_.pop_front())
        bytes_ -= memory_of(whole_.extract(oldest_first_.front()).mapped());
}

bool RecentTransactions::contains(const Txid& txid, Instant now) {
    age(now);
    return newer_.contains(short_id(txid)) || older_.contains(short_id(txid));
}

const Transaction* RecentTransactions::find(const Txid& txid) const {
    const auto found = whole_.find(txid);
    return found == whole_.end() ? nullptr : &found->second;
}

}  // namespace petal::mempool
