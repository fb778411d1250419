#include "sync/completion.hpp"

#include <algorithm>
#include <utility>

#include "scan/status.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;
using Kind = CompletionState::Kind;

/// For a peer that is still connecting, or lacks the last block, to become the second attester.
constexpr Duration attester_grace = 10s;
/// For a stranger that is still connecting to show a better chain.
constexpr Duration latecomer_grace = 2s;

}  // namespace

void Completion::on_ended(const p2p::Peer& peer, p2p::Outcome outcome) {
    if (peer.named() && outcome == p2p::Outcome::dropped) {
        returning_.insert(peer.dialled());
    } else {
        returning_.erase(peer.dialled());
    }
}

std::optional<WaitReason> Completion::doubt(UnixTime now) const {
    const Height tip = scan_.chain.height();
    const UnixTime tip_time = scan_.state.tip_time;
    if (scan_.chain.tip().work() < scan_.network.minimum_work)
        return WaitReason{.cause = WaitCause::low_work, .tip = tip};
    if (!scan::tip_is_fresh(scan_.network, tip_time, now)) {
        return WaitReason{.cause = WaitCause::stale_tip,
                          .tip = tip,
                          .age = std::chrono::duration_cast<std::chrono::hours>(now - tip_time)};
    }
    if (const Height found = scan_.ledger.highest_block(); found > tip)
        return WaitReason{.cause = WaitCause::known_block_lost, .height = found, .tip = tip};
    return std::nullopt;
}

CompletionState Completion::judge(Now now) {
    grace_ends_ = never;
    const p2p::Peer* const ready = peers_.find([](const p2p::Peer& peer) { return peer.ready(); });
    if (ready == nullptr) return {Kind::no_peers, {WaitCause::no_peers, peers_.describe_search()}};
    if (!peers_.any([&](const p2p::Peer& peer) { return peer.serving(now.steady); })) {
        return {Kind::stalled,
                {.cause = WaitCause::silent_peer, .detail = ready->name(), .awaited = ready->awaited()}};
    }

    const std::optional<Height> until = scan_.goal.until;
    if (const std::optional<std::uint64_t> bytes = scanner_.source().refused_download(now.steady))
        return {Kind::too_large, {.cause = WaitCause::large_download, .bytes = *bytes}};
    if (scanner_.has_work(now.steady))
        return {Kind::working, {scanner_.scanned() ? WaitCause::second_copy : WaitCause::blocks}};
    if (!headers_.settled(until, now.steady)) return {Kind::working, {WaitCause::headers}};
    if (scanner_.growing()) return {Kind::working, {WaitCause::derivation}};
    if (!scanner_.scanned()) return judge_unscanned(now.steady);

    if (const Height tip = scan_.chain.height(); tip < until.value_or(scan::Coverage::beyond)) {
        if (std::optional<std::string> why = headers_.held_back(now.steady))
            return {Kind::lacking, {WaitCause::header_held_back, std::move(*why)}};
        if (until)
            return {Kind::lacking, {.cause = WaitCause::until_unreached, .height = *until, .tip = tip}};
        if (std::optional<WaitReason> why = doubt(now.wall)) return {Kind::dead_end, std::move(*why)};
    }
    if (const std::optional<WaitCause> whom = wait_for_latecomers(now.steady))
        return {Kind::working, {*whom}};
    done_before_ = true;
    return {Kind::done, {}};
}

CompletionState Completion::judge_unscanned(Instant now) const {
    const Height needed = scanner_.reached(now) + 1;
    if (peers_.any([&](const p2p::Peer& peer) { return peer.ready() && peer.servable().first <= needed; }))
        return {Kind::lacking, {.cause = WaitCause::block_unserved, .height = needed}};
    return {Kind::pruned, {.cause = WaitCause::all_pruned, .height = needed}};
}

std::optional<WaitCause> Completion::wait_for_latecomers(Instant now) {
    const Height target = scanner_.target();
    const std::pair<Height, Height> reached{target, scan_.state.attested_height(2)};
    if (std::exchange(reached_, reached) != reached) reached_at_ = now;
    const bool wants_attester = scanner_.source().attesters() > 1 && scan_.state.attested_height(2) < target;
    if (!wants_attester && done_before_) return std::nullopt;

    const bool named_arriving =
        peers_.any([](const p2p::Peer& peer) { return peer.named() && peer.arriving(); });
    const Instant ends = reached_at_ + (wants_attester || named_arriving ? attester_grace : latecomer_grace);
    const bool worth_waiting =
        (wants_attester && !returning_.empty()) || peers_.any([&](const p2p::Peer& peer) {
            return (peer.arriving() && !done_before_) ||
                   (wants_attester && peer.serving(now) && peer.known_height < target);
        });
    if (!worth_waiting || now >= ends) return std::nullopt;
    grace_ends_ = ends;
    return wants_attester ? WaitCause::second_peer : WaitCause::connecting_peers;
}

}  // namespace petal::sync
