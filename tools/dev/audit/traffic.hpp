// What real blocks weigh, and what each way of scanning them costs. docs/privacy.md gives the method.
#pragma once

#include <array>
#include <span>

#include "petal/block.hpp"
#include "petal/privacy.hpp"

namespace petal::audit {

inline constexpr Height blocks_a_day = 144;
inline constexpr Height blocks_a_month = 30 * blocks_a_day;

// Sizes on the wire.
inline constexpr double message_header = 24;
inline constexpr double inventory_item = 36;
inline constexpr double listed_header = BlockHeader::size + 1;

/// The default of `SyncOptions::witnesses`.
inline constexpr double witnesses = 2;

/// Means for one block. Every size leaves out segwit data, which Petal never asks for.
struct Traffic {
    /// Transactions with about as many distinct elements. Large ones match most often but are sent only once,
    /// which one mean size would not show.
    struct SizeClass {
        /// Of all their `tx` messages.
        double bytes = 0;
        /// In each, weighted by its bytes.
        double elements = 0;
        double inputs = 0;
    };

    /// From 1, 4, 16, 64, 256 and 1,024 elements.
    std::array<SizeClass, 6> classes{};
    double transactions = 0;
    double block_bytes = 0;
    /// Of the BIP158 filter.
    double filter_bytes = 0;

    /// There is at least one block.
    [[nodiscard]] static Traffic of(std::span<const Block> blocks);
    /// That of mainnet blocks 830000 and 831330 to 831332.
    [[nodiscard]] static Traffic of_2024();

    /// The bytes of a block's `tx` messages that match a Bloom filter of this rate, which also holds this
    /// share of the coins that the block spends.
    [[nodiscard]] double matching_bytes(double rate, double coin_share = 0) const;

    // In MB, both ways.

    /// Asking for one block and receiving it.
    [[nodiscard]] double whole_block() const;
    /// With their headers, from one peer.
    [[nodiscard]] double whole_blocks_a_month() const;
    /// With the blocks' headers, and each filter's hash from both witnesses.
    [[nodiscard]] double compact_filters_a_month() const;
    /// The blocks whose compact filters match one of this many scripts by chance.
    [[nodiscard]] double false_blocks_a_month(double scripts) const;
    /// All that the audit's wallet pays under `auto` or `max`.
    [[nodiscard]] double compact_wallet_a_month(const Privacy& setting) const;
    /// Each transaction that gets mined, announced by two peers and fetched from one.
    [[nodiscard]] double relay_an_hour() const;
};

/// How many scripts the audit's wallet watches under this setting.
[[nodiscard]] double watched_scripts(const Privacy& setting);

}  // namespace petal::audit
