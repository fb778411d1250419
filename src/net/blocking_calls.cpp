#include "net/blocking_calls.hpp"

#include <system_error>
#include <thread>

namespace petal::net {
namespace {

/// Bounds memory when every thread hangs and calls keep coming.
constexpr std::size_t max_waiting = 256;

}  // namespace

void BlockingCalls::Mailbox::send(std::function<void()> message) {
    const std::lock_guard lock(mutex);
    if (post) post(std::move(message));
}

BlockingCalls::BlockingCalls(std::size_t max_threads, Post post)
    : max_threads_(max_threads), mailbox_(std::make_shared<Mailbox>()) {
    mailbox_->post = std::move(post);
}

BlockingCalls::~BlockingCalls() {
    const std::lock_guard lock(mailbox_->mutex);
    mailbox_->post = nullptr;
}

void BlockingCalls::submit(Call call) {
    call.finish = [wanted = call.wanted, finish = std::move(call.finish)] {
        if (wanted()) finish();
    };
    std::erase_if(waiting_, [](const Call& waiting) { return !waiting.wanted(); });
    if (waiting_.size() >= max_waiting) return mailbox_->send(std::move(call.finish));
    waiting_.push_back(std::move(call));
    start_waiting();
}

void BlockingCalls::start_waiting() {
    for (; threads_ < max_threads_ && !waiting_.empty(); waiting_.pop_front()) {
        if (waiting_.front().wanted()) start(waiting_.front());
    }
}

void BlockingCalls::start(const Call& call) {
    const auto on_return = [this, finish = call.finish] {
        --threads_;
        finish();
        start_waiting();
    };
    try {
        std::thread([mailbox = mailbox_, run = call.run, on_return] {
            run();
            mailbox->send(on_return);
        }).detach();
        ++threads_;
    } catch (const std::system_error&) {
        mailbox_->send(call.finish);
    }
}

}  // namespace petal::net
