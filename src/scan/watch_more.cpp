#include "scan/watch_more.hpp"

#include "wallet/watch_set.hpp"

namespace petal::scan {

Result<void> watch_more(ScanState& state, const Network& network, Storage& storage,
                        std::span<const keys::WatchEntry> entries, const std::optional<Birthday>& birthday) {
    wallet::WatchSet watch_set(storage, network.addresses);
    // Growth that is due has to be scanned for from the wallet's own birthday.
    const bool was_growing = watch_set.plan_growth().value_or(false) || watch_set.growing();
    return watch_set.add(entries).map([&](bool added) {
        if (added || birthday) scan_again(state, network, storage, birthday, added);
        if (was_growing) scan_again(state, network, storage, std::nullopt, true);
    });
}

}  // namespace petal::scan
