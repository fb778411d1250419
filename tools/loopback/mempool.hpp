// A loopback node's unconfirmed transactions. There is no policy: the newer of two conflicting transactions
// always wins.
#pragma once

#include <map>
#include <vector>

#include "petal/block.hpp"

namespace petal::loopback {

class Mempool {
public:
    /// Evicts whatever spends one of its inputs, with descendants. Does nothing if it is already here.
    void add(Transaction tx);
    /// Evicts it and its descendants, if it is here.
    void remove(const Txid& txid);
    /// The block's transactions leave, and their children stay. Those that conflict with them are
    /// evicted, with their descendants.
    void confirm(const Block& block);

    /// Null if it is not here. The pointer lives until the transaction leaves.
    [[nodiscard]] const Transaction* find(const Txid& txid) const;
    /// In the order added, so ready to mine.
    [[nodiscard]] std::vector<Transaction> transactions() const;
    [[nodiscard]] std::size_t size() const { return entries_.size(); }

private:
    struct Entry {
        Transaction tx;
        std::uint64_t arrival = 0;
    };

    /// Removes it alone, and says whether it was here.
    bool erase(const Txid& txid);
    void evict_conflicts(const Transaction& tx);

    std::map<Txid, Entry> entries_;
    std::map<OutPoint, Txid> spenders_;
    std::uint64_t arrivals_ = 0;
};

}  // namespace petal::loopback
