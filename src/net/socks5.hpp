// Asking a SOCKS5 proxy for a connection (RFC 1928 and RFC 1929), with no socket.
#pragma once

#include <string_view>

#include "base/time.hpp"
#include "petal/bytes.hpp"
#include "petal/endpoint.hpp"

namespace petal::net {

/// Reads `HOST:PORT`. The host must be an IP address or `localhost`, as any other would need a lookup.
[[nodiscard]] Result<Endpoint> parse_proxy(std::string_view text);

/// The target's host always goes as a name, for the proxy to resolve: Tor can be set to refuse the numeric
/// forms. Each handshake has its own random credentials, for which Tor builds a separate circuit.
class Socks5Handshake {
public:
    Socks5Handshake(Endpoint target, const Random& random);

    [[nodiscard]] const Endpoint& target() const { return target_; }
    /// All that is waiting to be written to the proxy.
    [[nodiscard]] Bytes take_output();
    /// The most that `receive` takes, so that nothing of the peer's is swallowed. Zero once connected.
    [[nodiscard]] std::size_t wanted() const { return reply_size_ - reply_.size(); }
    /// An error is fatal, and its message goes after the proxy's name.
    [[nodiscard]] Result<void> receive(ByteView bytes);

private:
    enum class Stage { method, login, verdict, address_size, address, connected };

    [[nodiscard]] Result<void> on_reply(ByteView reply);
    [[nodiscard]] Result<void> request_connection();
    void expect(Stage stage, std::size_t size);

    Endpoint target_;
    std::string credential_;
    Stage stage_ = Stage::method;
    Bytes reply_;
    std::size_t reply_size_ = 0;
    Bytes output_;
};

}  // namespace petal::net
