// The built-in networks' anchors and known blocks, as they are written in the source.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "petal/types.hpp"

namespace petal::chain {

struct AnchorRow {
    Height height;
    std::string_view hash;
    std::uint32_t time;
    std::uint32_t bits;
    std::string_view work;
};

struct KnownRow {
    Height height;
    std::string_view hash;
};

struct TrustedRows {
    std::span<const AnchorRow> anchors;
    std::span<const KnownRow> known;
};

[[nodiscard]] TrustedRows mainnet_rows();
[[nodiscard]] TrustedRows testnet3_rows();
[[nodiscard]] TrustedRows testnet4_rows();
[[nodiscard]] TrustedRows signet_rows();
[[nodiscard]] TrustedRows regtest_rows();

[[nodiscard]] TrustedRows bitcoin_cash_mainnet_rows();
[[nodiscard]] TrustedRows bitcoin_cash_testnet4_rows();

[[nodiscard]] TrustedRows litecoin_mainnet_rows();
[[nodiscard]] TrustedRows litecoin_regtest_rows();

}  // namespace petal::chain
