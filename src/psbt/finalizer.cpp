// Turns signatures into scripts and witnesses, and a finished PSBT into a transaction.
#include <fmt/core.h>

#include "keys/text_file.hpp"
#include "psbt/signer.hpp"
#include "psbt/verifier.hpp"

namespace petal::psbt {
namespace {

/// Bitcoin Cash takes any signature of this size, type included, for one of its own Schnorr kind.
constexpr std::size_t typed_schnorr_size = 65;

/// BIP174: a final input keeps only its coin, what makes up the transaction, and fields that are unknown.
bool serves_signing(std::uint8_t type) {
    const auto within = [&](In first, In last) { return In{type} >= first && In{type} <= last; };
    return within(In::signature, In::key_origin) || within(In::ripemd160_preimage, In::hash256_preimage) ||
           within(In::tap_key_signature, In::tap_merkle_root) ||
           within(In::musig_participants, In::musig_signature);
}

Result<void> finalize_input(const Verifier& verifier, std::size_t index, Input& input) {
    const Result<SpendingCondition> condition = verifier.condition(index, input);
    if (!condition) return fail(condition.error());
    std::vector<Bytes> signatures;
    std::string_view flaw;
    for (const Bytes& key : condition->keys) {
        const Bytes* signature = signature_of(input, *condition, key);
        if (signature == nullptr || signatures.size() == condition->threshold) continue;
        if (verifier.signed_by(index, input, *condition, key)) {
            signatures.push_back(*signature);
        } else if (verifier.fork_id() && signature->size() == typed_schnorr_size) {
            flaw =
                ", and a Schnorr signature, which Petal cannot check; have that wallet sign with ECDSA, or "
                "finalize it there";
        } else {
            flaw = ", and one that is not valid for this transaction";
        }
    }
    if (signatures.size() < condition->threshold) {
        return fail(ErrorCode::not_found, fmt::format("it has {} of {} signatures{}", signatures.size(),
                                                      condition->threshold, flaw));
    }
    const TxInput unlocked = condition->unlock(std::move(signatures));
    std::erase_if(input.records, [](const auto& record) { return serves_signing(record.first[0]); });
    if (!unlocked.script.empty()) input.put(In::final_script, unlocked.script);
    if (!unlocked.witness.empty()) input.put(In::final_witness, unlocked.witness);
    return {};
}

}  // namespace

Result<std::string> finalize(Psbt& psbt) {
    const Result<Verifier> verifier = Verifier::of(psbt);
    if (!verifier) return fail(verifier.error());
    std::string missing;
    for (std::size_t i = 0; i < psbt.inputs.size(); ++i) {
        if (is_final(psbt.inputs[i])) continue;
        const Result<void> done = finalize_input(*verifier, i, psbt.inputs[i]);
        if (!done && missing.empty()) missing = keys::located("input", i, done.error()).value().message;
    }
    return missing;
}

Result<Transaction> extract(Psbt psbt) {
    const Result<std::string> missing = finalize(psbt);
    if (!missing) return fail(missing.error());
    if (!missing->empty()) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("the PSBT is not fully signed ({}); sign it first", *missing));
    }
    std::vector<TxInput> inputs = psbt.tx.inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (const Bytes* script = psbt.inputs[i].find(In::final_script)) inputs[i].script = *script;
        const Bytes* witness = psbt.inputs[i].find(In::final_witness);
        const bool has_items = witness != nullptr && witness->size() > 1;
        if (has_items) inputs[i].witness = *witness;
    }
    return Transaction(std::move(inputs), psbt.tx.outputs(), psbt.tx.version(), psbt.tx.lock_time());
}

}  // namespace petal::psbt
