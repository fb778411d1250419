#include "client/sync_session.hpp"

#include "base/interruption.hpp"
#include "crypto/random.hpp"
#include "peer_scan/route.hpp"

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

SyncSession::SyncSession(const store::WalletDirectory& directory, const Network& network,
                         sync::EngineOptions options, const SyncOptions& hooks, EventQueue& events)
    : directory_(directory),
      network_(network),
      options_(std::move(options)),
      events_(events),
      driver_(peer_scan::driver_for(hooks)) {}

void SyncSession::interrupt() {
    interrupted_ = true;
    driver_.stop();
}

Result<void> SyncSession::run() {
    try {
        const Interruption interruption(interrupted_);
        const Result<void> outcome = run_with_repairs();
        // That is how the store reports work, or a wait for a lock, that was cut short.
        return interrupted_ && !outcome && outcome.error().code == ErrorCode::busy ? Result<void>{} : outcome;
    } catch (const std::exception& exception) {
        // Out of memory or of file descriptors. On this thread, nothing else could catch it.
        return fail(ErrorCode::storage, std::string("the sync failed: ") + exception.what());
    }
}

Result<void> SyncSession::run_engine() {
    return store::guarded([&]() -> Result<void> {
        store::Store store = directory_.open(store::Access::write);
        const Instant began = net::Driver::now().steady;
        Result<sync::ModePolicy> policy =
            sync::ModePolicy::create(network_, sync::policy_settings(options_, store), began);
        if (!policy) return fail(policy.error());

        while (true) {
            const Now now = net::Driver::now();
            sync::EngineOptions options = options_;
            if (options.timeout) *options.timeout -= now.steady - began;
            sync::Engine engine(
                network_, store, *policy, std::move(options), crypto::random_u64,
                [&](Event event) { events_.push(std::move(event)); }, now);
            driver_.run(engine);
            Result<void> outcome = engine.close(net::Driver::now());
            options_.data_used = engine.data_used();
            if (!engine.mode_changed()) return outcome;
        }
    });
}

Result<void> SyncSession::run_with_repairs() {
    // The sync reads only what it needs, so damage elsewhere would stay, and fail each query that met it.
    if (Result<void> whole = repair_if_damaged(directory_, network_, events_); !whole) return whole;
    Result<void> outcome = run_engine();
    if (!is_damage(outcome)) return outcome;
    // The damage came during the run, or is of a kind that no checksum shows. A failing disk gets one more
    // try.
    return repair(directory_, network_, events_).and_then([&] { return run_engine(); });
}

}  // namespace petal::client
