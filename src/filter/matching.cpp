// Which transactions a node sends for a filter, and what it adds to the filter as it goes. The rules are
// those of Bitcoin Core's `IsRelevantAndUpdate` and `Solver`, which Bitcoin Cash Node splits in two halves.
#include <algorithm>
#include <optional>

#include "petal/bloom_filter.hpp"
#include "petal/token.hpp"
#include "primitives/script.hpp"

namespace petal {
namespace {

/// Judged by the size and first byte alone. 6 and 7 open the old hybrid form.
bool looks_like_key(ByteView data) {
    if (data.size() == 33) return data[0] == 2 || data[0] == 3;
    return data.size() == 65 && (data[0] == 4 || data[0] == 6 || data[0] == 7);
}

bool is_bare_key(ByteView output) {
    return output.size() > 2 && output.front() == output.size() - 2 && output.back() == script::op_checksig &&
           looks_like_key(output.subspan(1, output.size() - 2));
}

/// A count from 1 to 20, in its shortest form.
std::optional<unsigned> key_count(const std::optional<script::Operation>& operation) {
    if (!operation) return std::nullopt;
    if (operation->opcode >= script::op_1 && operation->opcode <= script::op_16) {
        return operation->opcode - script::op_1 + 1;
    }
    if (operation->opcode == 1 && operation->data[0] > 16 && operation->data[0] <= 20)
        return operation->data[0];
    return std::nullopt;
}

bool is_bare_multisig(ByteView output) {
    if (output.empty() || output.back() != script::op_checkmultisig) return false;
    Reader reader(output);
    const std::optional<unsigned> required = key_count(script::next_operation(reader));
    if (!required) return false;
    unsigned keys = 0;
    std::optional<script::Operation> operation = script::next_operation(reader);
    for (; operation && looks_like_key(operation->data); ++keys) operation = script::next_operation(reader);
    return key_count(operation) == keys && *required <= keys && reader.rest().size() == 1;
}

bool adds_outpoint(BloomUpdate update, ByteView output) {
    return update == BloomUpdate::all ||
           (update == BloomUpdate::p2pubkey_only && (is_bare_key(output) || is_bare_multisig(output)));
}

}  // namespace

bool BloomFilter::matches_script(ByteView script) const {
    return script::any_push(script, [this](ByteView data) { return contains(data); });
}

bool BloomFilter::match_and_update(const Transaction& tx, const PaymentRules& rules) {
    return match_outputs_and_update(tx, rules) || match_inputs(tx);
}

bool BloomFilter::match_outputs_and_update(const Transaction& tx, const PaymentRules& rules) {
    bool matched = contains(tx.txid().bytes);
    // Every output is tried even after a match, and each sees the outpoints that those before it added.
    for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
        const ByteView output = locking_script(tx.outputs()[index].script, rules);
        if (!matches_script(output)) continue;
        matched = true;
        if (adds_outpoint(update(), output)) insert(OutPoint{tx.txid(), index});
    }
    return matched;
}

bool BloomFilter::match_inputs(const Transaction& tx) const {
    return std::any_of(tx.inputs().begin(), tx.inputs().end(), [this](const TxInput& input) {
        return contains(input.previous) || matches_script(input.script);
    });
}

}  // namespace petal
