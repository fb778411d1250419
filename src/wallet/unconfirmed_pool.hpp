// Matches that are in no block. They rest on a peer's word, so they never touch the ledger: no entry here can
// add to, lock or hide a confirmed coin.
//
// Decoys are held, watched, evicted and expired exactly as our own are. The pool is bounded, and a flood
// evicts only what its own source offered.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "wallet/ledger.hpp"

namespace petal::wallet {

class UnconfirmedPool {
public:
    static constexpr std::size_t max_entries = 1000;
    static constexpr std::size_t max_bytes = 2'000'000;
    /// The most that a node relays.
    static constexpr std::size_t max_transaction_bytes = 100'000;

    UnconfirmedPool(WalletStorage& storage, const WatchSet& watch_set, Amount max_money);

    /// Takes a relayed transaction if it pays the base filter, spends a carried coin, or bears on an entry.
    /// Returns the outpoints to watch for conflicts with it.
    std::vector<OutPoint> add(const Transaction& tx, std::uint64_t source, UnixTime now);
    /// The same where no peer can see what is kept: it takes no decoy. Each source's transactions come in the
    /// order of its announcements, those that another source sent included.
    void add_unfiltered(const Transaction& tx, std::uint64_t source, UnixTime now);
    /// Notes that a peer offers this. Returns whether the pool has it, so that it need not be fetched.
    bool note_offer(const Txid& txid, UnixTime now);
    [[nodiscard]] bool any_not_offered_since(UnixTime time) const;
    /// Ends every entry that no peer has offered since this time.
    void expire(UnixTime not_offered_since);

    void on_block(std::span<const Transaction> confirmed, Height height);
    void on_reorg(Height fork_height, const Undone& undone, UnixTime now);
    /// More scripts are watched, which an entry may pay. No peer will send it again.
    void on_growth();

    /// BIP37 lets a node leave out of a filtered block what it has already relayed.
    [[nodiscard]] std::optional<Transaction> find(const Txid& txid) const;
    /// What every filter must hold for a double-spend of an entry to match.
    [[nodiscard]] std::vector<OutPoint> watched_inputs() const;

    [[nodiscard]] bool unsettled() const { return unsettled_; }
    /// Works out each entry's state and amount, stores what changed, and returns the wallet's own changes.
    std::vector<HistoryEntry> settle();

private:
    struct Entry {
        UnconfirmedRecord record;
        /// The indexes of outputs that match the base filter, with the value of each that is ours.
        std::map<std::uint32_t, std::optional<Amount>> matching_outputs;
        Amount paid_out = 0;
        CoinSource source = CoinSource::payment;
        bool stored = false;
    };
    using Entries = std::map<Txid, Entry>;

    [[nodiscard]] Entry describe(const Transaction& tx, UnconfirmedRecord record);
    [[nodiscard]] Entry describe(UnconfirmedRecord record);
    [[nodiscard]] UnconfirmedRecord new_record(const Txid& txid, std::uint64_t source, UnixTime now);
    /// Whether a transaction with this input spends an entry, or conflicts with one. Where decoys are kept,
    /// only entries that a decoy would have left count.
    [[nodiscard]] bool bears_on_entry(const OutPoint& input, bool keep_decoys) const;
    /// Nothing if it is not worth keeping.
    [[nodiscard]] std::optional<Entry> consider(const Transaction& tx, std::uint64_t source, UnixTime now,
                                                bool keep_decoys);
    /// Ranks it above every entry, its own earlier one included.
    void insert_newest(Entry entry);
    /// Whether this source offered a later entry that conflicts with it.
    [[nodiscard]] bool replaced_by_source(const Entry& entry, std::uint64_t source) const;
    void retire(Entry& entry);
    void insert(Entry entry);
    Entries::iterator erase(Entries::iterator entry);
    Entries::iterator expire(Entries::iterator entry);
    void make_room();
    [[nodiscard]] std::set<Txid> conflicted();
    [[nodiscard]] static std::vector<OutPoint> watched_inputs(const Entry& entry);

    WalletStorage& storage_;
    const WatchSet& watch_set_;
    Amount max_money_;
    Entries entries_;
    /// Each input of each entry.
    std::set<std::pair<OutPoint, Txid>> spenders_;
    /// Each source's entries, oldest first, and their weight against the bounds.
    struct Share {
        std::map<std::int64_t, Txid> entries;
        std::size_t bytes = 0;
    };
    std::map<std::uint64_t, Share> shares_;
    std::size_t bytes_ = 0;
    std::int64_t next_sequence_ = 1;
    std::vector<HistoryEntry> expired_;
    bool unsettled_ = false;
};

}  // namespace petal::wallet
