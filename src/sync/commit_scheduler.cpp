#include "sync/commit_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace petal::sync {
namespace {

using namespace std::chrono_literals;

/// A commit costs a few disk syncs, and a kill loses only what came since the last.
constexpr Duration commit_interval = 500ms;
constexpr Duration commit_interval_at_tip = 100ms;
constexpr Duration book_interval = 60s;

}  // namespace

void CommitScheduler::advance(Instant now, bool at_tip) {
    if (storage_.in_transaction() || pool_.unsettled() || state_ != committed_ ||
        !reports_.after_commit.empty()) {
        commit_at_ = std::min(commit_at_, now + (at_tip ? commit_interval_at_tip : commit_interval));
    }
    if (std::exchange(reports_.commit_before_sending, false) || now >= commit_at_) commit(now);
    deliver();
}

void CommitScheduler::flush(Instant now) {
    book_due_at_ = now;
    commit(now);
    deliver();
}

void CommitScheduler::commit(Instant now) {
    for (const HistoryEntry& entry : pool_.settle())
        reports_.after_commit.emplace_back(TransactionChanged{entry});
    broadcaster_.review(now);
    if (state_ != committed_) storage_.put_scan_state(state_);
    if (book_ != nullptr && book_->changed() && now >= book_due_at_) {
        storage_.put_address_book(book_->encode());
        book_->mark_stored();
        book_due_at_ = now + book_interval;
    }
    storage_.commit();
    committed_ = state_;
    commit_at_ = never;

    for (Event& event : std::exchange(reports_.after_commit, {})) {
        if (auto* changed = std::get_if<TransactionChanged>(&event);
            changed != nullptr && changed->entry.height) {
            changed->entry.confirmations = std::max(state_.tip.height - *changed->entry.height + 1, 1);
        }
        reports_.ready.push_back(std::move(event));
    }
}

void CommitScheduler::deliver() {
    for (Event& event : std::exchange(reports_.ready, {})) sink_(std::move(event));
}

}  // namespace petal::sync
