// What the signer and the finalizer both need: each input's coin, and whether a signature for it holds.
#pragma once

#include "psbt/sighash.hpp"
#include "psbt/spending_condition.hpp"

namespace petal::psbt {

/// The fork ID that the PSBT's signatures commit to, if some input's sighash type or `bare_coin` says so.
[[nodiscard]] std::optional<std::uint32_t> fork_id_of(const Psbt& psbt);

class Verifier {
public:
    /// Fails if an input's two accounts of its coin differ, or the transaction could never be valid.
    [[nodiscard]] static Result<Verifier> of(const Psbt& psbt);

    [[nodiscard]] const std::optional<std::uint32_t>& fork_id() const { return fork_id_; }
    /// The sighash type of an input that names none, unless it is taproot.
    [[nodiscard]] std::uint32_t usual_type() const {
        return fork_id_ ? sighash_all_with(*fork_id_) : sighash_all;
    }
    /// Null if the PSBT does not give it.
    [[nodiscard]] const TxOutput* coin(std::size_t index) const;
    /// Fails as `SpendingCondition::of` does, and with `not_found` if the PSBT lacks a coin that a signature
    /// would cover. Under a fork ID, a coin with tokens or with a segwit script is `unsupported`.
    [[nodiscard]] Result<SpendingCondition> condition(std::size_t index, const Input& input) const;
    /// Nothing if the condition's rules forbid the type.
    [[nodiscard]] std::optional<Hash256> digest(std::size_t index, const SpendingCondition& condition,
                                                std::uint32_t type) const;
    /// Whether the input has a signature by this key which is valid, and of the sighash type that it asks
    /// for.
    [[nodiscard]] bool signed_by(std::size_t index, const Input& input, const SpendingCondition& condition,
                                 ByteView key) const;

private:
    Verifier(Sighashes sighashes, std::optional<std::uint32_t> fork_id)
        : sighashes_(std::move(sighashes)), fork_id_(fork_id) {}

    Sighashes sighashes_;
    std::optional<std::uint32_t> fork_id_;
};

[[nodiscard]] inline bool is_final(const Input& input) {
    return input.has(In::final_script) || input.has(In::final_witness);
}

/// Null if there is none. It has not been checked.
[[nodiscard]] inline const Bytes* signature_of(const Input& input, const SpendingCondition& condition,
                                               ByteView key) {
    return condition.rules == SpendingCondition::Rules::taproot ? input.find(In::tap_key_signature)
                                                                : input.find(In::signature, key);
}

}  // namespace petal::psbt
