// What has been asked of one peer, in order. Nodes answer in order and say nothing of what they will not
// serve, so each request ends in a `ping`: a `pong` with answers still missing is a gap. At the first gap a
// queue is void, and yields nothing more.
#pragma once

#include <deque>
#include <optional>

#include "chain/header_chain.hpp"
#include "p2p/peer.hpp"
#include "scan/coverage.hpp"

namespace petal::scan {

/// About what a block takes on the wire, as Petal asks for it.
[[nodiscard]] std::size_t stripped_size_of(const Block& block);

class RequestQueue {
public:
    struct Batch {
        RequestKind kind = RequestKind::full;
        /// Still to come.
        Range blocks;
        std::uint64_t nonce = 0;
        Instant sent_at;
        /// What the peer had been served by then.
        std::uint64_t served_before = 0;
    };

    /// What a message did to the queue.
    struct Step {
        /// Something that was asked for arrived.
        bool progress = false;
        /// Blocks that it finished.
        Range served;
        /// The batch that it finished.
        std::optional<Batch> batch;
        /// What the peer failed to send. The queue is now void.
        std::optional<p2p::DropReason> gap;
    };

    RequestQueue(p2p::Peer& peer, const chain::HeaderChain& chain) : peer_(peer), chain_(chain) {}
    virtual ~RequestQueue() = default;

    void request(const Batch& batch);
    Step on_pong(std::uint64_t nonce);

    [[nodiscard]] const std::deque<Batch>& batches() const { return batches_; }
    /// Blocks still to come, for one kind of request.
    [[nodiscard]] Height in_flight(RequestKind kind) const;
    /// No answer is outstanding, so another queue may follow.
    [[nodiscard]] bool drained() const { return batches_.empty(); }

    /// Whatever is still to come will be ignored.
    void make_void();
    /// What was asked for still counts, but no more is asked.
    void retire() { retired_ = true; }
    [[nodiscard]] bool open() const { return !void_ && !retired_; }
    [[nodiscard]] bool is_void() const { return void_; }

protected:
    virtual void send_request(RequestKind kind, Range blocks) = 0;
    /// The cause to give if what should come next does not.
    [[nodiscard]] virtual p2p::DropCause withheld() const = 0;

    /// The step for an answer that is of no use because none is due or the queue is void; else nothing.
    [[nodiscard]] std::optional<Step> unwanted();
    [[nodiscard]] Height next_due() const { return batches_.front().blocks.first; }
    Step serve(Height count);
    Step gap();
    Step drop_peer(p2p::DropReason reason);
    /// Serves the next block that is due, if this is that block and it matches its header.
    Step serve_whole_block(const Block& block);
    void ask_for_blocks(wire::InvType type, Range blocks);

    p2p::Peer& peer_;
    const chain::HeaderChain& chain_;

private:
    std::deque<Batch> batches_;
    bool void_ = false;
    bool retired_ = false;
    /// Answers that a void queue may still be sent.
    Height leftover_ = 0;
};

}  // namespace petal::scan
