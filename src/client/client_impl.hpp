// What a client holds, for the files that implement its methods.
#pragma once

#include <mutex>

#include "client/sync_thread.hpp"
#include "petal/client.hpp"

namespace petal {

class Client::Impl {
public:
    Impl(const std::filesystem::path& path, Network its_network)
        : directory(path), network(std::move(its_network)) {}

    /// Each query has a connection of its own, so none waits for another, and none outlasts a repair.
    template <typename Read>
    auto read(Read query) const {
        return store::guarded([&] {
            store::Store store = directory.open(store::Access::read);
            return query(store);
        });
    }

    /// Changes what the next sync starts from, after a repair if one is needed.
    template <typename Change>
    Result<void> amend(Change change) {
        return store::guarded([&]() -> Result<void> {
            const store::FileLock claimed = directory.claim();
            if (Result<void> whole = client::repair_if_damaged(directory, network, events); !whole)
                return whole;
            store::Store store = directory.open(store::Access::write);
            sync::ScanState state = store.scan_state();
            return change(store, state).map([&] {
                store.put_scan_state(state);
                store.commit();
            });
        });
    }

    struct Started {
        /// From 1.
        std::uint64_t number;
        std::shared_future<Stopped> ending;
    };

    Result<Started> start(const SyncOptions& options);

    const store::WalletDirectory directory;
    const Network network;
    client::EventQueue events;
    std::mutex run_mutex;
    std::uint64_t runs = 0;
    /// Last, so that it stops before what it uses goes.
    std::optional<client::SyncThread> run;
};

}  // namespace petal
