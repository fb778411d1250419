// The private keys given for one signing. They are wiped when the ring goes.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "keys/descriptor.hpp"
#include "keys/key_expression.hpp"

namespace petal::psbt {

/// A key in a descriptor signs for that descriptor's paths alone. A bare extended key signs for all below it.
class KeyRing {
public:
    static constexpr std::size_t max_bytes = 2'000'000;
    static constexpr std::size_t max_keys = 10'000;
    /// A PSBT chooses the paths, so their cost needs a bound.
    static constexpr std::size_t max_derivations = 250'000;

    /// Takes private descriptors, extended keys and WIF keys, one a line, or Bitcoin Core's
    /// `listdescriptors true`. Each may be of any of the networks. The error never repeats the text.
    [[nodiscard]] static Result<KeyRing> parse(std::string_view text, std::span<const Network> networks);

    /// The secret of a key, in any of its forms; null if the ring does not reach it. The origin is only a
    /// hint.
    [[nodiscard]] std::shared_ptr<const crypto::SecretKey> find(ByteView key,
                                                                const std::optional<keys::KeyOrigin>& origin);
    /// Whether `find` has met `max_derivations`, and so may have missed a key.
    [[nodiscard]] bool exhausted() const { return derivations_ > max_derivations; }

    struct Source {
        keys::Descriptor descriptor;
        std::uint32_t index = 0;
    };
    /// For an input that names no key: where the script lies among the first addresses of the descriptors,
    /// and of those that wallets usually make of the bare keys. Null if nowhere.
    [[nodiscard]] const Source* source_of(const Bytes& script);

private:
    /// A key below which any path may be taken.
    struct Root {
        keys::ExtendedKey key;
        keys::Fingerprint fingerprint;
        /// Inputs mostly differ in their last step alone.
        std::map<keys::KeyPath, std::optional<keys::ExtendedKey>> parents;
    };

    KeyRing() = default;
    [[nodiscard]] Result<void> add_item(std::string_view item, const AddressFormat& format);
    void add_key(const keys::KeyExpression& key);
    void add_bare_key(const keys::KeyExpression& key);
    void add_usual_accounts();
    [[nodiscard]] std::optional<keys::ExtendedKey> derive(const keys::ExtendedKey& key,
                                                          std::span<const std::uint32_t> path);
    [[nodiscard]] std::optional<keys::ExtendedKey> derive(Root& root, std::span<const std::uint32_t> path);
    [[nodiscard]] std::vector<keys::Descriptor> descriptors_to_search() const;

    /// By x coordinate.
    std::multimap<Hash256, keys::KeyPair> fixed_;
    /// The keys that stand before a wildcard.
    std::vector<keys::ExtendedKey> chains_;
    std::vector<Root> roots_;
    /// Below the master keys, for a wallet that was given an account's key with no origin.
    std::optional<std::multimap<keys::Fingerprint, Root>> usual_accounts_;

    std::vector<keys::Descriptor> descriptors_;
    std::vector<keys::KeyExpression> bare_keys_;
    std::optional<std::map<Bytes, Source>> sources_;
    /// By the version of extended public keys: the SLIP-44 numbers of the networks that have it.
    std::map<std::uint32_t, std::set<std::uint32_t>> coin_types_;
    std::size_t keys_read_ = 0;
    std::size_t derivations_ = 0;
};

}  // namespace petal::psbt
