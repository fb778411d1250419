// One unbroken stretch of a run: the check of the file, the engine, its store, and the sockets that drive it.
#pragma once

#include <atomic>

#include "client/event_queue.hpp"
#include "net/driver.hpp"
#include "petal/options.hpp"
#include "store/wallet_directory.hpp"
#include "sync/engine.hpp"

namespace petal::client {

/// For the holder of the wallet's claim. A repair is reported as a `Warning`.
[[nodiscard]] Result<void> repair_if_damaged(const store::WalletDirectory& directory, const Network& network,
                                             EventQueue& events);

/// For the holder of the wallet's claim. What it refers to must outlive it.
class SyncSession {
public:
    SyncSession(const store::WalletDirectory& directory, const Network& network, sync::EngineOptions options,
                const SyncOptions& hooks, EventQueue& events);

    /// Runs on the calling thread, once. Being interrupted is no error.
    [[nodiscard]] Result<void> run();
    /// Makes `run` commit and return soon, or give up a check or a repair. Any thread may call it.
    void interrupt();
    [[nodiscard]] bool interrupted() const { return interrupted_; }
    /// By the whole run, once `run` has returned.
    [[nodiscard]] const scan::Traffic& data_used() const { return options_.data_used; }

private:
    [[nodiscard]] Result<void> run_engine();
    [[nodiscard]] Result<void> run_with_repairs();

    const store::WalletDirectory& directory_;
    const Network& network_;
    sync::EngineOptions options_;
    EventQueue& events_;
    net::Driver driver_;
    std::atomic<bool> interrupted_ = false;
};

}  // namespace petal::client
