// Byte strings and their text forms.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "petal/result.hpp"

namespace petal {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Lower-case hex.
[[nodiscard]] std::string to_hex(ByteView bytes);

/// Takes either letter case, and nothing but pairs of hex digits. The error does not repeat the text.
[[nodiscard]] Result<Bytes> from_hex(std::string_view hex);

/// A view of the text's own bytes.
[[nodiscard]] inline ByteView bytes_of(std::string_view text) {
    return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

/// Makes untrusted text safe for a terminal or a log: every byte outside printable ASCII becomes `\xNN`,
/// and text longer than `limit` bytes is cut and ends in "...".
[[nodiscard]] std::string printable(std::string_view text, std::size_t limit = 256);

}  // namespace petal
