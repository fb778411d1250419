#include "psbt/signer.hpp"

#include <fmt/core.h>

#include "crypto/random.hpp"
#include "crypto/signature.hpp"
#include "keys/taproot.hpp"
#include "keys/text_file.hpp"
#include "psbt/updater.hpp"
#include "psbt/verifier.hpp"

namespace petal::psbt {
namespace {

using Secret = std::shared_ptr<const crypto::SecretKey>;

/// BIP370's flags that let inputs and outputs be added.
constexpr std::uint8_t modifiable_flags = 0b11;

/// An input that cannot be signed gives `not_found`, `already_exists` or `unsupported`, and the others go on.
bool stops_signing(const Error& error) {
    return error.code == ErrorCode::malformed || error.code == ErrorCode::invalid_argument;
}

class Signer {
public:
    Signer(const Verifier& verifier, KeyRing& keys) : verifier_(verifier), keys_(keys) {}

    /// Succeeds if it adds a signature.
    Result<void> sign(std::size_t index, Input& input) {
        Result<void> outcome = sign_as_described(index, input);
        const TxOutput* coin = verifier_.coin(index);
        if (outcome || outcome.error().code != ErrorCode::not_found || coin == nullptr) return outcome;

        // A wallet that watches an address cannot describe its keys, but the ring may know the script.
        const KeyRing::Source* source = keys_.source_of(coin->script);
        if (source == nullptr) return outcome;
        Input described = input;
        describe(described, source->descriptor, source->index, coin->script);
        return sign_as_described(index, described).map([&] { input = std::move(described); });
    }

private:
    Result<void> sign_as_described(std::size_t index, Input& input) {
        const Result<SpendingCondition> condition = verifier_.condition(index, input);
        if (!condition) return fail(condition.error());
        const bool taproot = condition->rules == SpendingCondition::Rules::taproot;
        Result<void> outcome =
            fail(ErrorCode::not_found,
                 taproot && input.has(In::tap_merkle_root)
                     ? "none of the keys is its internal key, and Petal signs no taproot script path"
                     : "none of the keys can spend it; give the private descriptor of the wallet that made "
                       "the PSBT");
        for (const Bytes& key : condition->keys) {
            const Secret secret = taproot ? taproot_secret(input, key) : find(input, key);
            if (!secret) continue;
            if (verifier_.signed_by(index, input, *condition, key)) {
                if (!outcome) outcome = fail(ErrorCode::already_exists, "these keys have signed it already");
                continue;
            }
            outcome = add_signature(index, input, *condition, key, *secret);
            if (!outcome) break;
        }
        return outcome;
    }

    Result<void> add_signature(std::size_t index, Input& input, const SpendingCondition& condition,
                               const Bytes& key, const crypto::SecretKey& secret) {
        const bool taproot = condition.rules == SpendingCondition::Rules::taproot;
        const std::uint32_t usual = taproot ? sighash_default : verifier_.usual_type();
        const std::uint32_t type = input.number(In::sighash_type).value_or(usual);
        if (type != usual && type != verifier_.usual_type()) {
            return fail(ErrorCode::invalid_argument,
                        fmt::format("it asks for sighash type {:#x}; Petal signs only with SIGHASH_ALL, "
                                    "under which nobody can change the payment",
                                    type));
        }
        const Hash256 digest = verifier_.digest(index, condition, type).value();
        Bytes signature = taproot ? to_bytes(crypto::sign_schnorr(secret, digest, crypto::random_hash()))
                                  : crypto::sign_ecdsa(secret, digest);
        if (type != sighash_default) signature.push_back(static_cast<std::uint8_t>(type));
        input.put(taproot ? In::tap_key_signature : In::signature, taproot ? ByteView() : ByteView(key),
                  signature);
        // A signature spoiled by a hardware fault could give the key away.
        if (verifier_.signed_by(index, input, condition, key)) return {};
        return fail(ErrorCode::malformed, "a fresh signature does not verify; this machine may be faulty");
    }

    Secret find(const Input& input, ByteView key) { return keys_.find(key, origin_of(input, key)); }

    Secret taproot_secret(const Input& input, const Bytes& output_key) {
        const Bytes* internal_key = input.find(In::tap_internal_key);
        const Secret internal = internal_key == nullptr ? nullptr : find(input, *internal_key);
        if (!internal) return find(input, output_key);
        std::optional<Hash256> root;
        if (const Bytes* given = input.find(In::tap_merkle_root)) root = Reader(*given).hash();
        const std::optional<keys::KeyPair> tweaked =
            keys::KeyPair::of(keys::tap_output_secret(*internal, root));
        return tweaked && to_bytes(tweaked->public_key.x_only()) == output_key ? tweaked->secret : nullptr;
    }

    const Verifier& verifier_;
    KeyRing& keys_;
};

}  // namespace

Result<Psbt> sign(Psbt psbt, KeyRing& keys) {
    const Result<Verifier> verifier = Verifier::of(psbt);
    if (!verifier) return fail(verifier.error());
    Signer signer(*verifier, keys);
    bool any_signed = false;
    std::optional<Error> first_reason;
    for (std::size_t i = 0; i < psbt.inputs.size(); ++i) {
        if (is_final(psbt.inputs[i])) continue;
        // Finalizing clears an input's type, so each must have its own for the next signer to find one.
        if (verifier->fork_id() && !psbt.inputs[i].has(In::sighash_type))
            psbt.inputs[i].put_number(In::sighash_type, verifier->usual_type());
        const Result<void> outcome = signer.sign(i, psbt.inputs[i]);
        if (keys.exhausted()) {
            return fail(
                ErrorCode::invalid_argument,
                fmt::format(
                    "the PSBT and the keys need more than {} derivations; give only the keys that must sign",
                    KeyRing::max_derivations));
        }
        any_signed = any_signed || outcome.has_value();
        if (outcome) continue;
        const Error reason = keys::located("nothing was signed: input", i, outcome.error()).value();
        if (stops_signing(reason)) return fail(reason);
        if (!first_reason) first_reason = reason;
    }
    if (!any_signed) {
        return fail(first_reason.value_or(
            Error{ErrorCode::already_exists, "the PSBT is fully signed already; broadcast it"}));
    }
    if (const Bytes* flags = psbt.globals.find(Global::modifiable)) {
        psbt.globals.put(Global::modifiable,
                         Bytes{static_cast<std::uint8_t>(flags->at(0) & ~modifiable_flags)});
    }
    return psbt;
}

}  // namespace petal::psbt
