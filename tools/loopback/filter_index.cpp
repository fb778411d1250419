#include "loopback/filter_index.hpp"

#include "loopback/chain.hpp"

namespace petal::loopback {

const FilterIndex::Entry& FilterIndex::at(const Chain& chain, const BlockHash& hash) {
    const std::lock_guard lock(mutex_);
    Hash256 previous{};
    std::vector<BlockHash> missing;
    for (BlockHash next = hash;; next = chain.parent_of(next)) {
        if (const auto found = entries_.find(next); found != entries_.end()) {
            previous = found->second.header;
            break;
        }
        missing.push_back(next);
        if (next == chain.start().hash) break;
    }
    for (; !missing.empty(); missing.pop_back()) {
        const BlockPtr block = chain.find(missing.back());
        CompactFilter filter = block ? index(block) : CompactFilter::of(missing.back(), {});
        const Hash256 header = filter.header(previous);
        entries_.emplace(missing.back(), Entry{std::move(filter), previous, header});
        previous = header;
    }
    return entries_.at(hash);
}

CompactFilter FilterIndex::index(const BlockPtr& block) {
    Block admitted{block->header, {}};
    std::vector<Bytes> spent_scripts;
    for (const Transaction& tx : block->transactions) {
        transactions_.try_emplace(tx.txid(), block, &tx);
        if (omit_ && omit_(tx)) continue;
        admitted.transactions.push_back(tx);
        for (const TxInput& input : tx.inputs()) {
            const auto parent = transactions_.find(input.previous.txid);
            if (parent != transactions_.end() && input.previous.index < parent->second->outputs().size()) {
                spent_scripts.push_back(parent->second->outputs()[input.previous.index].script);
            }
        }
    }
    return CompactFilter::build(admitted, spent_scripts);
}

}  // namespace petal::loopback
