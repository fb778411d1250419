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
    if (log_ != nullptr) log_->write(event);
    push_unlogged(std::move(event));
}

void EventQueue::push_unlogged(Event event) {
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
    changed_.notify_all();
}

std::deque<EventQueue::Numbered>* EventQueue::oldest() {
    std::deque<Numbered>* found = nullptr;
    for (std::deque<Numbered>* queue : {&kept_, &notices_, &progress_}) {
        if (!queue->empty() && (found == nullptr || queue->front().number < found->front().number))
            found = queue;
    }
    return found;
}

Event EventQueue::take(std::deque<Numbered>& queue) {
    Event event = std::move(queue.front().event);
    queue.pop_front();
    if (std::holds_alternative<Stopped>(event)) {
        ++stops_read_;
        changed_.notify_all();
    }
    return event;
}

std::optional<Event> EventQueue::pop(std::chrono::milliseconds wait) {
    // A longer wait, either way, would overflow the clock.
    wait = std::clamp<std::chrono::milliseconds>(wait, {}, std::chrono::years(100));
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, wait, [&] { return !handled_ && oldest() != nullptr; })) return std::nullopt;
    return take(*oldest());
}

std::optional<Event> EventQueue::pop_during(std::uint64_t run) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return handled_ || stops_read_ >= run || oldest() != nullptr; });
    if (handled_ || stops_read_ >= run) return std::nullopt;
    return take(*oldest());
}

void EventQueue::set_handled(bool handled) {
    const std::lock_guard lock(mutex_);
    handled_ = handled;
    changed_.notify_all();
}

std::optional<Event> EventQueue::pop_for_handler() {
    const std::lock_guard lock(mutex_);
    if (oldest() == nullptr) return std::nullopt;
    return take(*oldest());
}

void EventQueue::wait_while_handled() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !handled_ || oldest() != nullptr; });
}

}  // namespace petal::client
