#include "mempool/mempool_sync.hpp"

#include <algorithm>
#include <utility>

namespace petal::mempool {
namespace {

using namespace std::chrono_literals;
using Choice = Announcements::Choice;

constexpr Duration round_interval = 10min;
/// How long one peer has to send a transaction before another that announced it is asked too.
constexpr Duration first_peers_turn = 4s;

}  // namespace

void MempoolSync::add(p2p::Peer& peer) {
    for (const std::unique_ptr<MempoolSource>& source : sources_) {
        if (!source->add(peer)) continue;
        states_[peer.id()] = {.peer = &peer, .source = source.get()};
        return;
    }
}

void MempoolSync::remove(const p2p::Peer& peer) {
    if (const auto state = states_.extract(peer.id())) state.mapped().source->remove(peer.id());
}

void MempoolSync::on_synced(Now now) {
    pool_.expire(now.wall - unasked_lifetime);
    synced_ = true;
    review_fetch(now.steady, true);
}

void MempoolSync::on_inv(State& state, const wire::Inv& inv, Now now) {
    if (!state.source->listens_to(*state.peer)) return;
    const bool answering = state.answer && !state.answer->done();
    std::size_t count = 0;
    for (const wire::InvItem& item : inv.items) {
        if (item.type != wire::InvType::tx) continue;
        ++count;
        if (answering) pool_.note_offer(Txid{item.hash}, now.wall);
        // A round must hear of an offer at once, however many wait to be fetched.
        if (state.source->filtered() && state.source->has(Txid{item.hash}, now)) continue;
        state.announced.add(Txid{item.hash},
                            answering ? Announcements::max_waiting_of_mempool : Announcements::max_waiting);
    }
    if (answering) state.answer->on_announced(count, state.announced);
}

void MempoolSync::on_message(const p2p::Peer& peer, const wire::Message& message, Now now) {
    const auto found = states_.find(peer.id());
    if (found == states_.end()) return;
    State& state = found->second;
    if (const auto* inv = std::get_if<wire::Inv>(&message)) {
        on_inv(state, *inv, now);
    } else if (const auto* sent = std::get_if<wire::Tx>(&message)) {
        if (!state.announced.on_answer(sent->tx.txid())) return;
        ++state.fetched_in_round;
        ++reports_.totals.relayed_transactions;
        if (state.answer && !state.answer->done()) state.peer->excuse_traffic();
        state.source->on_fetched(peer, sent->tx, now);
    } else if (const auto* missing = std::get_if<wire::NotFound>(&message)) {
        for (const wire::InvItem& item : missing->items) state.announced.on_answer(Txid{item.hash});
    } else if (const auto* pong = std::get_if<wire::Pong>(&message); pong != nullptr && state.answer) {
        state.answer->on_pong(pong->nonce);
    }
}

void MempoolSync::advance(Now now, bool scanned) {
    for (const std::unique_ptr<MempoolSource>& source : sources_) source->advance(now, scanned);
    run_rounds(now, scanned);
    retry_at_ = never;
    for (auto& [id, state] : states_) {
        fetch(state, now);
        if (scanned) poll(state, now);
        if (state.answer) state.answer->advance(state.announced, now.steady);
    }
    review_fetch(now.steady, scanned);
}

void MempoolSync::fetch(State& state, Now now) {
    state.announced.request(*state.peer, now.steady, [&](const Txid& txid) {
        if (state.source->filtered()) return Choice::fetch;
        if (state.source->has(txid, now)) return Choice::skip;
        for (const auto& [id, other] : states_) {
            if (&other == &state || other.source != state.source) continue;
            const std::optional<Instant> asked_at = other.announced.requested_at(txid);
            if (!asked_at || now.steady >= *asked_at + first_peers_turn) continue;
            retry_at_ = std::min(retry_at_, *asked_at + first_peers_turn);
            return Choice::wait;
        }
        return Choice::fetch;
    });
    while (const std::optional<Txid> txid = state.announced.take_skipped())
        state.source->on_offered_again(*state.peer, *txid, now);
}

void MempoolSync::poll(State& state, Now now) {
    if (fetching_ && !state.answer && state.source->polls(*state.peer)) state.answer.emplace(now.steady);
    const bool digested =
        !state.announced.awaits_any() && state.fetched_in_round <= wallet::UnconfirmedPool::max_entries;
    if (!state.source->poll(*state.peer, digested)) return;
    if (state.answer) state.answer->on_asking(*state.peer, now);
    state.peer->send(wire::Mempool{});
}

void MempoolSync::review_fetch(Instant now, bool scanned) {
    if (!fetching_ || !scanned || !synced_) return;
    const auto unfinished = [](const auto& entry) {
        return entry.second.answer && !entry.second.answer->done();
    };
    if (std::any_of(states_.begin(), states_.end(), unfinished)) return;
    fetching_ = false;

    bool asked = false;
    std::optional<UnixTime> all_listed_since;
    for (const auto& [id, state] : states_) {
        if (!state.answer) continue;
        asked = true;
        if (state.answer->cut_short())
            reports_.ready.emplace_back(
                Warning{state.peer->name() + " was too slow to send all of its mempool"});
        const std::optional<UnixTime> since = state.answer->listed_all_since();
        if (since && (!state.source->filtered() || state.source->hears_all(now)))
            all_listed_since = std::min(*since, all_listed_since.value_or(*since));
    }
    if (all_listed_since) pool_.expire(*all_listed_since);
    if (asked) return;
    reports_.ready.emplace_back(
        Warning{"no peer lists its mempool, which takes a node with -peerbloomfilters=1; a transaction that "
                "is already "
                "waiting is seen once it confirms"});
}

void MempoolSync::run_rounds(Now now, bool scanned) {
    // A round asks twice before anything expires, as a message may be lost.
    if (now.steady >= round_ends_ && !std::exchange(asked_twice_, true) &&
        pool_.any_not_offered_since(round_began_)) {
        round_ends_ = now.steady + MempoolAnswer::longest_wait;
        for (auto& [id, state] : states_) {
            if (state.in_round) state.source->ask_again(*state.peer);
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

    can_poll_ = scanned && std::any_of(sources_.begin(), sources_.end(),
                                       [&](const auto& source) { return source->hears_all(now.steady); });
    if (!can_poll_ || now.steady < next_round_) return;
    round_began_ = now.wall;
    round_ends_ = now.steady + MempoolAnswer::longest_wait;
    asked_twice_ = false;
    next_round_ = now.steady + round_interval;
    for (auto& [id, state] : states_) {
        state.in_round = state.source->can_ask_again(*state.peer);
        if (state.in_round) state.source->ask_again(*state.peer);
        state.fetched_in_round = 0;
    }
}

Instant MempoolSync::next_deadline() const {
    Instant deadline = std::min({round_ends_, can_poll_ ? next_round_ : never, retry_at_});
    for (const std::unique_ptr<MempoolSource>& source : sources_)
        deadline = std::min(deadline, source->next_deadline());
    for (const auto& [id, state] : states_) {
        deadline = std::min({deadline, state.announced.next_deadline(),
                             state.answer ? state.answer->next_deadline() : never});
    }
    return deadline;
}

}  // namespace petal::mempool
