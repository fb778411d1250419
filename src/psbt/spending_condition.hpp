// What it takes to spend a coin. Signing, finalizing and reckoning sizes all start from this.
#pragma once

#include <optional>
#include <vector>

#include "psbt/psbt.hpp"

namespace petal::psbt {

struct SpendingCondition {
    enum class Rules { legacy, witness_v0, taproot };
    enum class Form { key, key_hash, multisig };

    /// Gives `malformed` if the input's scripts are not the coin's, `not_found` if one is missing, and
    /// `unsupported` for any script but a key, a key's hash or a multisig.
    [[nodiscard]] static Result<SpendingCondition> of(const Bytes& coin_script, const Input& input);

    /// The input's script and witness, given `threshold` signatures in the order of their keys.
    [[nodiscard]] TxInput unlock(std::vector<Bytes> signatures) const;

    Rules rules = Rules::legacy;
    Form form = Form::key;
    /// Who may sign. For taproot, the output key. For a hash, empty unless the input names the key.
    std::vector<Bytes> keys;
    std::size_t threshold = 1;
    /// The script that an ECDSA signature covers.
    Bytes script_code;
    std::optional<Bytes> redeem_script;
    std::optional<Bytes> witness_script;
};

/// The script's form alone, with nothing looked up: `rules` is always `legacy`.
[[nodiscard]] std::optional<SpendingCondition> read_bare_script(const Bytes& script);

/// A witness stack in wire form.
[[nodiscard]] Bytes encode_witness(const std::vector<Bytes>& items);

}  // namespace petal::psbt
