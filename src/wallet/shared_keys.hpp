// Finds the keys that a wallet watches under more than one script type.
#pragma once

#include <set>
#include <span>

#include "wallet/wallet_storage.hpp"

namespace petal::wallet {

/// Once the chain shows a key, an observer can build its other scripts and test those too, which no decoy
/// passes. Keys are known from descriptors, so two bare addresses of one key go unnoticed.
class SharedKeys {
public:
    SharedKeys(WalletStorage& storage, std::span<const Keychain> keychains, const AddressFormat& format);

    [[nodiscard]] bool cover(ByteView watched_script) const;

private:
    WalletStorage& storage_;
    std::set<std::int64_t> keychains_;
    std::set<Bytes> scripts_;
};

}  // namespace petal::wallet
