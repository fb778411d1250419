// Makes up the blocks and the mempool: payments to the wallet, to decoys and to strangers, spends with and
// without change, double-spends and reorgs. No branch spends a coin twice, or before it is made.
#pragma once

#include <set>

#include "sim/internet.hpp"
#include "sim/keyring.hpp"
#include "sim/seeded_random.hpp"

namespace petal::sim {

class ChainGenerator {
public:
    struct Options {
        std::uint32_t gap_limit = 1;
        /// The indexes of a ranged keychain that are paid lie below this.
        std::uint32_t index_limit = 1;
        /// The chance of each further transaction in a block.
        int busy_percent = 50;
        /// The spare keychain is paid in no block below this.
        Height spare_birthday = 0;
    };

    ChainGenerator(SeededRandom& rng, const Keyring& keyring, const Options& options, const Network& network);

    /// It knows the stale blocks too.
    [[nodiscard]] const loopback::Chain& chain() const { return chain_; }
    [[nodiscard]] View view() const { return std::make_shared<const loopback::Chain>(chain_); }

    /// Mines blocks of new transactions and some of the mempool's.
    void mine(Height count);
    void mine_empty(Height count) { chain_.mine_empty(count); }
    /// Replaces the blocks above the fork with `count` new ones. What they held may be mined again, go back
    /// to the mempool, or be double-spent.
    void reorganise(Height fork, Height count);

    // Changes to the mempool.
    void relay();
    void replace();
    void evict();

private:
    [[nodiscard]] Bytes own_script();
    [[nodiscard]] Bytes any_script();
    [[nodiscard]] Transaction pay_from(const std::vector<OutPoint>& coins);
    [[nodiscard]] Transaction invent(const std::vector<OutPoint>& spendable);
    [[nodiscard]] bool fits_next_block(const Transaction& tx) const;
    void note_confirmed(const Transaction& tx);
    /// Keeps those of these that could still be mined, in this order.
    void refill_mempool(const std::vector<Transaction>& candidates);

    SeededRandom& rng_;
    const Keyring& keyring_;
    Options options_;
    loopback::Chain chain_;
    /// For each keychain, the indexes to pay: dense enough to be reached, but in no order.
    std::vector<std::vector<std::uint32_t>> indexes_;
    /// The inputs that come from outside the simulation, and are there on every branch.
    std::set<OutPoint> foreign_;
    /// Of the active chain.
    std::vector<OutPoint> unspent_;
    std::set<OutPoint> spent_;
};

}  // namespace petal::sim
