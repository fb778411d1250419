// A network is a value. Petal has several built in, and an app may fill in its own.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "petal/block.hpp"
#include "petal/payment_rules.hpp"
#include "petal/peer_protocol.hpp"
#include "petal/proof_of_work.hpp"

namespace petal {

/// A block taken on trust, from which headers are verified. It stands only where no later target depends on
/// a block below it. Where the target changes by period, it opens one, or with `whole_period` closes one.
struct Anchor {
    Height height = 0;
    BlockHash hash;
    std::uint32_t time = 0;
    /// Its own; but if it closes a period under `whole_period`, those of the block after it.
    std::uint32_t bits = 0;
    /// From genesis, this block included. A lower bound will do if the chain still reaches `minimum_work`.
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

    /// The hash that names a block on this network. Prefer it to `BlockHeader::hash`.
    [[nodiscard]] BlockHash block_id(const BlockHeader& header) const {
        return pow.id_hash ? pow.id_hash(header) : header.hash();
    }

    /// Checks a value that an app filled in, and names what is wrong with it.
    [[nodiscard]] Result<void> validate() const;
    /// Reads `HEIGHT:HEADERHEX:WORKHEX`, and checks that the block can anchor this network. Under
    /// `whole_period`, HEADERHEX is that block's header followed by the next one's.
    [[nodiscard]] Result<Anchor> parse_checkpoint(std::string_view text) const;
};

}  // namespace petal
