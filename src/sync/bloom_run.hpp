// One `filterload` and the blocks served under it. This type keeps the rule on which every balance rests:
//
//   A block counts as scanned only when the filter that the peer held as it served that block contained every
//   script that the wallet watches and every coin that was unspent before that block, and every transaction
//   in its proof arrived.
//
// A run builds its own filter, requests only blocks for which that filter is enough, and yields a block only
// whole and in the order asked. A node reads messages in order, so a filter always applies to later requests
// and never to earlier ones.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sync/run.hpp"
#include "sync/scan_plan.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::sync {

class BloomRun final : public Run {
public:
    struct Delivery {
        Step step;
        std::optional<wallet::MatchedBlock> block;
        std::uint64_t matched_outputs = 0;
    };

    /// Sends the filter for this job. Unless it seeks payments alone, every coin made before it must be
    /// known; and if it seeks spends alone, every coin made in it.
    BloomRun(Peer& peer, const chain::HeaderChain& chain, const wallet::WatchSet& watch_set,
             wallet::Ledger& ledger, const wallet::UnconfirmedPool& pool, const Job& job, Height frontier);

    [[nodiscard]] Pass pass() const { return pass_; }
    /// The block after the last one asked for.
    [[nodiscard]] Height next() const { return next_; }
    /// As much of the start of this range as the filter is enough for.
    [[nodiscard]] Range within_filter(Range range) const;

    Delivery on_merkle_block(const MerkleBlock& proof);
    Delivery on_transaction(const Transaction& tx);
    Delivery on_block(const Block& block);

    /// The block whose proof ended this run by being ambiguous. Anyone who pays the wallet can make a block's
    /// honest proof so, with enough work; then only the whole block will do.
    [[nodiscard]] std::optional<Height> ambiguous_block() const { return ambiguous_block_; }
    /// Makes this a run of one whole block, which is filtered here.
    void take_whole_block() { whole_block_ = true; }

    /// Adds to the peer's filter, in clear.
    void add(const OutPoint& outpoint);
    /// Follows what the peer's filter does with a transaction that it sent.
    void mirror(const Transaction& tx);
    /// Matches that the mirror explains, and those that it cannot.
    [[nodiscard]] std::uint64_t explained() const { return explained_; }
    [[nodiscard]] std::uint64_t surplus() const { return surplus_; }
    /// Retires the run once enough has matched and a fresh filter would lower the rate by a tenth.
    void review(std::uint64_t reload_after);

private:
    struct Assembly {
        wallet::MatchedBlock block;
        /// The place in the block of each transaction that has yet to arrive.
        std::map<Txid, std::size_t> awaited;
        std::vector<std::optional<Transaction>> arrived;
        std::size_t bytes = 0;
    };

    void send_request(Pass pass, Range blocks) override;
    [[nodiscard]] std::string expected() const override;
    [[nodiscard]] BloomFilter full_filter(const std::vector<OutPoint>& coins) const;
    Delivery deliver_if_whole();

    const wallet::WatchSet& watch_set_;
    wallet::Ledger& ledger_;
    const wallet::UnconfirmedPool& pool_;
    Pass pass_;
    Range loaded_for_;
    Height next_;
    /// A lower bound of the peer's filter: relay that we never fetched sets bits too.
    BloomFilter mirror_;
    std::optional<Assembly> assembly_;
    std::optional<Height> ambiguous_block_;
    bool whole_block_ = false;

    std::uint64_t matched_outputs_ = 0;
    std::uint64_t explained_ = 0;
    std::uint64_t surplus_ = 0;
    std::uint64_t reviewed_at_ = 0;
    std::uint64_t review_cost_ = 0;
};

}  // namespace petal::sync
