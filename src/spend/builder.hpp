// Builds unsigned spends. docs/sending.md gives the rules. Each notes its change in the wallet only on
// success.
#pragma once

#include "base/time.hpp"
#include "petal/spend.hpp"
#include "spend/wallet_view.hpp"

namespace petal::spend {

[[nodiscard]] Result<Spend> build(WalletView& view, const Network& network, const Random& random,
                                  const SpendRequest& request);
[[nodiscard]] Result<Spend> bump(WalletView& view, const Network& network, const Random& random,
                                 const Txid& txid, FeeRate rate, bool allow_high_fee);

}  // namespace petal::spend
