#include "keys/text_file.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include "base/text.hpp"

namespace petal::keys {
namespace {

/// Stands for a character that no item can hold. Comments and JSON strings take it.
constexpr std::uint8_t foreign_character = 0x7f;

/// Every valid item is ASCII, so code units need no transcoding, and an 8-bit code page reads as UTF-8 does.
/// Nothing for a unit that is no part of the text: a NUL, a byte-order mark where two files were joined, or
/// the first byte of a UTF-8 non-breaking space.
std::optional<std::uint8_t> to_ascii(std::uint32_t unit) {
    constexpr std::array<std::uint32_t, 8> ignored{0, 0xfeff, 0xfe, 0xff, 0xef, 0xbb, 0xbf, 0xc2};
    if (unit == '\r' || unit == '\n' || (unit >= ' ' && unit <= '~')) return static_cast<std::uint8_t>(unit);
    if (unit == '\t' || unit == 0xa0) return ' ';
    if (std::find(ignored.begin(), ignored.end(), unit) != ignored.end()) return std::nullopt;
    return foreign_character;
}

/// RapidJSON's own stream gives `char`, which would widen with its sign.
struct ByteStream : rapidjson::MemoryStream {
    using MemoryStream::MemoryStream;
    std::uint8_t Take() { return static_cast<std::uint8_t>(MemoryStream::Take()); }
};

/// The streams read in place and the result never grows, so wiping it leaves no copy.
Bytes plain_text(std::string_view raw) {
    // RapidJSON's transcoder is not used: after a letter of an 8-bit code page, it would swallow a line end.
    ByteStream bytes(raw.data(), raw.size());
    rapidjson::AutoUTFInputStream<std::uint32_t, ByteStream> units(bytes);

    Bytes text;
    text.reserve(raw.size());
    bool after_cr = false;
    // The stream reads one unit ahead, and gives zeros past the end.
    while (bytes.Tell() < raw.size() || units.Peek() != 0) {
        const std::optional<std::uint8_t> character = to_ascii(units.Take());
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
