// Finds the wallet's own transactions in whole blocks, for the scan that sends peers no filter.
#pragma once

#include <unordered_set>

#include "petal/compact_filter.hpp"
#include "wallet/ledger.hpp"

namespace petal::wallet {

class BlockReader {
public:
    struct Reading {
        MatchedBlock own;
        /// What the block's compact filter must hold: the scripts that it pays, and those of ours that it
        /// spends.
        ScriptSet certain_scripts;
    };

    BlockReader(WalletStorage& storage, const WatchSet& watch_set);

    /// Every script that is watched now.
    [[nodiscard]] const ScriptSet& scripts();
    /// The coins made before this block are in the ledger.
    [[nodiscard]] Reading read(const Block& block, const BlockRef& place);
    /// The same, where there is no filter to check.
    [[nodiscard]] MatchedBlock own_in(const Block& block, const BlockRef& place) {
        return match(block, place, nullptr);
    }

private:
    [[nodiscard]] MatchedBlock match(const Block& block, const BlockRef& place, ScriptSet* certain);

    WalletStorage& storage_;
    const WatchSet& watch_set_;
    ScriptSet scripts_;
    std::optional<std::uint64_t> scripts_version_;
    /// The start of each txid that has ever paid the wallet. It spares a look-up for almost every input.
    std::unordered_set<std::uint64_t> paying_txids_;
};

}  // namespace petal::wallet
