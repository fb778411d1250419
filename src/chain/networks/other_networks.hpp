// Tells the user which networks an address or a key of another one is for.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "petal/network.hpp"

namespace petal::chain {

/// To a `wrong_network` error, adds every built-in network on which `read` gives no such error, and then
/// `ours`, such as "this wallet is on regtest". Any other error comes back as it is.
[[nodiscard]] Error naming_networks(Error error, std::string_view ours,
                                    const std::function<Result<void>(const Network&)>& read);

/// "this wallet is on regtest".
[[nodiscard]] std::string wallet_is_on(const Network& network);

/// "mainnet, bch-mainnet or litecoin-mainnet".
[[nodiscard]] std::string names_of(std::span<const Network> networks);
/// The same, of the built-in networks that pass the test.
[[nodiscard]] std::string names_of_networks(const std::function<bool(const Network&)>& test);

}  // namespace petal::chain
