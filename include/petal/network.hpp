// A network is a value. Petal has several built in, and an app may fill in its own.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "petal/block.hpp"
#include "petal/payment_rules.hpp"
#include "petal/peer_protocol.hpp"

namespace petal {

/// Expected hashes spent on a chain: an unsigned 256-bit number.
struct ChainWork {
    /// Most significant first, so that the default ordering is the numeric one.
    std::array<std::uint8_t, 32> bytes{};

    /// Takes 1 to 64 hex digits, with or without `0x`.
    [[nodiscard]] static Result<ChainWork> from_hex(std::string_view hex);
    [[nodiscard]] std::string hex() const;

    friend auto operator<=>(const ChainWork&, const ChainWork&) = default;
};

/// A block taken on trust, from which headers are verified. Where the target changes, it opens a period.
struct Anchor {
    Height height = 0;
    BlockHash hash;
    std::uint32_t time = 0;
    std::uint32_t bits = 0;
    /// From genesis, this block included.
    ChainWork work;

    friend bool operator==(const Anchor&, const Anchor&) = default;
};

struct BlockRef {
    Height height = 0;
    BlockHash hash;

    friend bool operator==(const BlockRef&, const BlockRef&) = default;
};

/// From `height` on, a header's version is at least `version`.
struct VersionFloor {
    Height height = 0;
    std::int32_t version = 0;
};

struct ProofOfWork {
    /// The highest target, in compact form.
    std::uint32_t limit_bits = 0x1d00ffff;
    std::int32_t spacing_seconds = 600;
    /// Blocks between changes of target; 0 if the target never changes.
    Height retarget_period = 2016;
    /// A block more than two spacings after its parent carries the limit.
    bool minimum_difficulty_rule = false;
    /// Retargets start from the period's first block, and the time-warp limit holds.
    bool bip94 = false;
    /// The hash, in wire order, that must meet the target. Empty means the block hash.
    std::function<Hash256(const BlockHeader&)> work_hash;
};

struct DnsSeed {
    std::string host;
    /// The service masks that it is documented to answer for, as `xMASK.host`.
    std::vector<std::uint64_t> service_filters;
};

struct Network {
    /// Stored in a wallet, which opens on no other network.
    std::string name;
    /// The unit in which people read amounts.
    std::string ticker = "BTC";
    std::array<std::uint8_t, 4> magic{};
    std::uint16_t port = 0;
    std::vector<DnsSeed> dns_seeds;

    ProofOfWork pow;
    std::vector<VersionFloor> version_floors;
    /// Ascending, and genesis first. A chain must pass through each.
    std::vector<Anchor> anchors;
    /// Further blocks that a chain must pass through. They bound how far a cheap false chain can grow.
    std::vector<BlockRef> known_blocks;
    /// A chain with less work is never "synced".
    ChainWork minimum_work;
    /// Nor is one whose tip is older than this. Zero means any age.
    std::chrono::seconds max_tip_age = std::chrono::hours(24);

    AddressFormat addresses;
    Amount max_money = 21'000'000 * satoshis_per_coin;
    /// A coinbase can be spent once this many blocks lie on top of it.
    Height coinbase_maturity = 100;
    RelayPolicy relay;
    PaymentRules payments;
    PeerProtocol protocol;

    /// One of `built_in`, such as `mainnet`, `testnet4`, `bch-mainnet` or `litecoin-mainnet`.
    [[nodiscard]] static Result<Network> named(std::string_view name);
    [[nodiscard]] static const std::vector<Network>& built_in();

    /// Checks a value that an app filled in, and names what is wrong with it.
    [[nodiscard]] Result<void> validate() const;
    /// Reads `HEIGHT:HEADERHEX:WORKHEX`, and checks that the block can anchor this network.
    [[nodiscard]] Result<Anchor> parse_checkpoint(std::string_view text) const;
};

}  // namespace petal
