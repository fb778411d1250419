#include "discovery/named_peers.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "discovery/address.hpp"

namespace petal::discovery {
namespace {

Endpoint canonical(Endpoint endpoint) {
    if (const std::optional<Address> numeric = Address::from_endpoint(endpoint)) return numeric->endpoint();
    for (char& c : endpoint.host) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return endpoint;
}

}  // namespace

NamedPeers::NamedPeers(std::vector<Endpoint> endpoints, std::uint64_t ids_above) : last_id_(ids_above) {
    std::set<Endpoint> seen;
    for (Endpoint& endpoint : endpoints) {
        if (seen.insert(canonical(endpoint)).second) peers_.push_back({std::move(endpoint)});
    }
}

NamedPeers::Peer* NamedPeers::find(PeerId id) {
    const auto found = std::find_if(peers_.begin(), peers_.end(), [&](const Peer& p) { return p.id == id; });
    return found == peers_.end() ? nullptr : &*found;
}

std::vector<Action> NamedPeers::advance(Now now) {
    std::vector<Action> actions;
    for (Peer& peer : peers_) {
        if (peer.id || now.steady < peer.backoff.retry_at()) continue;
        peer.id = PeerId{++last_id_};
        actions.emplace_back(action::Dial{*peer.id, peer.endpoint});
    }
    return actions;
}

Instant NamedPeers::next_deadline() const {
    Instant deadline = never;
    for (const Peer& peer : peers_) {
        if (!peer.id) deadline = std::min(deadline, peer.backoff.retry_at());
    }
    return deadline;
}

PeerId NamedPeers::redial(PeerId id) {
    const PeerId next{++last_id_};
    if (Peer* peer = find(id)) peer->id = next;
    return next;
}

void NamedPeers::on_ready(PeerId id, std::uint64_t /*services*/, Now /*now*/) {
    if (Peer* peer = find(id)) peer->ready = true;
}

void NamedPeers::on_useful(PeerId id) {
    if (Peer* peer = find(id)) peer->useful = true;
}

void NamedPeers::on_ended(PeerId id, Outcome outcome, std::uint64_t /*services*/, const std::string& reason,
                          Now now) {
    Peer* peer = find(id);
    if (peer == nullptr) return;
    peer->backoff.on_ended(outcome, peer->useful, trusted_schedule, now.steady);
    peer->last_reason = reason;
    peer->id.reset();
    peer->ready = peer->useful = false;
}

bool NamedPeers::exhausted() const {
    return std::all_of(peers_.begin(), peers_.end(), [&](const Peer& peer) {
        return peer.ready ? another_wanted_ : peer.backoff.given_up();
    });
}

std::string NamedPeers::waiting_for() const {
    if (peers_.empty()) return "a peer, but none was named";
    std::string states;
    for (const Peer& peer : peers_) {
        const std::string state = peer.ready                 ? "connected"
                                  : peer.last_reason.empty() ? "connecting"
                                                             : peer.last_reason;
        states +=
            fmt::format("{}{} ({})", states.empty() ? "" : ", ", printable(peer.endpoint.text()), state);
    }
    return states;
}

}  // namespace petal::discovery
