#include "wallet/unconfirmed_pool.hpp"

#include <algorithm>
#include <utility>

#include "wallet/tally.hpp"
#include "wallet/tx_graph.hpp"

namespace petal::wallet {
namespace {

constexpr std::chrono::minutes replacement_spreads_in{1};

/// Calls `visit` with each txid that `spenders` lists for the outpoint.
template <typename Visit>
void for_each_spender(const std::set<std::pair<OutPoint, Txid>>& spenders, const OutPoint& coin,
                      Visit visit) {
    for (auto it = spenders.lower_bound({coin, Txid{}}); it != spenders.end() && it->first == coin; ++it) {
        visit(it->second);
    }
}

/// Whether the pool would hold this whole even if it were a decoy. A reorg leaves us only our own
/// transactions, and those decide what is retired rather than expired; so what is fetched must not depend on
/// either kind.
bool held_alike(const UnconfirmedRecord& record) {
    return record.source != 0 && !record.retired;
}

}  // namespace

UnconfirmedPool::UnconfirmedPool(WalletStorage& storage, const WatchSet& watch_set, Amount max_money)
    : storage_(storage), watch_set_(watch_set), max_money_(max_money) {
    for (UnconfirmedRecord& record : storage_.unconfirmed()) {
        next_sequence_ = record.sequence + 1;
        Entry entry = describe(std::move(record));
        entry.stored = true;
        insert(std::move(entry));
    }
}

UnconfirmedRecord UnconfirmedPool::new_record(const Txid& txid, std::uint64_t source, UnixTime now) {
    return {.entry = {.txid = txid, .time = now},
            .sequence = next_sequence_++,
            .source = source,
            .last_offered = now};
}

UnconfirmedPool::Entry UnconfirmedPool::describe(const Transaction& tx, UnconfirmedRecord record) {
    Entry entry{std::move(record), {}, paid_out(tx, max_money_), source_of(tx, storage_.payment_rules())};
    entry.record.transaction = tx.encode(Witness::strip);
    entry.record.inputs = inputs_of(tx);
    if (!creditable(tx, max_money_)) return entry;
    for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
        const TxOutput& output = tx.outputs()[index];
        const ByteView script = locking_script(output.script, storage_.payment_rules());
        if (!watch_set_.base().matches_script(script)) continue;
        std::optional<Amount>& own_value = entry.matching_outputs[index];
        if (const std::optional<ScriptOrigin> origin = storage_.find_script(script)) {
            own_value = output.value;
            storage_.note_offered(*origin);
        }
    }
    return entry;
}

UnconfirmedPool::Entry UnconfirmedPool::describe(UnconfirmedRecord record) {
    const Result<Transaction> tx = Transaction::decode_stored(record.transaction);
    return tx ? describe(*tx, std::move(record)) : Entry{std::move(record)};
}

void UnconfirmedPool::on_growth() {
    for (auto& [txid, entry] : entries_) entry = describe(std::move(entry.record));
    unsettled_ |= !entries_.empty();
}

void UnconfirmedPool::insert(Entry entry) {
    const UnconfirmedRecord& record = entry.record;
    const Txid txid = record.entry.txid;
    for (const OutPoint& input : record.inputs) spenders_.emplace(input, txid);
    Share& share = shares_[record.source];
    share.entries.emplace(record.sequence, txid);
    share.bytes += record.transaction.size();
    bytes_ += record.transaction.size();
    entries_.emplace(txid, std::move(entry));
    unsettled_ = true;
}

UnconfirmedPool::Entries::iterator UnconfirmedPool::erase(Entries::iterator entry) {
    const UnconfirmedRecord& record = entry->second.record;
    for (const OutPoint& input : record.inputs) spenders_.erase({input, entry->first});
    Share& share = shares_.at(record.source);
    share.entries.erase(record.sequence);
    share.bytes -= record.transaction.size();
    if (share.entries.empty()) shares_.erase(record.source);
    bytes_ -= record.transaction.size();
    storage_.erase_unconfirmed(entry->first);
    unsettled_ = true;
    return entries_.erase(entry);
}

UnconfirmedPool::Entries::iterator UnconfirmedPool::expire(Entries::iterator entry) {
    if (const UnconfirmedRecord& record = entry->second.record; record.ours) {
        expired_.push_back(record.entry);
        expired_.back().state = TxState::expired;
    }
    return erase(entry);
}

void UnconfirmedPool::make_room() {
    while (entries_.size() > max_entries || bytes_ > max_bytes) {
        const bool by_count = entries_.size() > max_entries;
        const auto weight = [&](const Share& share) { return by_count ? share.entries.size() : share.bytes; };
        const auto largest = std::max_element(
            shares_.begin(), shares_.end(),
            [&](const auto& a, const auto& b) { return weight(a.second) < weight(b.second); });
        expire(entries_.find(largest->second.entries.begin()->second));
    }
}

std::optional<UnconfirmedPool::Entry> UnconfirmedPool::consider(const Transaction& tx, std::uint64_t source,
                                                                UnixTime now, bool keep_decoys) {
    if (source_of(tx, storage_.payment_rules()) != CoinSource::payment ||
        tx.stripped_size() > max_transaction_bytes || !creditable(tx, max_money_))
        return std::nullopt;
    std::vector<OutPoint> inputs = inputs_of(tx);
    std::sort(inputs.begin(), inputs.end());
    if (std::adjacent_find(inputs.begin(), inputs.end()) != inputs.end()) return std::nullopt;

    bool relevant = false;
    for (const OutPoint& input : inputs) {
        const std::optional<CoinState> coin = storage_.find_coin(input);
        if (coin && coin->spent_by == tx.txid()) return std::nullopt;
        relevant |= (coin && (keep_decoys || coin->own_value)) || bears_on_entry(input, keep_decoys);
    }
    for (const TxOutput& output : tx.outputs()) {
        const ByteView script = locking_script(output.script, storage_.payment_rules());
        relevant = relevant || (watch_set_.base().matches_script(script) &&
                                (keep_decoys || storage_.find_script(script)));
    }
    if (!relevant || storage_.has_payment(tx.txid())) return std::nullopt;
    return describe(tx, new_record(tx.txid(), source, now));
}

void UnconfirmedPool::insert_newest(Entry entry) {
    if (const auto earlier = entries_.find(entry.record.entry.txid); earlier != entries_.end()) {
        entry.record.entry = earlier->second.record.entry;
        entry.record.ours = earlier->second.record.ours;
        entry.record.beaten_at = earlier->second.record.beaten_at;
        erase(earlier);
    }
    insert(std::move(entry));
    make_room();
}

std::vector<OutPoint> UnconfirmedPool::add(const Transaction& tx, std::uint64_t source, UnixTime now) {
    if (note_offer(tx.txid(), now)) return {};
    std::optional<Entry> entry = consider(tx, source, now, true);
    if (!entry) return {};
    const auto earlier = entries_.find(tx.txid());
    const bool beaten = earlier != entries_.end() && earlier->second.record.beaten_at;
    std::vector<OutPoint> watched = beaten ? std::vector<OutPoint>{} : watched_inputs(*entry);
    insert_newest(std::move(*entry));
    return watched;
}

void UnconfirmedPool::add_unfiltered(const Transaction& tx, std::uint64_t source, UnixTime now) {
    // A peer that lags may offer a transaction after another has offered its replacement. So a second offer
    // changes the order only if it comes from the peer that offered the later one.
    if (note_offer(tx.txid(), now) && !replaced_by_source(entries_.at(tx.txid()), source)) return;
    std::optional<Entry> entry = consider(tx, source, now, false);
    if (!entry) return;

    // No peer can be asked again, so this is all that keeps a replaced transaction from coming back to life
    // when its replacement is itself replaced through another input.
    const auto conflicts = [&](const OutPoint& input) {
        const auto spender = spenders_.lower_bound({input, Txid{}});
        return spender != spenders_.end() && spender->first == input;
    };
    if (std::any_of(entry->record.inputs.begin(), entry->record.inputs.end(), conflicts)) {
        for (const Txid& loser : conflicted()) {
            Entry& lost = entries_.at(loser);
            if (lost.record.last_offered + replacement_spreads_in < now) retire(lost);
        }
    }
    insert_newest(std::move(*entry));
}

bool UnconfirmedPool::replaced_by_source(const Entry& entry, std::uint64_t source) const {
    bool replaced = false;
    for (const OutPoint& input : entry.record.inputs) {
        for_each_spender(spenders_, input, [&](const Txid& txid) {
            const UnconfirmedRecord& other = entries_.at(txid).record;
            replaced |= other.sequence > entry.record.sequence && other.source == source;
        });
    }
    return replaced;
}

void UnconfirmedPool::retire(Entry& entry) {
    entry.record.retired = true;
    entry.stored = false;
    unsettled_ = true;
}

bool UnconfirmedPool::note_offer(const Txid& txid, UnixTime now) {
    const auto found = entries_.find(txid);
    if (found == entries_.end()) return false;
    Entry& entry = found->second;
    entry.record.last_offered = now;
    entry.stored = false;
    unsettled_ = true;
    return held_alike(entry.record);
}

bool UnconfirmedPool::bears_on_entry(const OutPoint& input, bool keep_decoys) const {
    const auto parent = entries_.find(input.txid);
    bool bears = parent != entries_.end() && (!keep_decoys || held_alike(parent->second.record)) &&
                 parent->second.matching_outputs.contains(input.index);
    for_each_spender(spenders_, input, [&](const Txid& txid) {
        const Entry& conflict = entries_.at(txid);
        const std::vector<OutPoint> watched = watched_inputs(conflict);
        bears |= !keep_decoys || held_alike(conflict.record) ||
                 std::find(watched.begin(), watched.end(), input) != watched.end();
    });
    return bears;
}

bool UnconfirmedPool::any_not_offered_since(UnixTime time) const {
    return std::any_of(entries_.begin(), entries_.end(), [&](const auto& entry) {
        // Peers see the answer, so an undone spend, which only its owner holds, must not count.
        const UnconfirmedRecord& record = entry.second.record;
        return record.last_offered < time && (held_alike(record) || !watched_inputs(entry.second).empty());
    });
}

void UnconfirmedPool::expire(UnixTime not_offered_since) {
    const std::set<Txid> losers = conflicted();
    for (auto it = entries_.begin(); it != entries_.end();) {
        Entry& entry = it->second;
        if (entry.record.retired || entry.record.last_offered >= not_offered_since) {
            ++it;
        } else if (losers.contains(it->first)) {
            retire(entry);
            ++it;
        } else {
            it = expire(it);
        }
    }
}

void UnconfirmedPool::on_block(std::span<const Transaction> confirmed, Height height) {
    for (const Transaction& tx : confirmed) {
        const auto in_ledger = [&](const Txid& txid) {
            return txid == tx.txid() && storage_.find_confirmed(txid);
        };
        std::erase_if(expired_, [&](const HistoryEntry& entry) { return in_ledger(entry.txid); });
        if (entries_.empty()) continue;
        if (const auto entry = entries_.find(tx.txid()); entry != entries_.end()) {
            // It may have been ours only by a coin that the ledger lacks, such as one from before the
            // birthday.
            if (in_ledger(tx.txid())) {
                erase(entry);
            } else {
                expire(entry);
            }
        }
        for (const TxInput& input : tx.inputs()) {
            for_each_spender(spenders_, input.previous, [&](const Txid& conflict) {
                Entry& entry = entries_.at(conflict);
                entry.record.beaten_at = height;
                entry.stored = false;
            });
        }
        unsettled_ = true;
    }
}

void UnconfirmedPool::on_reorg(Height fork_height, const Undone& undone, UnixTime now) {
    for (auto& [txid, entry] : entries_) {
        if (entry.record.beaten_at <= fork_height) continue;
        entry.record.beaten_at.reset();
        entry.stored = false;
    }
    for (const ConfirmedRecord& own : undone.own) {
        // It starts as the history last showed it, so that `settle` reports what became of it.
        UnconfirmedRecord record = new_record(own.entry.txid, 0, now);
        record.entry = own.entry;
        record.ours = true;
        insert(describe(Transaction::decode_stored(own.transaction).value(), std::move(record)));
    }
    for (const PaymentRecord& payment : undone.payments) {
        if (entries_.contains(payment.txid)) continue;
        Entry outline{new_record(payment.txid, 0, now)};
        outline.record.inputs = payment.inputs;
        insert(std::move(outline));
    }
    unsettled_ = true;
    make_room();
}

std::optional<Transaction> UnconfirmedPool::find(const Txid& txid) const {
    const auto found = entries_.find(txid);
    if (found == entries_.end() || !held_alike(found->second.record)) return std::nullopt;
    return Transaction::decode_stored(found->second.record.transaction).value();
}

std::vector<OutPoint> UnconfirmedPool::watched_inputs(const Entry& entry) {
    const UnconfirmedRecord& record = entry.record;
    const bool pays_base = !entry.matching_outputs.empty() || record.transaction.empty();
    if (!pays_base || record.retired || record.beaten_at) return {};
    const std::size_t count = std::min(record.inputs.size(), watched_input_count);
    return {record.inputs.begin(), record.inputs.begin() + static_cast<std::ptrdiff_t>(count)};
}

std::vector<OutPoint> UnconfirmedPool::watched_inputs() const {
    std::vector<OutPoint> inputs;
    for (const auto& [txid, entry] : entries_) {
        for (const OutPoint& input : watched_inputs(entry)) inputs.push_back(input);
    }
    return inputs;
}

std::set<Txid> UnconfirmedPool::conflicted() {
    TxGraph graph;
    for (const auto& [txid, entry] : entries_) graph.add(txid, entry.record.inputs);
    std::set<Txid> losers;
    const auto lose = [&](const Txid& txid) { graph.collect_descendants(txid, losers); };

    std::map<std::int64_t, const Entry*, std::greater<>> newest_first;
    for (const auto& [txid, entry] : entries_) {
        const std::vector<OutPoint>& inputs = entry.record.inputs;
        const bool input_spent = std::any_of(inputs.begin(), inputs.end(), [&](const OutPoint& input) {
            const std::optional<CoinState> coin = storage_.find_coin(input);
            return coin && coin->spent_by;
        });
        if (input_spent || entry.source != CoinSource::payment || entry.record.retired ||
            entry.record.beaten_at)
            lose(txid);
        newest_first.emplace(entry.record.sequence, &entry);
    }
    for (const auto& [sequence, entry] : newest_first) {
        const Txid& winner = entry->record.entry.txid;
        if (losers.contains(winner)) continue;
        for (const OutPoint& input : entry->record.inputs) {
            for_each_spender(spenders_, input, [&](const Txid& conflict) {
                if (conflict != winner) lose(conflict);
            });
        }
    }
    return losers;
}

std::vector<HistoryEntry> UnconfirmedPool::settle() {
    if (!std::exchange(unsettled_, false)) return {};
    std::vector<HistoryEntry> changes = std::exchange(expired_, {});
    const std::set<Txid> losers = conflicted();
    std::map<std::int64_t, HistoryEntry> changed_in_order;
    for (auto& [txid, entry] : entries_) {
        UnconfirmedRecord& record = entry.record;
        Tally tally;
        for (const auto& [index, own_value] : entry.matching_outputs) {
            if (own_value) tally.receive(*own_value);
        }
        for (const OutPoint& input : record.inputs) {
            std::optional<Amount> own_value;
            if (const auto parent = entries_.find(input.txid); parent != entries_.end()) {
                const auto output = parent->second.matching_outputs.find(input.index);
                if (output != parent->second.matching_outputs.end()) own_value = output->second;
            } else if (const std::optional<CoinState> coin = storage_.find_coin(input)) {
                own_value = coin->own_value;
            }
            if (own_value) tally.spend(*own_value);
        }

        const HistoryEntry settled{txid,
                                   losers.contains(txid) ? TxState::conflicted : TxState::pending,
                                   std::nullopt,
                                   record.entry.time,
                                   0,
                                   tally.amount(),
                                   tally.fee(record.inputs.size(), entry.paid_out),
                                   record.last_offered};
        const bool changed = settled != record.entry || tally.ours() != record.ours;
        if (changed && (tally.ours() || record.ours)) {
            HistoryEntry& change = changed_in_order[record.sequence] = settled;
            if (!tally.ours()) change.state = TxState::expired;
        }
        record.entry = settled;
        record.ours = tally.ours();
        if (changed || !entry.stored) storage_.put_unconfirmed(record);
        entry.stored = true;
    }
    for (const auto& [sequence, change] : changed_in_order) changes.push_back(change);
    return changes;
}

}  // namespace petal::wallet
