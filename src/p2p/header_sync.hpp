// Finds the chain with the most work, and how much of it each peer has.
//
// What a lying peer can cost: headers that extend the tip are stored at once, but must pass through the
// network's known blocks. A branch is only followed, in constant memory and with nothing stored, until it
// shows more work than the tip; if it grows far longer than our chain without doing so, its peer is dropped.
//
// Peers race for each batch. One that loses pauses, and while another keeps the tip moving it is only asked
// whether it has the tip. So headers are fetched about once, from the quickest peer, and no peer can hold
// them up.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "chain/header_chain.hpp"
#include "p2p/peer.hpp"

namespace petal::p2p {

class ChainListener {
public:
    virtual ~ChainListener() = default;

    /// The chain has been cut back to `fork_height`, and is about to grow along another branch.
    virtual void on_truncated(Height fork_height, const BlockRef& old_tip, Now now) = 0;
    virtual void on_extended(Range added, Now now) = 0;
};

class HeaderSync {
public:
    HeaderSync(chain::HeaderChain& chain, ChainListener& listener) : chain_(chain), listener_(listener) {}

    void add(Peer& peer, Now now);
    void remove(const Peer& peer) { states_.erase(peer.id()); }

    /// Takes any message. Returns whether the peer showed more of a chain than it had before.
    bool on_message(Peer& peer, const wire::Message& message, Now now);
    /// Asks the peer where its chain now ends.
    void refresh(Peer& peer, Now now);
    void advance(Now now);
    [[nodiscard]] Instant next_deadline() const;

    [[nodiscard]] bool awaits(const Peer& peer) const { return states_.at(peer.id()).asked; }
    /// When the request that it has yet to answer was sent, or `never`.
    [[nodiscard]] Instant asked_at(const Peer& peer) const {
        return awaits(peer) ? states_.at(peer.id()).asked_at : never;
    }
    /// Why the chain stops short, if every serving peer's next header is too far ahead of the local clock.
    [[nodiscard]] std::optional<std::string> held_back(Instant now) const;
    /// Whether some peer is serving, and each that is has shown the end of its chain, or our chain up to
    /// `until`.
    [[nodiscard]] bool settled(std::optional<Height> until, Instant now) const;

private:
    /// Far above those of the scan.
    static constexpr std::uint64_t first_nonce = 1ULL << 62;

    /// A peer's chain where it leaves ours.
    struct Branch {
        Height base;
        chain::HeaderCursor tip;
        /// Its first headers, and the last of those. The rest are fetched again if it wins.
        std::vector<BlockHeader> held;
        chain::HeaderCursor held_tip;
    };

    struct State {
        Peer* peer = nullptr;
        bool asked = false;
        Instant asked_at;
        /// Of the last request.
        std::vector<BlockRef> locator;
        std::optional<BlockHash> stop;
        /// Announcements and replies look alike, so a request ends at its `pong`, or soon after a likely
        /// reply.
        std::uint64_t nonce = first_nonce;
        Instant answer_ends_at = never;
        int unanswered = 0;
        /// Why its last header was refused for now.
        std::optional<std::string> too_new;

        /// It has shown the end of its chain, and has not since shown that much more follows.
        bool caught_up = false;
        bool announces_headers = false;
        /// When to ask next, unless something comes first.
        Instant ask_at = never;
        /// Our height when it lost a race, while it is paused.
        std::optional<Height> paused_at;
        bool tried_claimed_height = false;

        std::optional<Branch> branch;
        /// The work of a winning branch that it has yet to send again. No lesser branch may win meanwhile.
        ChainWork promised_work;
        int unconnected = 0;
        int branches_begun = 0;
    };

    enum class Gain { nothing, known_headers, new_headers, too_new };

    bool on_headers(Peer& peer, const std::vector<BlockHeader>& headers, Now now);
    void on_pong(const Peer& peer, std::uint64_t nonce, Now now);
    void on_block_announced(Peer& peer, const BlockHash& hash, Now now);
    void ask(State& state, Now now, std::optional<BlockHash> stop = {}, std::optional<Height> below = {});
    [[nodiscard]] std::optional<Height> locate(const State& state, const BlockHash& hash) const;
    void on_unconnected(State& state, const BlockHash& parent, Now now);
    Gain take(State& state, Height parent, std::span<const BlockHeader> headers, Now now);
    [[nodiscard]] static bool may_branch(State& state);
    static std::size_t validate(State& state, chain::HeaderCursor& cursor,
                                std::span<const BlockHeader> headers, Now now);
    Gain extend_chain(State& state, std::span<const BlockHeader> headers, Now now);
    Gain extend_branch(State& state, std::span<const BlockHeader> headers, Now now);
    void end_request(State& state, Now now);
    static void on_end_of_chain(State& state, Now now);
    void pause(State& state, Now now);
    [[nodiscard]] static Instant next_request(const State& state);
    [[nodiscard]] bool someone_leads(Instant now) const;
    void adopt_best_branch(Now now);
    void append(std::span<const BlockHeader> headers, const chain::HeaderCursor& new_tip, Now now);

    chain::HeaderChain& chain_;
    ChainListener& listener_;
    std::map<PeerId, State> states_;
};

}  // namespace petal::p2p
