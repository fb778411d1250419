// What unfiltered relay has brought lately, whoever's it is, in bounded memory.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>

#include "base/time.hpp"
#include "petal/transaction.hpp"

namespace petal::mempool {

class RecentTransactions {
public:
    /// Txids are kept for one or two generations. The older is forgotten when the newer is this large or old.
    static constexpr std::size_t generation_size = 50'000;
    static constexpr Duration generation_age = std::chrono::minutes(10);
    /// The newest are kept whole too, up to about this much memory.
    static constexpr std::size_t max_bytes = 4'000'000;

    void add(const Transaction& tx, Instant now);
    [[nodiscard]] bool contains(const Txid& txid, Instant now);
    /// Null unless it is among those kept whole.
    [[nodiscard]] const Transaction* find(const Txid& txid) const;

private:
    void age(Instant now);

    /// The first 64 bits of each txid. Only a transaction that arrived is entered, so to hide another behind
    /// it would take a second preimage.
    std::set<std::uint64_t> newer_;
    std::set<std::uint64_t> older_;
    Instant newer_since_;

    std::map<Txid, Transaction> whole_;
    std::deque<Txid> oldest_first_;
    std::size_t bytes_ = 0;
};

}  // namespace petal::mempool
