#include "spend/size.hpp"

#include "keys/descriptor_tree.hpp"
#include "primitives/script.hpp"
#include "psbt/spending_condition.hpp"
#include "psbt/updater.hpp"

namespace petal::spend {
namespace {

using psbt::In;
using psbt::SpendingCondition;

/// Each with its sighash byte. Petal's own are a byte shorter.
constexpr std::size_t max_ecdsa_size = 72;
constexpr std::size_t max_schnorr_size = 65;
/// BIP341's internal key for which nobody has the secret.
constexpr std::string_view unspendable_key =
    "50929b74c1a04954b78b4b6035e97a5e078a5a0f28ec96d547bfee9ace803ac0";

Size size_of(const TxInput& input, std::int64_t sigop_cost) {
    Bytes script;
    Writer(script).sized_bytes(input.script);
    constexpr std::int64_t outpoint_and_sequence = 40;
    return {.weight = 4 * (outpoint_and_sequence + std::ssize(script)) + std::ssize(input.witness),
            .sigop_cost = sigop_cost,
            .inputs = 1,
            .witness_inputs = input.witness.empty() ? 0 : 1};
}

std::int64_t sigop_cost_of(const SpendingCondition& condition, const RelayPolicy& policy) {
    const std::int64_t operations = std::ssize(condition.keys);
    // A multisig with ECDSA signatures counts as a check of every key.
    if (const std::int64_t bytes = operations * policy.bytes_per_signature_check; bytes != 0)
        return (4 * bytes + weight_per_sigop - 1) / weight_per_sigop;
    if (condition.rules == SpendingCondition::Rules::witness_v0) return operations;
    // A bare script's operations were counted when the coin was made.
    return condition.rules == SpendingCondition::Rules::legacy && condition.redeem_script ? 4 * operations
                                                                                          : 0;
}

Size costliest_leaf(const keys::Expression& node, std::uint32_t index, std::size_t depth) {
    if (node.function == keys::Function::branch) {
        const Size left = costliest_leaf(node.children[0], index, depth + 1);
        const Size right = costliest_leaf(node.children[1], index, depth + 1);
        return left.weight > right.weight ? left : right;
    }
    std::vector<Bytes> stack(std::max(node.threshold, 1U), Bytes(max_schnorr_size));
    stack.resize(node.keys.size());
    if (node.function == keys::Function::pkh) stack.emplace_back(32);
    stack.push_back(keys::build_leaf_script(node, index));
    stack.emplace_back(33 + 32 * depth);  // the control block
    return size_of({.witness = psbt::encode_witness(stack)}, 0);
}

}  // namespace

std::optional<Size> input_size(const keys::Descriptor& descriptor, std::uint32_t index, const Bytes& script,
                               const RelayPolicy& policy) {
    psbt::Input input;
    psbt::describe(input, descriptor, index, script);
    if (input.has(In::tap_merkle_root) && to_hex(*input.find(In::tap_internal_key)) == unspendable_key) {
        return costliest_leaf(descriptor.tree().children[0], index, 0);
    }
    Result<SpendingCondition> condition = SpendingCondition::of(script, input);
    if (!condition) return std::nullopt;
    // An address does not say whether its key is compressed, which before segwit it need not be.
    if (condition->keys.empty())
        condition->keys.emplace_back(condition->rules == SpendingCondition::Rules::legacy ? 65 : 33);
    const Bytes signature(condition->rules == SpendingCondition::Rules::taproot ? max_schnorr_size
                                                                                : max_ecdsa_size);
    return size_of(condition->unlock(std::vector(condition->threshold, signature)),
                   sigop_cost_of(*condition, policy));
}

Size output_size(const Bytes& script, const RelayPolicy& policy) {
    const std::optional<SpendingCondition> bare = psbt::read_bare_script(script);
    // In an output, a multisig counts as if it had the most keys that any may.
    const std::int64_t operations = !bare ? 0 : bare->form == SpendingCondition::Form::multisig ? 20 : 1;
    return {.weight = 4 * std::ssize(psbt::encode_output({0, script})),
            .sigop_cost = policy.bytes_per_signature_check == 0 ? 4 * operations : 0,
            .outputs = 1};
}

Amount dust_limit(const Bytes& script, const RelayPolicy& policy) {
    // Bitcoin Core's GetDustThreshold takes every input to be of one of two sizes.
    const std::int64_t input = script::witness_version(script) ? 67 : 148;
    return fee_at({policy.dust_rate}, output_size(script, policy).weight / 4 + input);
}

}  // namespace petal::spend
