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
        if (options_.route.discovers_peers() && privacy::hides_nothing(store.settings().privacy)) {
            return fail(ErrorCode::invalid_argument,
                        "at own-node, or any rate under 1e-6, the filter hides nothing, so it goes only to "
                        "peers that you name (--connect)");
        }
        if (Result<void> served = store.settings().privacy.validate_for(network_); !served) return served;
        const std::vector<ScanMode> modes =
            sync::modes_for(store.settings().privacy, store.filter().base.filter.rate(), network_.protocol);
        const Instant began = net::Driver::now().steady;
        sync::EngineOptions options = options_;
        options.mode = modes.front();
        if (modes.size() > 1) options.may_change_mode_after = Duration::zero();

        while (true) {
            const Now now = net::Driver::now();
            if (options_.timeout) options.timeout = *options_.timeout - (now.steady - began);
            sync::Engine engine(
                network_, store, options, crypto::random_u64,
                [&](Event event) { events_.push(std::move(event)); }, now);
            driver_.run(engine);
            Result<void> outcome = engine.close(net::Driver::now());
            if (!engine.mode_change()) return outcome;

            options.mode = sync::other_than(options.mode);
            // Only a run that never gives up goes back, and not so soon that it would spin.
            options.may_change_mode_after =
                options.goal.follow ? std::optional<Duration>(std::chrono::minutes(1)) : std::nullopt;
            events_.push(ModeChanged{options.mode, *engine.mode_change()});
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
