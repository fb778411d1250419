#include "sim/chain_generator.hpp"

#include <algorithm>

#include "sim/naive_wallet.hpp"

namespace petal::sim {

ChainGenerator::ChainGenerator(SeededRandom& rng, const Keyring& keyring, const Options& options,
                               const Network& network)
    : rng_(rng), keyring_(keyring), options_(options), chain_(network) {
    const auto gap = static_cast<int>(options.gap_limit);
    for (const keys::WatchEntry& entry : keyring.entries()) {
        std::vector<std::uint32_t>& indexes = indexes_.emplace_back(1, 0);
        while (entry.descriptor.ranged()) {
            // Now and then a step is too long, and what lies beyond need not be found.
            const std::uint32_t next = indexes.back() + rng.between(1, rng.percent(5) ? 2 * gap : gap);
            if (next >= options.index_limit) break;
            indexes.push_back(next);
        }
    }
}

Bytes ChainGenerator::own_script() {
    const std::size_t keychain = rng_.percent(40) ? 0 : rng_.next() % indexes_.size();
    return keyring_.scripts(keychain)[rng_.pick(indexes_[keychain])];
}

Bytes ChainGenerator::any_script() {
    const int kind = rng_.between(0, 9);
    if (kind < 2) return loopback::stranger_script(rng_.next());
    const Bytes own = own_script();
    return kind < 6 ? own : decoy_of(own, rng_.between(1, 3));
}

Transaction ChainGenerator::pay_from(const std::vector<OutPoint>& coins) {
    std::vector<TxOutput> outputs;
    // With no change, only an outpoint can match.
    if (!foreign_.contains(coins.front()) && rng_.percent(50)) {
        outputs.push_back({rng_.between(1, 999), loopback::stranger_script(rng_.next())});
    } else {
        for (int count = rng_.between(1, 3); count > 0; --count)
            outputs.push_back({rng_.between(1, rng_.one_of({999, 99'999})), any_script()});
    }
    return loopback::spend(coins, std::move(outputs));
}

Transaction ChainGenerator::invent(const std::vector<OutPoint>& spendable) {
    if (spendable.empty() || rng_.percent(40))
        return pay_from({*foreign_.insert(loopback::made_up_outpoint(rng_.next())).first});
    std::set<OutPoint> coins;
    for (int count = rng_.one_of({1, 1, 2, 3}); count > 0; --count) coins.insert(rng_.pick(spendable));
    return pay_from({coins.begin(), coins.end()});
}

bool ChainGenerator::fits_next_block(const Transaction& tx) const {
    const auto available = [&](const TxInput& input) {
        return foreign_.contains(input.previous)
                   ? !spent_.contains(input.previous)
                   : std::count(unspent_.begin(), unspent_.end(), input.previous) > 0;
    };
    const auto too_early = [&](const TxOutput& output) {
        const std::optional<Keyring::Place> place = keyring_.find(output.script);
        return place && place->keychain == keyring_.spare() && chain_.height() + 1 < options_.spare_birthday;
    };
    return std::all_of(tx.inputs().begin(), tx.inputs().end(), available) &&
           std::none_of(tx.outputs().begin(), tx.outputs().end(), too_early);
}

void ChainGenerator::note_confirmed(const Transaction& tx) {
    for (const TxInput& input : tx.inputs()) {
        spent_.insert(input.previous);
        std::erase(unspent_, input.previous);
    }
    for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
        if (tx.outputs()[index].script != loopback::anyone_script()) unspent_.push_back({tx.txid(), index});
    }
}

void ChainGenerator::mine(Height count) {
    for (; count > 0; --count) {
        std::vector<Transaction> transactions;
        const auto include = [&](Transaction tx) {
            if (!fits_next_block(tx)) return;
            note_confirmed(tx);
            transactions.push_back(std::move(tx));
        };
        for (Transaction& tx : chain_.mempool().transactions()) {
            if (rng_.percent(10)) include(pay_from({tx.inputs().front().previous}));
            if (rng_.percent(40)) include(std::move(tx));
        }
        while (rng_.percent(options_.busy_percent)) include(invent(unspent_));
        if (chain_.network().payments.sorted_blocks) {
            std::sort(transactions.begin(), transactions.end(),
                      [](const Transaction& a, const Transaction& b) { return a.txid() < b.txid(); });
        }
        const Bytes miner = rng_.percent(4) ? keyring_.scripts(0)[0] : loopback::anyone_script();
        note_confirmed(chain_.mine(std::move(transactions), miner)->transactions.front());
    }
}

void ChainGenerator::reorganise(Height fork, Height count) {
    std::vector<Transaction> candidates;
    unspent_.clear();
    spent_.clear();
    for (Height height = 1; height <= chain_.height(); ++height) {
        for (const Transaction& tx :
             parents_first(chain_.block_at(height)->transactions, chain_.network().payments)) {
            if (height <= fork) note_confirmed(tx);
            if (height > fork && !tx.is_coinbase() && rng_.percent(80)) candidates.push_back(tx);
        }
    }
    for (Transaction& tx : chain_.mempool().transactions()) candidates.push_back(std::move(tx));
    chain_.rewind(fork);
    refill_mempool(candidates);
    mine(count);
}

void ChainGenerator::refill_mempool(const std::vector<Transaction>& candidates) {
    loopback::Mempool& mempool = chain_.mempool() = {};
    const auto available = [&](const TxInput& input) {
        return foreign_.contains(input.previous) || mempool.find(input.previous.txid) != nullptr ||
               std::count(unspent_.begin(), unspent_.end(), input.previous) > 0;
    };
    for (const Transaction& tx : candidates) {
        if (std::all_of(tx.inputs().begin(), tx.inputs().end(), available)) mempool.add(tx);
    }
}

void ChainGenerator::relay() {
    std::vector<Transaction> pending = chain_.mempool().transactions();
    const bool chained = !pending.empty() && rng_.percent(30);
    chain_.mempool().add(chained ? pay_from({{rng_.pick(pending).txid(), 0}}) : invent(unspent_));
}

void ChainGenerator::replace() {
    std::vector<Transaction> pending = chain_.mempool().transactions();
    if (!pending.empty()) chain_.mempool().add(pay_from({rng_.pick(pending).inputs().front().previous}));
}

void ChainGenerator::evict() {
    std::vector<Transaction> pending = chain_.mempool().transactions();
    if (!pending.empty()) chain_.mempool().remove(rng_.pick(pending).txid());
}

}  // namespace petal::sim
