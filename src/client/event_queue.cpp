#include "client/event_queue.hpp"

#include <algorithm>

namespace petal::client {
namespace {

bool is_notice(const Event& event) {
    const auto* changed = std::get_if<TransactionChanged>(&event);
    // A peer can invent unconfirmed transactions without end. The history always has their present state.
    if (changed != nullptr) return changed->entry.state != TxState::confirmed;
    return std::holds_alternative<PeerConnected>(event) || std::holds_alternative<PeerDropped>(event) ||
           std::holds_alternative<Warning>(event);
}

}  // namespace

void EventQueue::push(Event event) {
    {
        const std::lock_guard lock(mutex_);
        const bool progress = std::holds_alternative<Progress>(event);
        if (progress) progress_.clear();
        (progress           ? progress_
         : is_notice(event) ? notices_
                            : kept_)
            .push_back({next_number_++, std::move(event)});
        if (notices_.size() > max_notices) notices_.pop_front();
    }
    pushed_.notify_all();
}

std::optional<Event> EventQueue::pop(std::chrono::milliseconds wait) {
    std::unique_lock lock(mutex_);
    std::deque<Numbered>* oldest = nullptr;
    const auto any = [&] {
        for (std::deque<Numbered>* queue : {&kept_, &notices_, &progress_}) {
            if (!queue->empty() && (oldest == nullptr || queue->front().number < oldest->front().number))
                oldest = queue;
        }
        return oldest != nullptr;
    };
    // A longer wait would overflow the clock.
    if (!pushed_.wait_for(lock, std::min<std::chrono::milliseconds>(wait, std::chrono::years(100)), any))
        return std::nullopt;
    Event event = std::move(oldest->front().event);
    oldest->pop_front();
    return event;
}

std::size_t EventQueue::unread_stops() {
    const std::lock_guard lock(mutex_);
    return static_cast<std::size_t>(std::count_if(kept_.begin(), kept_.end(), [](const Numbered& numbered) {
        return std::holds_alternative<Stopped>(numbered.event);
    }));
}

}  // namespace petal::client
