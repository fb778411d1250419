#include "keys/key_text.hpp"

#include "crypto/secret.hpp"
#include "primitives/base58.hpp"

namespace petal::keys {
namespace {

struct Slip132Version {
    /// The plain public version of the networks that use it.
    std::uint32_t family;
    std::uint32_t public_version;
    std::uint32_t private_version;
    /// Nothing for multisig.
    std::optional<ScriptType> type;
};

constexpr std::uint32_t xpub = 0x0488b21e;
constexpr std::uint32_t tpub = 0x043587cf;

constexpr std::array<Slip132Version, 8> slip132_versions{{
    {xpub, 0x049d7cb2, 0x049d7878, ScriptType::sh_wpkh},  // ypub
    {xpub, 0x04b24746, 0x04b2430c, ScriptType::wpkh},     // zpub
    {xpub, 0x0295b43f, 0x0295b005, std::nullopt},         // Ypub
    {xpub, 0x02aa7ed3, 0x02aa7a99, std::nullopt},         // Zpub
    {tpub, 0x044a5262, 0x044a4e28, ScriptType::sh_wpkh},  // upub
    {tpub, 0x045f1cf6, 0x045f18bc, ScriptType::wpkh},     // vpub
    {tpub, 0x024289ef, 0x024285b5, std::nullopt},         // Upub
    {tpub, 0x02575483, 0x02575048, std::nullopt},         // Vpub
}};

/// A prefix and the secret. One more byte, a 1, marks the public key as compressed.
constexpr std::size_t wif_size = 33;

Result<DecodedKey> decode_wif(ByteView payload, const AddressFormat& format) {
    const bool compressed = payload.size() > wif_size;
    const auto pair = KeyPair::of(crypto::SecretKey::parse(payload.first(wif_size).subspan(1)));
    if (!pair || (compressed && payload.back() != 1)) {
        return fail(ErrorCode::invalid_argument, "the WIF key is not a valid private key");
    }
    if (payload[0] != format.wif_prefix) {
        return fail(ErrorCode::wrong_network, "the private key belongs to another network");
    }
    return WifKey{*pair, compressed};
}

Result<DecodedKey> decode_extended(ByteView payload, const AddressFormat& format) {
    const std::uint32_t version = ExtendedKey::version_of(payload);
    const auto decode = [&](std::uint32_t private_version, std::optional<ScriptType> type) {
        return ExtendedKey::decode(payload, version == private_version).map([&](const ExtendedKey& key) {
            return DecodedKey(VersionedKey{key, type});
        });
    };
    if (version == format.extended_public_prefix || version == format.extended_private_prefix) {
        return decode(format.extended_private_prefix, std::nullopt);
    }
    for (const ExtendedKeyVersion& other : format.other_extended_keys) {
        if (version == other.public_prefix || version == other.private_prefix)
            return decode(other.private_prefix, other.type);
    }
    for (const Slip132Version& known : slip132_versions) {
        if (known.family != format.extended_public_prefix) continue;
        if (version != known.public_version && version != known.private_version) continue;
        if (!known.type) return fail(cosigner_key_error());
        return decode(known.private_version, known.type);
    }
    return fail(ErrorCode::wrong_network, "the extended key belongs to another network");
}

}  // namespace

Result<DecodedKey> decode_key(std::string_view text, const AddressFormat& format) {
    Bytes payload = base58::decode_checked(text).value_or(Bytes{});
    const crypto::WipeOnExit wipe_payload(payload);
    if (payload.size() == ExtendedKey::size) return decode_extended(payload, format);
    if (payload.size() == wif_size || payload.size() == wif_size + 1) return decode_wif(payload, format);
    return fail(ErrorCode::not_found, "a key is not valid: look for a wrong or missing character");
}

Error cosigner_key_error() {
    return {
        ErrorCode::unsupported,
        "this key is one cosigner's in a multisig wallet, and does not say what the wallet pays to; export "
        "the wallet's output descriptor, such as wsh(sortedmulti(2,xpub.../<0;1>/*,...)), and give that"};
}

}  // namespace petal::keys
