// The seam between protocol logic and sockets. A machine is told what happened and answers with what to do;
// the Asio driver and the simulator each carry that out.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"
#include "petal/endpoint.hpp"

namespace petal {

/// Names one connection. The machine picks it, and never uses it for another.
enum class PeerId : std::uint64_t {};

namespace action {

/// Answered by `on_connected` or `on_closed`. The machine keeps the deadline, and enforces it with `Close`.
struct Dial {
    PeerId peer;
    Endpoint endpoint;
};

struct Send {
    PeerId peer;
    Bytes bytes;
};

/// Ends a connection or a dial at once. Nothing more is reported of it.
struct Close {
    PeerId peer;
};

/// Answered by `on_resolved`, if ever.
struct Resolve {
    std::string name;
};

}  // namespace action

using Action = std::variant<action::Dial, action::Send, action::Close, action::Resolve>;

class Machine {
public:
    virtual ~Machine() = default;

    /// `remote` is the numeric address that was reached, where that is known, and else the one dialled.
    virtual void on_connected(PeerId peer, const Endpoint& remote, Now now) = 0;
    virtual void on_bytes(PeerId peer, ByteView bytes, Now now) = 0;
    /// The dial failed, or the connection ended other than by `Close`.
    virtual void on_closed(PeerId peer, const std::string& reason, Now now) = 0;
    virtual void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                             Now now) = 0;

    /// Called first of all, after every input, and when `next_deadline` has come.
    [[nodiscard]] virtual std::vector<Action> advance(Now now) = 0;
    [[nodiscard]] virtual Instant next_deadline() const = 0;
    /// Once true, the driver closes everything and calls nothing more.
    [[nodiscard]] virtual bool finished() const = 0;
};

}  // namespace petal
