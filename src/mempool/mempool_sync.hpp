// Follows unconfirmed transactions: fetches what its sources have peers announce.
//
// A node never reports that a transaction has left its mempool. So the peers that can be asked again are
// asked in rounds, and what none of them offers in a round expires. Where none can be asked, silence shows
// nothing, and a transaction lasts as long as a mempool would keep it.
#pragma once

#include <map>
#include <memory>

#include "mempool/mempool_answer.hpp"
#include "mempool/mempool_source.hpp"
#include "scan/reports.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::mempool {

using MempoolSources = std::vector<std::unique_ptr<MempoolSource>>;

class MempoolSync {
public:
    /// Bitcoin Core's DEFAULT_MEMPOOL_EXPIRY_HOURS.
    static constexpr std::chrono::days unasked_lifetime{14};

    /// Each peer goes to the first source that takes it. With `fetch`, it tracks the first answers to
    /// `mempool`, and what none of them lists expires.
    MempoolSync(wallet::UnconfirmedPool& pool, scan::Reports& reports, MempoolSources sources, bool fetch)
        : pool_(pool), reports_(reports), sources_(std::move(sources)), fetching_(fetch) {}

    void add(p2p::Peer& peer);
    void remove(const p2p::Peer& peer);

    /// Takes any message. Ignores transactions that were not asked for.
    void on_message(const p2p::Peer& peer, const wire::Message& message, Now now);

    /// `scanned` says that the scan is at the tip. Until then no peer is sent `mempool`, and nothing expires.
    void advance(Now now, bool scanned);
    /// The wallet is in step with the tip, and every peer that was coming has come.
    void on_synced(Now now);
    [[nodiscard]] Instant next_deadline() const;
    /// Whether what was in the peers' mempools was asked for, and has yet to be fetched.
    [[nodiscard]] bool fetching() const { return fetching_; }

private:
    struct State {
        p2p::Peer* peer = nullptr;
        MempoolSource* source = nullptr;
        Announcements announced;
        std::optional<MempoolAnswer> answer;
        bool in_round = false;
        std::size_t fetched_in_round = 0;
    };

    void on_inv(State& state, const wire::Inv& inv, Now now);
    void fetch(State& state, Now now);
    void poll(State& state, Now now);
    void run_rounds(Now now, bool scanned);
    void review_fetch(Instant now, bool scanned);

    wallet::UnconfirmedPool& pool_;
    scan::Reports& reports_;
    MempoolSources sources_;
    std::map<PeerId, State> states_;
    /// When a transaction that another peer was asked for is to be asked of a second.
    Instant retry_at_ = never;

    bool fetching_;
    bool synced_ = false;

    Instant round_ends_ = never;
    bool asked_twice_ = false;
    UnixTime round_began_;
    Instant next_round_;
    bool can_poll_ = false;
};

}  // namespace petal::mempool
