#include "p2p/connector.hpp"

#include <fmt/core.h>

#include "p2p/other_networks.hpp"

namespace petal::p2p {

void Connector::dial(action::Dial dial, bool may_encrypt, std::vector<Action>& actions, Instant now) {
    const discovery::DialInfo dial_info = source_->dial_info(dial.peer);
    const bool encrypted =
        routing_.encryption == Encryption::require ||
        (routing_.encryption == Encryption::prefer && may_encrypt && dial_info.may_encrypt);
    peers_.try_emplace(
        dial.peer, dial.peer, dial.endpoint, network_, requirements_, now,
        Link{encrypted, routing_.proxied, dial_info.addresses_only, [this] { return random_(); }});
    actions.emplace_back(std::move(dial));
}

void Connector::consult_source(std::vector<Action>& actions, Now now) {
    for (Action& action : source_->advance(now)) {
        if (const auto* wanted = std::get_if<action::Dial>(&action)) {
            dial(*wanted, !unencrypted_.contains(wanted->endpoint), actions, now.steady);
        } else {
            actions.push_back(std::move(action));
        }
    }
}

bool Connector::admit(Peer& peer, Now now) {
    for (const auto& [id, other] : peers_) {
        if (&other != &peer && other.ready() && other.endpoint_id() == peer.endpoint_id()) {
            peer.drop(Outcome::unsuitable, fmt::format("it is the same node as {}", other.name()));
            return false;
        }
    }
    // One that advertises BIP324 may have hung up on the handshake by chance, so it gets another try.
    // Silence is no chance, and it costs seconds each time.
    const bool advertises = (peer.version().services & wire::service::p2p_v2) != 0;
    if (named() && !peer.link().encrypted && (!advertises || silent_.contains(peer.dialled())))
        unencrypted_.insert(peer.dialled());
    source_->on_ready(peer.id(), peer.version().services, now);
    if (source_->is_surplus(peer.id())) peer.drop(Outcome::dropped, "enough peers are connected");
    return peer.ready();
}

std::optional<Ending> Connector::close(const Peer& peer, std::vector<Action>& actions, Now now) {
    actions.emplace_back(action::Close{peer.id()});
    Ending ending = peer.ending().value();
    if (peer.ignores_encryption()) {
        if (routing_.encryption == Encryption::prefer) {
            if (named() && peer.timed_out()) silent_.insert(peer.dialled());
            dial({source_->redial(peer.id()), peer.dialled()}, false, actions, now.steady);
            return std::nullopt;
        }
        // A stranger is not marked in the book, as a later run may not require encryption.
        if (named()) ending.outcome = Outcome::unsuitable;
        ending.reason = fmt::format(
            "encryption is required, and it did not answer the BIP324 handshake: {}; "
            "that takes Bitcoin Core 26 or later with -v2transport=1",
            ending.reason);
    }
    if (named() && peer.version().services != 0) answered_.insert(peer.dialled());
    if (named() && peer.spurned_greeting() && !answered_.contains(peer.dialled())) {
        ending.reason += on_being_spurned(network_, peer.dialled().port);
    }
    source_->on_ended(peer.id(), ending.outcome, peer.version().services, ending.reason, now);
    return ending;
}

}  // namespace petal::p2p
