// The made-up wallet and chain of `petal demo`.
#pragma once

#include <map>
#include <string>

#include "loopback/chain.hpp"

namespace petal::cli {

/// A public `wpkh` descriptor, with receiving and change addresses, of this seed's BIP32 master key.
[[nodiscard]] std::string descriptor_from_seed(const Hash256& seed, const Network& network);

struct Sample {
    std::string descriptor;
    loopback::Chain chain;
    std::uint64_t transactions = 0;
    /// What each of the wallet's transactions adds to it, noted as they were made.
    std::map<Txid, Amount> changes;
};

/// Regtest blocks of other people's payments, among which the wallet is paid, spends with change and sweeps.
/// Every call gives the same sample.
[[nodiscard]] Sample mine_sample();

}  // namespace petal::cli
