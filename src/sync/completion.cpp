#include "sync/completion.hpp"

#include <algorithm>

#include <fmt/core.h>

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

std::optional<std::string> Completion::doubt(Height highest_found, UnixTime now) const {
    const Height height = chain_.height();
    if (chain_.tip().work() < network_.minimum_work) {
        return fmt::format(
            "a chain with enough work: the best one offered ends at height {}, with too little work to be {}",
            height, network_.name);
    }
    if (!scan::tip_is_fresh(network_, state_.tip_time, now)) {
        return fmt::format(
            "a recent block: the tip, at height {}, is {} hours old; the peers are behind, or this clock is "
            "wrong",
            height, std::chrono::duration_cast<std::chrono::hours>(now - state_.tip_time).count());
    }
    if (highest_found > height) {
        return fmt::format("block {}, which the wallet has seen before: the peers' chain ends at {}",
                           highest_found, height);
    }
    return std::nullopt;
}

CompletionState Completion::judge(const p2p::PeerManager& peers, const p2p::HeaderSync& headers,
                                  const scan::Scanner& scanner, Height highest_found, Now now) {
    grace_ends_ = never;
    if (!peers.any([](const p2p::Peer& peer) { return peer.ready(); })) return {Kind::no_peers, {}};
    if (!peers.any([&](const p2p::Peer& peer) { return peer.serving(now.steady); })) {
        const p2p::Peer& silent = *peers.find([](const p2p::Peer& peer) { return peer.ready(); });
        return {Kind::stalled, fmt::format("{} from {}, which is slow or silent",
                                           p2p::name_of(silent.awaited()), silent.name())};
    }
    if (scanner.has_work(now.steady)) {
        return {Kind::working, scanner.scanned() ? "a second peer's copy of the blocks" : "filtered blocks"};
    }
    if (!headers.settled(goal_.until, now.steady)) return {Kind::working, "headers"};
    if (scanner.growing()) return {Kind::working, "more addresses to be derived"};

    if (!scanner.scanned()) {
        const Height needed = scanner.reached(now.steady) + 1;
        const bool all_pruned = !peers.any(
            [&](const p2p::Peer& peer) { return peer.ready() && peer.servable().first <= needed; });
        if (all_pruned) {
            return {Kind::pruned, fmt::format("a peer that keeps block {}: those connected are pruned, and "
                                              "serve only their last 288 blocks",
                                              needed)};
        }
        return {Kind::lacking,
                fmt::format("a peer that has block {} of the chain with the most work", needed)};
    }
    if (chain_.height() < goal_.until.value_or(scan::Coverage::beyond)) {
        if (const std::optional<std::string> why = headers.held_back(now.steady))
            return {Kind::lacking, "a header that can be accepted: " + *why};
    }
    if (goal_.until && chain_.height() < *goal_.until) {
        return {Kind::lacking, fmt::format("block {}: the chain ends at {}", *goal_.until, chain_.height())};
    }
    if (!goal_.until) {
        if (std::optional<std::string> why = doubt(highest_found, now.wall))
            return {Kind::dead_end, std::move(*why)};
    }
    if (std::optional<std::string> whom = wait_for_latecomers(peers, scanner.target(), now.steady)) {
        return {Kind::working, std::move(*whom)};
    }
    done_before_ = true;
    return {Kind::done, {}};
}

std::optional<std::string> Completion::wait_for_latecomers(const p2p::PeerManager& peers, Height target,
                                                           Instant now) {
    const std::pair<Height, Height> reached{target, state_.attested_height(2)};
    if (std::exchange(reached_, reached) != reached) reached_at_ = now;
    const bool wants_attester = goal_.attesters > 1 && state_.attested_height(2) < target;
    if (!wants_attester && done_before_) return std::nullopt;

    const bool named_arriving =
        peers.any([](const p2p::Peer& peer) { return peer.named() && peer.arriving(); });
    const Instant ends = reached_at_ + (wants_attester || named_arriving ? attester_grace : latecomer_grace);
    const bool worth_waiting =
        (wants_attester && !returning_.empty()) || peers.any([&](const p2p::Peer& peer) {
            return (peer.arriving() && !done_before_) ||
                   (wants_attester && peer.serving(now) && peer.known_height < target);
        });
    if (!worth_waiting || now >= ends) return std::nullopt;
    grace_ends_ = ends;
    return wants_attester ? "a second peer to cross-check with" : "peers that are still connecting";
}

}  // namespace petal::sync
