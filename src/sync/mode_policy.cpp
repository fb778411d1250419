#include "sync/mode_policy.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/remedies.hpp"
#include "discovery/backoff.hpp"
#include "privacy/base_filter.hpp"
#include "scan/bloom/bloom_source.hpp"
#include "scan/compact/compact_source.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;
using p2p::FilterRecipients;

/// Among strangers, how long one mode may go without a peer before another is tried.
constexpr Duration patience = 45s;
/// The same where peers connect, but bring nothing.
constexpr Duration patience_with_peers = 90s;
/// A stranger's answer shows that the fault is not our own link's, but only for a while.
constexpr Duration strangers_hope = 10min;
/// A run that follows never gives up, so it may change back, but not so soon that it would spin.
constexpr Duration least_stay = 1min;
/// Keeps peers that only claim compact filters from interrupting the scan for ever.
constexpr discovery::Schedule after_failed_return{1min, 1h, 0};
/// After this, peers that disappointed get another chance.
constexpr Duration disappointment_lasts = 1h;
/// Stands for the last peer that was turned away though it serves compact filters. No connection has this id.
constexpr PeerId turned_away{0};
constexpr std::size_t max_remembered_peers = 1000;

bool overfull(const Privacy& privacy, double filter_rate) {
    return filter_rate > std::max(1e-3, 1.5 * privacy.filter_rate());
}

}  // namespace

FilterRecipients ModePolicy::filter_recipients(const Privacy& privacy) {
    if (privacy.compact_only) return FilterRecipients::nobody;
    return privacy.automatic() || privacy::hides_nothing(privacy) ? FilterRecipients::named_peers
                                                                  : FilterRecipients::any_peer;
}

Result<ModePolicy> ModePolicy::create(const Network& network, const Settings& settings, Instant now) {
    const FilterRecipients recipients = filter_recipients(settings.privacy);
    const bool bloom =
        includes(recipients, settings.named_peers ? p2p::Trust::named : p2p::Trust::discovered);
    ModePolicy policy(settings, {ScanMode::compact, ScanMode::bloom}, now);
    if (!policy.rate_is_chosen()) {
        policy.modes_.push_back(ScanMode::blocks);
    } else if (!bloom) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("at own-node, or any rate under 1e-6, the filter hides nothing, so it goes {}",
                        remedy::name_peers));
    } else if (!overfull(settings.privacy, settings.filter_rate)) {
        policy.modes_ = {ScanMode::bloom, ScanMode::compact};
    }
    if (!bloom) std::erase(policy.modes_, ScanMode::bloom);
    if (!network.protocol.compact_filters) std::erase(policy.modes_, ScanMode::compact);
    return policy;
}

ModePolicy ModePolicy::fixed(const Mode& mode) {
    ModePolicy policy({}, {mode.blocks}, {});
    policy.fixed_ = mode;
    return policy;
}

Mode ModePolicy::mode() const {
    if (fixed_) return *fixed_;
    const ScanMode blocks = modes_[place_];
    // Without a Bloom scan there are no decoy coins, so a chosen rate would not hide what it promises to.
    const bool filters = blocks == ScanMode::bloom || (settings_.unconfirmed && !rate_is_chosen());
    const bool seeks = blocks == ScanMode::blocks && modes_.front() == ScanMode::compact;
    return {blocks, filters ? filter_recipients(settings_.privacy) : FilterRecipients::nobody,
            settings_.unconfirmed, seeks ? scan::CompactSource::services : 0};
}

bool ModePolicy::serves(const PeerFacts& facts, ScanMode mode) const {
    if ((facts.services & (wire::service::network | wire::service::network_limited)) == 0) return false;
    if (mode == ScanMode::compact) return (facts.services & scan::CompactSource::services) != 0;
    return mode == ScanMode::blocks || ((facts.services & scan::BloomSource::services) != 0 &&
                                        includes(filter_recipients(settings_.privacy), facts.trust));
}

void ModePolicy::on_ready(PeerId peer, const PeerFacts& facts, Instant now) {
    ready_[peer] = facts;
    if (joined_.size() == max_remembered_peers) joined_.clear();
    if (modes_[place_] == ScanMode::compact) joined_[facts.endpoint] = now;
}

void ModePolicy::on_ended(PeerId peer, const PeerFacts& facts, Instant now) {
    ready_.erase(peer);
    if (facts.services == 0 || serves(facts, modes_[place_])) return;
    // It lacks BIP37, or may not be sent a filter, but is as good a reason to change as a ready peer.
    if (!rate_is_chosen() && serves(facts, ScanMode::compact)) ready_[turned_away] = facts;
    const bool stranger = facts.trust == p2p::Trust::discovered;
    for (const ScanMode mode : modes_) {
        // Among strangers, the next one may serve what this one does not.
        const bool open_to_it =
            mode != ScanMode::bloom || includes(filter_recipients(settings_.privacy), facts.trust);
        if (mode == modes_[place_] || !(stranger ? open_to_it : serves(facts, mode))) continue;
        Hope& hope = hopes_[mode];
        if (now >= hope.until) hope.since = now;
        hope.until = std::max(hope.until, stranger ? now + strangers_hope : never);
    }
}

Instant ModePolicy::may_enter(std::size_t place) const {
    if (place > place_) return entered_at_;
    return settings_.follow ? entered_at_ + least_stay : never;
}

std::optional<ModePolicy::Change> ModePolicy::fall_back(const Situation& situation, Instant now) const {
    for (std::size_t step = 1; step < modes_.size(); ++step) {
        const std::size_t place = (place_ + step) % modes_.size();
        const auto hope = hopes_.find(modes_[place]);
        if (hope == hopes_.end() || now >= hope->second.until) continue;

        Instant at = never;
        if (situation.unserved && situation.peers_exhausted) {
            at = now;
        } else if (situation.unserved && settings_.strangers) {
            at = std::max(last_served_, hope->second.since) + patience;
        }
        if (situation.stuck_since && settings_.strangers && !rate_is_chosen() &&
            modes_[place_] == ScanMode::compact)
            at = std::min(at, std::max(*situation.stuck_since, hope->second.since) + patience_with_peers);
        at = std::max(at, may_enter(place));
        if (at != never) return Change{place, ChangeReason::unserved, at};
    }
    return std::nullopt;
}

std::optional<ModePolicy::Change> ModePolicy::to_compact_filters(const Situation& situation,
                                                                 Instant now) const {
    const auto place =
        static_cast<std::size_t>(std::find(modes_.begin(), modes_.end(), ScanMode::compact) - modes_.begin());
    if (place == modes_.size() || place == place_) return std::nullopt;

    std::optional<Change> soonest;
    for (const auto& [id, facts] : ready_) {
        if (!serves(facts, ScanMode::compact)) continue;
        if (rate_is_chosen()) {
            if (!situation.grown_filter_rate || !overfull(settings_.privacy, *situation.grown_filter_rate))
                break;
            return Change{place, ChangeReason::filter_overfull, std::max(now, may_enter(place))};
        }
        Duration stay = failed_returns_ == 0 ? Duration{} : after_failed_return.delay(failed_returns_);
        if (disappointed_.contains(facts.endpoint)) stay = disappointment_lasts;
        if (!soonest || entered_at_ + stay < soonest->at)
            soonest = {place, ChangeReason::compact_filters_found, entered_at_ + stay};
    }
    return soonest;
}

void ModePolicy::enter(const Change& change, const Situation& situation, Instant now) {
    if (modes_[place_] == ScanMode::compact) {
        if (disappointed_.size() > max_remembered_peers) disappointed_.clear();
        for (const auto& [id, facts] : ready_) disappointed_.insert(facts.endpoint);
        for (const auto& [endpoint, joined_at] : joined_) {
            if (joined_at + patience >= situation.stuck_since.value_or(now)) disappointed_.insert(endpoint);
        }
        if (returned_) ++failed_returns_;
    }
    returned_ = change.reason == ChangeReason::compact_filters_found;
    place_ = change.place;
    entered_at_ = last_served_ = now;
    hopes_.clear();
    ready_.clear();
    joined_.clear();
    // The peers that served the last mode are a way back, should the one that was found now vanish.
    if (returned_) hopes_[modes_.back()] = {now, now + strangers_hope};
}

std::optional<ChangeReason> ModePolicy::advance(const Situation& situation, Instant now) {
    if (!situation.unserved) last_served_ = now;
    if (modes_[place_] == ScanMode::compact && !situation.unserved && !situation.stuck_since) {
        failed_returns_ = 0;
        returned_ = false;
    }
    changes_at_ = never;
    for (const std::optional<Change>& change :
         {fall_back(situation, now), to_compact_filters(situation, now)}) {
        if (!change) continue;
        if (change->at <= now) {
            enter(*change, situation, now);
            changes_at_ = never;
            return change->reason;
        }
        changes_at_ = std::min(changes_at_, change->at);
    }
    return std::nullopt;
}

}  // namespace petal::sync
