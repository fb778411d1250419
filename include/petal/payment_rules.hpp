// The part of a network that says how payments are addressed, signed and relayed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "petal/types.hpp"
#include "petal/watch.hpp"

namespace petal {

/// The two versions of one kind of extended key, as SLIP-132 lists them.
struct ExtendedKeyVersion {
    std::uint32_t public_prefix = 0;
    std::uint32_t private_prefix = 0;
    /// Unset if the version does not say what the key pays to.
    std::optional<ScriptType> type;
};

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
    /// Read as the plain version is, and never written. The ypub and zpub families need no listing.
    std::vector<ExtendedKeyVersion> other_extended_keys;
    /// SLIP-44's number, under which signing looks for the accounts of a master key.
    std::uint32_t coin_type = 0;
    /// Addresses with this prefix are refused with the reason: their payments lie in extension blocks.
    std::string mweb_prefix;
};

/// What the network's nodes ask by default before they relay, in satoshis per 1,000 virtual bytes.
struct RelayPolicy {
    /// An output is dust if it is worth less than it costs, at this rate, to make and to spend.
    Amount dust_rate = 3'000;
    /// BIP125: a replacement pays this much for its own size, on top of the fees that it evicts.
    Amount incremental_rate = 1'000;
    /// False where nodes keep the first spend of a coin that they see, whatever a later one pays.
    bool replace_by_fee = true;
    /// If not 0, a transaction counts as at least this large for each signature check that its inputs run, as
    /// on Bitcoin Cash. That takes the place of Bitcoin's count of signature operations.
    std::uint16_t bytes_per_signature_check = 0;
};

struct PaymentRules {
    /// Without it, anyone can spend an output that pays a witness program, or a script hash of one.
    bool segwit = true;
    /// If set, every signature commits to it and to the amount spent, as on Bitcoin Cash.
    std::optional<std::uint32_t> fork_id;
    /// CashTokens: an output's script field may start with a token prefix.
    bool tokens = false;
    /// An output with a token prefix in an earlier block can never be spent.
    Height first_token_height = 0;
    /// Blocks are sorted by txid, so a spend may come before its parent. To filter one, a node matches every
    /// output before any input.
    bool sorted_blocks = false;
    /// Litecoin's MWEB: a peg-out can be spent once this many blocks lie on top of it. Unset without MWEB.
    std::optional<Height> peg_out_maturity;
    /// The first block that is not shared with another chain which takes the same signatures. A spend of
    /// older coins alone can be replayed there.
    Height first_unshared_height = 0;
};

}  // namespace petal
