// What a client holds, for the files that implement its methods.
#pragma once

#include <memory>

#include "client/active_drivers.hpp"
#include "client/dispatcher.hpp"
#include "client/runner.hpp"
#include "petal/client.hpp"

namespace petal {

/// Shared with the threads that work for it, so that a handler may destroy the client.
class Client::Impl : public std::enable_shared_from_this<Impl> {
public:
    Impl(const std::filesystem::path& path, Network its_network)
        : directory(path, its_network.payments), network(std::move(its_network)) {}

    /// Each query has a connection of its own, so none waits for another, and none outlasts a repair.
    template <typename Read>
    auto read(Read query) const {
        return store::guarded([&] {
            store::Store store = directory.open(store::Access::read);
            return query(store);
        });
    }

    /// Changes what the scan goes on from, after a repair if one is needed. A running sync waits meanwhile.
    template <typename Change>
    Result<void> amend(Change change) {
        return store::guarded([&]() -> Result<void> {
            const client::Runner::Pause pause(runner);
            if (Result<void> whole = client::repair_if_damaged(directory, network, events); !whole)
                return whole;
            store::Store store = directory.open(store::Access::write);
            scan::ScanState state = store.scan_state();
            return change(store, state).map([&] {
                store.put_scan_state(state);
                store.commit();
            });
        });
    }

    [[nodiscard]] Result<client::Runner::Started> start(const SyncOptions& options);
    [[nodiscard]] Result<Status> status() const;

    const store::WalletDirectory directory;
    const Network network;
    client::Log log;
    client::EventQueue events{&log};
    client::Dispatcher dispatcher{events};
    client::Runner runner{directory, network, events, log};
    client::ActiveDrivers active_drivers;
};

}  // namespace petal
