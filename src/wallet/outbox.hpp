// The transactions that the app has given to be broadcast, and what they do to the wallet.
//
// Only what happened is stored. Whether a broadcast is confirmed or conflicted is worked out from the ledger
// each time, so a reorg needs no bookkeeping here, and any process may add a broadcast while another syncs.
// The app's word and proofs decide what is live; a peer's word never does.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "wallet/wallet_storage.hpp"

namespace petal::wallet {

struct OutgoingRecord : BroadcastRecord {
    BroadcastState state = BroadcastState::queued;
    /// Set when confirmed.
    std::optional<Height> height;
    /// Set unless it is confirmed, or neither pays nor spends the wallet's money.
    std::optional<HistoryEntry> entry;

    /// Whether it may yet confirm.
    [[nodiscard]] bool live() const { return state < BroadcastState::confirmed; }
    [[nodiscard]] std::optional<Amount> fee() const { return entry ? entry->fee : std::nullopt; }
    [[nodiscard]] Broadcast summary() const { return {transaction.txid(), state, live() ? note : ""}; }
};

/// The records as they stood when it was made.
class Outbox {
public:
    explicit Outbox(WalletStorage& storage);

    /// Oldest first.
    [[nodiscard]] const std::vector<OutgoingRecord>& all() const { return all_; }
    /// Null if it is not here.
    [[nodiscard]] const OutgoingRecord* find(const Txid& txid) const;
    [[nodiscard]] bool has_unconfirmed() const;
    /// The inputs of the live broadcasts.
    [[nodiscard]] std::set<OutPoint> locked_coins() const;
    /// The live broadcasts whose outputs this one spends, directly or not, each after its parents.
    [[nodiscard]] std::vector<Transaction> ancestors(const Transaction& tx) const;
    /// The wallet's history outside blocks, in the order seen: broadcasts and relayed transactions, each
    /// once. What peers relay loses any conflict with a live broadcast.
    [[nodiscard]] std::vector<HistoryEntry> unconfirmed_history(WalletStorage& storage) const;

    /// Takes a transaction of the wallet's that has just confirmed, and records the conflict in each
    /// broadcast with which it shares somebody else's coin. Returns whether there were any.
    bool note_conflict(const Txid& confirmed, WalletStorage& storage) const;

private:
    void judge(WalletStorage& storage);
    void describe(OutgoingRecord& outgoing, WalletStorage& storage) const;
    [[nodiscard]] const UnconfirmedRecord* relayed(const Txid& txid) const;

    std::vector<OutgoingRecord> all_;
    std::map<Txid, std::size_t> positions_;
    /// Read only if some broadcast is unconfirmed.
    std::vector<UnconfirmedRecord> relayed_;
};

/// Stores a broadcast, which replaces each earlier one that spends one of its coins. Refuses a transaction
/// that no node would relay, whose coin is known to be spent, or that nodes would not take in place of a live
/// one; the caller must then not commit.
[[nodiscard]] Result<void> queue_broadcast(WalletStorage& storage, const Transaction& tx,
                                           const Network& network, UnixTime now);
/// Asks every sync, running or to come, to send it.
void request_sending(WalletStorage& storage, const Txid& txid);
/// Forgets an unconfirmed broadcast, and those that spend its outputs.
[[nodiscard]] Result<void> abandon_broadcast(WalletStorage& storage, const Txid& txid);

}  // namespace petal::wallet
