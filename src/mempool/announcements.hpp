// What one peer has announced, and what it has been asked to send of that. Memory is bounded.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "p2p/peer.hpp"

namespace petal::mempool {

class Announcements {
public:
    /// Beyond this many that wait, the oldest are forgotten. A whole mempool is allowed the larger number.
    static constexpr std::size_t max_waiting = 20'000;
    static constexpr std::size_t max_waiting_of_mempool = 500'000;
    static constexpr std::size_t max_requested = 250;
    static constexpr Duration request_timeout = std::chrono::seconds(15);

    enum class Choice {
        fetch,
        /// It comes out of `take_skipped` once all before it have been answered.
        skip,
        /// Nothing after it is asked for either, which keeps parents first.
        wait,
    };

    void add(const Txid& txid, std::size_t limit);
    /// Returns whether it was asked for.
    bool on_answer(const Txid& txid) { return requested_.erase(txid) > 0; }
    /// Sends the requests that are due.
    void request(p2p::Peer& peer, Instant now, const std::function<Choice(const Txid&)>& choose);
    [[nodiscard]] std::optional<Txid> take_skipped();

    /// When it was first asked for, if its answer is still awaited.
    [[nodiscard]] std::optional<Instant> requested_at(const Txid& txid) const;
    [[nodiscard]] bool awaits_any() const { return !requested_.empty(); }
    /// How many have been announced, and how many of those no longer wait to be asked for.
    [[nodiscard]] std::uint64_t added() const { return added_; }
    [[nodiscard]] std::uint64_t passed() const { return added_ - waiting_.size(); }
    [[nodiscard]] Instant next_deadline() const { return lapses_at_; }

private:
    struct Request {
        Instant first_sent;
        Instant lapses_at;
        int repeats = 0;
    };
    struct Passed {
        Txid txid;
        bool skipped = false;
    };

    /// In the order announced, which puts parents first.
    std::deque<Txid> waiting_;
    std::uint64_t added_ = 0;
    std::map<Txid, Request> requested_;
    /// From the oldest that is unanswered, in the same order.
    std::deque<Passed> passed_;
    Instant lapses_at_ = never;
};

}  // namespace petal::mempool
