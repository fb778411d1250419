// CashAddr: bech32's alphabet and kind of checksum, around a type and a hash.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "petal/bytes.hpp"

namespace petal::cashaddr {

/// The token-aware types pay the same scripts, and say that their wallet can take tokens. Those up to 15 are
/// well formed, and mean nothing yet.
enum class Type : std::uint8_t { key_hash, script_hash, token_key_hash, token_script_hash };

struct Address {
    /// In lower case.
    std::string prefix;
    Type type = Type::key_hash;
    /// Of 20, 24, 28, 32, 40, 48, 56 or 64 bytes.
    Bytes hash;

    friend bool operator==(const Address&, const Address&) = default;
};

/// With its prefix.
[[nodiscard]] std::string encode(const Address& address);
/// Takes text in one letter case. The checksum covers the prefix, so text without one is taken to have
/// `usual_prefix`.
[[nodiscard]] std::optional<Address> decode(std::string_view text, std::string_view usual_prefix);

}  // namespace petal::cashaddr
