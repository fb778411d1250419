// The scan: shares blocks out among peers, pass after pass. How a block is served is left to the two modes.
//
// A restore finds all that can be reached from index 0 in steps within the gap limit, whichever block paid
// it. So when the watched range grows, the pass goes on to the tip with the new scripts, to learn of all the
// growth that it can, and then the whole chain from the birthday is scanned again, until a pass changes
// nothing.
#pragma once

#include <map>
#include <optional>

#include "scan/cross_check.hpp"
#include "scan/peer_download_state.hpp"
#include "scan/reports.hpp"
#include "scan/storage.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::scan {

struct ScanGoal {
    std::optional<Height> until;
    std::uint32_t attesters = 2;
    bool follow = false;
};

/// What a scan reads and changes. All of it outlives the scan.
struct ScanContext {
    const Network& network;
    Storage& storage;
    const chain::HeaderChain& chain;
    wallet::WatchSet& watch_set;
    wallet::Ledger& ledger;
    wallet::UnconfirmedPool& pool;
    ScanState& state;
    Reports& reports;
    ScanGoal goal;
    ScanTuning tuning;
};

class Scanner : protected ScanContext {
public:
    virtual ~Scanner() = default;

    void add(p2p::Peer& peer);
    void remove(const p2p::Peer& peer) { downloads_.erase(peer.id()); }

    enum class Served { nothing, part, block, gap };
    /// Takes any message, and may move from one that answers a request of its own.
    Served on_message(p2p::Peer& peer, wire::Message& message, Now now);

    /// What was known of these blocks no longer holds.
    virtual void forget_from(Height height);
    virtual void on_reorg(Range undone) { forget_from(undone.first); }
    virtual void on_new_blocks(Height first, Instant now);

    /// `headers_settled` says that the chain's end is known, so that a pass can end. Fails only if the wallet
    /// outgrows its limit.
    [[nodiscard]] Result<void> advance(Now now, bool headers_settled);
    [[nodiscard]] virtual Instant next_deadline(Instant now) const;

    [[nodiscard]] bool awaits(const p2p::Peer& peer) const { return owed_since(peer) != never; }
    /// When its oldest unanswered request was sent, or `never`.
    [[nodiscard]] Instant owed_since(const p2p::Peer& peer) const;
    /// The last block to scan.
    [[nodiscard]] Height target() const;
    [[nodiscard]] bool scanned() const;
    [[nodiscard]] bool growing() const { return check_growth_; }
    /// Whether a serving peer could still add an attester that is wanted.
    [[nodiscard]] bool has_work(Instant now) const;
    [[nodiscard]] std::uint32_t pass() const { return pass_; }
    /// How far this pass has come, with the attesters that it now wants.
    [[nodiscard]] Height reached(Instant now) const;

protected:
    Scanner(const ScanContext& context, ScanMode mode) : ScanContext(context), mode_(mode) {}

    /// The peer has a queue.
    virtual Served on_answer(PeerDownloadState& download, wire::Message& message, Now now) = 0;
    /// Acts on what has arrived, before more is asked for.
    virtual void prepare(Now) {}
    /// Gives work to a peer that is serving, and has a queue that is open or drained, if it has one.
    virtual void plan(PeerDownloadState& download, const Demand& demand, Instant now) = 0;

    /// The coverage, with all that other peers have taken on and this one has asked for counted as done.
    [[nodiscard]] Coverage planned_for(const PeerDownloadState& asking, Instant now) const;
    Served account(PeerDownloadState& download, const RequestQueue::Step& step, Instant now);
    void report(const wallet::MatchedBlock& block, const wallet::Findings& findings);
    void punish(const Lie& lie);
    [[nodiscard]] PeerDownloadState* download_of(p2p::EndpointId attester);
    void void_all_queues();

    std::map<PeerId, PeerDownloadState> downloads_;

private:
    [[nodiscard]] Demand demand(Instant now) const;
    /// How many blocks must be left for peers to queue ahead.
    [[nodiscard]] Height parallel_above() const;
    [[nodiscard]] Result<void> grow();

    ScanMode mode_;
    bool begun_ = false;
    bool went_parallel_ = false;
    std::uint32_t pass_ = 1;
    bool check_growth_ = true;
};

}  // namespace petal::scan
