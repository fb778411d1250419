#include "discovery/added_peers.hpp"

#include <algorithm>

namespace petal::discovery {

std::vector<Action> AddedPeers::advance(Now now) {
    std::vector<Action> actions = added_.advance(now);
    for (Action& action : others_->advance(now)) actions.push_back(std::move(action));
    return actions;
}

Instant AddedPeers::next_deadline() const {
    return std::min(added_.next_deadline(), others_->next_deadline());
}

DialInfo AddedPeers::dial_info(PeerId peer) const {
    return is_added(peer) ? DialInfo{} : others_->dial_info(peer);
}

void AddedPeers::on_addresses(PeerId from, std::span<const wire::NetAddress> addresses, Now now) {
    others_->on_addresses(is_added(from) ? added_peer : from, addresses, now);
}

void AddedPeers::want_another(bool wanted) {
    added_.want_another(wanted);
    others_->want_another(wanted);
}

std::string AddedPeers::waiting_for() const {
    return added_.waiting_for() + ", or " + others_->waiting_for();
}

}  // namespace petal::discovery
