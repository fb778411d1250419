// The identifiers and quantities that the whole library shares.
#pragma once

#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "petal/bytes.hpp"

namespace petal {

/// Satoshis.
using Amount = std::int64_t;
inline constexpr Amount satoshis_per_coin = 100'000'000;

using Height = std::int32_t;
using UnixTime = std::chrono::sys_seconds;

/// 32 bytes in wire order.
using Hash256 = std::array<std::uint8_t, 32>;

/// Hex in display order, which is the reverse of wire order.
[[nodiscard]] std::string to_display_hex(const Hash256& hash);
[[nodiscard]] Result<Hash256> from_display_hex(std::string_view hex);

/// A hash that names one kind of thing, so that two kinds cannot be swapped by accident.
template <typename Tag>
struct Id {
    Hash256 bytes{};

    [[nodiscard]] static Result<Id> from_hex(std::string_view display_hex) {
        return from_display_hex(display_hex).map([](const Hash256& hash) { return Id{hash}; });
    }
    [[nodiscard]] std::string hex() const { return to_display_hex(bytes); }

    friend auto operator<=>(const Id&, const Id&) = default;
};

using Txid = Id<struct TxidTag>;
using BlockHash = Id<struct BlockHashTag>;

struct OutPoint {
    Txid txid;
    std::uint32_t index = 0;

    /// The wire form, which is also the element that a Bloom filter holds.
    [[nodiscard]] std::array<std::uint8_t, 36> bytes() const;

    friend auto operator<=>(const OutPoint&, const OutPoint&) = default;
};

}  // namespace petal
