// One run of the sync on a thread of its own: the engine, its store, and the sockets that drive it.
#pragma once

#include <atomic>
#include <future>
#include <thread>

#include "client/event_queue.hpp"
#include "net/driver.hpp"
#include "petal/options.hpp"
#include "store/wallet_directory.hpp"
#include "sync/engine.hpp"

namespace petal::client {

/// For the holder of the wallet's claim. A repair is reported as a `Warning`.
[[nodiscard]] Result<void> repair_if_damaged(const store::WalletDirectory& directory, const Network& network,
                                             EventQueue& events);

class SyncThread {
public:
    /// Starts at once. What it refers to must outlive it.
    SyncThread(const store::WalletDirectory& directory, store::FileLock claim, const Network& network,
               sync::EngineOptions options, const SyncOptions& hooks, EventQueue& events);
    /// Stops, and waits until all is committed.
    ~SyncThread();

    /// False from just before `Stopped` is queued, by when the claim is released.
    [[nodiscard]] bool running() const { return running_; }
    /// Ready before `Stopped` is queued.
    [[nodiscard]] std::shared_future<Stopped> ending() const { return ending_; }

private:
    [[nodiscard]] Result<void> run_engine();
    [[nodiscard]] Result<void> run();

    const store::WalletDirectory& directory_;
    std::optional<store::FileLock> claim_;
    const Network& network_;
    sync::EngineOptions options_;
    EventQueue& events_;
    net::Driver driver_;
    std::atomic<bool> running_ = true;
    std::promise<Stopped> ended_;
    std::shared_future<Stopped> ending_ = ended_.get_future();
    std::thread thread_;
};

}  // namespace petal::client
