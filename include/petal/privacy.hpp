// The privacy dial: how many of other people's scripts the filter matches beside the wallet's own.
#pragma once

#include <cstdint>
#include <string_view>

#include "petal/result.hpp"

namespace petal {

enum class ScanMode {
    bloom,    ///< BIP37: peers match blocks against the wallet's filter.
    compact,  ///< BIP157: the wallet matches each block's filter, and sends none. It sees no unconfirmed
              ///< payments.
};

/// The default value is the `balanced` preset.
struct Privacy {
    /// The false-positive rate that the base filter is padded to, at most 0.1. Zero means no padding, and is
    /// allowed only with peers that the app names.
    double rate = 1e-4;
    /// The most coins that a filter carries, decoys included. The wallet's own are carried even past it.
    std::uint32_t coin_cap = 2000;
    /// The `max` preset: never send a filter. The other two fields are then zero.
    bool compact_only = false;

    /// `own-node`, `frugal`, `balanced`, `wide`, `max`, or a rate such as `5e-5` or `0.01%`.
    [[nodiscard]] static Result<Privacy> parse(std::string_view preset_or_rate);

    friend bool operator==(const Privacy&, const Privacy&) = default;
};

}  // namespace petal
