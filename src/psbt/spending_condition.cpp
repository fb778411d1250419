#include "psbt/spending_condition.hpp"

#include <fmt/core.h>

#include "crypto/hash.hpp"
#include "primitives/script.hpp"

namespace petal::psbt {
namespace {

/// Consensus allows no more in one OP_CHECKMULTISIG.
constexpr std::size_t max_multisig_keys = 20;

bool is_key(const script::Operation& operation) {
    return operation.opcode == 33 || operation.opcode == 65;
}

/// From 1 to 20; else zero.
std::size_t small_number(const script::Operation& operation) {
    if (operation.opcode >= script::op_1 && operation.opcode <= script::op_16)
        return operation.opcode - script::op_1 + 1;
    const bool pushed =
        operation.opcode == 1 && operation.data[0] > 16 && operation.data[0] <= max_multisig_keys;
    return pushed ? operation.data[0] : 0;
}

bool is_script_hash(const Bytes& script) {
    return script.size() == 23 && script == script::pay_to_script_hash(ByteView(script).subspan(2, 20));
}

/// The redeem or witness script, if it is the one that `outer` pays to.
Result<Bytes> inner_script(const Bytes& outer, const Input& input, In field) {
    const std::string_view name = field == In::redeem_script ? "redeem script" : "witness script";
    const Bytes* inner = input.find(field);
    if (inner == nullptr) return fail(ErrorCode::not_found, fmt::format("the PSBT lacks its {}", name));
    const Bytes paid = field == In::redeem_script ? script::pay_to_script_hash(crypto::hash160(*inner))
                                                  : script::pay_to_witness(0, crypto::sha256(*inner));
    if (paid != outer) return fail(ErrorCode::malformed, fmt::format("its {} is not that of its coin", name));
    return *inner;
}

std::vector<Bytes> key_named_for(const Bytes& key_hash_script, const Input& input) {
    for (const In field : {In::key_origin, In::signature}) {
        for (const ByteView key : input.keys(field)) {
            if (script::pay_to_key_hash(crypto::hash160(key)) == key_hash_script) return {to_bytes(key)};
        }
    }
    return {};
}

}  // namespace

Result<SpendingCondition> SpendingCondition::of(const Bytes& coin_script, const Input& input) {
    if (script::witness_version(coin_script) == 1U && coin_script.size() == 34) {
        return SpendingCondition{.rules = Rules::taproot, .keys = {to_bytes(ByteView(coin_script).last(32))}};
    }
    Bytes script = coin_script;
    std::optional<Bytes> redeem, witness;
    if (is_script_hash(script)) {
        const Result<Bytes> inner = inner_script(script, input, In::redeem_script);
        if (!inner) return fail(inner.error());
        redeem = script = *inner;
    }
    const bool segwit = script::witness_version(script) == 0U;
    if (segwit && script.size() == 22) {
        script = script::pay_to_key_hash(ByteView(script).last(20));
    } else if (segwit) {
        const Result<Bytes> inner = inner_script(script, input, In::witness_script);
        if (!inner) return fail(inner.error());
        witness = script = *inner;
    }

    std::optional<SpendingCondition> condition = read_bare_script(script);
    if (!condition) return fail(ErrorCode::unsupported, "its script is not a key, a multisig or taproot");
    condition->rules = segwit ? Rules::witness_v0 : Rules::legacy;
    condition->redeem_script = std::move(redeem);
    condition->witness_script = std::move(witness);
    if (condition->form == Form::key_hash) condition->keys = key_named_for(script, input);
    return std::move(*condition);
}

TxInput SpendingCondition::unlock(std::vector<Bytes> signatures) const {
    std::vector<Bytes> stack = std::move(signatures);
    // OP_CHECKMULTISIG takes one item more than it uses.
    if (form == Form::multisig) stack.insert(stack.begin(), Bytes{});
    if (form == Form::key_hash) stack.push_back(keys.at(0));
    if (witness_script) stack.push_back(*witness_script);

    TxInput input;
    if (rules == Rules::legacy) {
        for (const Bytes& item : stack) script::append_push(input.script, item);
    } else {
        input.witness = encode_witness(stack);
    }
    if (redeem_script) script::append_push(input.script, *redeem_script);
    return input;
}

std::optional<SpendingCondition> read_bare_script(const Bytes& script) {
    if (script.size() == 25 && script == script::pay_to_key_hash(ByteView(script).subspan(3, 20))) {
        return SpendingCondition{.form = SpendingCondition::Form::key_hash, .script_code = script};
    }
    std::vector<script::Operation> steps;
    for (Reader reader(script); !reader.rest().empty();) {
        const std::optional<script::Operation> step = script::next_operation(reader);
        if (!step || steps.size() == max_multisig_keys + 3) return std::nullopt;
        steps.push_back(*step);
    }
    if (steps.size() == 2 && is_key(steps[0]) && steps[1].opcode == script::op_checksig) {
        return SpendingCondition{.keys = {to_bytes(steps[0].data)}, .script_code = script};
    }
    if (steps.size() < 4 || steps.back().opcode != script::op_checkmultisig) return std::nullopt;
    const std::size_t count = steps.size() - 3;
    SpendingCondition condition{.form = SpendingCondition::Form::multisig,
                                .threshold = small_number(steps[0]),
                                .script_code = script};
    if (condition.threshold == 0 || condition.threshold > count || small_number(steps[count + 1]) != count)
        return std::nullopt;
    for (const script::Operation& step : std::span(steps).subspan(1, count)) {
        if (!is_key(step)) return std::nullopt;
        condition.keys.push_back(to_bytes(step.data));
    }
    return condition;
}

Bytes encode_witness(const std::vector<Bytes>& items) {
    Bytes witness;
    Writer writer(witness);
    writer.compact_size(items.size());
    for (const Bytes& item : items) writer.sized_bytes(item);
    return witness;
}

}  // namespace petal::psbt
