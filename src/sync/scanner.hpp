// The scan: gives each peer blocks to serve, and enters what comes back.
//
// A restore finds all that can be reached from index 0 in steps within the gap limit, whichever block paid
// it. So when the watched range grows, the pass goes on to the tip with the larger base, to learn of all the
// growth that it can, and then the whole chain from the birthday is scanned again, until a pass changes
// nothing.
#pragma once

#include <map>
#include <optional>

#include "sync/lane.hpp"
#include "sync/reports.hpp"
#include "sync/scan_state.hpp"

namespace petal::sync {

struct ScanGoal {
    std::optional<Height> until;
    std::uint32_t witnesses = 2;
    bool follow = false;
};

class Scanner {
public:
    Scanner(const chain::HeaderChain& chain, wallet::WatchSet& watch_set, wallet::Ledger& ledger,
            wallet::UnconfirmedPool& pool, ScanState& state, const ScanGoal& goal, const ScanTuning& tuning,
            Reports& reports);

    void add(Peer& peer) { lanes_.try_emplace(peer.id(), peer, tuning_); }
    void remove(const Peer& peer) { lanes_.erase(peer.id()); }

    enum class Served { nothing, part, block, gap };
    Served on_merkle_block(Peer& peer, MerkleBlock proof, Instant now);
    /// `nothing` if the transaction is no part of a block.
    Served on_transaction(Peer& peer, const Transaction& tx, Instant now);
    Served on_pong(Peer& peer, std::uint64_t nonce, Instant now);

    /// What was known of these blocks no longer holds.
    void forget_from(Height height);
    void on_new_blocks(Height first, Instant now);

    /// `headers_settled` says that the chain's end is known, so that a pass can end. Fails only if the wallet
    /// outgrows its limit.
    [[nodiscard]] Result<void> advance(Instant now, bool headers_settled);
    [[nodiscard]] Instant next_deadline(Instant now) const;

    [[nodiscard]] bool awaits(const Peer& peer) const;
    /// The last block to scan.
    [[nodiscard]] Height target() const;
    [[nodiscard]] bool scanned() const;
    [[nodiscard]] bool growing() const { return check_growth_; }
    /// Whether a serving peer could still add a witness that is wanted.
    [[nodiscard]] bool has_work(Instant now) const;
    [[nodiscard]] std::uint32_t pass() const { return pass_; }
    /// How far this pass has come, with the witnesses that it now wants.
    [[nodiscard]] Height reached(Instant now) const;

    // For following relay. A peer listens while it holds the base filter and the carry set.
    /// Differs for each filter that the peer listens with; 0 while it does not.
    [[nodiscard]] std::uint64_t listening(const Peer& peer) const;
    void on_relayed(const Peer& peer, const Transaction& tx);
    void watch_for_rivals(const std::vector<OutPoint>& inputs);

private:
    [[nodiscard]] Demand demand(Instant now) const;
    [[nodiscard]] Coverage planned_for(const Lane& asking, Instant now) const;
    void plan(Lane& lane, const Demand& demand, Instant now);
    [[nodiscard]] Range job_share(const Lane& lane, const Demand& demand, Range range) const;
    void load(Lane& lane, const Job& job, const Demand& demand);
    Served take(Lane& lane, FilterRun::Step step, Instant now);
    void enter(Lane& lane, const wallet::MatchedBlock& block);
    void check_surplus(Lane& lane);
    void void_all_runs();

    wallet::WatchSet& watch_set_;
    ScanSources sources_;
    ScanState& state_;
    ScanGoal goal_;
    ScanTuning tuning_;
    Reports& reports_;
    std::map<PeerId, Lane> lanes_;

    std::uint32_t pass_ = 1;
    bool check_growth_ = true;
    /// New blocks from `fresh_from_` are left, until `fresh_until_`, to the peers that can serve them with
    /// the filter that they have.
    Height fresh_from_ = -1;
    Instant fresh_until_;
};

}  // namespace petal::sync
