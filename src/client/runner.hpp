// The life of a run: starting it on some thread, pausing it, and ending it. A run is a series of sessions,
// and between two of them it has no connection and nothing uncommitted.
//
// Callers wait only for a session to end, and a session waits for no caller and runs no handler, so no call
// can deadlock with another.
#pragma once

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "client/sync_session.hpp"

namespace petal::client {

/// Any thread may call any method. Those that claim the wallet may throw `store::Failure`.
class Runner {
public:
    struct Started {
        /// From 1.
        std::uint64_t number;
        /// Ready before `Stopped` is queued.
        std::shared_future<Stopped> ending;
    };

    /// While it lives, this client has the wallet's claim, no session runs, and no other pause exists.
    class Pause {
    public:
        explicit Pause(Runner& runner);
        Pause(const Pause&) = delete;
        Pause& operator=(const Pause&) = delete;
        ~Pause();

    private:
        Runner& runner_;
    };

    Runner(const store::WalletDirectory& directory, const Network& network, EventQueue& events,
           const Log& log)
        : directory_(directory), network_(network), events_(events), log_(log) {}

    /// The job keeps `owner`, which holds this and all that it refers to.
    [[nodiscard]] Result<Started> start(sync::EngineOptions engine, const SyncOptions& options,
                                        const std::shared_ptr<void>& owner);
    void stop();
    void suspend();
    void resume();
    /// Stops, refuses any later start, and joins the thread.
    void close();
    /// Whether a session is running.
    [[nodiscard]] bool scanning();
    [[nodiscard]] bool closed() const { return closed_; }

private:
    struct Run {
        sync::EngineOptions engine;
        SyncOptions options;
        std::promise<Stopped> ended;
        /// Some thread has taken on the job of ending it.
        bool taken = false;
        bool stopping = false;
        bool suspended = false;
    };
    using Lock = std::unique_lock<std::mutex>;

    void work(const std::weak_ptr<Run>& job);
    [[nodiscard]] Result<void> run_sessions(Run& run, Lock& lock);
    void finish(const Stopped& stopped, Lock& lock);
    /// Interrupts the session, if one is running, and waits for it.
    void end_session(Lock& lock);
    void claim();
    void release_unused_claim();

    const store::WalletDirectory& directory_;
    const Network& network_;
    EventQueue& events_;
    const Log& log_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<Run> run_;
    SyncSession* session_ = nullptr;
    std::optional<os::FileLock> claim_;
    std::uint64_t runs_ = 0;
    std::uint64_t sessions_ = 0;
    bool paused_ = false;
    std::atomic<bool> closed_ = false;
    std::thread thread_;
};

}  // namespace petal::client
