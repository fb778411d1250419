// Shares blocks out among peers, pass after pass, and keeps the coverage true as the chain and the watched
// range change. How a block is served is left to its `BlockSource`.
//
// A restore finds all that can be reached from index 0 in steps within the gap limit, whichever block paid
// it. So when the watched range grows, the pass goes on to the tip with the new scripts, to learn of all the
// growth that it can, and then the whole chain from the birthday is scanned again, until a pass changes
// nothing.
#pragma once

#include <memory>

#include "p2p/header_sync.hpp"
#include "scan/block_source.hpp"
#include "scan/scan_context.hpp"

namespace petal::scan {

class Scanner final : public p2p::ChainListener {
public:
    /// The source works on the same context, which must outlive both.
    Scanner(ScanContext& scan, std::unique_ptr<BlockSource> source);

    [[nodiscard]] const BlockSource& source() const { return *source_; }

    void add(p2p::Peer& peer);
    void remove(const p2p::Peer& peer);

    enum class Served { nothing, part, block, gap };
    /// Takes any message, and may move from one that answers a request of its own.
    Served on_message(p2p::Peer& peer, wire::Message& message, Now now);

    void on_truncated(Height fork_height, const BlockRef& old_tip, Now now) override;
    void on_extended(Range added, Now now) override;

    /// `headers_settled` says that the chain's end is known, so that a pass can end. Fails only if the wallet
    /// outgrows its limit.
    [[nodiscard]] Result<void> advance(Now now, bool headers_settled);
    [[nodiscard]] Instant next_deadline(Instant now) const;

    [[nodiscard]] bool awaits(const p2p::Peer& peer) const { return owed_since(peer) != never; }
    /// When its oldest unanswered request was sent, or `never`.
    [[nodiscard]] Instant owed_since(const p2p::Peer& peer) const;
    [[nodiscard]] Height target() const { return scan_.target(); }
    [[nodiscard]] bool scanned() const { return scan_.scanned(); }
    [[nodiscard]] bool growing() const { return scan_.growth_check_due; }
    /// Whether a serving peer could still add an attester that is wanted.
    [[nodiscard]] bool has_work(Instant now) const;
    [[nodiscard]] std::uint32_t pass() const { return pass_; }
    /// How far this pass has come, with the attesters that it now wants.
    [[nodiscard]] Height reached(Instant now) const;

private:
    [[nodiscard]] Demand demand(Instant now) const;
    /// How many blocks must be left for peers to run ahead of the frontier.
    [[nodiscard]] Height parallel_above() const;
    [[nodiscard]] Result<void> grow();
    Served account(PeerDownloadState& download, const RequestQueue::Step& step, Instant now);
    /// Moves the start up to the birthday, as far as the headers show where that is.
    void find_start();
    void forget_from(Height height);
    void undo_above(Height fork_height, const BlockRef& old_tip, Now now);

    ScanContext& scan_;
    std::unique_ptr<BlockSource> source_;
    bool begun_ = false;
    bool went_parallel_ = false;
    std::uint32_t pass_ = 1;
};

}  // namespace petal::scan
