// One run of the sync, from the first dial to `Stopped`. It routes messages to the parts that decide, and
// commits. It has no socket, clock or thread: the Asio driver and the simulator run the same machine.
#pragma once

#include <memory>

#include "mempool/mempool_sync.hpp"
#include "petal/options.hpp"
#include "sync/commit_scheduler.hpp"
#include "sync/completion.hpp"
#include "sync/mode_policy.hpp"

namespace petal::sync {

struct EngineOptions {
    p2p::Route route;
    scan::ScanGoal goal;
    std::optional<Duration> timeout;
    scan::ScanTuning tuning;
    ScanMode mode = ScanMode::bloom;
    /// If set, and not before this long, the run may end so that another can go on in the other mode.
    std::optional<Duration> may_change_mode_after;
    /// Other clients may store broadcasts meanwhile.
    bool shared_wallet = false;
};

/// Any call may throw what the storage throws, after which the engine may only be destroyed.
class Engine final : public Machine, private p2p::PeerListener, private p2p::ChainListener {
public:
    /// The network and the storage must outlive it. The sink gets every event but `Stopped`.
    Engine(const Network& network, scan::Storage& storage, EngineOptions options, Random random,
           EventSink sink, Now now);

    void on_connected(PeerId peer, const Endpoint& remote, Now now) override;
    void on_bytes(PeerId peer, ByteView bytes, Now now) override;
    void on_closed(PeerId peer, const std::string& reason, Now now) override;
    void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                     Now now) override;
    [[nodiscard]] std::vector<Action> advance(Now now) override;
    [[nodiscard]] Instant next_deadline() const override { return deadline_; }
    [[nodiscard]] bool finished() const override { return outcome_.has_value(); }

    /// Commits, and says how the run ended. One that had not finished was stopped, which is no error.
    [[nodiscard]] Result<void> close(Now now);
    /// Why the run ended for the sake of the other mode, if it did.
    [[nodiscard]] const std::optional<std::string>& mode_change() const { return mode_change_; }

private:
    void on_truncated(Height fork_height, const BlockRef& old_tip, Now now) override;
    void on_extended(Range added, Now now) override;
    void undo_above(Height fork_height, const BlockRef& old_tip, Now now);

    void on_ready(p2p::Peer& peer, Now now) override;
    void on_message(p2p::Peer& peer, wire::Message& message, Now now) override;
    void on_hang_up(p2p::Peer& peer, const std::string& how) override;
    void on_ended(const p2p::Peer& peer, const p2p::Ending& ending) override;
    void on_served(p2p::Peer& peer, scan::Scanner::Served served, Now now);
    void note_useful(const p2p::Peer& peer, Now now);

    void record(const CompletionState& completion, Now now);
    void decide_outcome(const CompletionState& completion, Now now);
    void consider_other_mode(const CompletionState& completion, Now now);
    void report_progress(Now now);
    void set_deadline(Instant now);

    const Network& network_;
    scan::Storage& storage_;
    EngineOptions options_;
    Random random_;
    scan::Reports reports_;

    scan::ScanState state_;
    chain::HeaderChain chain_;
    wallet::WatchSet watch_set_;
    wallet::Ledger ledger_;
    wallet::UnconfirmedPool pool_;

    p2p::PeerManager peers_;
    p2p::HeaderSync headers_;
    /// Set while following by Bloom filter.
    std::optional<mempool::MempoolSync> mempool_;
    std::unique_ptr<scan::Scanner> scanner_;
    Completion completion_;
    broadcast::Broadcaster broadcaster_;
    CommitScheduler commits_;

    /// The tip that `Synced` was last sent for.
    std::optional<BlockHash> synced_tip_;
    Instant times_out_at_;
    /// When a peer last brought a header or a block.
    Instant last_useful_;
    Instant gives_up_at_ = never;
    Instant progress_due_ = never;
    Instant progress_sent_at_;
    Instant deadline_ = never;
    std::optional<Result<void>> outcome_;
    /// The bytes, and the blocks with a first attester, that the exposure last took in.
    std::uint64_t bytes_recorded_ = 0;
    std::uint64_t blocks_recorded_ = 0;

    Instant may_change_mode_at_;
    Instant last_had_peer_;
    /// A peer was turned away in a way that gives hope for the other mode.
    bool other_mode_offered_ = false;
    Instant changes_mode_at_ = never;
    std::optional<std::string> mode_change_;
};

}  // namespace petal::sync
