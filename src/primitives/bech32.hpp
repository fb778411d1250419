// Bech32 (BIP173) and Bech32m (BIP350).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "petal/bytes.hpp"

namespace petal::bech32 {

inline constexpr std::string_view alphabet = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";

/// A checksum over 5-bit symbols, `Length` symbols long. Descriptors and CashAddr use the same code with
/// another generator.
template <std::size_t Length>
class Checksum {
public:
    using Generator = std::array<std::uint64_t, 5>;

    explicit Checksum(const Generator& generator) : generator_(generator) {}

    void add(std::uint64_t symbol) {
        constexpr std::size_t top_shift = 5 * (Length - 1);
        const std::uint64_t top = residue_ >> top_shift;
        residue_ = ((residue_ ^ (top << top_shift)) << 5) ^ symbol;
        for (std::size_t bit = 0; bit < generator_.size(); ++bit) {
            residue_ ^= generator_[bit] * (top >> bit & 1);
        }
    }

    /// The characters that, added next, would leave `constant` as the residue.
    [[nodiscard]] std::string finish(std::uint64_t constant) {
        for (std::size_t i = 0; i < Length; ++i) add(0);
        std::string text;
        for (std::size_t i = Length; i-- > 0;) text += alphabet[(residue_ ^ constant) >> (5 * i) & 31];
        return text;
    }

private:
    Generator generator_;
    std::uint64_t residue_ = 1;
};

enum class Variant { bech32, bech32m };

struct Message {
    Variant variant = Variant::bech32;
    /// The human-readable part, in lower case.
    std::string prefix;
    /// Five bits in each, without the checksum.
    Bytes symbols;
};

[[nodiscard]] std::string encode(const Message& message);
/// Takes at most 90 characters, all in one letter case.
[[nodiscard]] std::optional<Message> decode(std::string_view text);

/// In lower case; nothing unless the text is printable ASCII with no blank, and all in one letter case.
[[nodiscard]] std::optional<std::string> fold_case(std::string_view text);
/// A character of the alphabet for each symbol.
[[nodiscard]] std::string spell(ByteView symbols);
/// The reverse; nothing at a character outside the alphabet.
[[nodiscard]] std::optional<Bytes> read_symbols(std::string_view text);

/// Regroups bytes as 5-bit symbols, padding the last with zeros.
[[nodiscard]] Bytes to_symbols(ByteView bytes);
/// The reverse; nothing unless the padding is at most four bits, all zero.
[[nodiscard]] std::optional<Bytes> from_symbols(ByteView symbols);

}  // namespace petal::bech32
