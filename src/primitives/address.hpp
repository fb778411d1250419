// Addresses: the text forms of output scripts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "petal/network.hpp"

namespace petal {

/// The script that an address pays. A well-formed address of another network gives `wrong_network`, an
/// MWEB address `unsupported`, and anything else `invalid_argument`. The error never repeats the text, which
/// might be a private key.
[[nodiscard]] Result<Bytes> decode_address(std::string_view text, const AddressFormat& format);

/// Nothing unless the script is P2PKH or P2SH, or on a network that has them, P2SH32 or a witness program.
[[nodiscard]] std::optional<std::string> encode_address(ByteView script, const AddressFormat& format);

[[nodiscard]] Error foreign_address_error();
/// Why a network without segwit takes no address, key or descriptor that needs it.
[[nodiscard]] Error no_segwit_error();

}  // namespace petal
