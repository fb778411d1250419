// What `NodeWallet` is to other nodes, for those of Bitcoin Cash, which may be built without a wallet. The
// node signs with the keys that it is handed, and its blocks and UTXO set say what Petal should have found.
#pragma once

#include <map>

#include "node/harness/node_wallet.hpp"

namespace petal::test {

class CashWallet {
public:
    /// It holds the first addresses on both chains of a `pkh` or `sh_sortedmulti` account.
    CashWallet(const RealNode& node, const Account& account, std::uint32_t addresses);

    /// Spends output 0 of each, which need not be mined, in equal parts to these scripts.
    [[nodiscard]] Transaction spend(const Transactions& parents, const std::vector<Bytes>& scripts,
                                    Amount fee = 6'000) const;

    /// In the form of `view_of`. It knows nothing of tokens.
    [[nodiscard]] Json view() const;
    /// `gettxoutproof` for each confirmed transaction alone, by txid.
    [[nodiscard]] Json proofs() const;

private:
    struct Secrets {
        /// In WIF.
        Words keys;
        /// Empty for a single key.
        Bytes redeem_script;
    };

    /// Reads whole blocks. Gives the history, and the wallet's outputs whether spent or not.
    [[nodiscard]] std::pair<std::vector<Json>, std::map<OutPoint, Amount>> read_chain() const;

    const RealNode& node_;
    std::map<Bytes, Secrets> scripts_;
};

}  // namespace petal::test
