#include "primitives/address.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "crypto/secret.hpp"
#include "primitives/base58.hpp"
#include "primitives/bech32.hpp"
#include "primitives/cashaddr.hpp"
#include "primitives/script.hpp"

namespace petal {
namespace {

constexpr std::size_t hash_size = 20;
constexpr std::size_t long_hash_size = 32;

/// BIP141
bool is_witness_program(unsigned version, std::size_t size) {
    if (version == 0) return size == 20 || size == 32;
    return version <= 16 && size >= 2 && size <= 40;
}

/// BIP350
bech32::Variant variant_for(unsigned witness_version) {
    return witness_version == 0 ? bech32::Variant::bech32 : bech32::Variant::bech32m;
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
    if (format.bech32_prefix.empty()) return fail(no_segwit_error());
    if (message.prefix != format.bech32_prefix) return fail(foreign_address_error());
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
    return fail(foreign_address_error());
}

Result<Bytes> decode_cashaddr(const cashaddr::Address& address, const AddressFormat& format) {
    using cashaddr::Type;
    if (address.prefix != format.cashaddr_prefix) return fail(foreign_address_error());
    const Bytes& hash = address.hash;
    const bool of_key = address.type == Type::key_hash || address.type == Type::token_key_hash;
    const bool of_script = address.type == Type::script_hash || address.type == Type::token_script_hash;
    if (of_key && hash.size() == hash_size) return script::pay_to_key_hash(hash);
    if (of_script && hash.size() == hash_size) return script::pay_to_script_hash(hash);
    if (of_script && hash.size() == long_hash_size) return script::pay_to_long_script_hash(hash);
    return fail(ErrorCode::invalid_argument, "the address has a type or a size that stands for no script");
}

/// The hash at `offset`, if the script is exactly what `build` makes of it.
std::optional<Bytes> hash_in(ByteView script, std::size_t offset, std::size_t size,
                             Bytes (*build)(ByteView)) {
    if (script.size() < offset + size) return std::nullopt;
    const ByteView hash = script.subspan(offset, size);
    const Bytes rebuilt = build(hash);
    if (!std::equal(script.begin(), script.end(), rebuilt.begin(), rebuilt.end())) return std::nullopt;
    return to_bytes(hash);
}

/// Never in a token-aware form, since Petal could not spend the tokens.
std::string encode_hash(Bytes hash, cashaddr::Type type, const AddressFormat& format) {
    if (!format.cashaddr_prefix.empty())
        return cashaddr::encode({format.cashaddr_prefix, type, std::move(hash)});
    hash.insert(hash.begin(),
                type == cashaddr::Type::key_hash ? format.p2pkh_prefix : format.p2sh_prefixes.front());
    return base58::encode_checked(hash);
}

std::optional<std::string> encode_segwit(ByteView script, const AddressFormat& format) {
    const std::optional<unsigned> version = script::witness_version(script);
    if (format.bech32_prefix.empty() || !version || !is_witness_program(*version, script[1]))
        return std::nullopt;
    bech32::Message message{
        variant_for(*version), format.bech32_prefix, {static_cast<std::uint8_t>(*version)}};
    Writer(message.symbols).bytes(bech32::to_symbols(script.subspan(2)));
    return bech32::encode(message);
}

}  // namespace

Result<Bytes> decode_address(std::string_view text, const AddressFormat& format) {
    if (const auto message = bech32::decode(text)) return decode_segwit(*message, format);
    if (const auto address = cashaddr::decode(text, format.cashaddr_prefix))
        return decode_cashaddr(*address, format);
    if (const std::string& mweb = format.mweb_prefix;
        !mweb.empty() && to_lower(text.substr(0, mweb.size() + 1)) == mweb + '1') {
        return fail(
            ErrorCode::unsupported,
            "this is an MWEB address. MWEB payments cannot be seen by a light client of this kind, nor "
            "made; use an ordinary address");
    }
    if (auto payload = base58::decode_checked(text)) {
        const crypto::WipeOnExit in_case_of_a_key(*payload);
        return decode_legacy(*payload, format);
    }
    return fail(ErrorCode::invalid_argument,
                "not a valid address: look for a wrong or missing character, or a changed letter case");
}

std::optional<std::string> encode_address(ByteView script, const AddressFormat& format) {
    if (auto address = encode_segwit(script, format)) return address;
    if (auto hash = hash_in(script, 3, hash_size, script::pay_to_key_hash))
        return encode_hash(std::move(*hash), cashaddr::Type::key_hash, format);
    if (format.p2sh_prefixes.empty()) return std::nullopt;
    std::optional<Bytes> hash = hash_in(script, 2, hash_size, script::pay_to_script_hash);
    if (!hash && !format.cashaddr_prefix.empty())
        hash = hash_in(script, 2, long_hash_size, script::pay_to_long_script_hash);
    if (!hash) return std::nullopt;
    return encode_hash(std::move(*hash), cashaddr::Type::script_hash, format);
}

Error foreign_address_error() {
    return {ErrorCode::wrong_network, "the address belongs to another network"};
}

Error no_segwit_error() {
    return {
        ErrorCode::wrong_network,
        "this network has no segwit, so coins paid to a segwit or taproot address could be stolen or lost"};
}

}  // namespace petal
