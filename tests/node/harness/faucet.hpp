// Other people's money on a real node. Its coins need no signature, and nodes relay their spends.
#pragma once

#include "node/harness/real_node.hpp"

namespace petal::test {

/// Each payment has a coin of its own, so any of them can be mined on any branch above `ready_height`.
class Faucet {
public:
    static constexpr Height ready_height = 101;

    /// Mines a new node's first blocks.
    explicit Faucet(RealNode& node);

    /// The outputs come first, in order, and then a stranger's change.
    [[nodiscard]] Transaction pay(std::vector<TxOutput> outputs);
    /// No two of these pay the same amount.
    [[nodiscard]] Transaction pay(const Bytes& script);
    [[nodiscard]] Transactions pay_strangers(std::size_t count);
    /// Spends the payment's coin back to the sender, with a fee that replaces it.
    [[nodiscard]] static Transaction double_spend(const Transaction& payment);
    /// The transaction whose outputs the payments spend, in order.
    [[nodiscard]] const Txid& source() const { return source_; }
    /// A script that is nobody's, of a kind that the chain has.
    [[nodiscard]] Bytes stranger(std::uint64_t seed) const;

private:
    bool segwit_;
    Txid source_;
    std::uint32_t next_ = 0;
};

}  // namespace petal::test
