// Carries events from the sync's thread to the app. Pushing never blocks, so a slow or absent reader cannot
// hold up the sync or its stopping.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "client/log.hpp"

namespace petal::client {

/// Wallet events are all kept: there is one for each change of the wallet's. Of those that peers can cause at
/// will, only the newest are.
class EventQueue {
public:
    static constexpr std::size_t max_notices = 20'000;

    /// The log, if there is one, gets each event that is pushed.
    explicit EventQueue(const Log* log = nullptr) : log_(log) {}

    void push(Event event);
    void push_unlogged(Event event);
    [[nodiscard]] std::optional<Event> pop(std::chrono::milliseconds wait);
    /// Waits for an event, but gives nothing once anyone has read the `Stopped` of this run, counting from 1.
    [[nodiscard]] std::optional<Event> pop_during(std::uint64_t run);

    /// While a handler takes the events, `pop` and `pop_during` give none.
    void set_handled(bool handled);
    [[nodiscard]] std::optional<Event> pop_for_handler();
    /// Until there is an event, or no handler.
    void wait_while_handled();

private:
    struct Numbered {
        std::uint64_t number;
        Event event;
    };

    /// These two need the mutex. The queue with the oldest event, or null if there is no event.
    [[nodiscard]] std::deque<Numbered>* oldest();
    [[nodiscard]] Event take(std::deque<Numbered>& queue);

    const Log* log_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool handled_ = false;
    std::uint64_t stops_read_ = 0;
    std::uint64_t next_number_ = 0;
    std::deque<Numbered> kept_;
    std::deque<Numbered> notices_;
    /// At most one.
    std::deque<Numbered> progress_;
};

}  // namespace petal::client
