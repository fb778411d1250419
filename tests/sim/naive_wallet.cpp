#include "sim/naive_wallet.hpp"

#include <algorithm>
#include <set>

namespace petal::sim {

NaiveWallet::NaiveWallet(const std::vector<loopback::BlockPtr>& blocks, Height start, Owns owns,
                         const Network& network)
    : owns_(std::move(owns)) {
    const auto tip = static_cast<Height>(blocks.size()) - 1;
    for (Height height = start; height <= tip; ++height) {
        const Block& block = *blocks[height];
        std::map<Txid, HistoryEntry> entries;
        for (const Transaction& tx : parents_first(block.transactions, network.payments)) {
            std::optional<HistoryEntry> entry =
                read(tx, height, !tx.is_coinbase() || tip - height >= network.coinbase_maturity);
            if (!entry) continue;
            entry->state = TxState::confirmed;
            entry->height = height;
            entry->time = UnixTime(std::chrono::seconds(block.header.time));
            entry->confirmations = tip - height + 1;
            entries[tx.txid()] = *entry;
        }
        std::vector<Transaction> own = block.transactions;
        std::erase_if(own, [&](const Transaction& tx) { return !entries.contains(tx.txid()); });
        for (const Transaction& tx : parents_first(std::move(own), network.payments))
            history_.push_back(entries.at(tx.txid()));
    }
}

std::optional<HistoryEntry> NaiveWallet::read(const Transaction& tx, Height height, bool mature) {
    Amount spent = 0;
    std::size_t own_inputs = 0;
    for (const TxInput& input : tx.inputs()) {
        if (const auto coin = unspent_.extract(input.previous)) {
            spent += coin.mapped().value;
            ++own_inputs;
        }
    }
    Amount received = 0;
    Amount paid_out = 0;
    bool paid = false;
    for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
        const TxOutput& output = tx.outputs()[index];
        paid_out += output.value;
        if (!owns_(output.script)) continue;
        const OutPoint outpoint{tx.txid(), index};
        made_[outpoint] = unspent_[outpoint] = {outpoint, output.value, height, output.script, {}, mature};
        received += output.value;
        paid = true;
    }
    if (!paid && own_inputs == 0) return std::nullopt;
    HistoryEntry entry{.txid = tx.txid(), .amount = received - spent};
    if (own_inputs == tx.inputs().size() && spent >= paid_out) entry.fee = spent - paid_out;
    return entry;
}

std::vector<Coin> NaiveWallet::coins() const {
    std::vector<Coin> coins;
    coins.reserve(unspent_.size());
    for (const auto& [outpoint, coin] : unspent_) coins.push_back(coin);
    std::stable_sort(coins.begin(), coins.end(),
                     [](const Coin& a, const Coin& b) { return a.height < b.height; });
    return coins;
}

Balance NaiveWallet::balance() const {
    Balance balance{.complete = true};
    for (const auto& [outpoint, coin] : unspent_)
        (coin.mature ? balance.confirmed : balance.immature) += coin.value;
    return balance;
}

std::map<Txid, HistoryEntry> NaiveWallet::pending(const std::vector<Transaction>& mempool) const {
    NaiveWallet ahead = *this;
    std::map<Txid, HistoryEntry> entries;
    for (const Transaction& tx : mempool) {
        if (const std::optional<HistoryEntry> entry = ahead.read(tx, 0, true)) entries[tx.txid()] = *entry;
    }
    return entries;
}

std::vector<Transaction> parents_first(std::vector<Transaction> transactions, const PaymentRules& rules) {
    if (!rules.sorted_blocks) return transactions;
    for (auto placed = transactions.begin(); placed != transactions.end();) {
        std::set<Txid> waiting;
        for (auto it = placed; it != transactions.end(); ++it) waiting.insert(it->txid());
        placed = std::stable_partition(placed, transactions.end(), [&](const Transaction& tx) {
            return std::none_of(tx.inputs().begin(), tx.inputs().end(),
                                [&](const TxInput& input) { return waiting.contains(input.previous.txid); });
        });
    }
    return transactions;
}

std::vector<loopback::BlockPtr> blocks_to(const loopback::Chain& chain, const BlockHash& tip) {
    std::vector<loopback::BlockPtr> blocks(chain.known_height(tip).value() + 1);
    BlockHash hash = tip;
    for (std::size_t height = blocks.size() - 1; height > 0; --height) {
        blocks[height] = chain.find(hash);
        hash = blocks[height]->header.previous;
    }
    return blocks;
}

}  // namespace petal::sim
