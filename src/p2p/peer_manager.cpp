#include "p2p/peer_manager.hpp"

#include "discovery/added_peers.hpp"
#include "discovery/discovered_peers.hpp"
#include "discovery/named_peers.hpp"

namespace petal::p2p {

PeerManager::PeerManager(const Network& network, const Options& options, const Random& random,
                         PeerListener& listener)
    : network_(network),
      route_(options.route),
      requirements_(options.requirements),
      impatient_(options.impatient),
      filter_recipients_(options.filter_recipients),
      random_(random),
      listener_(listener) {
    if (route_.discovers_peers()) {
        source_ = std::make_unique<discovery::DiscoveredPeers>(
            network, book_.emplace(options.load_address_book()),
            wire::service::network | requirements_.services, random,
            discovery::Reachability{route_.proxied, route_.encryption == Encryption::require},
            options.sought_services);
    } else {
        source_ = std::make_unique<discovery::NamedPeers>(route_.named_peers);
    }
    if (!route_.added_peers.empty())
        source_ = std::make_unique<discovery::AddedPeers>(route_.added_peers, std::move(source_));
}

void PeerManager::dial(std::vector<Action>& actions, Now now) {
    for (Action& action : source_->advance(now)) {
        if (const auto* wanted = std::get_if<action::Dial>(&action)) {
            open(*wanted, !unencrypted_.contains(wanted->endpoint), actions, now.steady);
        } else {
            actions.push_back(std::move(action));
        }
    }
}

void PeerManager::open(action::Dial request, bool may_encrypt, std::vector<Action>& actions, Instant now) {
    const discovery::DialInfo info = source_->dial_info(request.peer);
    Link link{.trust = info.named ? Trust::named : Trust::discovered,
              .encrypted = route_.encryption == Encryption::require ||
                           (route_.encryption == Encryption::prefer && may_encrypt && info.may_encrypt),
              .proxied = route_.proxied,
              .addresses_only = info.addresses_only,
              .random = [this] { return random_(); },
              .filter_recipients = filter_recipients_};
    peers_.try_emplace(request.peer, request.peer, request.endpoint, network_, requirements_, now,
                       std::move(link));
    actions.emplace_back(std::move(request));
}

void PeerManager::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                              Now now) {
    source_->on_resolved(name, addresses, now);
}

void PeerManager::on_connected(PeerId id, const Endpoint& remote, Now now) {
    peers_.at(id).on_connected(remote, random_(), now);
}

void PeerManager::on_bytes(PeerId id, ByteView bytes, Now now) {
    Peer& peer = peers_.at(id);
    peer.receive(bytes, now.steady);
    while (std::optional<wire::Message> message = peer.next(now.steady)) on_message(peer, *message, now);
}

void PeerManager::on_message(Peer& peer, wire::Message& message, Now now) {
    if (std::holds_alternative<wire::Verack>(message)) {
        admit(peer, now);
    } else if (const auto* addr = std::get_if<wire::Addr>(&message)) {
        source_->on_addresses(peer.id(), addr->addresses, now);
    } else if (const auto* addr_v2 = std::get_if<wire::AddrV2>(&message)) {
        source_->on_addresses(peer.id(), addr_v2->addresses, now);
    } else {
        listener_.on_message(peer, message, now);
    }
}

void PeerManager::admit(Peer& peer, Now now) {
    const Peer* twin = find([&](const Peer& other) {
        return &other != &peer && other.ready() && other.endpoint_id() == peer.endpoint_id();
    });
    if (twin != nullptr) return peer.drop({DropCause::duplicate, twin->name()});
    // One that advertises BIP324 may have hung up on the handshake by chance, so it gets another try.
    // Silence is no chance, and it costs seconds each time.
    const bool advertises = (peer.version().services & wire::service::p2p_v2) != 0;
    if (peer.named() && !peer.link().encrypted && (!advertises || silent_.contains(peer.dialled())))
        unencrypted_.insert(peer.dialled());
    source_->on_ready(peer.id(), peer.version().services, now);
    if (source_->is_surplus(peer.id())) peer.drop({DropCause::surplus});
    if (peer.ready()) listener_.on_ready(peer, now);
}

void PeerManager::ask_for_addresses(Peer& peer) const {
    if (source_->wants_addresses()) peer.send(wire::GetAddr{});
}

std::size_t PeerManager::flush(std::vector<Action>& actions) {
    std::size_t bytes = 0;
    for (auto& [id, peer] : peers_) {
        Bytes output = peer.take_output();
        bytes += output.size();
        if (!output.empty()) actions.emplace_back(action::Send{id, std::move(output)});
    }
    return bytes;
}

void PeerManager::on_closed(PeerId id, const std::string& how, Now) {
    Peer& peer = peers_.at(id);
    if (peer.ready()) listener_.on_hang_up(peer, how);
    peer.drop({DropCause::closed, how});
}

bool PeerManager::replaceable(const Peer& peer, Instant now) const {
    return impatient_ || any([&](const Peer& other) { return &other != &peer && other.serving(now); });
}

Instant PeerManager::next_deadline(Instant now) const {
    Instant deadline = source_->next_deadline();
    for (const auto& [id, peer] : peers_)
        deadline = std::min(deadline, peer.next_deadline(now, replaceable(peer, now)));
    return deadline;
}

void PeerManager::close_ended(std::vector<Action>& actions, Now now) {
    for (auto it = peers_.begin(); it != peers_.end();) {
        Peer& peer = it->second;
        peer.check_time(now.steady, replaceable(peer, now.steady));
        if (peer.drop_reason()) {
            close(peer, actions, now);
            it = peers_.erase(it);
        } else {
            ++it;
        }
    }
}

void PeerManager::close(const Peer& peer, std::vector<Action>& actions, Now now) {
    actions.emplace_back(action::Close{peer.id()});
    if (peer.ignores_encryption() && route_.encryption == Encryption::prefer) {
        if (peer.named() && peer.timed_out()) silent_.insert(peer.dialled());
        return open({source_->redial(peer.id()), peer.dialled()}, false, actions, now.steady);
    }
    if (peer.named() && peer.version().services != 0) answered_.insert(peer.dialled());
    const Ending ending = ending_of(peer);
    source_->on_ended(peer.id(), ending.outcome, peer.version().services, peer.describe(ending.reason), now);
    listener_.on_ended(peer, ending);
}

Ending PeerManager::ending_of(const Peer& peer) const {
    DropReason reason = peer.drop_reason().value();
    Outcome outcome = outcome_of(reason.cause);
    if (outcome == Outcome::dropped && !peer.handshake_done()) outcome = Outcome::unreachable;

    if (peer.ignores_encryption()) {
        reason = {DropCause::encryption_unanswered, peer.describe(reason)};
        // A discovered peer is not marked in the book, as a later run may not require encryption.
        if (peer.named()) outcome = outcome_of(reason.cause);
    } else if (peer.named() && peer.closed_on_greeting() && !answered_.contains(peer.dialled())) {
        reason.cause = DropCause::closed_on_greeting;
        reason.number = peer.dialled().port;
    }
    return {outcome, std::move(reason)};
}

std::vector<Action> PeerManager::close_all() const {
    std::vector<Action> actions;
    actions.reserve(peers_.size());
    for (const auto& [id, peer] : peers_) actions.emplace_back(action::Close{id});
    return actions;
}

}  // namespace petal::p2p
