// The listening end of a connection, which speaks whichever framing the caller opens with.
#pragma once

#include <memory>
#include <vector>

#include "base/time.hpp"
#include "wire/transport.hpp"

namespace petal::wire {

/// Needs `crypto::has_ellswift`. It says nothing until the caller's first 16 bytes have come. If they open a
/// v1 `version` message, of any network, it is a `V1Transport` from then on, and otherwise a `V2Transport`.
class Responder final : public Transport {
public:
    Responder(const Magic& magic, Random random) : magic_(magic), random_(std::move(random)) {}

    void receive(ByteView bytes) override;
    [[nodiscard]] Result<std::optional<Message>> next() override;
    [[nodiscard]] std::size_t buffered() const override;
    void send(const Message& message) override;
    [[nodiscard]] Bytes take_output() override;

private:
    Magic magic_;
    Random random_;
    std::unique_ptr<Transport> chosen_;
    /// Both wait for the choice.
    Bytes opening_;
    std::vector<Message> unsent_;
};

}  // namespace petal::wire
