// What the scanner and its block source share: the wallet, the chain, and each peer's downloads.
#pragma once

#include <map>
#include <optional>

#include "scan/cross_check.hpp"
#include "scan/peer_download_state.hpp"
#include "scan/reports.hpp"
#include "scan/storage.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::scan {

struct ScanGoal {
    std::optional<Height> until;
    std::uint32_t attesters = 2;
    bool follow = false;
    Unconfirmed unconfirmed = Unconfirmed::while_following;
    std::optional<std::uint64_t> max_data;

    [[nodiscard]] bool seeks_unconfirmed() const {
        return unconfirmed == Unconfirmed::fetch || (follow && unconfirmed != Unconfirmed::off);
    }
};

/// What it refers to must outlive it.
struct ScanContext {
    /// The last block to scan.
    [[nodiscard]] Height target() const;
    /// Whether each block up to the target has an attester, for every script that must be watched.
    [[nodiscard]] bool scanned() const;

    /// The coverage, with all that has been asked for counted as done, and all that other peers have set
    /// aside. A peer that is overdue does not count, nor one that is over `outpaced_by` times slower.
    [[nodiscard]] Coverage planned_for(const PeerDownloadState& asking, Instant now,
                                       std::optional<Height> outpaced_by = {}) const;
    /// How many answers of this size fit in the data that is left. At least one.
    [[nodiscard]] Height affordable(std::uint64_t bytes_each) const;
    /// Null unless it is connected.
    [[nodiscard]] PeerDownloadState* download_of(p2p::EndpointId attester);

    /// Tells the app what a block changed.
    void report(const wallet::MatchedBlock& block, const wallet::Findings& findings);
    /// Puts it on record, before it is sent, that this peer gets the base filter.
    void note_filter_sent(const p2p::Peer& peer);
    /// Drops the liar, or warns if it has gone.
    void punish(const Lie& lie);
    /// No answer to an earlier request will count.
    void void_all_queues();
    /// What was known of these blocks no longer holds.
    void forget_from(Height height);

    const Network& network;
    Storage& storage;
    const chain::HeaderChain& chain;
    wallet::WatchSet& watch_set;
    wallet::Ledger& ledger;
    wallet::UnconfirmedPool& pool;
    ScanState& state;
    Reports& reports;
    ScanGoal goal;
    ScanTuning tuning;

    /// One for each ready peer.
    std::map<PeerId, PeerDownloadState> downloads;
    /// An address may have come into use, so the watched range may have to grow.
    bool growth_check_due = true;
    /// As of this turn: the date, and the bytes that the run may still use, if there is a limit.
    UnixTime wall;
    std::optional<std::uint64_t> data_left;
};

}  // namespace petal::scan
