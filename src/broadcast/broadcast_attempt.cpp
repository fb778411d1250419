#include "broadcast/broadcast_attempt.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/overloaded.hpp"

namespace petal::broadcast {
namespace {

using namespace std::chrono_literals;
using p2p::DropCause;

/// How long the first peer waits for a second, which hears no echo unless it is there beforehand.
constexpr Duration gathering_time = 3s;
/// Bitcoin Core asks an inbound peer for a transaction after 2 s, or 4 s if it has peers that use wtxids.
constexpr Duration request_wait = 5s;
/// A peer may swallow a transaction. After this long without an echo, the one kept out is told too.
constexpr std::chrono::minutes swallowed_after{10};
/// Among discovered peers, this many refusals show that the fault is the transaction's.
constexpr int max_refusals = 8;
/// Bitcoin Core's DEFAULT_CLUSTER_LIMIT: no node takes a longer chain.
constexpr std::size_t max_ancestors = 64;

// In satoshis per 1,000 virtual bytes. A node in its initial download sends the highest floor that it can.
constexpr Amount downloading_floor = 9'000'000;
constexpr Amount highest_default_floor = 1'000;

Amount virtual_size(const Transaction& tx) {
    return static_cast<Amount>((3 * tx.stripped_size() + tx.encode().size() + 3) / 4);
}

std::string rate_text(Amount sat_per_kvb) {
    return fmt::format("{} sat/vB", static_cast<double>(sat_per_kvb) / 1000);
}

/// The known addresses as hearsay. Any node will do, whatever it lacks for a scan; and those that have served
/// one come last, since they could match the transaction against the filter that they were sent.
discovery::AddressBook unused_peers_first(ByteView stored, const Random& random) {
    const discovery::AddressBook known = discovery::AddressBook::decode(stored, random);
    discovery::AddressBook book(random);
    for (const auto& [address, entry] : known.entries()) {
        if (entry.status == discovery::AddressStatus::misbehaved) {
            book.judge(address, entry.status, entry.services, entry.since);
        } else if (book.hear(address, entry.services, entry.source, entry.since) &&
                   (entry.status == discovery::AddressStatus::served || entry.failures > 0)) {
            book.note_failure(address);
        }
    }
    return book;
}

}  // namespace

BroadcastAttempt::BroadcastAttempt(const Network& network, const wallet::Outbox& outbox,
                                   wallet::OutgoingRecord outgoing, ByteView address_book,
                                   const Options& options, const Random& random,
                                   std::function<void(const BroadcastUpdate&)> sink, Now now)
    : outgoing_(std::move(outgoing)),
      ancestors_(outbox.ancestors(outgoing_.transaction)),
      echo_wait_(options.echo_wait),
      random_(random),
      sink_(std::move(sink)),
      keep_one_out_(outgoing_.reach != BroadcastState::seen && now.wall < outgoing_.time + swallowed_after),
      peers_(network,
             {.route = options.route,
              .requirements = {.relay = true},
              .load_address_book = [&] { return unused_peers_first(address_book, random); },
              .impatient = true},
             random, *this),
      gives_up_at_(now.steady + options.patience) {
    if (ancestors_.size() > max_ancestors)
        ancestors_.erase(ancestors_.begin() + max_ancestors, ancestors_.end());
}

void BroadcastAttempt::on_connected(PeerId id, const Endpoint& remote, Now now) {
    peers_.on_connected(id, remote, now);
}

void BroadcastAttempt::on_bytes(PeerId id, ByteView bytes, Now now) {
    peers_.on_bytes(id, bytes, now);
}

void BroadcastAttempt::on_closed(PeerId id, const std::string& reason, Now now) {
    peers_.on_closed(id, reason, now);
}

void BroadcastAttempt::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                                   Now now) {
    peers_.on_resolved(name, addresses, now);
}

void BroadcastAttempt::on_ready(p2p::Peer& peer, Now now) {
    ping(peer, states_[peer.id()], now.steady);
}

void BroadcastAttempt::on_hang_up(p2p::Peer& peer, const std::string&) {
    if (states_.at(peer.id()).stage != Stage::sent) return;
    const bool first_time = hung_up_.insert(peer.dialled()).second;
    refuse(peer, {first_time ? DropCause::closed_on_transaction : DropCause::closed_on_transaction_again});
}

void BroadcastAttempt::on_message(p2p::Peer& peer, wire::Message& message, Now now) {
    PeerState& state = states_.at(peer.id());
    const auto names_transaction = [](const wire::InvItem& item) {
        return item.type == wire::InvType::tx || item.type == wire::InvType::witness_tx;
    };
    std::visit(Overloaded{
                   [&](const wire::FeeFilter& floor) {
                       state.fee_floor = std::clamp<Amount>(floor.sat_per_kvb, 0, downloading_floor);
                   },
                   [&](const wire::Pong& pong) {
                       if (pong.nonce == state.awaited_pong && peer.awaited() != p2p::Awaited::nothing)
                           on_pong(peer, state, now.steady);
                   },
                   [&](const wire::GetData& request) {
                       for (const wire::InvItem& item : request.items) {
                           if (names_transaction(item)) on_request(peer, state, Txid{item.hash}, now.steady);
                       }
                   },
                   [&](const wire::Inv& inv) {
                       for (const wire::InvItem& item : inv.items) {
                           if (names_transaction(item) && item.hash == txid().bytes) on_announced(peer);
                       }
                   },
                   [&](const wire::Reject& reject) { on_reject(peer, state, reject); },
                   [](const auto&) {},
               },
               std::as_const(message));
}

void BroadcastAttempt::ping(p2p::Peer& peer, PeerState& state, Instant now) {
    state.awaited_pong = random_();
    peer.send(wire::Ping{state.awaited_pong});
    peer.set_awaited(p2p::Awaited::pong, now);
}

std::optional<p2p::DropReason> BroadcastAttempt::objection(Amount fee_floor) const {
    if (fee_floor == downloading_floor) return p2p::DropReason{DropCause::initial_block_download};
    const std::optional<Amount> fee = outgoing_.fee();
    const Amount size = virtual_size(outgoing_.transaction);
    if (!fee || *fee >= (fee_floor * size + 999) / 1000) return std::nullopt;
    return p2p::DropReason{
        .cause = DropCause::fee_below_floor, .number = *fee * 1000 / size, .limit = fee_floor};
}

void BroadcastAttempt::refuse(p2p::Peer& peer, const p2p::DropReason& reason) {
    peer.drop(reason);
    if (!peer.named()) ++refusals_by_discovered_;
    last_refusal_ = fmt::format("{}: {}", peer.name(), peer.describe(reason));
}

void BroadcastAttempt::on_pong(p2p::Peer& peer, PeerState& state, Instant now) {
    peer.set_awaited(p2p::Awaited::nothing, now);
    if (const std::optional<p2p::DropReason> reason = objection(state.fee_floor))
        return refuse(peer, *reason);
    if (state.stage == Stage::greeting) {
        state.stage = Stage::listening;
        stops_gathering_at_ = std::min(stops_gathering_at_, now + gathering_time);
        return;
    }
    state.stage = Stage::read;
    delivered_at_ = std::min(delivered_at_, now);
    const bool may_underpay = !outgoing_.fee() && state.fee_floor > highest_default_floor &&
                              outgoing_.reach != BroadcastState::seen;
    sink_({txid(), BroadcastUpdate::Kind::read, 0,
           may_underpay ? fmt::format("its fee is unknown, and the fee floor (feefilter) of {} is {}",
                                      peer.name(), rate_text(state.fee_floor))
                        : ""});
}

void BroadcastAttempt::on_request(p2p::Peer& peer, PeerState& state, const Txid& wanted, Instant now) {
    // A listener that asks is probing for the sender.
    if (wanted != txid() || state.stage < Stage::announced || std::exchange(state.asked, true)) return;
    if (state.stage == Stage::announced) return send(peer, state, now);
    // A request that comes before the pong has crossed the transaction.
    if (state.stage == Stage::read) peer.send(wire::Tx{outgoing_.transaction});
}

void BroadcastAttempt::on_reject(p2p::Peer& peer, const PeerState& state, const wire::Reject& reject) {
    const Hash256& ours = txid().bytes;
    if (state.stage != Stage::sent || reject.command != "tx" ||
        !std::equal(ours.begin(), ours.end(), reject.subject.begin(), reject.subject.end()))
        return;
    // One reject code covers both a conflict and a transaction that the node already has, as in
    // "txn-already-in-mempool".
    const bool has_it = reject.reason.find("already have") != std::string::npos ||
                        reject.reason.find("already-") != std::string::npos ||
                        reject.reason.find("already exists") != std::string::npos;
    if (!has_it) refuse(peer, {DropCause::rejected_transaction, printable(reject.reason)});
}

void BroadcastAttempt::on_announced(const p2p::Peer& peer) {
    if (!untold(&peer) || outgoing_.reach == BroadcastState::seen) return;
    outgoing_.reach = BroadcastState::seen;
    sink_({txid(), BroadcastUpdate::Kind::announced, node_of(peer)});
}

bool BroadcastAttempt::untold(const p2p::Peer* peer) const {
    return !outgoing_.handed_to.contains(node_of(*peer));
}

std::vector<p2p::Peer*> BroadcastAttempt::peers_at(Stage stage, Instant now) {
    std::vector<p2p::Peer*> found;
    for (const auto& [id, state] : states_) {
        if (p2p::Peer& peer = peers_.all().at(id); state.stage == stage && peer.serving(now))
            found.push_back(&peer);
    }
    return found;
}

bool BroadcastAttempt::busy(Instant now) {
    return !peers_at(Stage::announced, now).empty() || !peers_at(Stage::sent, now).empty();
}

void BroadcastAttempt::choose_peers(Instant now) {
    const std::vector<p2p::Peer*> ready = peers_at(Stage::listening, now);
    const bool more_coming = !peers_at(Stage::greeting, now).empty() ||
                             peers_.any([](const p2p::Peer& peer) { return peer.arriving(); });
    if (ready.size() < 2 && more_coming && now < stops_gathering_at_) return;

    // Those that were told before learn nothing new, and may have forgotten.
    std::vector<p2p::Peer*> fresh;
    for (p2p::Peer* peer : ready) {
        if (untold(peer)) {
            fresh.push_back(peer);
        } else {
            announce(*peer, now);
        }
    }
    if (!fresh.empty() && (fresh.size() > 1 || ready.size() == 1 || !keep_one_out_))
        announce(*fresh.front(), now);
}

void BroadcastAttempt::announce(p2p::Peer& peer, Instant now) {
    const std::uint64_t node = node_of(peer);
    for (const Transaction& ancestor : ancestors_) {
        sink_({ancestor.txid(), BroadcastUpdate::Kind::handing, node});
        peer.send(wire::Tx{ancestor});
    }
    outgoing_.handed_to.insert(node);
    sink_({txid(), BroadcastUpdate::Kind::handing, node});
    peer.send(wire::Inv{{{wire::InvType::tx, txid().bytes}}});

    // A node that has it already never asks, which is the likely case once any peer has read it.
    PeerState& state = states_.at(peer.id());
    state.stage = Stage::announced;
    state.send_unasked_at = outgoing_.reach == BroadcastState::queued ? now + request_wait : now;
}

void BroadcastAttempt::send(p2p::Peer& peer, PeerState& state, Instant now) {
    // With witnesses whichever form was asked for: a node silently refuses a stripped one.
    peer.send(wire::Tx{outgoing_.transaction});
    ping(peer, state, now);
    state.stage = Stage::sent;
    state.send_unasked_at = never;
}

std::vector<Action> BroadcastAttempt::advance(Now now) {
    std::vector<Action> actions;
    peers_.close_ended(actions, now);
    peers_.dial(actions, now);

    if (!delivered() && !busy(now.steady)) choose_peers(now.steady);
    for (auto& [id, state] : states_) {
        if (now.steady >= state.send_unasked_at) send(peers_.all().at(id), state, now.steady);
    }
    peers_.flush(actions);
    decide_outcome(now.steady);
    set_deadline(now.steady);
    return actions;
}

void BroadcastAttempt::decide_outcome(Instant now) {
    const bool late = now >= gives_up_at_;
    if (delivered()) {
        const std::vector<p2p::Peer*> listeners = peers_at(Stage::listening, now);
        const bool echo_may_come = outgoing_.reach != BroadcastState::seen &&
                                   now < delivered_at_ + echo_wait_ &&
                                   std::any_of(listeners.begin(), listeners.end(),
                                               [&](const p2p::Peer* peer) { return untold(peer); });
        done_ = late || (!busy(now) && !echo_may_come);
    } else if (late || peers_.exhausted() || (refusals_by_discovered_ >= max_refusals && !busy(now))) {
        failure_ = Error{
            late ? ErrorCode::timed_out : ErrorCode::network,
            !last_refusal_.empty()
                ? "it could not be delivered to " + last_refusal_
                : fmt::format("{} waiting for {}", late ? "timed out" : "gave up", peers_.describe_search())};
        sink_({txid(), BroadcastUpdate::Kind::failed, 0, failure_->message});
    }
}

void BroadcastAttempt::set_deadline(Instant now) {
    deadline_ = std::min(gives_up_at_, peers_.next_deadline(now));
    for (const Instant time : {stops_gathering_at_, delivered() ? delivered_at_ + echo_wait_ : never}) {
        if (time > now) deadline_ = std::min(deadline_, time);
    }
    for (const auto& [id, state] : states_) deadline_ = std::min(deadline_, state.send_unasked_at);
}

}  // namespace petal::broadcast
