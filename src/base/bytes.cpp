#include "petal/bytes.hpp"

#include <fmt/core.h>

namespace petal {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

int digit_value(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
    if (digit >= 'A' && digit <= 'F') return digit - 'A' + 10;
    return -1;
}

}  // namespace

std::string to_hex(ByteView bytes) {
    std::string hex;
    hex.reserve(bytes.size() * 2);
    for (const std::uint8_t byte : bytes) {
        hex += hex_digits[byte >> 4];
        hex += hex_digits[byte & 15];
    }
    return hex;
}

Result<Bytes> from_hex(std::string_view hex) {
    Bytes bytes((hex.size() + 1) / 2);
    for (std::size_t i = 0; i < hex.size(); ++i) {
        const int value = digit_value(hex[i]);
        if (value < 0) {
            return fail(ErrorCode::invalid_argument, fmt::format("character {} ('{}') is not a hex digit",
                                                                 i + 1, printable(hex.substr(i, 1))));
        }
        bytes[i / 2] = static_cast<std::uint8_t>(bytes[i / 2] << 4 | value);
    }
    if (hex.size() % 2 != 0) return fail(ErrorCode::invalid_argument, "the number of hex digits is odd");
    return bytes;
}

std::string printable(std::string_view text, std::size_t limit) {
    std::string safe;
    for (const std::uint8_t byte : bytes_of(text.substr(0, limit))) {
        if (byte >= ' ' && byte <= '~') {
            safe += static_cast<char>(byte);
        } else {
            safe += fmt::format("\\x{:02x}", byte);
        }
    }
    if (text.size() > limit) safe += "...";
    return safe;
}

}  // namespace petal
