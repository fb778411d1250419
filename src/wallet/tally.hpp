// What one transaction does to the wallet's balance, confirmed or not.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "petal/transaction.hpp"
#include "primitives/script.hpp"
#include "wallet/wallet_storage.hpp"

namespace petal::wallet {

class Tally {
public:
    void receive(Amount value) {
        received_ += value;
        paid_ = true;
    }

    void spend(Amount value) {
        // A light client cannot rule out a chain on which the wallet holds more than all the money there is.
        spent_ = std::min(spent_ + value, std::numeric_limits<Amount>::max() / 2);
        ++own_inputs_;
    }

    [[nodiscard]] bool ours() const { return paid_ || own_inputs_ > 0; }
    [[nodiscard]] Amount amount() const { return received_ - spent_; }

    /// Known only if every input is ours.
    [[nodiscard]] std::optional<Amount> fee(std::size_t inputs, Amount paid_out) const {
        if (own_inputs_ != inputs || paid_out > spent_) return std::nullopt;
        return spent_ - paid_out;
    }

private:
    Amount received_ = 0;
    Amount spent_ = 0;
    std::size_t own_inputs_ = 0;
    bool paid_ = false;
};

/// The sum of the outputs, or more than any inputs can hold if they are out of range.
[[nodiscard]] inline Amount paid_out(const Transaction& tx, Amount max_money) {
    if (!tx.amounts_within(max_money)) return std::numeric_limits<Amount>::max();
    Amount total = 0;
    for (const TxOutput& output : tx.outputs()) total += output.value;
    return total;
}

/// Whether the outputs may count as money. A 64-byte transaction cannot be told from an inner node of a
/// Merkle tree, so its proof shows nothing. Its inputs still count: an inner node cannot be made to name our
/// coin.
[[nodiscard]] inline bool creditable(const Transaction& tx, Amount max_money) {
    return tx.stripped_size() != 64 && tx.amounts_within(max_money);
}

/// Peg-outs are paid by the transaction with which a miner ends a block. Its first output holds all that is
/// in MWEB, under a witness version of its own.
[[nodiscard]] inline CoinSource source_of(const Transaction& tx, const PaymentRules& rules) {
    constexpr unsigned mweb_version = 8;
    if (tx.is_coinbase()) return CoinSource::coinbase;
    const bool integrates = rules.peg_out_maturity && !tx.outputs().empty() &&
                            script::witness_version(tx.outputs().front().script) == mweb_version;
    return integrates ? CoinSource::peg_out : CoinSource::payment;
}

/// How many of a match's inputs are watched for a conflicting transaction.
inline constexpr std::size_t watched_input_count = 4;

[[nodiscard]] inline std::vector<OutPoint> inputs_of(
    const Transaction& tx, std::size_t limit = std::numeric_limits<std::size_t>::max()) {
    std::vector<OutPoint> inputs;
    if (tx.is_coinbase()) return inputs;
    for (const TxInput& input : tx.inputs()) {
        if (inputs.size() == limit) break;
        inputs.push_back(input.previous);
    }
    return inputs;
}

}  // namespace petal::wallet
