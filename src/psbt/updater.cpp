#include "psbt/updater.hpp"

#include <set>

#include "crypto/hash.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/taproot.hpp"
#include "primitives/base58.hpp"
#include "primitives/script.hpp"

namespace petal::psbt {
namespace {

using keys::Expression;
using keys::Function;
using keys::KeyExpression;

Bytes encode_origin(const keys::KeyOrigin& origin) {
    Bytes bytes = to_bytes(origin.master);
    for (const std::uint32_t step : origin.path) Writer(bytes).integer(step);
    return bytes;
}

struct PlacedKey {
    Bytes key;
    Bytes origin;
};

PlacedKey place(const KeyExpression& expression, std::uint32_t index, keys::KeyForm form) {
    const crypto::PublicKey point = expression.at(index, crypto::Workload::few).value();
    const keys::DerivedKey* derived = expression.derived();
    keys::KeyOrigin origin;
    if (expression.origin) {
        origin = *expression.origin;
    } else if (derived != nullptr) {
        origin.master = derived->root.fingerprint();
    } else {
        origin.master = Reader(crypto::hash160(point.compressed())).array<4>();
    }
    if (derived != nullptr) {
        origin.path.insert(origin.path.end(), derived->path.begin(), derived->path.end());
        if (derived->wildcard == keys::Wildcard::normal) origin.path.push_back(index);
        if (derived->wildcard == keys::Wildcard::hardened_index)
            origin.path.push_back(index | keys::hardened);
    }
    return {keys::serialize(point, form), encode_origin(origin)};
}

struct Leaf {
    const Expression* expression;
    Bytes script;
    /// The hashes beside its path to the root, lowest first.
    Bytes siblings;
};

/// Appends the leaves from left to right, and returns the tree's hash.
Hash256 collect_leaves(const Expression& node, std::uint32_t index, std::vector<Leaf>& leaves) {
    if (node.function != Function::branch) {
        leaves.push_back({&node, keys::build_leaf_script(node, index), {}});
        return keys::tap_leaf_hash(leaves.back().script);
    }
    const std::size_t first = leaves.size();
    const Hash256 left = collect_leaves(node.children[0], index, leaves);
    const std::size_t middle = leaves.size();
    const Hash256 right = collect_leaves(node.children[1], index, leaves);
    for (std::size_t i = first; i < leaves.size(); ++i)
        Writer(leaves[i].siblings).bytes(i < middle ? right : left);
    return keys::tap_branch_hash(left, right);
}

void describe_tree(Input& input, const crypto::PublicKey& internal_key, const Hash256& root,
                   const std::vector<Leaf>& leaves) {
    input.put(In::tap_merkle_root, root);
    const std::uint8_t parity = keys::tap_output_key(internal_key, root).value().compressed()[0] & 1;
    for (const Leaf& leaf : leaves) {
        Bytes control_block{static_cast<std::uint8_t>(keys::tapscript_version | parity)};
        Writer(control_block).bytes(internal_key.x_only());
        Writer(control_block).bytes(leaf.siblings);
        Bytes value = leaf.script;
        value.push_back(keys::tapscript_version);
        input.put(In::tap_leaf_script, control_block, value);
    }
}

void describe_tree(Output& output, const crypto::PublicKey&, const Hash256&,
                   const std::vector<Leaf>& leaves) {
    Bytes tree;
    for (const Leaf& leaf : leaves) {
        tree.push_back(static_cast<std::uint8_t>(leaf.siblings.size() / sizeof(Hash256)));
        tree.push_back(keys::tapscript_version);
        Writer(tree).sized_bytes(leaf.script);
    }
    output.put(Out::tap_tree, tree);
}

template <typename Type>
void describe_taproot(Fields<Type>& fields, const Expression& tree, std::uint32_t index) {
    struct Uses {
        Bytes origin;
        std::set<Hash256> leaves;
    };
    std::map<Bytes, Uses> uses;
    const auto use = [&](const KeyExpression& expression) -> Uses& {
        PlacedKey placed = place(expression, index, keys::KeyForm::x_only);
        return uses.try_emplace(std::move(placed.key), Uses{std::move(placed.origin), {}}).first->second;
    };
    use(tree.keys[0]);
    const crypto::PublicKey internal_key = tree.keys[0].at(index, crypto::Workload::few).value();
    if (tree.function == Function::tr) fields.put(Type::tap_internal_key, internal_key.x_only());
    if (!tree.children.empty()) {
        std::vector<Leaf> leaves;
        const Hash256 root = collect_leaves(tree.children[0], index, leaves);
        describe_tree(fields, internal_key, root, leaves);
        for (const Leaf& leaf : leaves) {
            const Hash256 hash = keys::tap_leaf_hash(leaf.script);
            for (const KeyExpression& key : leaf.expression->keys) use(key).leaves.insert(hash);
        }
    }
    for (const auto& [key, used] : uses) {
        Bytes value;
        Writer writer(value);
        writer.compact_size(used.leaves.size());
        for (const Hash256& leaf : used.leaves) writer.bytes(leaf);
        writer.bytes(used.origin);
        fields.put(Type::tap_key_origin, key, value);
    }
}

template <typename Type>
void describe_fields(Fields<Type>& fields, const Expression& tree, std::uint32_t index, const Bytes& script) {
    if (tree.function == Function::tr || tree.function == Function::rawtr)
        return describe_taproot(fields, tree, index);
    const Expression* node = &tree;
    for (; !node->children.empty(); node = &node->children.front()) {
        fields.put(node->function == Function::sh ? Type::redeem_script : Type::witness_script,
                   keys::build_scripts(node->children[0], index).at(0));
    }
    for (const KeyExpression& key : node->keys) {
        const PlacedKey placed = place(key, index, key.form());
        fields.put(Type::key_origin, placed.key, placed.origin);
    }
    if (tree.function == Function::combo) {
        const Bytes segwit = keys::build_scripts(tree, index).back();
        if (script == script::pay_to_script_hash(crypto::hash160(segwit)))
            fields.put(Type::redeem_script, segwit);
    }
}

}  // namespace

void describe(Input& input, const keys::Descriptor& descriptor, std::uint32_t index, const Bytes& script) {
    describe_fields(input, descriptor.tree(), index, script);
}

void describe(Output& output, const keys::Descriptor& descriptor, std::uint32_t index, const Bytes& script) {
    describe_fields(output, descriptor.tree(), index, script);
}

void describe_cosigners(Fields<Global>& globals, const keys::Descriptor& descriptor) {
    const std::vector<const KeyExpression*> cosigners = descriptor.tree().all_keys();
    if (cosigners.size() < 2) return;
    for (const KeyExpression* key : cosigners) {
        const keys::DerivedKey* derived = key->derived();
        if (derived == nullptr) continue;
        const keys::KeyOrigin origin = key->origin.value_or(keys::KeyOrigin{derived->root.fingerprint(), {}});
        // BIP174 asks for a step of the path for each level of the key's depth.
        if (origin.path.size() != derived->root.depth) continue;
        const Bytes xpub = base58::decode_checked(derived->root.public_text(derived->public_version)).value();
        globals.put(Global::xpub, xpub, encode_origin(origin));
    }
}

std::optional<keys::KeyOrigin> origin_of(const Input& input, ByteView key) {
    const bool x_only = key.size() == 32;
    const Bytes* value = input.find(x_only ? In::tap_key_origin : In::key_origin, key);
    if (value == nullptr) return std::nullopt;
    Reader reader(*value);
    if (x_only) reader.take(reader.count(sizeof(Hash256)) * sizeof(Hash256));
    keys::KeyOrigin origin{reader.array<4>(), {}};
    if (reader.rest().size() > 4 * keys::max_depth) return std::nullopt;
    while (!reader.rest().empty()) origin.path.push_back(reader.integer<std::uint32_t>());
    return origin;
}

}  // namespace petal::psbt
