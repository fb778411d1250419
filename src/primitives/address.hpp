// Addresses: the text forms of output scripts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "petal/network.hpp"

namespace petal {

/// The script that an address pays. A well-formed address of another network gives `wrong_network`, and
/// anything else `invalid_argument`. The error never repeats the text, which might be a private key.
[[nodiscard]] Result<Bytes> decode_address(std::string_view text, const AddressFormat& format);

/// Nothing unless the script is P2PKH, P2SH or a witness program.
[[nodiscard]] std::optional<std::string> encode_address(ByteView script, const AddressFormat& format);

}  // namespace petal
