// The descriptors of a simulated wallet, and every script that they could be paid at.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "keys/import/watch_list.hpp"
#include "petal/network.hpp"

namespace petal::sim {

/// Regtest, with coinbases that mature within a short chain.
[[nodiscard]] const Network& test_network();
/// The same, but as on Bitcoin Cash, blocks are sorted by txid and nodes may answer out of order.
[[nodiscard]] const Network& sorted_network();

class Keyring {
public:
    struct Place {
        std::size_t keychain;
        std::uint32_t index;
    };

    /// Derived once: a receiving and a change descriptor, or three single scripts. The last keychain of each
    /// is a spare, which a new wallet does not watch.
    [[nodiscard]] static const Keyring& ranged();
    [[nodiscard]] static const Keyring& singles();
    /// These scripts, of which the last is the spare.
    [[nodiscard]] static Keyring of_scripts(const std::vector<Bytes>& scripts);

    [[nodiscard]] const std::vector<keys::WatchEntry>& entries() const { return entries_; }
    [[nodiscard]] std::size_t spare() const { return entries_.size() - 1; }
    [[nodiscard]] const std::vector<Bytes>& scripts(std::size_t keychain) const { return scripts_[keychain]; }
    [[nodiscard]] std::optional<Place> find(const Bytes& script) const;

private:
    explicit Keyring(const std::vector<std::string>& descriptors);

    std::vector<keys::WatchEntry> entries_;
    std::vector<std::vector<Bytes>> scripts_;
    std::map<Bytes, Place> places_;
};

/// Someone else's script that matches every filter which holds this one, as it has the same push. So a tiny
/// filter gets decoys at no cost. Each variant is another script.
[[nodiscard]] Bytes decoy_of(const Bytes& script, int variant);

}  // namespace petal::sim
