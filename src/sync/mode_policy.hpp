// Chooses where blocks and unconfirmed transactions come from, and who may be sent a filter. It has no
// socket, clock or thread.
//
// An `Engine` runs in one mode. When the policy changes the mode, that engine ends, and its owner makes
// another with the same policy.
#pragma once

#include <optional>
#include <set>

#include "p2p/peer.hpp"
#include "petal/privacy.hpp"

namespace petal::sync {

enum class MempoolMode { none, filtered };

struct Mode {
    ScanMode blocks = ScanMode::bloom;
    MempoolMode mempool = MempoolMode::none;

    friend bool operator==(const Mode&, const Mode&) = default;
};

enum class ChangeReason {
    /// No peer serves the mode, and one that was turned away gives hope for the other.
    unserved,
    /// The wallet's own scripts fill its Bloom filter so far that compact filters cost less.
    filter_overfull,
};

class ModePolicy {
public:
    struct Settings {
        Privacy privacy;
        /// Of the wallet's Bloom filter, as it stands.
        double filter_rate = 0;
        /// Of every peer of the run.
        p2p::Trust trust = p2p::Trust::named;
        bool follow = false;
    };

    struct Situation {
        /// No peer that is connected can scan what is left.
        bool unserved = false;
        /// No further peer is worth waiting for.
        bool peers_exhausted = false;
        /// Set once the filter has grown in this mode, except while it is growing.
        std::optional<double> grown_filter_rate;
    };

    /// Fails if the setting allows no mode with such peers on this network.
    [[nodiscard]] static Result<ModePolicy> create(const Network& network, const Settings& settings,
                                                   Instant now);
    /// One that stays in this mode whatever happens, for simulations.
    [[nodiscard]] static ModePolicy fixed(ScanMode blocks, bool follow);

    [[nodiscard]] static bool may_send_filter(const Privacy& privacy, p2p::Trust trust);
    [[nodiscard]] Mode mode() const;

    void on_ready(PeerId peer, std::uint64_t services);
    /// For any peer that was dialled to serve blocks. `services` is 0 if it never said.
    void on_ended(PeerId peer, p2p::Trust trust, std::uint64_t services);

    /// Nothing means "stay". Otherwise `mode` has changed, and the peers are forgotten.
    [[nodiscard]] std::optional<ChangeReason> advance(const Situation& situation, Instant now);
    [[nodiscard]] Instant next_deadline() const { return changes_at_; }

private:
    ModePolicy(const Settings& settings, ScanMode blocks, Instant may_change_at, Instant now)
        : settings_(settings), blocks_(blocks), may_change_at_(may_change_at), last_served_(now) {}

    [[nodiscard]] std::optional<ChangeReason> reason_to_change(const Situation& situation, Instant now);

    Settings settings_;
    ScanMode blocks_;
    Instant may_change_at_;
    Instant last_served_;
    Instant changes_at_ = never;
    /// A peer was turned away in a way that gives hope for the other mode.
    bool other_mode_offered_ = false;
    std::set<PeerId> compact_filter_peers_;
};

}  // namespace petal::sync
