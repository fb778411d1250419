// Chooses where blocks and unconfirmed transactions come from, and who may be sent a filter. It has no
// socket, clock or thread.
//
//   Setting   Blocks, best first                               A filter may go to
//   auto      compact filters, Bloom filter, whole blocks      named peers
//   max       compact filters, whole blocks                    nobody
//   a rate    Bloom filter, compact filters                    any peer; named peers if it hides nothing
//
// An `Engine` runs in one mode. When the policy changes the mode, that engine ends, and its owner makes
// another with the same policy.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "p2p/peer.hpp"
#include "petal/privacy.hpp"

namespace petal::sync {

struct Mode {
    ScanMode blocks = ScanMode::bloom;
    /// Peers that may hold a filter announce unconfirmed transactions under it.
    p2p::FilterRecipients filter_recipients = p2p::FilterRecipients::nobody;
    /// Any others announce them all.
    bool unconfirmed = false;
    /// A peer with these services would allow a better mode.
    std::uint64_t sought_services = 0;

    friend bool operator==(const Mode&, const Mode&) = default;
};

enum class ChangeReason {
    /// No peer serves the mode, and one that was turned away gives hope for another.
    unserved,
    /// The wallet's own scripts fill its Bloom filter so far that compact filters cost less.
    filter_overfull,
    compact_filters_found,
};

class ModePolicy {
public:
    struct Settings {
        Privacy privacy;
        /// Of the wallet's Bloom filter, as it stands.
        double filter_rate = 0;
        /// The kinds of peer that the run can meet.
        bool named_peers = true;
        bool strangers = false;
        bool follow = false;
        bool unconfirmed = false;
    };

    struct PeerFacts {
        p2p::EndpointId endpoint{};
        p2p::Trust trust = p2p::Trust::discovered;
        /// 0 if it never said.
        std::uint64_t services = 0;
    };

    struct Situation {
        /// No peer that is connected can scan what is left.
        bool unserved = false;
        /// No further peer is worth waiting for.
        bool peers_exhausted = false;
        /// Set once the filter has grown in this mode, except while it is growing.
        std::optional<double> grown_filter_rate;
        /// Since when no header or block has come. Unset while none is needed.
        std::optional<Instant> stuck_since;
    };

    /// Fails if the setting allows no mode with such peers.
    [[nodiscard]] static Result<ModePolicy> create(const Network& network, const Settings& settings,
                                                   Instant now);
    /// One that stays in this mode whatever happens, for simulations.
    [[nodiscard]] static ModePolicy fixed(const Mode& mode);

    [[nodiscard]] static p2p::FilterRecipients filter_recipients(const Privacy& privacy);
    [[nodiscard]] Mode mode() const;

    void on_ready(PeerId peer, const PeerFacts& facts, Instant now);
    /// For any peer that was dialled to serve blocks.
    void on_ended(PeerId peer, const PeerFacts& facts, Instant now);

    /// Nothing means "stay". Otherwise `mode` has changed.
    [[nodiscard]] std::optional<ChangeReason> advance(const Situation& situation, Instant now);
    [[nodiscard]] Instant next_deadline() const { return changes_at_; }

private:
    struct Change {
        std::size_t place;
        ChangeReason reason;
        Instant at;
    };
    /// That a peer which was turned away may serve another mode.
    struct Hope {
        Instant since;
        Instant until;
    };

    ModePolicy(const Settings& settings, std::vector<ScanMode> modes, Instant now)
        : settings_(settings), modes_(std::move(modes)), last_served_(now), entered_at_(now) {}

    [[nodiscard]] bool rate_is_chosen() const {
        return !settings_.privacy.automatic() && !settings_.privacy.compact_only;
    }
    [[nodiscard]] bool serves(const PeerFacts& facts, ScanMode mode) const;
    [[nodiscard]] std::optional<Change> fall_back(const Situation& situation, Instant now) const;
    [[nodiscard]] std::optional<Change> to_compact_filters(const Situation& situation, Instant now) const;
    [[nodiscard]] Instant may_enter(std::size_t place) const;
    void enter(const Change& change, const Situation& situation, Instant now);

    Settings settings_;
    /// Best first.
    std::vector<ScanMode> modes_;
    std::size_t place_ = 0;
    std::optional<Mode> fixed_;

    Instant last_served_;
    Instant entered_at_;
    Instant changes_at_ = never;
    std::map<ScanMode, Hope> hopes_;
    std::map<PeerId, PeerFacts> ready_;

    /// When each peer last joined while the mode was compact filters.
    std::map<p2p::EndpointId, Instant> joined_;
    /// Those that claim compact filters, and with which the scan got nowhere.
    std::set<p2p::EndpointId> disappointed_;
    /// How often in a row compact filters were tried again in vain.
    int failed_returns_ = 0;
    bool returned_ = false;
};

}  // namespace petal::sync
