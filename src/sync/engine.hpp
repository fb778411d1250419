// One run of the sync, from the first dial to `Stopped`. It routes messages to the parts that decide, and
// commits. It has no socket, clock or thread: the Asio driver and the simulator run the same machine.
#pragma once

#include "mempool/mempool_sync.hpp"
#include "petal/options.hpp"
#include "sync/commit_scheduler.hpp"
#include "sync/completion.hpp"
#include "sync/data_meter.hpp"
#include "sync/sources.hpp"

namespace petal::sync {

struct EngineOptions {
    p2p::Route route;
    scan::ScanGoal goal;
    std::optional<Duration> timeout;
    scan::ScanTuning tuning;
    /// Other clients may store broadcasts meanwhile.
    bool shared_wallet = false;
    /// By earlier engines of the same run.
    scan::Traffic data_used;
};

/// What a `ModePolicy` for such a run must be told.
[[nodiscard]] ModePolicy::Settings policy_settings(const EngineOptions& options,
                                                   wallet::WalletStorage& storage);

/// Any call may throw what the storage throws, after which the engine may only be destroyed.
class Engine final : public Machine, private p2p::PeerListener {
public:
    /// The network, the storage and the policy must outlive it. The sink gets every event but `Stopped`.
    Engine(const Network& network, scan::Storage& storage, ModePolicy& policy, EngineOptions options,
           Random random, EventSink sink, Now now);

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
    /// Whether it ended because the policy changed the mode, so that another engine is to go on.
    [[nodiscard]] bool mode_changed() const { return mode_changed_; }
    /// By the whole run.
    [[nodiscard]] const scan::Traffic& data_used() const { return meter_.used(); }

private:
    void on_ready(p2p::Peer& peer, Now now) override;
    void on_message(p2p::Peer& peer, wire::Message& message, Now now) override;
    void on_hang_up(p2p::Peer& peer, const std::string& how) override;
    void on_ended(const p2p::Peer& peer, const p2p::Ending& ending) override;
    void on_served(p2p::Peer& peer, scan::Scanner::Served served, Now now);
    void note_useful(const p2p::Peer& peer, Now now);

    void record(const CompletionState& completion, Now now);
    void note_run(Now now);
    void decide_outcome(const CompletionState& completion, Now now);
    void consult_policy(const CompletionState& completion, Now now);
    void report_progress(Now now);
    void set_deadline(Instant now);

    const Network& network_;
    scan::Storage& storage_;
    ModePolicy& policy_;
    EngineOptions options_;
    Random random_;
    scan::Reports reports_;

    scan::ScanState state_;
    chain::HeaderChain chain_;
    wallet::WatchSet watch_set_;
    wallet::Ledger ledger_;
    wallet::UnconfirmedPool pool_;

    scan::ScanContext scan_;
    /// The two that follow take the sources themselves.
    Sources sources_;
    scan::Scanner scanner_;
    mempool::MempoolSync mempool_;
    p2p::PeerManager peers_;
    p2p::HeaderSync headers_;
    Completion completion_;
    broadcast::Broadcaster broadcaster_;
    CommitScheduler commits_;
    DataMeter meter_;

    /// The tip that `Synced` was last sent for.
    std::optional<BlockHash> synced_tip_;
    /// Of the turn that is under way.
    Instant now_;
    Instant times_out_at_;
    /// When a peer last brought a header or a block.
    Instant last_useful_;
    Instant gives_up_at_ = never;
    Instant progress_due_ = never;
    Instant progress_sent_at_;
    Instant deadline_ = never;
    std::optional<Result<void>> outcome_;
    bool mode_changed_ = false;
    bool done_ = false;
    bool warned_of_size_ = false;
    /// The version of the watch set, and its filter's rate at that version.
    std::pair<std::uint64_t, double> grown_rate_;
    /// The bytes, and the blocks with a first attester, that the exposure last took in.
    std::uint64_t bytes_recorded_ = 0;
    std::uint64_t blocks_recorded_ = 0;
};

}  // namespace petal::sync
