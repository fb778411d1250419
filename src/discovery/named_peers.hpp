// The peers that the user named, and no others.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "discovery/backoff.hpp"
#include "discovery/peer_source.hpp"

namespace petal::discovery {

/// Dials all its peers at once, and each again after its back-off, except one that has misbehaved. It is
/// exhausted when each is connected but not enough (`want_another`), or has misbehaved, been unsuitable, or
/// failed seven times in a row.
class NamedPeers final : public PeerSource {
public:
    /// Two spellings of one name or one address count as one peer.
    explicit NamedPeers(std::vector<Endpoint> endpoints, std::uint64_t ids_above = 0);

    [[nodiscard]] std::vector<Action> advance(Now now) override;
    [[nodiscard]] Instant next_deadline() const override;
    [[nodiscard]] DialInfo dial_info(PeerId) const override { return {.named = true}; }
    [[nodiscard]] PeerId redial(PeerId id) override;

    void on_resolved(const std::string&, const Result<std::vector<std::string>>&, Now) override {}
    void on_ready(PeerId id, std::uint64_t services, Now now) override;
    void on_useful(PeerId id) override;
    void on_ended(PeerId id, Outcome outcome, std::uint64_t services, const std::string& reason,
                  Now now) override;
    void on_addresses(PeerId, std::span<const wire::NetAddress>, Now) override {}

    [[nodiscard]] bool wants_addresses() const override { return false; }
    void want_another(bool wanted) override { another_wanted_ = wanted; }

    [[nodiscard]] bool exhausted() const override;
    [[nodiscard]] std::string waiting_for() const override;

private:
    struct Peer {
        Endpoint endpoint;
        Backoff backoff;
        std::string last_reason;
        /// Set from the dial until its end.
        std::optional<PeerId> id;
        bool ready = false;
        bool useful = false;
    };

    [[nodiscard]] Peer* find(PeerId id);

    std::vector<Peer> peers_;
    std::uint64_t last_id_;
    bool another_wanted_ = false;
};

}  // namespace petal::discovery
