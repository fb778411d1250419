#include "mempool/unfiltered_source.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace petal::mempool {
namespace {

/// Peers come and go, and each answer lists a whole mempool.
constexpr std::size_t max_polls = 4;
/// More than are kept whole.
constexpr std::size_t max_early = 10'000;

}  // namespace

bool UnfilteredSource::add(p2p::Peer& peer) {
    // A node that takes no transactions has none to announce.
    if (peer.version().relay) peers_[peer.id()] = {.peer = &peer};
    return peer.version().relay;
}

bool UnfilteredSource::answers_mempool(const p2p::Peer& peer) const {
    // Any other node hangs up on it.
    return whole_mempool_ && (peer.version().services & wire::service::bloom) != 0;
}

bool UnfilteredSource::polls(const p2p::Peer& peer) const {
    return answers_mempool(peer) && listens_to(peer) && (peers_.at(peer.id()).polled || polls_ < max_polls);
}

bool UnfilteredSource::poll(p2p::Peer& peer, bool) {
    if (!polls(peer) || std::exchange(peers_.at(peer.id()).polled, true)) return false;
    ++polls_;
    return true;
}

void UnfilteredSource::advance(Now now, bool scanned) {
    choose_peers(now.steady);
    scanned_ = scanned;
    for (; scanned && !early_.empty(); early_.pop_front()) {
        const auto& [txid, source] = early_.front();
        const Transaction* tx = recent_.find(txid);
        if (tx != nullptr && !pool_.find(txid)) pool_.add_unfiltered(*tx, source, now.wall);
    }
}

void UnfilteredSource::choose_peers(Instant now) {
    std::vector<PeerState*> ranked;
    ranked.reserve(peers_.size());
    for (auto& [id, state] : peers_) ranked.push_back(&state);
    // Those that announce stay, new ones come next, and then those that have waited longest.
    const auto rank = [&](const PeerState* state) {
        const bool announcing = !state->quietened && state->since;
        const bool silent = announcing && now >= *state->since + longest_silence;
        return std::tuple(!answers_mempool(*state->peer), silent, !announcing, state->since);
    };
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](const auto* a, const auto* b) { return rank(a) < rank(b); });

    deadline_ = never;
    for (std::size_t place = 0; place < ranked.size(); ++place) {
        PeerState& state = *ranked[place];
        const bool quietened = place >= announcing_peers;
        const bool changed = std::exchange(state.quietened, quietened) != quietened;
        if (changed) state.peer->send(wire::FeeFilter{quietened ? state.peer->network().max_money : 0});
        if (changed || !state.since || (!quietened && now >= *state.since + longest_silence))
            state.since = now;
        if (!quietened && ranked.size() > announcing_peers)
            deadline_ = std::min(deadline_, *state.since + longest_silence);
    }
}

void UnfilteredSource::on_fetched(const p2p::Peer& peer, const Transaction& tx, Now now) {
    peers_.at(peer.id()).since = now.steady;
    recent_.add(tx, now.steady);
    if (early_.size() == max_early) early_.pop_front();
    if (!scanned_) early_.emplace_back(tx.txid(), static_cast<std::uint64_t>(peer.endpoint_id()));
    pool_.add_unfiltered(tx, static_cast<std::uint64_t>(peer.endpoint_id()), now.wall);
}

void UnfilteredSource::on_offered_again(const p2p::Peer& peer, const Txid& txid, Now now) {
    peers_.at(peer.id()).since = now.steady;
    // It may matter only now, after what this peer announced before it.
    if (const Transaction* tx = recent_.find(txid)) {
        pool_.add_unfiltered(*tx, static_cast<std::uint64_t>(peer.endpoint_id()), now.wall);
    } else {
        pool_.note_offer(txid, now.wall);
    }
}

}  // namespace petal::mempool
