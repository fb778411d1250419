// Turns changes of the outbox into events, whoever made them.
#pragma once

#include <map>
#include <vector>

#include "petal/events.hpp"
#include "wallet/outbox.hpp"

namespace petal::broadcast {

class OutboxEvents {
public:
    /// What the records hold now is no news.
    OutboxEvents(const wallet::Outbox& outbox, wallet::WalletStorage& storage);

    /// Appends what has changed since the last call. `events` holds those of the ledger and the pool since
    /// then; the pool knows nothing of broadcasts, so where they bear on its events, those are replaced.
    void revise(std::vector<Event>& events, const wallet::Outbox& outbox, wallet::WalletStorage& storage);
    /// Whether the broadcast was there at the last call.
    [[nodiscard]] bool knows(const Txid& txid) const { return broadcasts_.contains(txid); }

private:
    void revise_history(std::vector<Event>& events, const wallet::Outbox& outbox,
                        wallet::WalletStorage& storage);
    void note_told(const std::vector<Event>& events);

    std::map<Txid, Broadcast> broadcasts_;
    /// The history outside blocks, as the app was last told it.
    std::map<Txid, HistoryEntry> entries_;
    bool had_unconfirmed_;
};

}  // namespace petal::broadcast
