#include "client/dispatcher.hpp"

#include <utility>

namespace petal::client {

std::shared_ptr<Dispatcher::Handler> Dispatcher::replace(Handler handler,
                                                         std::unique_lock<std::mutex>& lock) {
    auto old = std::exchange(handler_, handler ? std::make_shared<Handler>(std::move(handler)) : nullptr);
    events_.set_handled(handler_ != nullptr);
    changed_.notify_all();
    if (std::this_thread::get_id() != thread_id_)
        changed_.wait(lock, [this, call = begun_] { return ended_ >= call; });
    return old;
}

void Dispatcher::set(Handler handler, const std::shared_ptr<void>& owner) {
    std::shared_ptr<Handler> old;
    std::unique_lock lock(mutex_);
    if (closed_) return;
    if (handler && !thread_.joinable()) {
        thread_ = std::thread([this, owner] { run(); });
        thread_id_ = thread_.get_id();
    }
    old = replace(std::move(handler), lock);
}

void Dispatcher::close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const std::shared_ptr<Handler> old = replace({}, lock);
    lock.unlock();
    if (!thread_.joinable()) return;
    if (std::this_thread::get_id() == thread_id_) {
        thread_.detach();
    } else {
        thread_.join();
    }
}

void Dispatcher::run() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return closed_ || handler_; });
        if (closed_) return;
        std::shared_ptr<Handler> handler = handler_;
        const std::optional<Event> event = events_.pop_for_handler();
        ++begun_;
        lock.unlock();
        if (event) (*handler)(*event);
        handler.reset();
        lock.lock();
        ++ended_;
        changed_.notify_all();
        if (event) continue;
        lock.unlock();
        events_.wait_while_handled();
        lock.lock();
    }
}

}  // namespace petal::client
