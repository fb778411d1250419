#include "broadcast/outbox_events.hpp"

#include <utility>

namespace petal::broadcast {

OutboxEvents::OutboxEvents(const wallet::Outbox& outbox, wallet::WalletStorage& storage)
    : had_unconfirmed_(outbox.has_unconfirmed()) {
    for (const wallet::OutgoingRecord& outgoing : outbox.all())
        broadcasts_.emplace(outgoing.transaction.txid(), outgoing.summary());
    for (const HistoryEntry& entry : outbox.unconfirmed_history(storage)) entries_.emplace(entry.txid, entry);
}

void OutboxEvents::note_told(const std::vector<Event>& events) {
    for (const Event& event : events) {
        const auto* changed = std::get_if<TransactionChanged>(&event);
        if (changed == nullptr) continue;
        if (const HistoryEntry& entry = changed->entry; entry.height || entry.state == TxState::expired) {
            entries_.erase(entry.txid);
        } else {
            entries_[entry.txid] = entry;
        }
    }
}

void OutboxEvents::revise_history(std::vector<Event>& events, const wallet::Outbox& outbox,
                                  wallet::WalletStorage& storage) {
    const std::vector<HistoryEntry> history = outbox.unconfirmed_history(storage);
    std::map<Txid, HistoryEntry> present;
    for (const HistoryEntry& entry : history) present.emplace(entry.txid, entry);
    std::erase_if(events, [&](const Event& event) {
        const auto* changed = std::get_if<TransactionChanged>(&event);
        return changed != nullptr && !changed->entry.height && present.contains(changed->entry.txid);
    });
    note_told(events);

    for (auto [txid, entry] : entries_) {
        entry.state = TxState::expired;
        if (!present.contains(txid) && !storage.find_confirmed(txid))
            events.emplace_back(TransactionChanged{entry});
    }
    for (const HistoryEntry& entry : history) {
        const auto told = entries_.find(entry.txid);
        if (told == entries_.end() || told->second != entry) events.emplace_back(TransactionChanged{entry});
    }
    entries_ = std::move(present);
}

void OutboxEvents::revise(std::vector<Event>& events, const wallet::Outbox& outbox,
                          wallet::WalletStorage& storage) {
    if (std::exchange(had_unconfirmed_, outbox.has_unconfirmed()) || had_unconfirmed_) {
        revise_history(events, outbox, storage);
    } else {
        note_told(events);
    }

    const std::map<Txid, Broadcast> before = std::exchange(broadcasts_, {});
    for (const wallet::OutgoingRecord& outgoing : outbox.all()) {
        const Broadcast& now = broadcasts_[outgoing.transaction.txid()] = outgoing.summary();
        const auto told = before.find(now.txid);
        if (told == before.end() || told->second != now) events.emplace_back(BroadcastChanged{now});
    }
}

}  // namespace petal::broadcast
