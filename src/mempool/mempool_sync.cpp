#include "mempool/mempool_sync.hpp"

#include <algorithm>
#include <utility>

namespace petal::mempool {
namespace {

using namespace std::chrono_literals;

constexpr Duration round_interval = 10min;
/// A node answers `mempool` on a random timer that averages 5 s, and says nothing if nothing matches.
/// A round asks twice before anything expires, as a message may be lost.
constexpr Duration answer_wait = 30s;
constexpr Duration request_timeout = 15s;
constexpr int max_repeats = 2;
constexpr std::size_t max_requested = 250;
constexpr std::size_t max_announced = 20'000;
/// Where no peer can be asked again, a transaction lapses by age.
constexpr std::chrono::hours unasked_lifetime{24};

}  // namespace

void MempoolSync::remove(const p2p::Peer& peer) {
    source_->on_peer_ended(peer.id());
    states_.erase(peer.id());
}

void MempoolSync::on_synced(Now now) {
    if (!source_->can_ask_again()) pool_.expire(now.wall - unasked_lifetime);
}

void MempoolSync::on_announced(const p2p::Peer& peer, const Txid& txid, Now now) {
    State& state = states_.at(peer.id());
    if (!source_->has_asked(peer) || pool_.note_offer(txid, now.wall)) return;
    if (state.announced.size() == max_announced) state.announced.pop_front();
    state.announced.push_back(txid);
}

void MempoolSync::on_transaction(const p2p::Peer& peer, const Transaction& tx, Now now) {
    State& state = states_.at(peer.id());
    if (state.requested.erase(tx.txid()) == 0) return;
    ++state.fetched_in_round;
    source_->on_fetched(peer, tx);
    source_->watch_for_conflicts(pool_.add(tx, static_cast<std::uint64_t>(peer.endpoint_id()), now.wall));
}

void MempoolSync::on_message(const p2p::Peer& peer, const wire::Message& message, Now now) {
    if (const auto* inv = std::get_if<wire::Inv>(&message)) {
        for (const wire::InvItem& item : inv->items) {
            if (item.type == wire::InvType::tx) on_announced(peer, Txid{item.hash}, now);
        }
    } else if (const auto* sent = std::get_if<wire::Tx>(&message)) {
        on_transaction(peer, sent->tx, now);
    } else if (const auto* missing = std::get_if<wire::NotFound>(&message)) {
        for (const wire::InvItem& item : missing->items)
            states_.at(peer.id()).requested.erase(Txid{item.hash});
    }
}

void MempoolSync::advance(Now now, bool scanned) {
    run_rounds(now, scanned);
    for (auto& [id, state] : states_) {
        fetch(state, now.steady);
        const bool digested =
            state.requested.empty() && state.fetched_in_round <= wallet::UnconfirmedPool::max_entries;
        if (scanned) source_->ask(*state.peer, digested);
    }
}

void MempoolSync::run_rounds(Now now, bool scanned) {
    if (now.steady >= round_ends_ && !std::exchange(asked_twice_, true) &&
        pool_.any_not_offered_since(round_began_)) {
        round_ends_ = now.steady + answer_wait;
        for (auto& [id, state] : states_) {
            if (state.in_round) source_->ask_again(*state.peer);
        }
    }
    if (now.steady >= round_ends_) {
        round_ends_ = never;
        const bool answered = std::any_of(states_.begin(), states_.end(), [&](const auto& entry) {
            return entry.second.in_round && entry.second.peer->serving(now.steady);
        });
        // What is missing from a mempool may be in a block that has yet to be scanned.
        if (answered && scanned) {
            pool_.expire(round_began_);
        } else {
            next_round_ = now.steady;
        }
    }

    can_poll_ = scanned && source_->hears_all(now.steady);
    if (!can_poll_ || now.steady < next_round_) return;
    round_began_ = now.wall;
    round_ends_ = now.steady + answer_wait;
    asked_twice_ = false;
    next_round_ = now.steady + round_interval;
    for (auto& [id, state] : states_) {
        state.in_round = source_->can_ask(*state.peer);
        if (state.in_round) source_->ask_again(*state.peer);
        state.fetched_in_round = 0;
    }
}

void MempoolSync::fetch(State& state, Instant now) {
    wire::GetData request;
    for (auto it = state.requested.begin(); now >= state.lapses_at && it != state.requested.end();) {
        Request& pending = it->second;
        if (now >= pending.lapses_at && pending.repeats < max_repeats) {
            pending = {now + request_timeout, pending.repeats + 1};
            request.items.push_back({wire::InvType::tx, it->first.bytes});
        }
        it = now >= pending.lapses_at ? state.requested.erase(it) : std::next(it);
    }
    while (!state.announced.empty() && state.requested.size() < max_requested) {
        const Txid txid = state.announced.front();
        state.announced.pop_front();
        if (state.requested.emplace(txid, Request{now + request_timeout}).second)
            request.items.push_back({wire::InvType::tx, txid.bytes});
    }
    if (!request.items.empty()) state.peer->send(std::move(request));
    state.lapses_at = never;
    for (const auto& [txid, pending] : state.requested)
        state.lapses_at = std::min(state.lapses_at, pending.lapses_at);
}

Instant MempoolSync::next_deadline() const {
    Instant deadline = std::min(round_ends_, can_poll_ ? next_round_ : never);
    for (const auto& [id, state] : states_) deadline = std::min(deadline, state.lapses_at);
    return deadline;
}

}  // namespace petal::mempool
