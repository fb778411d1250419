// What building a spend needs of a wallet. All of it comes from one committed state. A store that fails
// throws.
#pragma once

#include <optional>
#include <vector>

#include "petal/transaction.hpp"
#include "wallet/wallet_storage.hpp"

namespace petal::spend {

struct OwnCoin {
    OutPoint outpoint;
    /// With its token prefix, if it has one.
    TxOutput output;
    /// Means nothing for a coin with tokens.
    wallet::ScriptOrigin origin;
    bool mature = true;
    Height height = 0;
};

/// A transaction that is in no block, and may yet confirm.
struct Pending {
    Transaction tx;
    /// The app broadcast it. If not, it rests on a peer's word.
    bool broadcast = false;
};

class WalletView {
public:
    virtual ~WalletView() = default;

    /// Confirmed, and spent in no block. Oldest first.
    [[nodiscard]] virtual std::vector<OwnCoin> coins() = 0;
    [[nodiscard]] virtual std::vector<Pending> pending() = 0;
    [[nodiscard]] virtual std::optional<Transaction> confirmed(const Txid& txid) = 0;
    /// Nothing unless the scan has reached a recent tip.
    [[nodiscard]] virtual std::optional<Height> current_tip() = 0;

    [[nodiscard]] virtual std::uint32_t gap_limit() = 0;
    [[nodiscard]] virtual wallet::Keychain keychain(std::int64_t id) = 0;
    [[nodiscard]] virtual std::vector<wallet::Keychain> ranged_keychains() = 0;
    [[nodiscard]] virtual std::optional<wallet::ScriptOrigin> find_script(ByteView script) = 0;
    /// Raises the keychain's `offered` past this index.
    virtual void note_change(wallet::ScriptOrigin origin) = 0;
};

}  // namespace petal::spend
