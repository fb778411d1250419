// The proven facts: which outputs match the base filter, which transactions spend them, and which are ours.
//
// Blocks may come in any order and any number of times. A spend is recognised only once its coin is known, so
// the ledger is right when each block has been applied at least once after all the coins made before it; the
// scan sees to that. Decoys are recorded like our own coins, so that nothing a peer can see depends on which
// is which.
#pragma once

#include <optional>
#include <vector>

#include "petal/merkle_block.hpp"
#include "wallet/wallet_storage.hpp"
#include "wallet/watch_set.hpp"

namespace petal::wallet {

/// A verified proof on the best chain, with every transaction that it names.
struct MatchedBlock {
    BlockRef block;
    /// May be left empty if nothing matched.
    MerkleBlock proof;
    std::vector<MerkleBlock::Match> matches;
    /// One for each match.
    std::vector<Transaction> transactions;

    /// From a whole block, which has been checked, and the ascending positions of its matches.
    [[nodiscard]] static MatchedBlock of(const Block& whole, const BlockRef& block,
                                         std::span<const std::uint32_t> positions);
};

struct Findings {
    /// The block holds a coin, or a spend of a carried coin, that the ledger lacked.
    bool new_coin = false;
    bool new_spend = false;
    /// An index beyond those in use was paid.
    bool new_use = false;
    std::size_t own_transactions = 0;
    std::vector<HistoryEntry> changed;
};

/// What a reorg took out of the ledger.
struct Undone {
    std::vector<ConfirmedRecord> own;
    std::vector<PaymentRecord> payments;
};

class Ledger {
public:
    Ledger(WalletStorage& storage, const WatchSet& watch_set, Amount max_money);

    Findings apply(const MatchedBlock& block);
    Undone undo_above(Height height);

    /// Whether the proof lacks a transaction known to be in this block that pays the base filter, or spends a
    /// carried coin.
    [[nodiscard]] bool missing_payment(const MatchedBlock& block);
    [[nodiscard]] bool missing_spend(const MatchedBlock& block);

    /// The carry set for a scan that starts at this height, trimmed to the cap.
    [[nodiscard]] privacy::Trimmed carry_set(Height first);
    /// Makes a trim lasting, once the filter that lacks these coins is sent.
    void drop(const privacy::Trimmed& trimmed, Height first);
    /// Every carried coin that a block in this range could spend.
    [[nodiscard]] std::vector<OutPoint> coins_during(Height first, Height last);

    /// The highest block in which anything was found, or -1.
    [[nodiscard]] Height highest_block() const { return highest_block_; }

private:
    WalletStorage& storage_;
    const WatchSet& watch_set_;
    Amount max_money_;
    Height highest_block_;
};

}  // namespace petal::wallet
