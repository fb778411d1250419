// Where the scan starts and how far it has come: the part of a sync that outlives a restart.
#pragma once

#include <optional>
#include <string>

#include "chain/header_chain.hpp"
#include "petal/privacy.hpp"
#include "petal/watch.hpp"
#include "scan/coverage.hpp"

namespace petal::scan {

/// The scan starts at the first block that has this height or this time, whichever comes first.
struct Origin {
    std::optional<Height> height;
    std::optional<UnixTime> time;

    [[nodiscard]] static Origin of(const Birthday& birthday);
    /// Moves it back, if need be, to take in another.
    void include(const Origin& other);

    /// The first such block from `from` on; just past the tip if the chain has not come that far.
    [[nodiscard]] Height first_block(const chain::HeaderChain& chain, Height from) const;

    friend bool operator==(const Origin&, const Origin&) = default;
};

/// What the wallet has shown to peers and what that has cost, over its whole life.
struct Exposure {
    /// The rate of the sharpest base filter that was ever sent. An observer keeps it, so it is the one that
    /// counts.
    std::optional<double> lowest_rate_sent;
    /// Since the privacy setting last changed: bytes both ways, and blocks that got their first attester.
    std::uint64_t bytes = 0;
    std::uint64_t blocks = 0;

    friend bool operator==(const Exposure&, const Exposure&) = default;
};

struct Traffic {
    std::uint64_t received = 0;
    std::uint64_t sent = 0;

    [[nodiscard]] std::uint64_t total() const { return received + sent; }

    friend bool operator==(const Traffic&, const Traffic&) = default;
};

struct ScanState {
    Anchor anchor;
    Origin origin;
    /// `origin.first_block`, as of the stored headers.
    Height start = 0;
    Coverage coverage;
    /// The watched range grew during this pass, so its attestations show only where to look for further
    /// growth.
    bool rescan_due = false;
    /// How the newest blocks were scanned.
    ScanMode mode = ScanMode::bloom;
    /// The lowest block that may have been scanned without a Bloom filter, and so gave no decoys.
    std::optional<Height> unfiltered_from;
    Exposure exposure;

    // What the last sync concluded, for queries that run no sync.
    BlockRef tip;
    UnixTime tip_time;
    bool complete = false;
    std::string waiting_for;
    std::optional<UnixTime> last_synced;
    /// Of the last run.
    Traffic traffic;

    /// The last height up to which each block has this many attesters.
    [[nodiscard]] Height attested_height(std::uint32_t attesters) const {
        return std::min(tip.height, (rescan_due ? start : coverage.end(start, attesters)) - 1);
    }
    [[nodiscard]] Height scanned_height() const { return attested_height(1); }
    [[nodiscard]] bool cross_checked() const {
        return scanned_height() >= start && attested_height(2) == scanned_height();
    }

    void attest(Height height, RequestKind kind, p2p::EndpointId attester);
    /// The block has been read whole, after all before it.
    void prove(Height height);
    /// Gives up what the new mode cannot build on.
    void change_mode(ScanMode new_mode);
    /// For a Bloom filter that must hide the wallet's coins among decoys.
    void forget_unfiltered();
    /// Keeps the origin, the exposure and the record of the last run, and starts again with no header above
    /// this anchor.
    void restart_at(const Anchor& new_anchor);
    void note_tip(const chain::HeaderChain& chain);

    friend bool operator==(const ScanState&, const ScanState&) = default;
};

/// A new wallet's state. With no birthday, the scan starts at the checkpoint or else at genesis.
[[nodiscard]] Result<ScanState> initial_state(const Network& network, const std::optional<Birthday>& birthday,
                                              const std::optional<Anchor>& checkpoint);

/// Makes the next sync scan from this birthday, or else from the wallet's own, which it moves back if need
/// be. If that lies before the anchor, the headers are fetched again from an earlier one.
void scan_again(ScanState& state, const Network& network, chain::HeaderPages& pages,
                const std::optional<Birthday>& from, bool base_changed);

}  // namespace petal::scan
