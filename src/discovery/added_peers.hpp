// Peers that the user added, beside those of another source. They are dialled first and redialled as named
// peers are, on any address, but they are strangers.
#pragma once

#include <memory>

#include "discovery/named_peers.hpp"

namespace petal::discovery {

class AddedPeers final : public PeerSource {
public:
    AddedPeers(std::vector<Endpoint> endpoints, std::unique_ptr<PeerSource> others)
        : added_(std::move(endpoints), ids_above), others_(std::move(others)) {}

    [[nodiscard]] std::vector<Action> advance(Now now) override;
    [[nodiscard]] Instant next_deadline() const override;
    [[nodiscard]] DialInfo dial_info(PeerId peer) const override;
    [[nodiscard]] PeerId redial(PeerId peer) override { return source_of(peer).redial(peer); }

    void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                     Now now) override {
        others_->on_resolved(name, addresses, now);
    }
    void on_ready(PeerId peer, std::uint64_t services, Now now) override {
        source_of(peer).on_ready(peer, services, now);
    }
    [[nodiscard]] bool is_surplus(PeerId peer) const override { return others_->is_surplus(peer); }
    void on_useful(PeerId peer) override { source_of(peer).on_useful(peer); }
    void on_ended(PeerId peer, Outcome outcome, std::uint64_t services, const std::string& reason,
                  Now now) override {
        source_of(peer).on_ended(peer, outcome, services, reason, now);
    }
    void on_addresses(PeerId from, std::span<const wire::NetAddress> addresses, Now now) override;

    [[nodiscard]] bool wants_addresses() const override { return others_->wants_addresses(); }
    void want_another(bool wanted) override;
    [[nodiscard]] bool exhausted() const override { return added_.exhausted() && others_->exhausted(); }
    [[nodiscard]] std::string waiting_for() const override;

private:
    /// Far above the other source's ids, and within the 32 bits that a broadcast's ids have.
    static constexpr std::uint64_t ids_above = 1U << 31;

    [[nodiscard]] static bool is_added(PeerId peer) { return static_cast<std::uint64_t>(peer) > ids_above; }
    [[nodiscard]] PeerSource& source_of(PeerId peer) { return is_added(peer) ? added_ : *others_; }

    NamedPeers added_;
    std::unique_ptr<PeerSource> others_;
};

}  // namespace petal::discovery
