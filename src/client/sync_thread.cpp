#include "client/sync_thread.hpp"

#include "crypto/random.hpp"

namespace petal::client {

namespace {

bool is_damage(const Result<void>& outcome) {
    return !outcome && outcome.error().code == ErrorCode::damaged;
}

Result<void> repair(const store::WalletDirectory& directory, const Network& network, EventQueue& events) {
    return store::guarded([&] { return directory.repair(network); }).map([&] {
        events.push(
            Warning{"the wallet's file was damaged, and has been rebuilt from its descriptors; its history "
                    "is fetched again"});
    });
}

}  // namespace

Result<void> repair_if_damaged(const store::WalletDirectory& directory, const Network& network,
                               EventQueue& events) {
    Result<void> whole = store::guarded([&]() -> Result<void> {
        directory.verify();
        return {};
    });
    return is_damage(whole) ? repair(directory, network, events) : whole;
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
        ended_.set_value(stopped);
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
    if (Result<void> whole = repair_if_damaged(directory_, network_, events_); !whole) return whole;
    Result<void> outcome = run_engine();
    if (!is_damage(outcome)) return outcome;
    // The damage came during the run, or is of a kind that no checksum shows. A failing disk gets one more
    // try.
    return repair(directory_, network_, events_).and_then([&] { return run_engine(); });
}

}  // namespace petal::client
