#include "store/stored_wallet_view.hpp"

#include "store/outgoing.hpp"
#include "store/queries.hpp"

namespace petal::store {

std::vector<spend::OwnCoin> StoredWalletView::coins() {
    std::vector<spend::OwnCoin> coins;
    const NewestMature newest = newest_mature(store_, network_);
    Query rows = store_.database().query(
        "SELECT txid, output, value, script, ifnull(keychain, 0), ifnull(position, 0), height, " PETAL_MATURE
        " FROM coins INDEXED BY own_unspent_coins LEFT JOIN scripts USING (script) "
        "WHERE value IS NOT NULL AND spent_at IS NULL "
        "AND (keychain IS NOT NULL OR ? AND " PETAL_TOKEN_MARKED ") ORDER BY height",
        newest.coinbase, newest.peg_out, network_.payments.tokens);
    while (rows.step()) {
        spend::OwnCoin& coin = coins.emplace_back();
        rows.read_all(coin.outpoint, coin.output.value, coin.output.script, coin.origin.keychain,
                      coin.origin.index, coin.height, coin.mature);
    }
    return coins;
}

std::vector<spend::Pending> StoredWalletView::pending() {
    std::set<Txid> relayed;
    for (const HistoryEntry& entry : unconfirmed_history(store_)) {
        if (entry.state == TxState::pending) relayed.insert(entry.txid);
    }
    std::vector<spend::Pending> pending;
    for (const OutgoingRecord& record : outgoing(store_)) {
        relayed.erase(record.transaction.txid());
        if (record.live()) pending.push_back({record.transaction, true});
    }
    if (relayed.empty()) return pending;
    for (const wallet::UnconfirmedRecord& record : store_.unconfirmed()) {
        if (!relayed.contains(record.entry.txid)) continue;
        if (Result<Transaction> tx = Transaction::decode_stored(record.transaction))
            pending.push_back({std::move(*tx), false});
    }
    return pending;
}

std::optional<Height> StoredWalletView::current_tip() {
    const Status now = status(store_, network_, now_);
    return now.complete ? std::optional(now.header_height) : std::nullopt;
}

}  // namespace petal::store
