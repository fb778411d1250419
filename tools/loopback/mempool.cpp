#include "loopback/mempool.hpp"

namespace petal::loopback {

void Mempool::add(Transaction tx) {
    const Txid txid = tx.txid();
    if (entries_.contains(txid)) return;
    evict_conflicts(tx);
    for (const TxInput& input : tx.inputs()) spenders_[input.previous] = txid;
    entries_.emplace(txid, Entry{std::move(tx), arrivals_++});
}

void Mempool::remove(const Txid& txid) {
    std::vector<Txid> doomed{txid};
    while (!doomed.empty()) {
        const Txid parent = doomed.back();
        doomed.pop_back();
        if (!erase(parent)) continue;
        for (auto child = spenders_.lower_bound({parent, 0});
             child != spenders_.end() && child->first.txid == parent; ++child) {
            doomed.push_back(child->second);
        }
    }
}

void Mempool::confirm(const Block& block) {
    for (const Transaction& tx : block.transactions) {
        if (!erase(tx.txid())) evict_conflicts(tx);
    }
}

const Transaction* Mempool::find(const Txid& txid) const {
    const auto found = entries_.find(txid);
    return found == entries_.end() ? nullptr : &found->second.tx;
}

std::vector<Transaction> Mempool::transactions() const {
    std::map<std::uint64_t, const Transaction*> by_arrival;
    for (const auto& [txid, entry] : entries_) by_arrival[entry.arrival] = &entry.tx;
    std::vector<Transaction> ordered;
    ordered.reserve(by_arrival.size());
    for (const auto& [arrival, tx] : by_arrival) ordered.push_back(*tx);
    return ordered;
}

bool Mempool::erase(const Txid& txid) {
    const auto gone = entries_.extract(txid);
    if (!gone) return false;
    for (const TxInput& input : gone.mapped().tx.inputs()) spenders_.erase(input.previous);
    return true;
}

void Mempool::evict_conflicts(const Transaction& tx) {
    for (const TxInput& input : tx.inputs()) {
        if (const auto conflict = spenders_.find(input.previous); conflict != spenders_.end())
            remove(conflict->second);
    }
}

}  // namespace petal::loopback
