// Calls the app's handler on a thread of its own, so that a slow one holds up nothing but later events.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "client/event_queue.hpp"

namespace petal::client {

/// Any thread may call any method, and so may the handler.
class Dispatcher {
public:
    using Handler = std::function<void(const Event&)>;

    explicit Dispatcher(EventQueue& events) : events_(events) {}
    Dispatcher(const Dispatcher&) = delete;
    Dispatcher& operator=(const Dispatcher&) = delete;

    /// An empty handler leaves events in the queue. Unless the old handler is the caller, it has returned and
    /// been destroyed when this returns. The thread keeps `owner`, which holds this and the queue, until
    /// `close`.
    void set(Handler handler, const std::shared_ptr<void>& owner);
    /// Ends the thread for good, and waits for it unless it is the caller.
    void close();

private:
    void run();
    /// Returns the old handler, to be destroyed with no lock held.
    [[nodiscard]] std::shared_ptr<Handler> replace(Handler handler, std::unique_lock<std::mutex>& lock);

    EventQueue& events_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<Handler> handler_;
    /// Calls of a handler that have begun, and that have ended.
    std::uint64_t begun_ = 0;
    std::uint64_t ended_ = 0;
    bool closed_ = false;
    std::thread thread_;
    std::thread::id thread_id_;
};

}  // namespace petal::client
