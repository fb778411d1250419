// The scripts that a descriptor stands for.
#include <algorithm>

#include "crypto/hash.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/taproot.hpp"
#include "primitives/script.hpp"

namespace petal::keys {
namespace {

Bytes pay_to_key(ByteView key) {
    Bytes out;
    script::append_push(out, key);
    out.push_back(script::op_checksig);
    return out;
}

Bytes pay_to_key_hash(ByteView key) {
    return script::pay_to_key_hash(crypto::hash160(key));
}

Bytes pay_to_witness_key_hash(ByteView key) {
    return script::pay_to_witness(0, crypto::hash160(key));
}

Bytes pay_to_script_hash(ByteView redeem_script) {
    return script::pay_to_script_hash(crypto::hash160(redeem_script));
}

/// BIP383
Bytes multisig(std::uint32_t threshold, const std::vector<Bytes>& keys) {
    Bytes out;
    script::append_number(out, threshold);
    for (const Bytes& key : keys) script::append_push(out, key);
    script::append_number(out, static_cast<std::uint32_t>(keys.size()));
    out.push_back(script::op_checkmultisig);
    return out;
}

/// BIP387
Bytes tapscript_multisig(std::uint32_t threshold, const std::vector<Bytes>& keys) {
    Bytes out;
    for (const Bytes& key : keys) {
        const bool first = out.empty();
        script::append_push(out, key);
        out.push_back(first ? script::op_checksig : script::op_checksigadd);
    }
    script::append_number(out, threshold);
    out.push_back(script::op_numequal);
    return out;
}

/// Builds the scripts of one index. A key that cannot be derived fails the builder for good and stands as no
/// bytes, so that building runs straight through and asks once.
class ScriptBuilder {
public:
    ScriptBuilder(std::uint32_t index, crypto::Workload workload) : index_(index), workload_(workload) {}

    std::vector<Bytes> outputs(const Expression& node) {
        std::vector<Bytes> scripts;
        if (node.function == Function::combo) {
            scripts = combo(node.keys[0], node.segwit);
        } else {
            scripts.push_back(script_of(node, Keys::as_written));
        }
        if (!ok_) scripts.clear();
        return scripts;
    }

    Bytes leaf(const Expression& node) { return script_of(node, Keys::x_only); }

private:
    enum class Keys { as_written, x_only };

    Bytes bytes_or_fail(const std::optional<crypto::PublicKey>& key, KeyForm form) {
        ok_ = ok_ && key.has_value();
        return key ? serialize(*key, form) : Bytes{};
    }

    Bytes key_bytes(const KeyExpression& key, Keys style) {
        return bytes_or_fail(key.at(index_, workload_), style == Keys::x_only ? KeyForm::x_only : key.form());
    }

    std::vector<Bytes> multisig_keys(const Expression& node, Keys style) {
        std::vector<Bytes> keys;
        keys.reserve(node.keys.size());
        for (const KeyExpression& key : node.keys) keys.push_back(key_bytes(key, style));
        if (node.sorts_keys()) std::sort(keys.begin(), keys.end());
        return keys;
    }

    /// BIP384's scripts, with the cheapest to spend last.
    std::vector<Bytes> combo(const KeyExpression& expression, bool with_segwit) {
        const Bytes key = key_bytes(expression, Keys::as_written);
        if (!with_segwit || expression.form() == KeyForm::uncompressed)
            return {pay_to_key(key), pay_to_key_hash(key)};
        const Bytes segwit = pay_to_witness_key_hash(key);
        return {pay_to_key(key), pay_to_key_hash(key), pay_to_script_hash(segwit), segwit};
    }

    Hash256 tree_hash(const Expression& node) {
        if (node.function != Function::branch) return tap_leaf_hash(leaf(node));
        return tap_branch_hash(tree_hash(node.children[0]), tree_hash(node.children[1]));
    }

    Bytes taproot_output_key(const Expression& node) {
        std::optional<Hash256> root;
        if (!node.children.empty()) root = tree_hash(node.children[0]);
        std::optional<crypto::PublicKey> key = node.keys[0].at(index_, workload_);
        if (key) key = tap_output_key(*key, root, workload_);
        return bytes_or_fail(key, KeyForm::x_only);
    }

    Bytes script_of(const Expression& node, Keys style) {
        switch (node.function) {
            case Function::pk:
                return pay_to_key(key_bytes(node.keys[0], style));
            case Function::pkh:
                return pay_to_key_hash(key_bytes(node.keys[0], style));
            case Function::wpkh:
                return pay_to_witness_key_hash(key_bytes(node.keys[0], style));
            case Function::multi:
            case Function::sortedmulti:
                return multisig(node.threshold, multisig_keys(node, style));
            case Function::multi_a:
            case Function::sortedmulti_a:
                return tapscript_multisig(node.threshold, multisig_keys(node, Keys::x_only));
            case Function::sh:
                return pay_to_script_hash(script_of(node.children[0], style));
            case Function::wsh:
                return script::pay_to_witness(0, crypto::sha256(script_of(node.children[0], style)));
            case Function::tr:
                return script::pay_to_witness(1, taproot_output_key(node));
            case Function::rawtr:
                return script::pay_to_witness(1, key_bytes(node.keys[0], Keys::x_only));
            case Function::addr:
            case Function::raw:
                return node.script;
            case Function::combo:
            case Function::branch:
                break;  // Neither is one script.
        }
        ok_ = false;
        return {};
    }

    std::uint32_t index_;
    crypto::Workload workload_;
    bool ok_ = true;
};

}  // namespace

std::vector<Bytes> build_scripts(const Expression& expression, std::uint32_t index,
                                 crypto::Workload workload) {
    return ScriptBuilder(index, workload).outputs(expression);
}

Bytes build_leaf_script(const Expression& leaf, std::uint32_t index) {
    return ScriptBuilder(index, crypto::Workload::few).leaf(leaf);
}

}  // namespace petal::keys
