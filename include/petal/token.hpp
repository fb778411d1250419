// CashTokens: what an output may carry besides its satoshis. Petal recognises tokens, and never spends them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "petal/payment_rules.hpp"

namespace petal {

enum class NftCapability : std::uint8_t { none, mutating, minting };

/// `none`, `mutable` or `minting`.
[[nodiscard]] std::string_view to_string(NftCapability capability);

struct Nft {
    NftCapability capability = NftCapability::none;
    Bytes commitment;

    friend bool operator==(const Nft&, const Nft&) = default;
};

/// Fungible tokens, an NFT, or both.
struct Token {
    /// The byte that opens a token prefix. On a network without tokens it is only an invalid opcode.
    static constexpr std::uint8_t marker = 0xef;

    /// The transaction whose first output was spent to make the category.
    Txid category;
    /// Of fungible tokens; zero if there are none.
    std::int64_t amount = 0;
    std::optional<Nft> nft;

    /// What stands before the script in an output's script field.
    [[nodiscard]] Bytes prefix() const;

    friend bool operator==(const Token&, const Token&) = default;
};

// Both take `TxOutput::script`, and read it as a node does: a malformed prefix is no prefix, but part of a
// script that nobody can spend. Neither knows the height, so see `PaymentRules::first_token_height`.

/// Nothing on a network without tokens.
[[nodiscard]] std::optional<Token> token_in(ByteView script_field, const PaymentRules& rules);
/// What follows any token prefix. It points into the field.
[[nodiscard]] ByteView locking_script(ByteView script_field, const PaymentRules& rules);

}  // namespace petal
