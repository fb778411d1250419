// RFC 4648's base64. It is here because OpenSSL does the work. Both take less than 1 GB.
#pragma once

#include <optional>
#include <string>

#include "petal/bytes.hpp"

namespace petal::crypto {

[[nodiscard]] std::string to_base64(ByteView bytes);
/// The padding is optional. White space is not allowed.
[[nodiscard]] std::optional<Bytes> from_base64(std::string text);

}  // namespace petal::crypto
