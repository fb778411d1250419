// What a loopback node serves: blocks and a mempool, as a value with no I/O. It checks no rule but that
// blocks link up, so a test can serve a false chain as easily as a true one.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "chain/header_cursor.hpp"
#include "loopback/filter_index.hpp"
#include "loopback/mempool.hpp"
#include "loopback/samples.hpp"
#include "petal/network.hpp"

namespace petal::loopback {

using BlockPtr = std::shared_ptr<const Block>;

/// Copies are independent and share their blocks, so each simulated peer can have its own view.
class Chain {
public:
    /// Starts at the network's genesis block.
    explicit Chain(const Network& network);
    /// Starts at a block of which it knows no more than the anchor says.
    Chain(const Network& network, const Anchor& start);

    [[nodiscard]] const Network& network() const { return *network_; }
    [[nodiscard]] const Anchor& start() const { return start_; }
    [[nodiscard]] Height height() const { return start_.height + static_cast<Height>(active_.size()) - 1; }
    [[nodiscard]] const BlockHash& tip() const { return active_.back()->hash; }
    [[nodiscard]] std::uint32_t tip_time() const { return time_at(height()); }

    /// The height lies between the start's and the tip's.
    [[nodiscard]] const BlockHash& hash_at(Height height) const { return at(height).hash; }
    /// Likewise. Null for the start, unless its block was added.
    [[nodiscard]] const BlockPtr& block_at(Height height) const { return at(height).block; }
    /// Nothing if the block is stale or unknown.
    [[nodiscard]] std::optional<Height> height_of(const BlockHash& hash) const;
    /// Of an active or a stale block.
    [[nodiscard]] std::optional<Height> known_height(const BlockHash& hash) const;
    /// An active or a stale block, or null.
    [[nodiscard]] BlockPtr find(const BlockHash& hash) const;
    /// Of an active or a stale block above the start.
    [[nodiscard]] const BlockHash& parent_of(const BlockHash& hash) const;
    /// The true BIP158 filter of an active or a stale block.
    [[nodiscard]] const FilterIndex::Entry& filter_of(const BlockHash& hash) const;
    /// The height of the block's last active ancestor, itself included. Nothing if it is unknown.
    [[nodiscard]] std::optional<Height> fork_height(const BlockHash& hash) const;

    /// Takes a child of the tip, or the start's own block. Its transactions, and any that conflict with
    /// them, leave the mempool. Fails for any other block, and for one with no transaction.
    [[nodiscard]] Result<void> add(BlockPtr block);
    [[nodiscard]] Result<void> add(Block block);

    /// Mines and adds a block of a coinbase and these transactions, with the bits and version that the
    /// network requires; its target had better be easy. The default time is one spacing after the latest of
    /// the last 11 blocks. No two blocks share a coinbase, and equal calls on equal chains give equal blocks.
    BlockPtr mine(std::vector<Transaction> transactions = {}, const Bytes& coinbase_script = anyone_script(),
                  std::optional<std::uint32_t> time = {});
    void mine_empty(Height count);

    /// Makes this height the tip. The blocks above it become stale and are still served; their transactions
    /// do not return to the mempool by themselves.
    void rewind(Height new_height);

    [[nodiscard]] Mempool& mempool() { return mempool_; }
    [[nodiscard]] const Mempool& mempool() const { return mempool_; }

    /// What each mined coinbase pays.
    static constexpr Amount subsidy = 50 * satoshis_per_coin;

private:
    struct Entry {
        Height height = 0;
        BlockHash hash;
        BlockPtr block;
        /// Tells the miner the next bits. Unset from the first header that breaks a rule.
        std::optional<chain::HeaderCursor> rules;
    };
    using EntryPtr = std::shared_ptr<const Entry>;

    [[nodiscard]] const Entry& at(Height height) const { return *active_.at(height - start_.height); }
    [[nodiscard]] std::uint32_t time_at(Height height) const;
    [[nodiscard]] bool is_active(const Entry& entry) const;
    [[nodiscard]] BlockHeader next_header(std::optional<std::uint32_t> time) const;
    [[nodiscard]] Transaction coinbase_for(const BlockHeader& header,
                                           const std::vector<Transaction>& transactions,
                                           const Bytes& script) const;
    void append(BlockPtr block);

    /// Shared, so that the cursors' pointers to it hold in every copy.
    std::shared_ptr<const Network> network_;
    Anchor start_;
    std::vector<EntryPtr> active_;
    /// Active and stale.
    std::map<BlockHash, EntryPtr> known_;
    Mempool mempool_;
    std::shared_ptr<FilterIndex> filters_ = std::make_shared<FilterIndex>();
};

}  // namespace petal::loopback
