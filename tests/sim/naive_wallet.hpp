// The right answer: a wallet that reads every transaction of every block. It shares no code with the real
// one.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "loopback/chain.hpp"
#include "petal/wallet.hpp"

namespace petal::sim {

class NaiveWallet {
public:
    using Owns = std::function<bool(const Bytes& script)>;

    /// Reads from `start` on. `blocks[h]` is the block at height h.
    NaiveWallet(const std::vector<loopback::BlockPtr>& blocks, Height start, Owns owns,
                const Network& network);

    [[nodiscard]] const std::vector<HistoryEntry>& history() const { return history_; }
    /// In the order of `Client::coins`, with no addresses.
    [[nodiscard]] std::vector<Coin> coins() const;
    [[nodiscard]] Balance balance() const;
    [[nodiscard]] bool is_coin(const OutPoint& outpoint) const { return made_.contains(outpoint); }
    /// The wallet's entries for these unconfirmed transactions, whose parents come first. They have no time.
    [[nodiscard]] std::map<Txid, HistoryEntry> pending(const std::vector<Transaction>& mempool) const;

private:
    /// Returns the transaction's entry, if it is the wallet's.
    std::optional<HistoryEntry> read(const Transaction& tx, Height height, bool mature);

    Owns owns_;
    std::vector<HistoryEntry> history_;
    std::map<OutPoint, Coin> made_;
    std::map<OutPoint, Coin> unspent_;
};

/// Transactions of one block. Where blocks are sorted, they go by generation among themselves.
[[nodiscard]] std::vector<Transaction> parents_first(std::vector<Transaction> transactions,
                                                     const PaymentRules& rules);

/// The blocks from genesis, which is null, to this one, which may be stale.
[[nodiscard]] std::vector<loopback::BlockPtr> blocks_to(const loopback::Chain& chain, const BlockHash& tip);

}  // namespace petal::sim
