// Whom to dial. A `PeerManager` owns connections and handshakes; a source picks the peers and hears how each
// went.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/machine.hpp"
#include "wire/messages.hpp"

namespace petal::discovery {

enum class Outcome {
    unreachable,  ///< The dial or the handshake failed.
    unsuitable,   ///< It lacks the service, or is on another chain.
    dropped,      ///< The connection ended after the handshake.
    misbehaved,
};

/// How connections are made.
struct Reachability {
    /// Through a proxy: onion addresses can be reached, and no name may be looked up.
    bool proxied = false;
    /// Peers that lack BIP324 are of no use.
    bool encrypted_only = false;
};

/// What the source knows of a peer that it has just dialled.
struct DialInfo {
    /// The user or the app chose it.
    bool named = false;
    /// False if it is said to lack BIP324.
    bool may_encrypt = true;
    /// It is to be asked for addresses, told nothing, and closed. It is never ready.
    bool addresses_only = false;
};

/// A single address is usually just the node announcing itself.
[[nodiscard]] inline bool answers_getaddr(std::span<const wire::NetAddress> addresses) {
    return addresses.size() > 1;
}

/// As the sender of addresses, it stands for any peer that the user added.
inline constexpr PeerId added_peer{0};

/// Does no I/O and reads no clock. Inputs that name an unknown peer or lookup are ignored.
class PeerSource {
public:
    virtual ~PeerSource() = default;

    /// Call it after every input and at `next_deadline`. Gives only `action::Dial` and `action::Resolve`, and
    /// allots the `PeerId`s. The caller keeps the deadlines of dials and handshakes.
    [[nodiscard]] virtual std::vector<Action> advance(Now now) = 0;
    /// As of the last `advance`, and always later than it.
    [[nodiscard]] virtual Instant next_deadline() const = 0;

    [[nodiscard]] virtual DialInfo dial_info(PeerId peer) const = 0;
    /// Gives a new id to a peer that is not ready and is being dialled again at once. Both dials count as
    /// one.
    [[nodiscard]] virtual PeerId redial(PeerId peer) = 0;

    virtual void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                             Now now) = 0;
    /// The handshake is done, and the peer offers what is needed.
    virtual void on_ready(PeerId peer, std::uint64_t services, Now now) = 0;
    /// Ask after `on_ready`. True if more probes succeeded than were needed: close this one, and report it as
    /// `dropped`. It is remembered for later, and the drop is not held against it.
    [[nodiscard]] virtual bool is_surplus(PeerId /*peer*/) const { return false; }
    /// The peer made real progress, which resets its back-off. Cheap enough to call for every message.
    virtual void on_useful(PeerId peer) = 0;
    /// Exactly once for each `Dial`. `services` is 0 if unknown, and `reason` is already printable.
    virtual void on_ended(PeerId peer, Outcome outcome, std::uint64_t services, const std::string& reason,
                          Now now) = 0;
    virtual void on_addresses(PeerId from, std::span<const wire::NetAddress> addresses, Now now) = 0;

    /// Whether a new peer should be sent `getaddr`.
    [[nodiscard]] virtual bool wants_addresses() const = 0;
    /// While true, the present peers cannot serve what is needed, so the source goes past its usual number.
    virtual void want_another(bool wanted) = 0;

    /// Nothing is left that is worth waiting for, so a one-shot sync should fail. Ask after `advance`.
    /// The source still retries, for a caller that carries on.
    [[nodiscard]] virtual bool exhausted() const = 0;
    /// Names what is awaited, and the last cause of failure.
    [[nodiscard]] virtual std::string waiting_for() const = 0;
};

}  // namespace petal::discovery
