// Runs calls that may block for ever without ever waiting for one.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "petal/result.hpp"

namespace petal::net {

/// Each call gets a detached thread, and its result comes back through the owner's event loop. All methods,
/// and every function given to them but `work`, run on the owner's thread.
class BlockingCalls {
public:
    /// Queues a function on the owner's event loop, from any thread. It is not called once this is destroyed,
    /// and the loop must then drop what is queued.
    using Post = std::function<void(std::function<void()>)>;

    BlockingCalls(std::size_t max_threads, Post post);
    BlockingCalls(const BlockingCalls&) = delete;
    BlockingCalls& operator=(const BlockingCalls&) = delete;
    ~BlockingCalls();

    /// Gives `done` the result of `work`, or what it threw as an error, and never from inside this call.
    /// Once `wanted` is false, a call that is still waiting for a thread is dropped, and so is a result.
    template <typename T>
    void call(std::function<Result<T>()> work, std::function<bool()> wanted,
              std::function<void(Result<T>)> done) {
        // Shared, so that whichever thread lets go last destroys a result that nobody took.
        auto result = std::make_shared<std::optional<Result<T>>>();
        auto run = [result, work = std::move(work)] {
            try {
                result->emplace(work());
            } catch (const std::exception& error) {
                result->emplace(fail(ErrorCode::network, error.what()));
            } catch (...) {
                result->emplace(fail(ErrorCode::network, "it threw an exception"));
            }
        };
        auto finish = [result, done = std::move(done)] {
            if (*result) return done(std::move(**result));
            done(fail(ErrorCode::network, "no thread is free for it"));
        };
        submit({std::move(run), std::move(wanted), std::move(finish)});
    }

private:
    struct Call {
        std::function<void()> run;
        std::function<bool()> wanted;
        /// Also called, without `run`, when no thread can be had.
        std::function<void()> finish;
    };

    /// The threads' way back, which outlives the owner.
    struct Mailbox {
        std::mutex mutex;
        /// Empty once the owner has gone.
        Post post;

        void send(std::function<void()> message);
    };

    void submit(Call call);
    void start_waiting();
    void start(const Call& call);

    std::size_t max_threads_;
    std::size_t threads_ = 0;
    std::deque<Call> waiting_;
    std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace petal::net
