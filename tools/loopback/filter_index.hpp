// A loopback node's BIP158 filters, each computed when it is first asked for.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "petal/compact_filter.hpp"

namespace petal::loopback {

class Chain;

/// A block's filter never changes, so copies of a chain share one index, on any thread.
///
/// An input brings a script only if it spends an output of an indexed block, as made-up inputs do not. The
/// filter headers begin at the chain's start, whose filter is empty unless its block was added.
class FilterIndex {
public:
    struct Entry {
        CompactFilter filter;
        Hash256 previous_header;
        Hash256 header;
    };

    /// The filters leave out what a transaction pays and spends, if `omit` holds for it.
    explicit FilterIndex(std::function<bool(const Transaction&)> omit = {}) : omit_(std::move(omit)) {}

    /// Of an active or a stale block of the chain. The entry lives as long as the index.
    [[nodiscard]] const Entry& at(const Chain& chain, const BlockHash& hash);

private:
    [[nodiscard]] CompactFilter index(const std::shared_ptr<const Block>& block);

    std::function<bool(const Transaction&)> omit_;
    std::mutex mutex_;
    std::map<BlockHash, Entry> entries_;
    /// Each keeps its block alive.
    std::map<Txid, std::shared_ptr<const Transaction>> transactions_;
};

}  // namespace petal::loopback
