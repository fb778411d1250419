#include "psbt/verifier.hpp"

#include <limits>
#include <set>

#include <fmt/core.h>

#include "crypto/signature.hpp"
#include "petal/token.hpp"

namespace petal::psbt {
namespace {

/// More than any network has.
constexpr Amount max_amount = std::numeric_limits<Amount>::max() / 2;

tl::unexpected<Error> contradiction(std::string_view why) {
    return fail(ErrorCode::malformed, fmt::format("the PSBT is not valid: {}", why));
}

}  // namespace

std::optional<std::uint32_t> fork_id_of(const Psbt& psbt) {
    bool bare_coins = false;
    for (const Input& input : psbt.inputs) {
        const std::uint32_t type = input.number(In::sighash_type).value_or(0);
        if ((type & script::sighash_fork_id) != 0) return type >> fork_id_shift;
        bare_coins = bare_coins || bare_coin(input);
    }
    return bare_coins ? std::optional(0U) : std::nullopt;
}

Result<Verifier> Verifier::of(const Psbt& psbt) {
    const Transaction& tx = psbt.tx;
    if (tx.inputs().empty() || tx.outputs().empty()) return contradiction("it has no inputs or no outputs");

    std::vector<std::optional<TxOutput>> coins(tx.inputs().size());
    std::set<OutPoint> spent;
    Amount total = 0;
    bool all_known = true;
    for (std::size_t i = 0; i < coins.size(); ++i) {
        const OutPoint& outpoint = tx.inputs()[i].previous;
        if (!spent.insert(outpoint).second) return contradiction(fmt::format("input {} repeats another", i));
        coins[i] = bare_coin(psbt.inputs[i]);
        if (const Bytes* previous = psbt.inputs[i].find(In::previous_tx); previous != nullptr && !coins[i]) {
            coins[i] = Transaction::decode_stored(*previous).value().outputs().at(outpoint.index);
        }
        if (const Bytes* claimed = psbt.inputs[i].find(In::witness_utxo)) {
            if (coins[i] && encode_output(*coins[i]) != *claimed) {
                return contradiction(
                    fmt::format("input {}: its witness UTXO contradicts its previous transaction", i));
            }
            Reader reader(*claimed);
            coins[i] = read_output(reader);
        }
        all_known = all_known && coins[i].has_value();
        const Amount value = coins[i] ? coins[i]->value : 0;
        if (value < 0 || value > max_amount - total)
            return contradiction(fmt::format("input {}: its amount is out of range", i));
        total += value;
    }
    if (!tx.amounts_within(all_known ? total : max_amount))
        return contradiction("it pays out more than its inputs bring");
    return Verifier(Sighashes(tx, std::move(coins)), fork_id_of(psbt));
}

const TxOutput* Verifier::coin(std::size_t index) const {
    const std::optional<TxOutput>& known = sighashes_.coin(index);
    return known ? &*known : nullptr;
}

Result<SpendingCondition> Verifier::condition(std::size_t index, const Input& input) const {
    if (coin(index) == nullptr) return fail(ErrorCode::not_found, "the PSBT lacks the coin that it spends");
    // A signature covers its coin's token prefix, so one made for a coin that hides it is not valid.
    if (token_in(coin(index)->script, {.tokens = fork_id_.has_value()})) {
        return fail(ErrorCode::unsupported,
                    "its coin carries tokens, which only a wallet that handles them may spend");
    }
    Result<SpendingCondition> found = SpendingCondition::of(coin(index)->script, input);
    if (!found) return found;
    if (fork_id_) {
        if (found->rules == SpendingCondition::Rules::legacy) return found;
        return fail(ErrorCode::unsupported,
                    "its coin is a segwit one, which takes no signature with a fork ID");
    }
    // Such a signature does not cover the amount, so only the previous transaction can prove the fee.
    if (found->rules == SpendingCondition::Rules::legacy && !input.has(In::previous_tx)) {
        return fail(ErrorCode::not_found,
                    "the PSBT lacks its previous transaction, which a pre-segwit input needs");
    }
    if (found->rules == SpendingCondition::Rules::taproot && !sighashes_.taproot(index, sighash_default)) {
        return fail(ErrorCode::not_found, "the PSBT lacks another input's coin, which a taproot input needs");
    }
    return found;
}

std::optional<Hash256> Verifier::digest(std::size_t index, const SpendingCondition& condition,
                                        std::uint32_t type) const {
    if (condition.rules == SpendingCondition::Rules::taproot) return sighashes_.taproot(index, type);
    // Exactly the PSBT's own fork ID and flag cancel out.
    const std::uint32_t outputs = (type ^ (usual_type() & ~sighash_all)) & ~sighash_anyone_can_pay;
    if (outputs < sighash_all || outputs > sighash_single) return std::nullopt;
    return condition.rules == SpendingCondition::Rules::legacy && !fork_id_
               ? sighashes_.legacy(index, condition.script_code, type)
               : sighashes_.witness_v0(index, condition.script_code, type);
}

bool Verifier::signed_by(std::size_t index, const Input& input, const SpendingCondition& condition,
                         ByteView key) const {
    const Bytes* stored = signature_of(input, condition, key);
    if (stored == nullptr) return false;
    const bool taproot = condition.rules == SpendingCondition::Rules::taproot;
    const bool typed = !taproot || stored->size() > sizeof(crypto::SchnorrSignature);
    const std::uint32_t type = typed ? fork_id_.value_or(0) << fork_id_shift | stored->back() : 0;
    const ByteView signature = ByteView(*stored).first(stored->size() - (typed ? 1 : 0));

    const auto meaning = [](std::uint32_t written) { return std::max<std::uint32_t>(written, sighash_all); };
    if (typed && type == sighash_default) return false;
    if (meaning(type) != meaning(input.number(In::sighash_type).value_or(usual_type()))) return false;
    const std::optional<Hash256> hash = digest(index, condition, type);
    return hash && (taproot ? crypto::verify_schnorr(key, *hash, signature)
                            : crypto::verify_ecdsa(key, *hash, signature));
}

}  // namespace petal::psbt
