// A loopback node's end of one connection, with no socket.
#pragma once

#include <algorithm>
#include <memory>

#include "loopback/session.hpp"
#include "p2p/peer.hpp"
#include "support/data.hpp"

namespace petal::test {

using loopback::Messages;

inline constexpr Now test_start{Instant{std::chrono::hours(1)},
                                UnixTime{std::chrono::seconds(1'800'000'000)}};

[[nodiscard]] inline Now operator+(Now now, Duration time) {
    return {now.steady + time, now.wall + std::chrono::floor<std::chrono::seconds>(time)};
}

class FarEnd {
public:
    /// The chain must outlive it.
    explicit FarEnd(const loopback::Chain& chain, loopback::Session::Options options = {})
        : session(std::move(options)), chain_(chain), transport_(chain.network().magic) {}

    /// Takes bytes from the client, and returns the node's answers.
    [[nodiscard]] Messages answer(ByteView bytes) {
        Messages answers;
        transport_.receive(bytes);
        while (std::optional<wire::Message> message = must(transport_.next())) {
            for (wire::Message& answer : session.handle(chain_, *message))
                answers.push_back(std::move(answer));
            received_.push_back(std::move(*message));
        }
        return answers;
    }

    [[nodiscard]] Bytes frame(const Messages& messages) {
        for (const wire::Message& message : messages) transport_.send(message);
        return transport_.take_output();
    }

    template <typename Kind>
    [[nodiscard]] std::vector<Kind> received() const {
        std::vector<Kind> found;
        for (const wire::Message& message : received_) {
            if (const auto* one = std::get_if<Kind>(&message)) found.push_back(*one);
        }
        return found;
    }

    loopback::Session session;

private:
    const loopback::Chain& chain_;
    wire::V1Transport transport_;
    Messages received_;
};

/// A peer that has finished its handshake, and the node at its other end.
struct ReadyPeer {
    ReadyPeer(std::uint16_t number, const loopback::Chain& chain, loopback::Session::Options options = {},
              p2p::Trust trust = p2p::Trust::named)
        : peer(PeerId{number}, {"127.0.0.1", number}, chain.network(), {}, test_start.steady,
               {.trust = trust, .filter_recipients = p2p::FilterRecipients::named_peers}),
          node(chain, std::move(options)) {
        peer.on_connected(peer.dialled(), number, test_start);
        for (Messages greeting = answers(); !greeting.empty(); greeting = answers()) {
            peer.receive(node.frame(greeting), test_start.steady);
            while (peer.next(test_start.steady)) continue;
        }
    }

    /// The node's answers to all that has been queued on the peer.
    [[nodiscard]] Messages answers() { return node.answer(peer.take_output()); }

    p2p::Peer peer;
    FarEnd node;
};

}  // namespace petal::test
