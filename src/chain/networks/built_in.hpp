// The built-in networks, one source file for each family. No other code knows a chain by name.
#pragma once

#include <string_view>

#include "chain/networks/trusted_rows.hpp"
#include "petal/network.hpp"

namespace petal::chain {

[[nodiscard]] Network bitcoin_mainnet();
[[nodiscard]] Network bitcoin_testnet3();
[[nodiscard]] Network bitcoin_testnet4();
[[nodiscard]] Network bitcoin_signet();
[[nodiscard]] Network bitcoin_regtest();

[[nodiscard]] Network bitcoin_cash_mainnet();
[[nodiscard]] Network bitcoin_cash_testnet4();
[[nodiscard]] Network bitcoin_cash_regtest();

[[nodiscard]] Network litecoin_mainnet();
[[nodiscard]] Network litecoin_regtest();

/// Replaces the network's anchors, known blocks and minimum work, which is in hex.
void set_trust(Network& network, const TrustedRows& rows, std::string_view minimum_work);

}  // namespace petal::chain
