// Purpose-built chains on a network where a block costs a few hundred hashes.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "chain/header_cursor.hpp"
#include "support/data.hpp"

namespace petal::chain {

inline constexpr UnixTime far_future{std::chrono::seconds(std::int64_t{1} << 33)};
inline constexpr std::uint32_t easy_limit = 0x207fffff;
inline constexpr std::uint32_t easy_start_bits = 0x20040000;
inline constexpr std::uint32_t easy_start_time = 1'700'000'000;

inline ChainWork work_of(std::string_view hex) {
    return test::must(ChainWork::from_hex(hex));
}

inline Network named(std::string_view name) {
    return test::must(Network::named(name));
}

/// Retargets every 20 blocks, aiming at 12,000 seconds.
inline Network easy_network() {
    Network network = named("regtest");
    network.name = "easy";
    network.pow.retarget_period = 20;
    network.anchors = {{0, BlockHash{{1}}, easy_start_time, easy_start_bits, work_of("3f")}};
    return network;
}

/// The network with a work hash that every header passes, and no trusted block but genesis.
inline Network without_mining(Network network) {
    network.pow.work_hash = [](const BlockHeader&) { return Hash256{}; };
    network.anchors.resize(1);
    network.known_blocks.clear();
    network.version_floors.clear();
    return network;
}

inline std::string checkpoint(std::int64_t height, const BlockHeader& header, std::string_view work = "1") {
    return fmt::format("{}:{}:{}", height, to_hex(header.encode()), work);
}

/// With the nonce changed until the header meets its target, or until it misses it.
inline BlockHeader solved(const Network& network, BlockHeader header, bool meets = true) {
    while (meets_target(network, header) != meets) ++header.nonce;
    return header;
}

/// A header that would follow the cursor, not yet solved.
inline BlockHeader draft(const HeaderCursor& cursor, std::int64_t seconds_later) {
    const auto time = static_cast<std::uint32_t>(cursor.time() + seconds_later);
    return {4, cursor.hash(), {}, time, cursor.next_bits(time), 0};
}

inline Result<void> step(HeaderCursor& cursor, const BlockHeader& header, UnixTime now = far_future) {
    return cursor.advance(header, header.hash(), now);
}

}  // namespace petal::chain
