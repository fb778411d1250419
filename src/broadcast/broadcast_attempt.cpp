#include "broadcast/broadcast_attempt.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "discovery/discovered_peers.hpp"
#include "discovery/named_peers.hpp"

namespace petal::broadcast {
namespace {

using namespace std::chrono_literals;

/// How long the first peer waits for a second, which hears no echo unless it is there beforehand.
constexpr Duration gathering_time = 3s;
/// Bitcoin Core asks an inbound peer for a transaction after 2 s, or 4 s if it has peers that use wtxids.
constexpr Duration request_wait = 5s;
/// A peer may swallow a transaction. After this long without an echo, the one kept out is told too.
constexpr std::chrono::minutes swallowed_after{10};
/// Among strangers, this many refusals show that the fault is the transaction's.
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
discovery::AddressBook strangers_first(ByteView stored, const Random& random) {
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
      replaceable_(network.relay.replace_by_fee),
      echo_wait_(options.echo_wait),
      random_(random),
      sink_(std::move(sink)),
      keep_one_out_(outgoing_.reach != BroadcastState::seen && now.wall < outgoing_.time + swallowed_after),
      connector_(network, options.routing, {.relay = true}, source_, peers_, random),
      gives_up_at_(now.steady + options.patience) {
    if (ancestors_.size() > max_ancestors)
        ancestors_.erase(ancestors_.begin() + max_ancestors, ancestors_.end());
    if (options.routing.named_peers.empty()) {
        source_ = std::make_unique<discovery::DiscoveredPeers>(
            network, book_.emplace(strangers_first(address_book, random)), wire::service::network, random,
            options.routing.reachability());
    } else {
        source_ = std::make_unique<discovery::NamedPeers>(options.routing.named_peers);
    }
}

void BroadcastAttempt::on_connected(PeerId id, const Endpoint& remote, Now now) {
    peers_.at(id).on_connected(remote, random_(), now);
}

void BroadcastAttempt::on_bytes(PeerId id, ByteView bytes, Now now) {
    p2p::Peer& peer = peers_.at(id);
    peer.receive(bytes, now.steady);
    while (const std::optional<wire::Message> message = peer.next(now.steady))
        on_message(peer, *message, now);
}

void BroadcastAttempt::on_closed(PeerId id, const std::string& reason, Now) {
    p2p::Peer& peer = peers_.at(id);
    const auto state = states_.find(id);
    if (state == states_.end() || state->second.stage != Stage::sent)
        return peer.drop(p2p::Outcome::dropped, reason);
    // Once may be chance.
    refuse(peer, hung_up_.insert(peer.dialled()).second ? p2p::Outcome::dropped : p2p::Outcome::unsuitable,
           "it hung up on being sent the transaction, as some nodes do if it is invalid");
}

void BroadcastAttempt::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                                   Now now) {
    source_->on_resolved(name, addresses, now);
}

void BroadcastAttempt::on_message(p2p::Peer& peer, const wire::Message& message, Now now) {
    PeerState& state = states_[peer.id()];
    const auto names_transaction = [](const wire::InvItem& item) {
        return item.type == wire::InvType::tx || item.type == wire::InvType::witness_tx;
    };
    std::visit(
        Overloaded{
            [&](const wire::Verack&) {
                if (connector_.admit(peer, now)) ping(peer, state, now.steady);
            },
            [&](const wire::FeeFilter& floor) {
                state.fee_floor = std::clamp<Amount>(floor.sat_per_kvb, 0, downloading_floor);
            },
            [&](const wire::Pong& pong) {
                if (pong.nonce == state.awaited_pong && !peer.awaited().empty())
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
            [&](const wire::Addr& gossip) { source_->on_addresses(peer.id(), gossip.addresses, now); },
            [&](const wire::AddrV2& gossip) { source_->on_addresses(peer.id(), gossip.addresses, now); },
            [](const auto&) {},
        },
        message);
}

void BroadcastAttempt::ping(p2p::Peer& peer, PeerState& state, Instant now) {
    state.awaited_pong = random_();
    peer.send(wire::Ping{state.awaited_pong});
    peer.set_awaited("pong", now);
}

std::optional<std::string> BroadcastAttempt::objection(Amount fee_floor) const {
    if (fee_floor == downloading_floor) {
        return "its fee floor is at the maximum, as a node's is while it is still downloading the chain";
    }
    const std::optional<Amount> fee = outgoing_.fee();
    const Amount size = virtual_size(outgoing_.transaction);
    if (!fee || *fee >= (fee_floor * size + 999) / 1000) return std::nullopt;
    return fmt::format("its fee floor (feefilter) is {}, and the transaction pays {}; {}",
                       rate_text(fee_floor), rate_text(*fee * 1000 / size),
                       replaceable_ ? "bump the fee" : "abandon it, and send again at a higher rate");
}

void BroadcastAttempt::refuse(p2p::Peer& peer, p2p::Outcome outcome, const std::string& reason) {
    peer.drop(outcome, reason);
    ++refusals_;
    last_refusal_ = fmt::format("{}: {}", peer.name(), reason);
}

void BroadcastAttempt::on_pong(p2p::Peer& peer, PeerState& state, Instant now) {
    peer.set_awaited("", now);
    if (const std::optional<std::string> reason = objection(state.fee_floor))
        return refuse(peer, p2p::Outcome::unsuitable, *reason);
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
    // One code covers both a conflicting transaction and the transaction itself, as in
    // "txn-already-in-mempool".
    const bool has_it = reject.reason.find("already have") != std::string::npos ||
                        reject.reason.find("already-") != std::string::npos ||
                        reject.reason.find("already exists") != std::string::npos;
    if (!has_it)
        refuse(peer, p2p::Outcome::unsuitable, "it rejected the transaction: " + printable(reject.reason));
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
        if (p2p::Peer& peer = peers_.at(id); state.stage == stage && peer.serving(now))
            found.push_back(&peer);
    }
    return found;
}

bool BroadcastAttempt::busy(Instant now) {
    return !peers_at(Stage::announced, now).empty() || !peers_at(Stage::sent, now).empty();
}

void BroadcastAttempt::choose_peers(Instant now) {
    const std::vector<p2p::Peer*> ready = peers_at(Stage::listening, now);
    const bool more_coming =
        !peers_at(Stage::greeting, now).empty() ||
        std::any_of(peers_.begin(), peers_.end(), [](const auto& peer) { return peer.second.arriving(); });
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
    for (auto it = peers_.begin(); it != peers_.end();) {
        it->second.check_time(now.steady, true);
        if (!it->second.ending()) {
            ++it;
            continue;
        }
        connector_.close(it->second, actions, now);
        states_.erase(it->first);
        it = peers_.erase(it);
    }
    connector_.consult_source(actions, now);

    if (!delivered() && !busy(now.steady)) choose_peers(now.steady);
    for (auto& [id, state] : states_) {
        if (now.steady >= state.send_unasked_at) send(peers_.at(id), state, now.steady);
    }
    for (auto& [id, peer] : peers_) {
        if (Bytes output = peer.take_output(); !output.empty())
            actions.emplace_back(action::Send{id, std::move(output)});
    }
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
    } else if (late || source_->exhausted() || (book_ && refusals_ >= max_refusals && !busy(now))) {
        failure_ = Error{late ? ErrorCode::timed_out : ErrorCode::network,
                         refusals_ > 0 ? "it could not be delivered to " + last_refusal_
                                       : fmt::format("{} waiting for {}", late ? "timed out" : "gave up",
                                                     source_->waiting_for())};
        sink_({txid(), BroadcastUpdate::Kind::failed, 0, failure_->message});
    }
}

void BroadcastAttempt::set_deadline(Instant now) {
    deadline_ = std::min(gives_up_at_, source_->next_deadline());
    for (const Instant time : {stops_gathering_at_, delivered() ? delivered_at_ + echo_wait_ : never}) {
        if (time > now) deadline_ = std::min(deadline_, time);
    }
    for (const auto& [id, state] : states_) deadline_ = std::min(deadline_, state.send_unasked_at);
    for (const auto& [id, peer] : peers_) deadline_ = std::min(deadline_, peer.next_deadline(now, true));
}

std::vector<Action> BroadcastAttempt::hang_up() const {
    std::vector<Action> actions;
    actions.reserve(peers_.size());
    for (const auto& [id, peer] : peers_) actions.emplace_back(action::Close{id});
    return actions;
}

}  // namespace petal::broadcast
