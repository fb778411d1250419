// A descriptor of each type that Petal signs, for the tests of signing, of building and against a node.
#pragma once

#include <string>
#include <vector>

#include "support/regtest.hpp"
#include "unit/keys/sample_keys.hpp"

namespace petal::test {

inline constexpr std::uint32_t tprv_version = 0x04358394;

inline std::string tprv(std::uint8_t seed, const keys::KeyPath& path = {}) {
    return xprv(sample_key(seed, path), tprv_version);
}

inline std::string test_wif(const keys::ExtendedKey& key, bool compressed = true) {
    Bytes bytes{0xef};
    Writer(bytes).bytes(key.pair.secret->bytes());
    if (compressed) bytes.push_back(1);
    return base58::encode_checked(bytes);
}

struct ScriptKind {
    std::string name;
    /// A, B and C stand for three signers' ranged keys, and U for an uncompressed key.
    std::string pattern;

    /// With private keys. `chain` is 0, 1 or a multipath step.
    [[nodiscard]] std::string descriptor(const std::string& chain = "<0;1>") const {
        std::string text;
        for (const char c : pattern) {
            if (c >= 'A' && c <= 'C') {
                text += tprv(static_cast<std::uint8_t>(c)) + "/84h/1h/0h/" + chain + "/*";
            } else {
                text += c == 'U' ? test_wif(sample_key('U'), false) : std::string(1, c);
            }
        }
        return text;
    }

    friend void PrintTo(const ScriptKind& kind, std::ostream* out) { *out << kind.name; }
};

inline const std::vector<ScriptKind> script_kinds{
    {"pk", "pk(A)"},
    {"pkh", "pkh(A)"},
    {"pkh_uncompressed", "pkh(U)"},
    {"wpkh", "wpkh(A)"},
    {"sh_wpkh", "sh(wpkh(A))"},
    {"wsh_pkh", "wsh(pkh(A))"},
    {"multi", "multi(2,A,B,C)"},
    {"sh_multi", "sh(multi(2,A,B,C))"},
    {"wsh_sortedmulti", "wsh(sortedmulti(2,A,B,C))"},
    {"sh_wsh_multi", "sh(wsh(multi(2,A,B,C)))"},
    {"tr", "tr(A)"},
    {"tr_tree", "tr(A,{pk(B),multi_a(2,B,C)})"},
    {"rawtr", "rawtr(A)"},
};

/// As a wallet keeps them: one for each chain, with no private key.
inline std::vector<keys::Descriptor> watched(const std::string& text) {
    std::vector<keys::Descriptor> descriptors = must(keys::Descriptor::parse(text, regtest().addresses));
    for (keys::Descriptor& one : descriptors) one = must(one.to_public());
    return descriptors;
}

}  // namespace petal::test
