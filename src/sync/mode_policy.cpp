#include "sync/mode_policy.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/remedies.hpp"
#include "privacy/base_filter.hpp"
#include "scan/bloom/bloom_source.hpp"
#include "scan/compact/compact_source.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;

/// Among strangers, how long one mode may go without a peer before the other is tried.
constexpr Duration patience = 45s;
/// A run that follows never gives up, so it may change back, but not so soon that it would spin.
constexpr Duration least_stay = 1min;

bool overfull(const Privacy& privacy, double filter_rate) {
    return filter_rate > std::max(1e-3, 1.5 * privacy.rate);
}

ScanMode other_than(ScanMode mode) {
    return mode == ScanMode::bloom ? ScanMode::compact : ScanMode::bloom;
}

bool serves(std::uint64_t services, ScanMode mode) {
    return (services &
            (mode == ScanMode::bloom ? scan::BloomSource::services : scan::CompactSource::services)) != 0;
}

}  // namespace

Result<ModePolicy> ModePolicy::create(const Network& network, const Settings& settings, Instant now) {
    const bool bloom = may_send_filter(settings.privacy, settings.trust);
    if (!bloom && !settings.privacy.compact_only) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("at own-node, or any rate under 1e-6, the filter hides nothing, so it goes {}",
                        remedy::name_peers));
    }
    if (const Result<void> served = settings.privacy.validate_for(network); !served)
        return fail(served.error());

    if (!bloom) return ModePolicy(settings, ScanMode::compact, never, now);
    if (!network.protocol.compact_filters) return ModePolicy(settings, ScanMode::bloom, never, now);
    const bool compact_first = overfull(settings.privacy, settings.filter_rate);
    return ModePolicy(settings, compact_first ? ScanMode::compact : ScanMode::bloom, now, now);
}

ModePolicy ModePolicy::fixed(ScanMode blocks, bool follow) {
    return {{.follow = follow}, blocks, never, {}};
}

bool ModePolicy::may_send_filter(const Privacy& privacy, p2p::Trust trust) {
    return !privacy.compact_only && (trust == p2p::Trust::named || !privacy::hides_nothing(privacy));
}

Mode ModePolicy::mode() const {
    return {blocks_,
            settings_.follow && blocks_ == ScanMode::bloom ? MempoolMode::filtered : MempoolMode::none};
}

void ModePolicy::on_ready(PeerId peer, std::uint64_t services) {
    if (serves(services, ScanMode::compact)) compact_filter_peers_.insert(peer);
}

void ModePolicy::on_ended(PeerId peer, p2p::Trust trust, std::uint64_t services) {
    compact_filter_peers_.erase(peer);
    if (services == 0 || serves(services, blocks_)) return;
    // Among strangers, any node that answers shows that the fault is not our own link's.
    other_mode_offered_ |= trust == p2p::Trust::discovered || serves(services, other_than(blocks_));
}

std::optional<ChangeReason> ModePolicy::advance(const Situation& situation, Instant now) {
    const std::optional<ChangeReason> reason = reason_to_change(situation, now);
    if (reason) *this = {settings_, other_than(blocks_), settings_.follow ? now + least_stay : never, now};
    return reason;
}

std::optional<ChangeReason> ModePolicy::reason_to_change(const Situation& situation, Instant now) {
    changes_at_ = never;
    if (!situation.unserved) last_served_ = now;
    if (situation.unserved && other_mode_offered_) {
        const Instant patience_ends = situation.peers_exhausted                   ? now
                                      : settings_.trust == p2p::Trust::discovered ? last_served_ + patience
                                                                                  : never;
        changes_at_ = std::max(patience_ends, may_change_at_);
        if (now >= changes_at_) return ChangeReason::unserved;
    } else if (blocks_ == ScanMode::bloom && now >= may_change_at_ && !compact_filter_peers_.empty() &&
               situation.grown_filter_rate && overfull(settings_.privacy, *situation.grown_filter_rate)) {
        return ChangeReason::filter_overfull;
    }
    return std::nullopt;
}

}  // namespace petal::sync
