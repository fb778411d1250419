// Keys in Base58Check: WIF, BIP32's xpub and xprv, and SLIP-132's ypub, zpub and their kin.
#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "keys/bip32.hpp"
#include "petal/network.hpp"
#include "petal/watch.hpp"

namespace petal::keys {

struct WifKey {
    KeyPair pair;
    bool compressed = true;
};

struct VersionedKey {
    ExtendedKey key;
    /// The script type that a SLIP-132 version names; nothing for an xpub or xprv.
    std::optional<ScriptType> type;
};

using DecodedKey = std::variant<WifKey, VersionedKey>;

/// Gives `not_found` if the text is not a key at all, `wrong_network` for a key of another network, and
/// `cosigner_key_error` for a Ypub, Zpub, Upub or Vpub. The error never repeats the text.
[[nodiscard]] Result<DecodedKey> decode_key(std::string_view text, const AddressFormat& format);

/// Explains that one key of a multisig wallet is not enough to find its coins.
[[nodiscard]] Error cosigner_key_error();

}  // namespace petal::keys
