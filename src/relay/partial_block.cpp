#include "relay/partial_block.hpp"

#include <algorithm>

#include "relay/messages.hpp"

namespace petal::relay {

PartialBlock::PartialBlock(const BlockHeader& header, ShortIds ids, Order order, std::size_t max_bytes)
    : header_(header),
      ids_(std::move(ids)),
      slots_(ids_.size(), gap),
      order_(order),
      room_(witness_scale * max_bytes) {}

PartialBlock::PartialBlock(const BlockHeader& header, std::vector<Txid> txids, std::size_t max_bytes)
    : header_(header),
      ids_(txids.size()),
      txids_(std::move(txids)),
      slots_(txids_.size(), gap),
      room_(witness_scale * max_bytes) {
    std::transform(txids_.begin(), txids_.end(), ids_.begin(), xthin_id);
}

void PartialBlock::fill(const TxIndex& index) {
    found_.reserve(std::min(slots_.size(), found_.size() + index.size()));
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        if (slots_[i] != gap) continue;
        const Transaction* tx = txids_.empty() ? index.find(ids_[i]) : index.find(ids_[i], txids_[i]);
        if (tx == nullptr) continue;
        const std::uint64_t weight = witness_scale * tx->stripped_size() + witness_size(*tx);
        if (weight > room_) continue;
        room_ -= weight;
        slots_[i] = static_cast<std::uint32_t>(found_.size());
        found_.push_back(*tx);
    }
}

ShortIds PartialBlock::missing() const {
    ShortIds gaps;
    for (std::size_t i = 0; i < slots_.size(); ++i) {
        if (slots_[i] == gap) gaps.push_back(ids_[i]);
    }
    std::sort(gaps.begin(), gaps.end());
    gaps.erase(std::unique(gaps.begin(), gaps.end()), gaps.end());
    return gaps;
}

std::optional<Block> PartialBlock::finish() && {
    std::vector<Transaction*> order;
    order.reserve(slots_.size());
    for (const std::uint32_t slot : slots_) {
        if (slot == gap) return std::nullopt;
        order.push_back(&found_[slot]);
    }
    if (order_ == Order::by_txid) {
        const auto rest = std::partition(order.begin(), order.end(),
                                         [](const Transaction* tx) { return tx->is_coinbase(); });
        std::sort(rest, order.end(),
                  [](const Transaction* a, const Transaction* b) { return sorts_before(*a, *b); });
    }
    Block block{header_, {}};
    block.transactions.reserve(order.size());
    for (Transaction* tx : order) block.transactions.push_back(std::move(*tx));
    return block;
}

}  // namespace petal::relay
