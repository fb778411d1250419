#include "client/sync_thread.hpp"

#include "crypto/random.hpp"

namespace petal::client {

Result<void> repair_if_damaged(const store::WalletDirectory& directory, const Network& network,
                               EventQueue& events) {
    Result<void> whole = store::guarded([&]() -> Result<void> {
        directory.verify();
        return {};
    });
    if (whole || whole.error().code != ErrorCode::damaged) return whole;
    return store::guarded([&] { return directory.repair(network); }).map([&] {
        events.push(
            Warning{"the wallet's file was damaged, and has been rebuilt from its descriptors; its history "
                    "is fetched again"});
    });
}

SyncThread::SyncThread(const store::WalletDirectory& directory, store::FileLock claim, const Network& network,
                       sync::EngineOptions options, const SyncOptions& hooks, EventQueue& events)
    : directory_(directory),
      claim_(std::move(claim)),
      network_(network),
      options_(std::move(options)),
      events_(events),
      driver_(hooks.resolver, hooks.dialer) {
    thread_ = std::thread([this] {
        Stopped stopped;
        try {
            if (const Result<void> outcome = run(); !outcome) stopped.error = outcome.error();
        } catch (const std::exception& exception) {
            // Out of memory or of file descriptors. On this thread, nothing else could catch it.
            stopped.error = Error{ErrorCode::storage, std::string("the sync failed: ") + exception.what()};
        }
        claim_.reset();
        running_ = false;
        events_.push(std::move(stopped));
    });
}

SyncThread::~SyncThread() {
    driver_.stop();
    thread_.join();
}

Result<void> SyncThread::run_engine() {
    return store::guarded([&] {
        store::Store store = directory_.open(store::Access::write);
        sync::Engine engine(
            network_, store, options_, crypto::random_u64,
            [&](Event event) { events_.push(std::move(event)); }, net::Driver::now());
        driver_.run(engine);
        return engine.close(net::Driver::now());
    });
}

Result<void> SyncThread::run() {
    // The sync reads only what it needs, so damage elsewhere would stay, and fail each query that met it.
    return repair_if_damaged(directory_, network_, events_).and_then([&] { return run_engine(); });
}

}  // namespace petal::client
