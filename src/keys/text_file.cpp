#include "keys/text_file.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace petal::keys {
namespace {

/// Stands for a character that no item can hold. Comments and JSON strings take it.
constexpr std::uint8_t foreign_character = 0x7f;

/// Nothing for a byte that is no part of the text: the zero half of a UTF-16 unit, a byte of a byte-order
/// mark, or the first of a UTF-8 non-breaking space.
std::optional<std::uint8_t> to_ascii(std::uint8_t byte) {
    if (byte == 0 || byte == 0xef || byte == 0xbb || byte == 0xbf || byte == 0xc2 || byte >= 0xfe) {
        return std::nullopt;
    }
    if (byte == '\t' || byte == 0xa0) return ' ';
    return byte == '\r' || byte == '\n' || (byte >= ' ' && byte <= '~') ? byte : foreign_character;
}

/// The result never grows, so wiping it leaves no copy.
Bytes plain_text(std::string_view raw) {
    // In UTF-16, half of a letter in a comment or a wallet's name can look like a line end or a quote.
    const bool utf16 = raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff");
    const std::size_t high_half = raw.starts_with('\xff') ? 1 : 0;

    Bytes text;
    text.reserve(raw.size());
    bool after_cr = false;
    for (std::size_t i = utf16 ? 2 : 0; i < raw.size(); ++i) {
        const std::size_t high = i - i % 2 + high_half;
        const bool wide_letter = utf16 && high < raw.size() && raw[high] != 0;
        const auto character = wide_letter ? foreign_character : to_ascii(static_cast<std::uint8_t>(raw[i]));
        if (!character) continue;
        if (!(after_cr && *character == '\n')) text.push_back(*character == '\r' ? '\n' : *character);
        after_cr = *character == '\r';
    }
    return text;
}

/// The line without its comment, and without the blanks and quotes around its item. A checksum's `#` follows
/// no blank.
std::string_view item_in(std::string_view line) {
    line = trim(line.substr(0, line.find(" #")));
    if (line.starts_with('#')) return {};
    const bool quoted =
        line.size() >= 2 && line.front() == line.back() && (line[0] == '"' || line[0] == '\'');
    return quoted ? trim(line.substr(1, line.size() - 2)) : line;
}

}  // namespace

PlainText::PlainText(std::string_view raw) : bytes_(plain_text(raw)) {}

Result<void> PlainText::for_each_item(const std::function<Result<void>(std::string_view)>& visit) const {
    const std::string_view text = view();
    for (std::size_t start = 0, number = 1; start < text.size(); ++number) {
        const std::size_t end = std::min(text.find('\n', start), text.size());
        const std::string_view item = item_in(text.substr(start, end - start));
        if (Result<void> visited = item.empty() ? Result<void>() : visit(item); !visited) {
            return end - start == text.size() ? visited : located("line", number, visited.error());
        }
        start = end + 1;
    }
    return {};
}

tl::unexpected<Error> located(std::string_view unit, std::size_t number, const Error& error) {
    return fail(error.code, fmt::format("{} {}: {}", unit, number, error.message));
}

}  // namespace petal::keys
