// Ordinary relay: two peers announce every transaction, each is fetched once, and it is matched here. Nothing
// that a peer is sent depends on the wallet.
//
// Relay can be asked for only in `version`, before it is known which peers will do. So all are asked, and
// those beyond the two are then quietened by a `feefilter` that no transaction meets, as Bitcoin Core does
// while it downloads the chain.
#pragma once

#include <deque>
#include <map>

#include "mempool/mempool_source.hpp"
#include "mempool/recent_transactions.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::mempool {

class UnfilteredSource final : public MempoolSource {
public:
    /// One could keep a payment back.
    static constexpr std::size_t announcing_peers = 2;
    /// A peer that announces nothing for this long gives its place to another.
    static constexpr Duration longest_silence = std::chrono::minutes(10);

    /// With `whole_mempool`, peers that answer `mempool` are preferred, and each is asked once.
    UnfilteredSource(wallet::UnconfirmedPool& pool, bool whole_mempool)
        : pool_(pool), whole_mempool_(whole_mempool) {}

    [[nodiscard]] bool filtered() const override { return false; }
    [[nodiscard]] bool add(p2p::Peer& peer) override;
    void remove(PeerId peer) override { peers_.erase(peer); }

    [[nodiscard]] bool listens_to(const p2p::Peer& peer) const override {
        return !peers_.at(peer.id()).quietened;
    }
    [[nodiscard]] bool polls(const p2p::Peer& peer) const override;
    [[nodiscard]] bool can_ask_again(const p2p::Peer&) const override { return false; }
    [[nodiscard]] bool hears_all(Instant) const override { return false; }

    void advance(Now now, bool scanned) override;
    [[nodiscard]] bool poll(p2p::Peer& peer, bool digested) override;
    [[nodiscard]] Instant next_deadline() const override { return deadline_; }

    [[nodiscard]] bool has(const Txid& txid, Now now) override { return recent_.contains(txid, now.steady); }
    void on_fetched(const p2p::Peer& peer, const Transaction& tx, Now now) override;
    void on_offered_again(const p2p::Peer& peer, const Txid& txid, Now now) override;

private:
    struct PeerState {
        p2p::Peer* peer = nullptr;
        bool quietened = false;
        /// When it was last chosen, quietened or of use. Unset until the first turn.
        std::optional<Instant> since;
        bool polled = false;
    };

    void choose_peers(Instant now);
    [[nodiscard]] bool answers_mempool(const p2p::Peer& peer) const;

    wallet::UnconfirmedPool& pool_;
    bool whole_mempool_;
    std::map<PeerId, PeerState> peers_;
    RecentTransactions recent_;
    bool scanned_ = false;
    /// What came, and from whom, while the scan was behind. It may spend a coin that was not yet known.
    std::deque<std::pair<Txid, std::uint64_t>> early_;
    std::size_t polls_ = 0;
    Instant deadline_ = never;
};

}  // namespace petal::mempool
