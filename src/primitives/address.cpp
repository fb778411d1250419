#include "primitives/address.hpp"

#include <algorithm>

#include "crypto/secret.hpp"
#include "primitives/base58.hpp"
#include "primitives/bech32.hpp"
#include "primitives/script.hpp"

namespace petal {
namespace {

constexpr std::size_t hash_size = 20;

/// BIP141
bool is_witness_program(unsigned version, std::size_t size) {
    if (version == 0) return size == 20 || size == 32;
    return version <= 16 && size >= 2 && size <= 40;
}

/// BIP350
bech32::Variant variant_for(unsigned witness_version) {
    return witness_version == 0 ? bech32::Variant::bech32 : bech32::Variant::bech32m;
}

tl::unexpected<Error> foreign_address() {
    return fail(ErrorCode::wrong_network, "the address belongs to another network");
}

Result<Bytes> decode_segwit(const bech32::Message& message, const AddressFormat& format) {
    const ByteView symbols = message.symbols;
    const auto program = symbols.empty() ? std::nullopt : bech32::from_symbols(symbols.subspan(1));
    if (!program || !is_witness_program(symbols[0], program->size())) {
        return fail(ErrorCode::invalid_argument, "the address holds no valid witness program");
    }
    if (message.variant != variant_for(symbols[0])) {
        return fail(ErrorCode::invalid_argument,
                    "the address has the wrong kind of checksum for its witness version (BIP350)");
    }
    if (message.prefix != format.bech32_prefix) return foreign_address();
    return script::pay_to_witness(symbols[0], *program);
}

Result<Bytes> decode_legacy(ByteView payload, const AddressFormat& format) {
    if (payload.size() != 1 + hash_size) {
        return fail(ErrorCode::invalid_argument, "this is a key or other Base58 text, not an address");
    }
    if (payload[0] == format.p2pkh_prefix) return script::pay_to_key_hash(payload.subspan(1));
    if (std::count(format.p2sh_prefixes.begin(), format.p2sh_prefixes.end(), payload[0]) != 0) {
        return script::pay_to_script_hash(payload.subspan(1));
    }
    return foreign_address();
}

/// The address, if the script is exactly what `build` makes of the hash at `offset`.
std::optional<std::string> encode_legacy(ByteView script, std::size_t offset, Bytes (*build)(ByteView),
                                         std::uint8_t prefix) {
    if (script.size() < offset + hash_size) return std::nullopt;
    const ByteView hash = script.subspan(offset, hash_size);
    const Bytes rebuilt = build(hash);
    if (!std::equal(script.begin(), script.end(), rebuilt.begin(), rebuilt.end())) return std::nullopt;
    Bytes payload{prefix};
    Writer(payload).bytes(hash);
    return base58::encode_checked(payload);
}

std::optional<std::string> encode_segwit(ByteView script, const AddressFormat& format) {
    if (format.bech32_prefix.empty() || script.size() < 2 || script[1] != script.size() - 2 ||
        (script[0] != script::op_0 && script[0] < script::op_1)) {
        return std::nullopt;
    }
    const auto version =
        static_cast<std::uint8_t>(script[0] == script::op_0 ? 0 : script[0] - script::op_1 + 1);
    if (!is_witness_program(version, script[1])) return std::nullopt;
    bech32::Message message{variant_for(version), format.bech32_prefix, {version}};
    Writer(message.symbols).bytes(bech32::to_symbols(script.subspan(2)));
    return bech32::encode(message);
}

}  // namespace

Result<Bytes> decode_address(std::string_view text, const AddressFormat& format) {
    if (const auto message = bech32::decode(text)) return decode_segwit(*message, format);
    if (auto payload = base58::decode_checked(text)) {
        const crypto::WipeOnExit in_case_of_a_key(*payload);
        return decode_legacy(*payload, format);
    }
    return fail(ErrorCode::invalid_argument,
                "not a valid address: look for a wrong or missing character, or a changed letter case");
}

std::optional<std::string> encode_address(ByteView script, const AddressFormat& format) {
    if (auto address = encode_segwit(script, format)) return address;
    if (auto address = encode_legacy(script, 3, script::pay_to_key_hash, format.p2pkh_prefix)) return address;
    if (format.p2sh_prefixes.empty()) return std::nullopt;
    return encode_legacy(script, 2, script::pay_to_script_hash, format.p2sh_prefixes.front());
}

}  // namespace petal
