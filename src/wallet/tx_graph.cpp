#include "wallet/tx_graph.hpp"

namespace petal::wallet {

void TxGraph::add(const Txid& txid, std::span<const OutPoint> inputs) {
    for (const OutPoint& input : inputs) children_.emplace(input.txid, txid);
}

void TxGraph::add(const Transaction& tx) {
    for (const TxInput& input : tx.inputs()) children_.emplace(input.previous.txid, tx.txid());
}

std::set<Txid> TxGraph::with_descendants(std::span<const Txid> roots) const {
    std::set<Txid> found;
    for (const Txid& root : roots) collect_descendants(root, found);
    return found;
}

std::vector<Txid> TxGraph::collect_descendants(const Txid& root, std::set<Txid>& found) const {
    if (!found.insert(root).second) return {};
    std::vector<Txid> queue{root};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        for (auto [child, end] = children_.equal_range(queue[next]); child != end; ++child) {
            if (found.insert(child->second).second) queue.push_back(child->second);
        }
    }
    return queue;
}

}  // namespace petal::wallet
