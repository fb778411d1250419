// A block that is being put together from short IDs.
#pragma once

#include <optional>

#include "relay/short_ids.hpp"

namespace petal::relay {

/// It copies each transaction once, and later moves it into the block.
class PartialBlock {
public:
    enum class Order : std::uint8_t { as_listed, by_txid };

    /// The IDs are distinct, and there is at least one.
    PartialBlock(const BlockHeader& header, ShortIds ids, Order order, std::size_t max_bytes);
    /// Takes only transactions with these very txids, so their Xthin IDs may collide.
    PartialBlock(const BlockHeader& header, std::vector<Txid> txids, std::size_t max_bytes);

    /// Fills the gaps that it can. One that would take the block past `max_bytes` stays a gap. A byte of
    /// witness counts as a quarter, as in BIP141.
    void fill(const TxIndex& index);
    /// The IDs of the gaps: ascending, and each once.
    [[nodiscard]] ShortIds missing() const;
    /// Nothing while there is a gap. The block is not yet checked.
    [[nodiscard]] std::optional<Block> finish() &&;

private:
    static constexpr std::uint32_t gap = 0xffffffff;

    BlockHeader header_;
    ShortIds ids_;
    /// Empty unless they are known.
    std::vector<Txid> txids_;
    /// For each ID, its place in `found_`, or `gap`. Room for a transaction is taken only once it is there.
    std::vector<std::uint32_t> slots_;
    std::vector<Transaction> found_;
    Order order_ = Order::as_listed;
    /// In weight units.
    std::uint64_t room_;
};

}  // namespace petal::relay
