// Output descriptors: BIPs 380 to 387 and 389, and `rawtr`.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "petal/network.hpp"

namespace petal::keys {

struct Expression;  // keys/descriptor_tree.hpp

/// A descriptor with one derivation path. It is immutable, cheap to copy, and safe to share among threads.
class Descriptor {
public:
    static constexpr std::size_t max_length = 200'000;
    static constexpr std::size_t max_keys = 1'000;

    /// Gives one descriptor for each multipath alternative, in order. The checksum is optional. Miniscript
    /// and `musig` give `unsupported`. The error never repeats the text.
    [[nodiscard]] static Result<std::vector<Descriptor>> parse(std::string_view text,
                                                               const AddressFormat& format);

    /// Assumes a tree that `parse` could have made.
    explicit Descriptor(Expression tree);
    [[nodiscard]] const Expression& tree() const { return *tree_; }

    /// Whether some key ends in a wildcard. If none does, every index gives the same scripts.
    [[nodiscard]] bool ranged() const { return ranged_; }

    /// One script, or several for `combo`: the one whose address should be handed out is last.
    /// Empty where there is no key: past index 2^31 - 1; at a hardened step below a public key; and for one
    /// child in 2^127, which BIP32 declares invalid. Skip such an index; later ones keep their numbers.
    [[nodiscard]] std::vector<Bytes> scripts(std::uint32_t index) const;
    /// The same for `count` indexes from `first`, and far quicker. A large range uses up to four threads.
    [[nodiscard]] std::vector<std::vector<Bytes>> scripts(std::uint32_t first, std::uint32_t count) const;

    /// The same scripts with no private key: hardened steps are derived and move into the key's origin.
    /// Fails if public keys cannot give the scripts: a hardened wildcard, or a hardened step below an xpub.
    [[nodiscard]] Result<Descriptor> to_public() const;

    /// Canonical, with origins and checksum, and readable by `parse`. Private keys are written reduced, as by
    /// `to_public`.
    [[nodiscard]] std::string text() const;

    /// For each extended key, the compressed public key and the chain code (65 bytes) at the end of its
    /// path, before any wildcard. Sorted, so that they are the same however the descriptor was written.
    [[nodiscard]] std::vector<Bytes> extended_keys() const;

    /// Descriptors with equal identities have equal scripts. Origins, private keys, the point at which a path
    /// is split and the order of sorted keys make no difference. Without a wildcard, only the scripts count.
    [[nodiscard]] Hash256 identity() const;

private:
    std::shared_ptr<const Expression> tree_;
    bool ranged_ = false;
};

}  // namespace petal::keys
