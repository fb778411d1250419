// One `filterload` and the blocks served under it. This type keeps the rule on which every balance rests:
//
//   A block counts as scanned only when the filter that the peer held as it served that block contained every
//   script that the wallet watches and every coin that was unspent before that block, and every transaction
//   in its proof arrived.
//
// A run builds its own filter, requests only blocks for which that filter is enough, and yields a block only
// whole and in the order asked. At the first gap it is void and yields nothing more. A node reads messages in
// order, so a filter always applies to later requests and never to earlier ones.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "chain/header_chain.hpp"
#include "sync/peer.hpp"
#include "sync/scan_plan.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::sync {

/// What filters are made from, and what blocks are checked against.
struct ScanSources {
    const chain::HeaderChain& chain;
    const wallet::WatchSet& watch_set;
    wallet::Ledger& ledger;
    wallet::UnconfirmedPool& pool;
};

class FilterRun {
public:
    /// One `getdata`, and the `ping` whose `pong` ends its answers.
    struct Batch {
        /// Still to come.
        Range blocks;
        std::uint64_t nonce = 0;
        Instant sent_at;
        /// What the lane had been served by then.
        std::uint64_t served_before = 0;
    };

    struct Step {
        /// Something that was asked for arrived.
        bool progress = false;
        std::optional<wallet::MatchedBlock> block;
        std::uint64_t matched_outputs = 0;
        /// The batch that this block finished.
        std::optional<Batch> batch;
        /// What the peer failed to send. The run is now void.
        std::optional<std::string> gap;
    };

    /// Sends the filter for this job. Unless it seeks payments alone, every coin made before it must be
    /// known; and if it seeks spends alone, every coin made in it.
    FilterRun(Peer& peer, const ScanSources& sources, const Job& job, Height frontier);

    [[nodiscard]] Pass pass() const { return pass_; }
    /// The block after the last one asked for.
    [[nodiscard]] Height next() const { return next_; }
    [[nodiscard]] const std::deque<Batch>& batches() const { return batches_; }
    [[nodiscard]] Height in_flight() const;
    /// No answer is outstanding, so another filter may be loaded.
    [[nodiscard]] bool drained() const { return batches_.empty(); }

    /// As much of the start of this range as the filter is enough for.
    [[nodiscard]] Range within_filter(Range range) const;
    void request(Range range, std::uint64_t nonce, Instant now, std::uint64_t served_before);

    Step on_merkle_block(MerkleBlock proof);
    /// No progress if the transaction is no part of the block being served.
    Step on_transaction(const Transaction& tx);
    Step on_pong(std::uint64_t nonce);

    /// Whatever is still to come will be ignored.
    void make_void();
    /// What was asked for still counts, but no more is asked.
    void retire() { retired_ = true; }
    [[nodiscard]] bool open() const { return !void_ && !retired_; }
    [[nodiscard]] bool is_void() const { return void_; }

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

    [[nodiscard]] BloomFilter full_filter(const std::vector<OutPoint>& coins) const;
    Step deliver_if_whole();
    /// Voids the run, and names what should have come next.
    Step gap();
    Step misbehaved(std::string reason);

    Peer& peer_;
    const ScanSources& sources_;
    Pass pass_;
    Range loaded_for_;
    Height next_;
    /// A lower bound of the peer's filter: relay that we never fetched sets bits too.
    BloomFilter mirror_;
    std::deque<Batch> batches_;
    std::optional<Assembly> assembly_;
    bool void_ = false;
    bool retired_ = false;
    /// Proofs that a void run may still be sent.
    Height leftover_ = 0;

    std::uint64_t matched_outputs_ = 0;
    std::uint64_t explained_ = 0;
    std::uint64_t surplus_ = 0;
    std::uint64_t reviewed_at_ = 0;
    std::uint64_t review_cost_ = 0;
};

}  // namespace petal::sync
