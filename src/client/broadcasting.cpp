// The client's calls that broadcast. None needs the wallet's claim: each change is one short commit, which a
// sync in any process notices.
#include <algorithm>

#include "client/client_impl.hpp"
#include "crypto/random.hpp"
#include "peer_scan/route.hpp"
#include "store/outgoing.hpp"

namespace petal {
namespace {

using store::Store;

class OutboxWriter {
public:
    OutboxWriter(const store::WalletDirectory& directory, client::Runner& runner, client::EventQueue& events)
        : directory_(directory), runner_(runner), events_(events) {}

    /// Commits unless `change` fails, and reports what changed. It may throw `store::Failure`.
    template <typename Change>
    Result<void> write(Change change) {
        Store store = directory_.open(store::Access::write);
        broadcast::OutboxEvents outbox_events(wallet::Outbox(store), store);
        if (Result<void> changed = change(store); !changed) return changed;
        std::vector<Event> changes;
        outbox_events.revise(changes, outbox_.emplace(store), store);
        store.commit();
        // A running scan reports the changes itself, in order with its own.
        if (!runner_.scanning()) {
            for (Event& event : changes) events_.push(std::move(event));
        }
        return {};
    }

    /// As of the last write.
    [[nodiscard]] const wallet::Outbox& outbox() const { return outbox_.value(); }

private:
    const store::WalletDirectory& directory_;
    client::Runner& runner_;
    client::EventQueue& events_;
    std::optional<wallet::Outbox> outbox_;
};

Result<broadcast::BroadcastAttempt::Options> attempt_options(const SyncOptions& options,
                                                             const Network& network) {
    return peer_scan::route_for(options, network).map([&](p2p::Route route) {
        broadcast::BroadcastAttempt::Options made{std::move(route)};
        if (options.timeout)
            made.patience =
                std::clamp<std::chrono::milliseconds>(*options.timeout, {}, std::chrono::years(100));
        return made;
    });
}

/// Sends a broadcast that the writer has just stored.
Result<Broadcast> deliver(const Txid& txid, const Network& network, const Bytes& address_book,
                          const broadcast::BroadcastAttempt::Options& options, net::Driver& driver,
                          OutboxWriter& writer) {
    const wallet::OutgoingRecord outgoing = *writer.outbox().find(txid);
    if (!outgoing.live()) return outgoing.summary();

    const auto put_on_record = [&](const broadcast::BroadcastUpdate& update) {
        (void)writer.write([&](Store& store) -> Result<void> {
            broadcast::record_update(store, update);
            return {};
        });
    };
    const Random random = crypto::random_u64;
    broadcast::BroadcastAttempt attempt(network, writer.outbox(), outgoing, address_book, options, random,
                                        put_on_record, net::Driver::now());
    driver.run(attempt);

    (void)writer.write([&](Store& store) -> Result<void> {
        if (!attempt.delivered()) wallet::request_sending(store, txid);
        return {};
    });
    const wallet::OutgoingRecord* after = writer.outbox().find(txid);
    if (after == nullptr) return fail(ErrorCode::not_found, "it was abandoned while it was being sent");
    if (attempt.delivered() || !after->live()) return after->summary();
    Error error = attempt.failure().value_or(Error{ErrorCode::network, "stopped before a peer had read it"});
    error.message += ". It stays stored, and each sync will try again until it confirms or is abandoned";
    return fail(std::move(error));
}

}  // namespace

Result<Broadcast> Client::broadcast(const Transaction& tx, const SyncOptions& options) {
    // A handler may destroy the client meanwhile.
    const std::shared_ptr<Impl> impl = impl_;
    const Result<broadcast::BroadcastAttempt::Options> how = attempt_options(options, impl->network);
    if (!how) return fail(how.error());
    net::Driver driver = peer_scan::driver_for(options);
    const client::ActiveDrivers::Entry active(impl->active_drivers, driver);

    return store::guarded([&] {
        OutboxWriter writer(impl->directory, impl->runner, impl->events);
        Bytes address_book;
        return writer
            .write([&](Store& store) {
                address_book = store.address_book();
                return wallet::queue_broadcast(store, tx, impl->network, net::Driver::now().wall);
            })
            .and_then([&] { return deliver(tx.txid(), impl->network, address_book, *how, driver, writer); });
    });
}

Result<Broadcast> Client::queue_broadcast(const Transaction& tx) {
    return store::guarded([&] {
        OutboxWriter writer(impl_->directory, impl_->runner, impl_->events);
        return writer
            .write([&](Store& store) {
                return wallet::queue_broadcast(store, tx, network(), net::Driver::now().wall).map([&] {
                    wallet::request_sending(store, tx.txid());
                });
            })
            .map([&] { return writer.outbox().find(tx.txid())->summary(); });
    });
}

Result<void> Client::abandon(const Txid& txid) {
    return store::guarded([&] {
        return OutboxWriter(impl_->directory, impl_->runner, impl_->events).write([&](Store& store) {
            return wallet::abandon_broadcast(store, txid);
        });
    });
}

Result<std::vector<Broadcast>> Client::broadcasts() const {
    return impl_->read([](Store& store) -> Result<std::vector<Broadcast>> {
        std::vector<Broadcast> all;
        for (const store::OutgoingRecord& outgoing : store::outgoing(store))
            all.push_back(outgoing.summary());
        return all;
    });
}

}  // namespace petal
