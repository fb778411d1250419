// Builds unsigned spends. docs/sending.md gives the rules. Each notes its change in the books only on
// success.
#pragma once

#include "base/time.hpp"
#include "petal/spend.hpp"
#include "spend/books.hpp"

namespace petal::spend {

[[nodiscard]] Result<Spend> build(Books& books, const Network& network, const Random& random,
                                  const SpendRequest& request);
[[nodiscard]] Result<Spend> bump(Books& books, const Network& network, const Random& random, const Txid& txid,
                                 FeeRate rate, bool allow_high_fee);

}  // namespace petal::spend
