// What a stored scan amounts to, for a running sync and for a query alike.
#pragma once

#include "crypto/ellswift.hpp"
#include "petal/bloom_filter.hpp"
#include "petal/wallet.hpp"
#include "scan/scan_state.hpp"

namespace petal::scan {

/// Whether a chain with a tip of this time is recent enough to be the network's.
[[nodiscard]] inline bool tip_is_fresh(const Network& network, UnixTime tip_time, UnixTime now) {
    return network.max_tip_age == std::chrono::seconds(0) || now - tip_time <= network.max_tip_age;
}

[[nodiscard]] inline Status status_of(const Network& network, const ScanState& state, const BloomFilter& base,
                                      std::uint32_t scripts, UnixTime now) {
    return {.network = network.name,
            .header_height = state.tip.height,
            .header_hash = state.tip.hash,
            .scanned_height = std::max(state.scanned_height(), 0),
            .cross_checked = state.cross_checked(),
            .complete = state.complete && tip_is_fresh(network, state.tip_time, now),
            .waiting_for = state.waiting_for,
            .mode = state.mode,
            .filter = {base.size().bytes, base.size().hash_functions, scripts, base.rate()},
            .encryption_available = crypto::has_ellswift(),
            .last_synced = state.last_synced,
            .bytes_received = state.traffic.received,
            .bytes_sent = state.traffic.sent};
}

}  // namespace petal::scan
