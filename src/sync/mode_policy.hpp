// Which way of scanning a wallet uses, and what a peer must offer for it.
#pragma once

#include <string_view>
#include <vector>

#include "petal/peer_protocol.hpp"
#include "petal/privacy.hpp"
#include "wire/messages.hpp"

namespace petal::sync {

/// Whether the wallet's own scripts fill its Bloom filter so far that compact filters cost less.
[[nodiscard]] inline bool overfull(const Privacy& privacy, double base_rate) {
    return base_rate > std::max(1e-3, 1.5 * privacy.rate);
}

/// The mode to try first, and then the other one if it is allowed.
[[nodiscard]] inline std::vector<ScanMode> modes_for(const Privacy& privacy, double base_rate,
                                                     const PeerProtocol& protocol) {
    if (privacy.compact_only) return {ScanMode::compact};
    if (!protocol.compact_filters) return {ScanMode::bloom};
    if (overfull(privacy, base_rate)) return {ScanMode::compact, ScanMode::bloom};
    return {ScanMode::bloom, ScanMode::compact};
}

[[nodiscard]] constexpr ScanMode other_than(ScanMode mode) {
    return mode == ScanMode::bloom ? ScanMode::compact : ScanMode::bloom;
}

[[nodiscard]] constexpr std::uint64_t service_for(ScanMode mode) {
    return mode == ScanMode::bloom ? wire::service::bloom : wire::service::compact_filters;
}

}  // namespace petal::sync
