// The part of a network that says what its nodes offer and may send.
#pragma once

#include <cstdint>

namespace petal {

struct PeerProtocol {
    /// The largest block, without witnesses.
    std::uint32_t max_block_bytes = 1'000'000;
    /// Service bits that every node of the chain sets.
    std::uint64_t chain_services = 0;
    /// Whether service bit 6 means BIP157, and bit 11 BIP324. Other chains have other uses for both.
    bool compact_filters = true;
    bool v2_transport = true;
};

}  // namespace petal
