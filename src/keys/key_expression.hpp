// BIP380's key expressions, with BIP389's multipath steps: `[origin]key/path/*`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "keys/key_text.hpp"

namespace petal::keys {

/// These two bound the derivation that one key expression can ask for.
inline constexpr std::size_t max_path_steps = 20;
inline constexpr std::size_t max_alternatives = 8;

struct KeyOrigin {
    Fingerprint master{};
    KeyPath path;
};

enum class KeyForm { compressed, uncompressed, x_only };

/// The key as a script or a descriptor holds it.
[[nodiscard]] Bytes serialize(const crypto::PublicKey& key, KeyForm form);

/// A key in hex or WIF.
struct SingleKey {
    KeyPair pair;
    KeyForm form = KeyForm::compressed;
};

enum class Wildcard { none, normal, hardened_index };

/// An extended key and the path below it.
struct DerivedKey {
    DerivedKey(ExtendedKey root_key, std::uint32_t version, KeyPath steps, Wildcard ending);

    ExtendedKey root;
    /// The network's version for public keys, with which `root` is written.
    std::uint32_t public_version;
    KeyPath path;
    Wildcard wildcard;
    /// The key at the end of `path`; nothing if it cannot be derived.
    std::optional<ParentKey> end;
};

struct KeyExpression {
    std::optional<KeyOrigin> origin;
    std::variant<SingleKey, DerivedKey> source;

    /// Null unless the key is an extended one.
    [[nodiscard]] const DerivedKey* derived() const { return std::get_if<DerivedKey>(&source); }
    [[nodiscard]] bool ranged() const;
    [[nodiscard]] KeyForm form() const;
    /// The key at a wildcard's index, if there is one.
    [[nodiscard]] std::optional<crypto::PublicKey> at(std::uint32_t index, crypto::Workload workload) const;

    /// Without its secret, and with the path up to the last hardened step derived and moved to the origin.
    [[nodiscard]] KeyExpression reduced() const;
    /// The reduced form.
    [[nodiscard]] std::string text() const;
};

struct ParsedKey {
    /// One, or one for each alternative of a multipath step.
    std::vector<KeyExpression> alternatives;
    /// What a SLIP-132 version says that the key pays to.
    std::optional<ScriptType> type;
};

/// Takes every form of key; the caller refuses those that its context forbids. The error never repeats the
/// text.
[[nodiscard]] Result<ParsedKey> parse_key_expression(std::string_view text, const AddressFormat& format);

}  // namespace petal::keys
