// Which unconfirmed transactions spend the outputs of which.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "petal/transaction.hpp"

namespace petal::wallet {

/// Finds what falls with a transaction. The caller decides which one loses a conflict.
class TxGraph {
public:
    /// Its parents may be added later, or never.
    void add(const Txid& txid, std::span<const OutPoint> inputs);
    void add(const Transaction& tx);

    /// These, and all that spend their outputs, directly or not.
    [[nodiscard]] std::set<Txid> with_descendants(std::span<const Txid> roots) const;
    /// Puts the root and its descendants in `found`, and does not walk on from any that was there already.
    /// Returns the new ones breadth first, with siblings in the order in which they were added.
    std::vector<Txid> collect_descendants(const Txid& root, std::set<Txid>& found) const;

private:
    std::multimap<Txid, Txid> children_;
};

}  // namespace petal::wallet
