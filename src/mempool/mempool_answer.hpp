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
    /// For fetching what it lists. A peer could otherwise draw that out for hours.
    static constexpr Duration longest_fetch = std::chrono::minutes(15);

    /// A peer that cannot be asked by then is not waited for either.
    explicit MempoolAnswer(Instant now) : ends_at_(now + longest_wait) {}

    /// Call it just before sending `mempool`.
    void on_asking(p2p::Peer& peer, Now now) {
        if (stage_ != Stage::unasked) return;
        peer.send(wire::Ping{nonce});
        stage_ = Stage::asked;
        asked_at_ = now.wall;
        ends_at_ = now.steady + longest_wait;
    }
    void on_pong(std::uint64_t answered) {
        if (stage_ == Stage::asked && answered == nonce) stage_ = Stage::read;
    }
    /// After the transactions of an `inv` have been added. A full one is followed by more.
    void on_announced(std::size_t count, const Announcements& announced) {
        if (stage_ != Stage::read || all_listed_ || count == 0) return;
        last_ = announced.added();
        all_listed_ = count < wire::max_inv_items;
    }

    void advance(const Announcements& announced, Instant now) {
        if (stage_ < Stage::listed && (all_listed_ || now >= ends_at_)) {
            all_listed_ |= stage_ == Stage::read && last_ == 0;
            stage_ = Stage::listed;
            ends_at_ = now + longest_fetch;
        }
        if (stage_ == Stage::listed && (announced.passed() >= last_ || now >= ends_at_)) {
            cut_short_ = announced.passed() < last_;
            stage_ = Stage::requested;
            ends_at_ = now + Announcements::request_timeout;
        }
        if (stage_ == Stage::requested && (!announced.awaits_any() || now >= ends_at_)) stage_ = Stage::done;
    }
    [[nodiscard]] bool done() const { return stage_ == Stage::done; }
    /// Some of what it listed was never asked for.
    [[nodiscard]] bool cut_short() const { return cut_short_; }
    /// When it was asked, if it has listed all that it held since.
    [[nodiscard]] std::optional<UnixTime> listed_all_since() const {
        return all_listed_ ? std::optional(asked_at_) : std::nullopt;
    }
    [[nodiscard]] Instant next_deadline() const { return done() ? never : ends_at_; }

private:
    /// Apart from the nonces of the scan and of the headers.
    static constexpr std::uint64_t nonce = 1ULL << 61;

    enum class Stage { unasked, asked, read, listed, requested, done };

    Stage stage_ = Stage::unasked;
    UnixTime asked_at_;
    Instant ends_at_;
    bool all_listed_ = false;
    bool cut_short_ = false;
    /// Counts announcements up to the last of the answer.
    std::uint64_t last_ = 0;
};

}  // namespace petal::mempool
