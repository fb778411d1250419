#include "psbt/field_rules.hpp"

#include <fmt/core.h>

#include "keys/bip32.hpp"

namespace petal::psbt {
namespace {

/// BIP341
constexpr std::size_t max_tree_depth = 128;
/// Lock times below this are heights.
constexpr std::uint32_t first_lock_time = 500'000'000;

bool anything(ByteView) {
    return true;
}

template <std::size_t... Sizes>
bool sized(ByteView bytes) {
    return ((bytes.size() == Sizes) || ...);
}

constexpr auto nothing = sized<0>;

template <auto Read>
bool reads_as(ByteView bytes) {
    Reader reader(bytes);
    (void)Read(reader);
    return reader.finished();
}

std::uint64_t read_count(Reader& reader) {
    return reader.compact_size();
}

void read_stack(Reader& reader) {
    for (std::size_t items = reader.count(1); items > 0; --items) reader.sized_bytes();
}

bool public_key(ByteView bytes) {
    return crypto::PublicKey::parse(bytes).has_value();
}

bool extended_key(ByteView bytes) {
    return bytes.size() == keys::ExtendedKey::size && public_key(bytes.last(33));
}

bool compressed_keys(ByteView bytes) {
    Reader reader(bytes);
    while (!reader.rest().empty()) {
        if (!public_key(reader.take(33))) return false;
    }
    return true;
}

bool compressed_key(ByteView bytes) {
    return bytes.size() == 33 && public_key(bytes);
}

/// BIP373: a participant's key, the aggregate key, and perhaps a leaf's hash.
bool musig_signer(ByteView bytes) {
    return sized<66, 98>(bytes) && compressed_keys(bytes.first(66));
}

bool origin(ByteView bytes) {
    return !bytes.empty() && bytes.size() % 4 == 0;
}

bool tap_origin(ByteView bytes) {
    Reader reader(bytes);
    reader.take(reader.count(32) * 32);
    return origin(reader.rest());
}

bool control_block(ByteView bytes) {
    return bytes.size() >= 33 && bytes.size() % 32 == 1 && bytes.size() <= 33 + 32 * max_tree_depth;
}

bool not_empty(ByteView bytes) {
    return !bytes.empty();
}

/// Leaves from left to right, each with its depth, which together make one whole tree.
bool tap_tree(ByteView bytes) {
    std::vector<std::size_t> open_depths;
    Reader reader(bytes);
    while (!reader.rest().empty()) {
        std::size_t depth = reader.integer<std::uint8_t>();
        const auto leaf_version = reader.integer<std::uint8_t>();
        reader.sized_bytes();
        if (depth > max_tree_depth || leaf_version % 2 != 0) return false;
        for (; depth > 0 && !open_depths.empty() && open_depths.back() == depth; --depth)
            open_depths.pop_back();
        if (!open_depths.empty() && (open_depths.back() >= depth || open_depths.back() == 0)) return false;
        open_depths.push_back(depth);
    }
    return reader.ok() && open_depths.size() == 1 && open_depths[0] == 0;
}

bool lock_time(ByteView bytes) {
    return bytes.size() == 4 && Reader(bytes).integer<std::uint32_t>() >= first_lock_time;
}

bool lock_height(ByteView bytes) {
    return bytes.size() == 4 && !lock_time(bytes) && Reader(bytes).integer<std::uint32_t>() > 0;
}

enum class Use { optional, required_in_0, optional_in_2, required_in_2 };

template <typename Type>
struct Rule {
    Type type;
    const char* name;
    bool (*key_data)(ByteView);
    bool (*value)(ByteView);
    Use use = Use::optional;
};

constexpr Rule<Global> global_rules[] = {
    {Global::unsigned_tx, "unsigned transaction", nothing, anything, Use::required_in_0},
    {Global::xpub, "extended key", extended_key, origin},
    {Global::tx_version, "transaction version", nothing, sized<4>, Use::required_in_2},
    {Global::fallback_lock_time, "fallback lock time", nothing, sized<4>, Use::optional_in_2},
    {Global::input_count, "input count", nothing, reads_as<read_count>, Use::required_in_2},
    {Global::output_count, "output count", nothing, reads_as<read_count>, Use::required_in_2},
    {Global::modifiable, "modifiable flag", nothing, sized<1>, Use::optional_in_2},
    {Global::version, "version", nothing, sized<4>},
};

constexpr Rule<In> input_rules[] = {
    {In::previous_tx, "previous transaction", nothing, anything},
    {In::witness_utxo, "witness UTXO", nothing, reads_as<read_output>},
    {In::signature, "signature", public_key, not_empty},
    {In::sighash_type, "sighash type", nothing, sized<4>},
    {In::redeem_script, "redeem script", nothing, anything},
    {In::witness_script, "witness script", nothing, anything},
    {In::key_origin, "key origin", public_key, origin},
    {In::final_script, "final script", nothing, anything},
    {In::final_witness, "final witness", nothing, reads_as<read_stack>},
    {In::ripemd160_preimage, "RIPEMD-160 preimage", sized<20>, anything},
    {In::sha256_preimage, "SHA-256 preimage", sized<32>, anything},
    {In::hash160_preimage, "HASH160 preimage", sized<20>, anything},
    {In::hash256_preimage, "HASH256 preimage", sized<32>, anything},
    {In::previous_txid, "previous txid", nothing, sized<32>, Use::required_in_2},
    {In::previous_index, "previous output index", nothing, sized<4>, Use::required_in_2},
    {In::sequence, "sequence", nothing, sized<4>, Use::optional_in_2},
    {In::required_time, "required lock time", nothing, lock_time, Use::optional_in_2},
    {In::required_height, "required lock height", nothing, lock_height, Use::optional_in_2},
    {In::tap_key_signature, "taproot key signature", nothing, sized<64, 65>},
    {In::tap_script_signature, "taproot script signature", sized<64>, sized<64, 65>},
    {In::tap_leaf_script, "taproot leaf script", control_block, not_empty},
    {In::tap_key_origin, "taproot key origin", sized<32>, tap_origin},
    {In::tap_internal_key, "taproot internal key", nothing, sized<32>},
    {In::tap_merkle_root, "taproot Merkle root", nothing, sized<32>},
    {In::musig_participants, "MuSig2 participant list", compressed_key, compressed_keys},
    {In::musig_nonce, "MuSig2 nonce", musig_signer, sized<66>},
    {In::musig_signature, "MuSig2 signature", musig_signer, sized<32>},
};

constexpr Rule<Out> output_rules[] = {
    {Out::redeem_script, "redeem script", nothing, anything},
    {Out::witness_script, "witness script", nothing, anything},
    {Out::key_origin, "key origin", public_key, origin},
    {Out::amount, "amount", nothing, sized<8>, Use::required_in_2},
    {Out::script, "script", nothing, anything, Use::required_in_2},
    {Out::tap_internal_key, "taproot internal key", nothing, sized<32>},
    {Out::tap_tree, "taproot tree", nothing, tap_tree},
    {Out::tap_key_origin, "taproot key origin", sized<32>, tap_origin},
    {Out::musig_participants, "MuSig2 participant list", compressed_key, compressed_keys},
};

template <typename Type>
Result<void> check(const Fields<Type>& fields, std::span<const Rule<Type>> rules, std::uint32_t version) {
    for (const Rule<Type>& rule : rules) {
        const auto refuse = [&](std::string_view why) {
            return fail(ErrorCode::malformed, fmt::format("the {} {}", rule.name, why));
        };
        const bool allowed = rule.use == Use::optional || (rule.use == Use::required_in_0) == (version == 0);
        const bool required = rule.use == (version == 0 ? Use::required_in_0 : Use::required_in_2);
        const std::vector<ByteView> keys = fields.keys(rule.type);
        if (required && keys.empty()) return refuse("is missing");
        if (!allowed && !keys.empty()) return refuse(fmt::format("has no place in version {}", version));
        for (const ByteView key : keys) {
            if (!rule.key_data(key) || !rule.value(*fields.find(rule.type, key)))
                return refuse("is malformed");
        }
    }
    return {};
}

}  // namespace

Result<void> check_fields(const Fields<Global>& fields, std::uint32_t version) {
    return check<Global>(fields, global_rules, version);
}

Result<void> check_fields(const Input& fields, std::uint32_t version) {
    return check<In>(fields, input_rules, version);
}

Result<void> check_fields(const Output& fields, std::uint32_t version) {
    return check<Out>(fields, output_rules, version);
}

}  // namespace petal::psbt
