// The part of a network that says how payments are addressed, signed and relayed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "petal/types.hpp"

namespace petal {

struct AddressFormat {
    std::uint8_t p2pkh_prefix = 0;
    /// The first is the one written; all are read.
    std::vector<std::uint8_t> p2sh_prefixes;
    std::uint8_t wif_prefix = 0;
    /// Empty on a chain without segwit.
    std::string bech32_prefix;
    std::uint32_t extended_public_prefix = 0;
    std::uint32_t extended_private_prefix = 0;
    std::string uri_scheme = "bitcoin";
    /// If set, addresses are written in CashAddr. Base58 is still read.
    std::string cashaddr_prefix;
};

/// What the network's nodes ask by default before they relay, in satoshis per 1,000 virtual bytes.
struct RelayPolicy {
    /// An output is dust if it is worth less than it costs, at this rate, to make and to spend.
    Amount dust_rate = 3'000;
    /// BIP125: a replacement pays this much for its own size, on top of the fees that it evicts.
    Amount incremental_rate = 1'000;
    /// False where nodes keep the first spend of a coin that they see, whatever a later one pays.
    bool replace_by_fee = true;
};

struct PaymentRules {
    /// Without it, anyone can spend an output that pays a witness program, or a script hash of one.
    bool segwit = true;
    /// If set, every signature commits to it and to the amount spent, as on Bitcoin Cash.
    std::optional<std::uint32_t> fork_id;
    /// CashTokens: an output's script field may start with a token prefix.
    bool tokens = false;
};

}  // namespace petal
