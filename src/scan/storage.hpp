// All that a sync keeps, behind one commit: headers, coins, transactions and progress never disagree on disk.
#pragma once

#include "chain/header_chain.hpp"
#include "scan/scan_state.hpp"
#include "wallet/wallet_storage.hpp"

namespace petal::scan {

/// Every call may throw, after which all since the last commit is lost and the sync must end.
class Storage : public chain::HeaderPages, public wallet::WalletStorage {
public:
    [[nodiscard]] virtual ScanState scan_state() = 0;
    virtual void put_scan_state(const ScanState& state) = 0;

    /// Stands for the compact filter that a block's first attester sent.
    [[nodiscard]] virtual std::optional<std::int64_t> filter_digest(Height height) = 0;
    virtual void put_filter_digest(Height height, std::int64_t digest) = 0;

    /// Adds to what that peer has been told: the lower rate stands, and the blocks add up.
    virtual void add_disclosure(const Disclosure& told) = 0;

    [[nodiscard]] virtual Bytes address_book() = 0;
    virtual void put_address_book(ByteView book) = 0;

    /// Changes whenever another writer commits. It opens no transaction.
    [[nodiscard]] virtual std::int64_t outside_version() = 0;
    /// Whether anything has been read or written since the last commit. Other writers wait while this holds.
    [[nodiscard]] virtual bool in_transaction() const = 0;
    virtual void commit() = 0;
};

}  // namespace petal::scan
