// The token prefix of CHIP-2022-02, as Bitcoin Cash Node's primitives/token.h reads it.
#include "petal/token.hpp"

#include "base/codec.hpp"

namespace petal {
namespace {

enum Flags : std::uint8_t {
    capability_bits = 0x0f,
    has_amount = 0x10,
    has_nft = 0x20,
    has_commitment = 0x40,
    reserved = 0x80,
};

/// A script field in its parts, none of them copied.
struct Prefixed {
    Txid category;
    std::uint8_t flags = 0;
    ByteView commitment;
    std::int64_t amount = 0;
    ByteView script;
};

bool is_valid(std::uint8_t flags) {
    if ((flags & has_nft) == 0) return flags == has_amount;
    return (flags & reserved) == 0 && (flags & capability_bits) <= static_cast<int>(NftCapability::minting);
}

/// A commitment of any length is read. Its limit is a rule of consensus, which upgrades raise.
std::optional<Prefixed> split(ByteView field, const PaymentRules& rules) {
    if (!rules.tokens || field.empty() || field[0] != Token::marker) return std::nullopt;
    Reader reader(field.subspan(1));
    Prefixed parts{{reader.hash()}, reader.integer<std::uint8_t>()};
    if (!is_valid(parts.flags)) return std::nullopt;
    if ((parts.flags & has_commitment) != 0) {
        parts.commitment = reader.sized_bytes();
        if (parts.commitment.empty()) return std::nullopt;
    }
    if ((parts.flags & has_amount) != 0) {
        parts.amount = static_cast<std::int64_t>(reader.compact_size());
        if (parts.amount <= 0) return std::nullopt;
    }
    parts.script = reader.rest();
    return parts;
}

}  // namespace

std::string_view to_string(NftCapability capability) {
    constexpr std::array<std::string_view, 3> names{"none", "mutable", "minting"};
    return names.at(static_cast<std::size_t>(capability));
}

Bytes Token::prefix() const {
    const bool commits = nft && !nft->commitment.empty();
    unsigned flags = nft ? has_nft | static_cast<unsigned>(nft->capability) : 0;
    if (commits) flags |= has_commitment;
    if (amount != 0) flags |= has_amount;

    Bytes bytes{marker};
    Writer writer(bytes);
    writer.bytes(category.bytes);
    writer.integer(static_cast<std::uint8_t>(flags));
    if (commits) writer.sized_bytes(nft->commitment);
    if (amount != 0) writer.compact_size(amount);
    return bytes;
}

std::optional<Token> token_in(ByteView script_field, const PaymentRules& rules) {
    const std::optional<Prefixed> parts = split(script_field, rules);
    if (!parts) return std::nullopt;
    Token token{parts->category, parts->amount};
    if ((parts->flags & has_nft) != 0) {
        token.nft = {static_cast<NftCapability>(parts->flags & capability_bits), to_bytes(parts->commitment)};
    }
    return token;
}

ByteView locking_script(ByteView script_field, const PaymentRules& rules) {
    const std::optional<Prefixed> parts = split(script_field, rules);
    return parts ? parts->script : script_field;
}

}  // namespace petal
