// The stored wallet, as the builder of a spend reads it. Each call may throw `Failure`.
#pragma once

#include "spend/wallet_view.hpp"
#include "store/store.hpp"

namespace petal::store {

/// The caller commits.
class StoredWalletView final : public spend::WalletView {
public:
    StoredWalletView(Store& store, const Network& network, UnixTime now)
        : store_(store), network_(network), now_(now) {}

    std::vector<spend::OwnCoin> coins() override;
    std::vector<spend::Pending> pending() override;
    std::optional<Transaction> confirmed(const Txid& txid) override {
        return store_.confirmed_transaction(txid);
    }
    std::optional<Height> current_tip() override;

    std::uint32_t gap_limit() override { return store_.settings().gap_limit; }
    wallet::Keychain keychain(std::int64_t id) override { return store_.keychain(id); }
    std::vector<wallet::Keychain> ranged_keychains() override { return store_.ranged_keychains(); }
    std::optional<wallet::ScriptOrigin> find_script(ByteView script) override {
        return store_.find_script(script);
    }
    void note_change(wallet::ScriptOrigin origin) override { store_.note_offered(origin); }

private:
    Store& store_;
    const Network& network_;
    UnixTime now_;
};

}  // namespace petal::store
