// A wallet's coins and descriptors, as one build sees them.
#pragma once

#include <map>
#include <set>
#include <span>

#include "base/time.hpp"
#include "spend/selection.hpp"
#include "spend/wallet_view.hpp"

namespace petal::spend {

enum class CoinStatus {
    spendable,
    /// A peer says that it is being spent. That locks nothing, since a peer can lie, but others go first.
    contested,
    /// One of the app's broadcasts spends it.
    locked,
    immature,
    /// Spending it as a plain coin would destroy them.
    carries_tokens,
    /// The wallet watches the hash of its script, and does not know the script.
    unknown_script,
};

struct Change {
    Bytes script;
    wallet::ScriptOrigin origin;
};

class SpendContext {
public:
    SpendContext(WalletView& its_view, const Network& its_network, const Random& its_random);

    [[nodiscard]] CoinStatus status(const OwnCoin& coin);
    [[nodiscard]] const keys::Descriptor& descriptor(std::int64_t keychain);
    /// Nothing for `CoinStatus::unknown_script`. The coin carries no tokens.
    [[nodiscard]] const std::optional<Size>& input_size(const OwnCoin& coin);
    /// The coin's size is known.
    [[nodiscard]] Bundle bundle(const OwnCoin& coin) { return {coin.output.value, input_size(coin).value()}; }

    /// Null if there is none.
    [[nodiscard]] const Pending* find_pending(const Txid& txid) const;
    /// Confirmed or pending.
    [[nodiscard]] std::optional<Transaction> find_transaction(const Txid& txid) const;

    /// Where this coin's change goes: to its own descriptor's change chain, or else back to that descriptor.
    /// A wallet may watch several owners, so change never goes to unrelated keys.
    [[nodiscard]] wallet::Keychain change_keychain(const OwnCoin& coin);
    /// A script of the coin's own type on that keychain, which a restore would find.
    [[nodiscard]] Change fresh_change(const OwnCoin& coin);

    WalletView& view;
    const Network& network;
    const Random& random;
    const std::vector<OwnCoin> coins;
    const std::vector<Pending> pending;
    const std::optional<Height> current_tip;

private:
    [[nodiscard]] std::uint32_t fresh_index(const wallet::Keychain& keychain);

    std::set<OutPoint> locked_;
    std::set<OutPoint> contested_;
    std::map<std::int64_t, keys::Descriptor> descriptors_;
    /// By keychain and by the script's length, which tells a `combo`'s scripts apart.
    std::map<std::pair<std::int64_t, std::size_t>, std::optional<Size>> sizes_;
};

}  // namespace petal::spend
