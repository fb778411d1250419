// Tells when a peer's answer to `mempool` has come and been fetched.
//
// No message marks its end. A node answers on its random timer for announcements, and says nothing if nothing
// matches. So the request follows a `ping`, and the first announcement after the `pong` is the answer.
#pragma once

#include "mempool/announcements.hpp"

namespace petal::mempool {

class MempoolAnswer {
public:
    /// The timer averages 5 s.
    static constexpr Duration longest_wait = std::chrono::seconds(30);

    /// A peer that cannot be asked by then is not waited for either.
    explicit MempoolAnswer(Instant now) : ends_at_(now + longest_wait) {}

    /// Call it just before sending `mempool`.
    void on_asking(p2p::Peer& peer, Instant now) {
        if (stage_ != Stage::unasked) return;
        peer.send(wire::Ping{nonce});
        stage_ = Stage::asked;
        ends_at_ = now + longest_wait;
    }
    void on_pong(std::uint64_t answered) {
        if (stage_ == Stage::asked && answered == nonce) stage_ = Stage::read;
    }
    /// After the transactions of an `inv` have been added. A full one is followed by more.
    void on_announced(std::size_t count, const Announcements& announced) {
        if (stage_ != Stage::read || count == 0) return;
        last_ = announced.added();
        if (count < wire::max_inv_items) stage_ = Stage::listed;
    }

    void advance(const Announcements& announced, Instant now) {
        if (stage_ < Stage::listed && now >= ends_at_) stage_ = Stage::listed;
        if (stage_ == Stage::listed && announced.passed() >= last_) {
            stage_ = Stage::requested;
            ends_at_ = now + Announcements::request_timeout;
        }
        if (stage_ == Stage::requested && (!announced.awaits_any() || now >= ends_at_)) stage_ = Stage::done;
    }
    [[nodiscard]] bool done() const { return stage_ == Stage::done; }
    [[nodiscard]] Instant next_deadline() const {
        return stage_ == Stage::listed || done() ? never : ends_at_;
    }

private:
    /// Apart from the nonces of the scan and of the headers.
    static constexpr std::uint64_t nonce = 1ULL << 61;

    enum class Stage { unasked, asked, read, listed, requested, done };

    Stage stage_ = Stage::unasked;
    Instant ends_at_;
    /// Counts announcements up to the last of the answer.
    std::uint64_t last_ = 0;
};

}  // namespace petal::mempool
