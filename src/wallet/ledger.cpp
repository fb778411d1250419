#include "wallet/ledger.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "wallet/tally.hpp"

namespace petal::wallet {
namespace {

bool lacks_any(const std::vector<Txid>& expected, const MatchedBlock& block) {
    if (expected.empty()) return false;
    std::vector<Txid> present;
    present.reserve(block.matches.size());
    for (const MerkleBlock::Match& match : block.matches) present.push_back(match.txid);
    std::sort(present.begin(), present.end());
    return std::any_of(expected.begin(), expected.end(), [&](const Txid& txid) {
        return !std::binary_search(present.begin(), present.end(), txid);
    });
}

/// For each transaction, the length of its longest line of ancestors among the others.
std::vector<std::int64_t> generations_of(const std::vector<const Transaction*>& transactions) {
    std::map<Txid, std::size_t> places;
    for (const Transaction* tx : transactions) places.emplace(tx->txid(), places.size());
    std::vector<std::vector<std::size_t>> children(transactions.size());
    std::vector<std::size_t> unplaced_parents(transactions.size());
    std::vector<std::size_t> ready;
    for (std::size_t i = 0; i < transactions.size(); ++i) {
        for (const TxInput& input : transactions[i]->inputs()) {
            const auto parent = places.find(input.previous.txid);
            if (parent == places.end()) continue;
            children[parent->second].push_back(i);
            ++unplaced_parents[i];
        }
        if (unplaced_parents[i] == 0) ready.push_back(i);
    }
    std::vector<std::int64_t> generations(transactions.size());
    while (!ready.empty()) {
        const std::size_t parent = ready.back();
        ready.pop_back();
        for (const std::size_t child : children[parent]) {
            generations[child] = std::max(generations[child], generations[parent] + 1);
            if (--unplaced_parents[child] == 0) ready.push_back(child);
        }
    }
    return generations;
}

/// Applies one block's matches to the records.
class Application {
public:
    Application(WalletStorage& storage, const WatchSet& watch_set, Amount max_money,
                const MatchedBlock& block)
        : storage_(storage),
          watch_set_(watch_set),
          max_money_(max_money),
          block_(block),
          tallies_(block.transactions.size()) {}

    Findings run() {
        // All outputs go before any input, so that nothing rests on the order within the block.
        for (std::size_t i = 0; i < tallies_.size(); ++i) add_outputs(block_.transactions[i], tallies_[i]);
        for (std::size_t i = 0; i < tallies_.size(); ++i) spend_inputs(block_.transactions[i], tallies_[i]);
        record_own();
        return std::move(findings_);
    }

    [[nodiscard]] bool relevant() const { return relevant_; }

private:
    void add_outputs(const Transaction& tx, Tally& tally) {
        if (!creditable(tx, max_money_)) return;
        const PaymentRules& rules = storage_.payment_rules();
        bool pays_base = false;
        for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
            const TxOutput& output = tx.outputs()[index];
            const ByteView script = locking_script(output.script, rules);
            if (!watch_set_.base().matches_script(script)) continue;
            pays_base = true;
            CoinRecord coin{{tx.txid(), index},
                            block_.block.height,
                            watch_set_.settings().secret.rank(script),
                            std::nullopt,
                            source_of(tx, rules)};
            // Nodes match such an output all the same, so it is followed as a decoy is.
            const bool unspendable =
                script.size() != output.script.size() && block_.block.height < rules.first_token_height;
            if (const std::optional<ScriptOrigin> origin = storage_.find_script(script);
                origin && !unspendable) {
                coin.own = output;
                tally.receive(output.value);
                findings_.new_use |= storage_.note_used(*origin);
            }
            findings_.new_coin |= storage_.add_coin(coin);
        }
        if (!pays_base) return;
        storage_.add_payment({tx.txid(), block_.block.height, inputs_of(tx, watched_input_count)});
        relevant_ = true;
    }

    void spend_inputs(const Transaction& tx, Tally& tally) {
        for (const TxInput& input : tx.inputs()) {
            const std::optional<CoinState> coin = storage_.find_coin(input.previous);
            if (!coin || coin->spent_by.value_or(tx.txid()) != tx.txid()) continue;
            relevant_ = true;
            if (coin->own_value) tally.spend(*coin->own_value);
            if (coin->spent_by) continue;
            storage_.spend_coin(input.previous, tx.txid(), block_.block.height);
            findings_.new_spend |= !coin->dropped_at || *coin->dropped_at >= block_.block.height;
        }
    }

    /// The indexes of the wallet's own matches, by their position in its history. In a sorted block that is
    /// by generation first, so that the history never spends a coin before it has received it.
    [[nodiscard]] std::map<std::int64_t, std::size_t> own_in_order() const {
        std::vector<std::size_t> own;
        std::vector<const Transaction*> transactions;
        for (std::size_t i = 0; i < tallies_.size(); ++i) {
            if (!tallies_[i].ours()) continue;
            own.push_back(i);
            transactions.push_back(&block_.transactions[i]);
        }
        const std::vector<std::int64_t> generations = storage_.payment_rules().sorted_blocks
                                                          ? generations_of(transactions)
                                                          : std::vector<std::int64_t>(own.size());
        std::map<std::int64_t, std::size_t> ordered;
        for (std::size_t i = 0; i < own.size(); ++i)
            ordered.emplace(generations[i] << 32 | block_.matches[own[i]].position, own[i]);
        return ordered;
    }

    void record_own() {
        std::vector<ConfirmedRecord> changed;
        std::vector<std::uint32_t> positions;
        for (const auto& [order, i] : own_in_order()) {
            ++findings_.own_transactions;
            const Transaction& tx = block_.transactions[i];
            const HistoryEntry entry{tx.txid(),
                                     TxState::confirmed,
                                     block_.block.height,
                                     UnixTime(std::chrono::seconds(block_.proof.header.time)),
                                     0,
                                     tallies_[i].amount(),
                                     tallies_[i].fee(tx.inputs().size(), paid_out(tx, max_money_))};
            if (storage_.find_confirmed(tx.txid()) == entry) {
                // More of its ancestors may have turned out to be ours.
                if (order != block_.matches[i].position) storage_.put_confirmed({entry, order, {}, {}});
                continue;
            }
            positions.push_back(block_.matches[i].position);
            changed.push_back({entry, order, tx.encode(Witness::strip), {}});
        }
        if (changed.empty()) return;

        const std::vector<MerkleBlock> proofs = block_.proof.single_proofs(positions).value();
        for (std::size_t i = 0; i < changed.size(); ++i) {
            changed[i].proof = proofs[i].encode();
            storage_.put_confirmed(changed[i]);
            findings_.changed.push_back(changed[i].entry);
        }
    }

    WalletStorage& storage_;
    const WatchSet& watch_set_;
    Amount max_money_;
    const MatchedBlock& block_;
    std::vector<Tally> tallies_;
    Findings findings_;
    bool relevant_ = false;
};

}  // namespace

MatchedBlock MatchedBlock::of(const Block& whole, const BlockRef& block,
                              std::span<const std::uint32_t> positions) {
    MatchedBlock matched{block};
    if (!positions.empty()) matched.proof = MerkleBlock::build(whole.header, whole.txids(), positions);
    for (const std::uint32_t position : positions) {
        matched.matches.push_back({whole.transactions[position].txid(), position});
        matched.transactions.push_back(whole.transactions[position]);
    }
    return matched;
}

Ledger::Ledger(WalletStorage& storage, const WatchSet& watch_set, Amount max_money)
    : storage_(storage),
      watch_set_(watch_set),
      max_money_(max_money),
      highest_block_(storage.highest_block()) {}

Findings Ledger::apply(const MatchedBlock& block) {
    if (block.transactions.empty()) return {};
    Application application(storage_, watch_set_, max_money_, block);
    Findings findings = application.run();
    if (application.relevant()) {
        storage_.add_block(block.block);
        highest_block_ = std::max(highest_block_, block.block.height);
    }
    return findings;
}

Undone Ledger::undo_above(Height height) {
    Undone undone{storage_.confirmed_above(height),
                  storage_.payments_between(height + 1, std::numeric_limits<Height>::max())};
    storage_.undo_above(height);
    highest_block_ = storage_.highest_block();
    return undone;
}

bool Ledger::missing_payment(const MatchedBlock& block) {
    const Height height = block.block.height;
    if (height > highest_block_) return false;
    std::vector<Txid> expected;
    for (const PaymentRecord& payment : storage_.payments_between(height, height))
        expected.push_back(payment.txid);
    return lacks_any(expected, block);
}

bool Ledger::missing_spend(const MatchedBlock& block) {
    if (block.block.height > highest_block_) return false;
    return lacks_any(storage_.spends_at(block.block.height), block);
}

privacy::Trimmed Ledger::carry_set(Height first) {
    return privacy::trim(storage_.carried(first - 1, first), watch_set_.settings().privacy.coin_cap);
}

void Ledger::drop(const privacy::Trimmed& trimmed, Height first) {
    storage_.drop_coins(trimmed.dropped, first - 1);
}

std::vector<OutPoint> Ledger::coins_during(Height first, Height last) {
    std::vector<OutPoint> coins;
    for (const privacy::CarriedCoin& coin : storage_.carried(last, first)) coins.push_back(coin.outpoint);
    return coins;
}

}  // namespace petal::wallet
