// Decides when to commit, and holds back news of the wallet until the commit that makes it true.
#pragma once

#include <functional>

#include "broadcast/broadcaster.hpp"
#include "discovery/address_book.hpp"
#include "scan/reports.hpp"
#include "scan/storage.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::sync {

using EventSink = std::function<void(Event)>;

class CommitScheduler {
public:
    CommitScheduler(scan::Storage& storage, const scan::ScanState& state, wallet::UnconfirmedPool& pool,
                    discovery::AddressBook* book, scan::Reports& reports, EventSink sink,
                    broadcast::Broadcaster& broadcaster)
        : storage_(storage),
          state_(state),
          pool_(pool),
          book_(book),
          reports_(reports),
          sink_(std::move(sink)),
          broadcaster_(broadcaster),
          committed_(state) {}

    /// Commits if changes have waited long enough, and passes on every event that is ready.
    void advance(Instant now, bool at_tip);
    /// Commits everything now.
    void flush(Instant now);
    [[nodiscard]] Instant next_deadline() const { return commit_at_; }

private:
    void commit(Instant now);
    void deliver();

    scan::Storage& storage_;
    const scan::ScanState& state_;
    wallet::UnconfirmedPool& pool_;
    discovery::AddressBook* book_;
    scan::Reports& reports_;
    EventSink sink_;
    broadcast::Broadcaster& broadcaster_;

    scan::ScanState committed_;
    Instant commit_at_ = never;
    Instant book_due_at_ = Instant::min();
};

}  // namespace petal::sync
