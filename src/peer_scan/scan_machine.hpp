// One connection that is asked for blocks in order under the app's filter. It has no socket, clock or thread.
//
// It keeps the scan's one rule for a filter that it does not understand: whenever the filter changes, what is
// on its way is thrown away and asked for again.
#pragma once

#include "p2p/header_sync.hpp"
#include "p2p/peer_manager.hpp"
#include "petal/peer_scan.hpp"
#include "scan/bloom/filtered_request_queue.hpp"

namespace petal::peer_scan {

/// What the app has done to its filter: first the replacement, and then the additions.
struct FilterChanges {
    std::optional<BloomFilter> replacement;
    std::vector<Bytes> additions;
};

struct Task {
    /// It names one peer.
    p2p::Route route;
    Height first = 0;
    std::optional<Height> last;
    bool follow = false;
};

/// Who the machine works for.
class App {
public:
    virtual ~App() = default;

    /// Those made since the last call.
    [[nodiscard]] virtual FilterChanges take_changes() = 0;
    virtual void on_event(const ScanEvent& event) = 0;
};

class ScanMachine final : public Machine, private p2p::PeerListener, private p2p::ChainListener {
public:
    /// The references must outlive it. It keeps the filter as the peer's is after each block given.
    ScanMachine(const Network& network, chain::HeaderChain& chain, BloomFilter& filter, Task task, App& app,
                Random random);

    void on_connected(PeerId peer, const Endpoint& remote, Now now) override;
    void on_bytes(PeerId peer, ByteView bytes, Now now) override;
    void on_closed(PeerId peer, const std::string& reason, Now now) override;
    void on_resolved(const std::string&, const Result<std::vector<std::string>>&, Now) override {}
    [[nodiscard]] std::vector<Action> advance(Now now) override;
    [[nodiscard]] Instant next_deadline() const override { return deadline_; }
    [[nodiscard]] bool finished() const override { return outcome_.has_value(); }

    /// One that had not finished was stopped, which is no error.
    [[nodiscard]] Result<void> outcome() const { return outcome_.value_or(Result<void>{}); }

private:
    class OrderedRequestQueue;

    void on_truncated(Height fork_height, const BlockRef& old_tip, Now now) override;
    void on_extended(Range, Now) override {}

    void on_ready(p2p::Peer& peer, Now now) override;
    void on_ended(const p2p::Peer& peer, const p2p::Ending& ending) override;
    void on_message(p2p::Peer& peer, wire::Message& message, Now now) override;

    void on_response(scan::FilteredRequestQueue::Response response, Now now);
    void take_changes();
    void scan(Now now);
    void request(Height last, Now now);
    void on_scanned_all(Height tip);
    void give_up(const p2p::Peer& peer, const std::string& reason);

    const Network& network_;
    chain::HeaderChain& chain_;
    BloomFilter& filter_;
    Task task_;
    App& app_;
    Random random_;

    p2p::PeerManager peers_;
    /// Set while it is connected.
    p2p::Peer* peer_ = nullptr;
    p2p::HeaderSync headers_;
    std::unique_ptr<scan::FilteredRequestQueue> queue_;
    /// The peer's filter lacks more than `unsent_`.
    bool must_load_ = true;
    std::vector<Bytes> unsent_;
    /// The next block to give, and the next to ask for.
    Height next_;
    Height unasked_;
    /// How many blocks may be on their way.
    Height window_;
    /// A block for which only the whole will do.
    std::optional<Height> ambiguous_;
    int gaps_ = 0;
    std::optional<BlockHash> reported_tip_;
    Instant deadline_ = never;
    std::optional<Result<void>> outcome_;
};

}  // namespace petal::peer_scan
