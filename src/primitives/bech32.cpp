#include "primitives/bech32.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace petal::bech32 {
namespace {

constexpr std::size_t max_length = 90;
constexpr std::size_t checksum_length = 6;
constexpr char separator = '1';

std::string checksum_of(const Message& message) {
    Checksum<checksum_length> checksum({0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd, 0x2a1462b3});
    for (const std::uint8_t character : bytes_of(message.prefix)) checksum.add(character >> 5);
    checksum.add(0);
    for (const std::uint8_t character : bytes_of(message.prefix)) checksum.add(character & 31);
    for (const std::uint8_t symbol : message.symbols) checksum.add(symbol);
    return checksum.finish(message.variant == Variant::bech32 ? 1 : 0x2bc830a3);
}

struct Regrouped {
    Bytes groups;
    /// What was left over, too short for a group.
    unsigned spare = 0;
    unsigned spare_bits = 0;
};

Regrouped regroup(ByteView groups, unsigned from_bits, unsigned to_bits) {
    Regrouped result;
    result.groups.reserve(groups.size() * from_bits / to_bits + 1);
    for (const std::uint8_t group : groups) {
        result.spare = result.spare << from_bits | group;
        result.spare_bits += from_bits;
        while (result.spare_bits >= to_bits) {
            result.spare_bits -= to_bits;
            result.groups.push_back(static_cast<std::uint8_t>(result.spare >> result.spare_bits));
            result.spare &= (1U << result.spare_bits) - 1;
        }
    }
    return result;
}

bool has_any_in(std::string_view text, char first, char last) {
    return std::any_of(text.begin(), text.end(), [&](char c) { return c >= first && c <= last; });
}

}  // namespace

std::optional<std::string> fold_case(std::string_view text) {
    if ((has_any_in(text, 'a', 'z') && has_any_in(text, 'A', 'Z')) ||
        !std::all_of(text.begin(), text.end(), [](char c) { return c >= '!' && c <= '~'; })) {
        return std::nullopt;
    }
    return to_lower(text);
}

std::string spell(ByteView symbols) {
    std::string text;
    for (const std::uint8_t symbol : symbols) text += alphabet[symbol];
    return text;
}

std::optional<Bytes> read_symbols(std::string_view text) {
    Bytes symbols;
    symbols.reserve(text.size());
    for (const char character : text) {
        const std::size_t symbol = alphabet.find(character);
        if (symbol == std::string_view::npos) return std::nullopt;
        symbols.push_back(static_cast<std::uint8_t>(symbol));
    }
    return symbols;
}

std::string encode(const Message& message) {
    return message.prefix + separator + spell(message.symbols) + checksum_of(message);
}

std::optional<Message> decode(std::string_view text) {
    if (text.size() > max_length) return std::nullopt;
    const std::string lower = fold_case(text).value_or("");
    const std::size_t split = lower.rfind(separator);
    if (split == std::string::npos || split == 0 || lower.size() - split <= checksum_length) {
        return std::nullopt;
    }
    std::optional<Bytes> symbols =
        read_symbols(std::string_view(lower).substr(split + 1, lower.size() - split - 1 - checksum_length));
    if (!symbols) return std::nullopt;

    Message message{Variant::bech32, lower.substr(0, split), std::move(*symbols)};
    for (const Variant variant : {Variant::bech32, Variant::bech32m}) {
        message.variant = variant;
        if (lower.ends_with(checksum_of(message))) return message;
    }
    return std::nullopt;
}

Bytes to_symbols(ByteView bytes) {
    Regrouped result = regroup(bytes, 8, 5);
    if (result.spare_bits != 0) {
        result.groups.push_back(static_cast<std::uint8_t>(result.spare << (5 - result.spare_bits)));
    }
    return std::move(result.groups);
}

std::optional<Bytes> from_symbols(ByteView symbols) {
    Regrouped result = regroup(symbols, 5, 8);
    if (result.spare_bits >= 5 || result.spare != 0) return std::nullopt;
    return std::move(result.groups);
}

}  // namespace petal::bech32
