// What an app asks of a wallet, answered from its committed records. Each may throw `Failure`.
#pragma once

#include "petal/transaction.hpp"
#include "store/store.hpp"

namespace petal::store {

[[nodiscard]] Status status(Store& store, const Network& network, UnixTime now);
[[nodiscard]] Balance balance(Store& store, const Network& network, UnixTime now);
[[nodiscard]] std::vector<HistoryEntry> history(Store& store);
[[nodiscard]] Result<HistoryPage> history_page(Store& store, std::size_t limit, std::string_view cursor);
[[nodiscard]] std::vector<Coin> coins(Store& store, const Network& network);

/// The last block whose coins of each source can be spent.
struct NewestMature {
    Height coinbase = 0;
    Height peg_out = 0;
};

[[nodiscard]] NewestMature newest_mature(Store& store, const Network& network);

/// A condition on a row of `coins`, whose column `coinbase` holds a `CoinSource`. It takes the two heights of
/// `NewestMature`.
#define PETAL_MATURE "(NOT coinbase OR height <= iif(coinbase = 1, ?, ?))"

struct Evidence {
    Bytes transaction;
    Bytes proof;
};

[[nodiscard]] Result<Evidence> evidence(Store& store, const Txid& txid);

[[nodiscard]] Result<ReceiveAddress> next_address(Store& store, const Network& network);
/// The caller commits.
[[nodiscard]] Result<ReceiveAddress> reserve_address(Store& store, const Network& network);

}  // namespace petal::store
