// The node's own wallet. It holds the keys, signs the spends, and says what Petal should have found.
#pragma once

#include <set>

#include "keys/bip32.hpp"
#include "node/harness/real_node.hpp"

namespace petal::test {

enum class Kind { pk, pkh, sh_wpkh, wpkh, wsh_sortedmulti, tr, sh_sortedmulti };

/// A receiving chain and a change chain of one kind of script.
class Account {
public:
    explicit Account(Kind kind = Kind::wpkh) : kind_(kind) {}

    /// With private keys. `index` is a number or `*`.
    [[nodiscard]] std::string descriptor(bool change, const std::string& index) const;
    /// What Petal is given: public keys only.
    [[nodiscard]] Words watch_items() const;
    [[nodiscard]] Bytes script(std::uint32_t index, bool change = false) const;
    /// Of that script.
    [[nodiscard]] std::vector<keys::KeyPair> key_pairs(std::uint32_t index, bool change) const;
    /// Both chains' descriptors with private keys, as a key file holds them.
    [[nodiscard]] std::string private_keys() const {
        return descriptor(false, "*") + "\n" + descriptor(true, "*");
    }

private:
    Kind kind_;
};

class NodeWallet {
public:
    /// The node's one wallet, with no keys yet.
    explicit NodeWallet(const RealNode& node);

    /// The first `count` receiving addresses and a few for change. Import before paying.
    void import(const Account& account, std::uint32_t count, std::uint32_t change_addresses = 5);
    /// These receiving addresses alone, as a long range is slow to import.
    void import_each(const Account& account, const std::vector<std::uint32_t>& indexes);

    /// Spends output 0 of the transaction, which need not be mined, wholly to this script.
    [[nodiscard]] Transaction forward(const Transaction& parent, const Bytes& script);
    /// The same, to a stranger: no output comes back to the wallet.
    [[nodiscard]] Transaction sweep(const Transaction& parent);
    /// Spends output 0 of each. Half goes to the change script, in output 0, and half to a stranger.
    [[nodiscard]] Transaction spend_with_change(const Transactions& parents, const Bytes& change);

    /// In the form of `view_of`. The node hides a coin once an unconfirmed transaction spends it, and Petal
    /// does not, so compare only while there is no such spend.
    [[nodiscard]] Json view() const;
    /// Negative if a confirmed conflicting transaction spends one of its inputs.
    [[nodiscard]] int confirmations(const Txid& txid) const;
    /// `gettxoutproof` for each confirmed transaction alone, by txid.
    [[nodiscard]] Json proofs() const;

private:
    void import_requests(Json requests);
    [[nodiscard]] Transaction sign(const Transactions& parents, const std::vector<Bytes>& scripts);
    /// `gettransaction` for each, in chain order.
    [[nodiscard]] std::vector<Json> confirmed_transactions() const;

    const RealNode& node_;
    /// `listtransactions` leaves out a spend whose outputs are all change.
    std::set<std::string> signed_;
};

}  // namespace petal::test
