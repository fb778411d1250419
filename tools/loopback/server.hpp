// Serves a chain over TCP on a loopback address, on a thread of its own.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "loopback/session.hpp"
#include "petal/endpoint.hpp"

namespace petal::loopback {

/// Any thread may call any method, and so may `observe` and `rewrite`. It reads from a client only when it
/// has answered all that went before, and serves no faster than the client reads. Unlike Bitcoin Core, it
/// hangs up on any message that does not decode.
class Server {
public:
    struct Options {
        Session::Options session;
        /// In 127.0.0.0/8, or `::1`.
        std::string address = "127.0.0.1";
        /// Zero picks a free one.
        std::uint16_t port = 0;
        /// Whether it speaks and advertises BIP324 beside v1, if this build can.
        bool encryption = true;

        // The hooks run on the server's thread, and must not throw.
        /// Sees each message from a client before it is answered.
        std::function<void(const wire::Message&)> observe;
        /// Gives what to send in place of each outgoing message: nothing drops it.
        std::function<Messages(wire::Message)> rewrite;
    };

    /// It is listening when this returns.
    [[nodiscard]] static Result<Server> start(Chain chain);
    [[nodiscard]] static Result<Server> start(Chain chain, Options options);

    Server(Server&&) noexcept;
    Server& operator=(Server&&) noexcept;
    /// Closes every connection, and waits for nothing but a hook that is running.
    ~Server();

    [[nodiscard]] const Endpoint& endpoint() const;

    /// Runs `change` on the calling thread with serving held back, then announces the new tip and the new
    /// mempool transactions. `change` must not call the server.
    void update(const std::function<void(Chain&)>& change);
    /// A copy of the chain as it stands.
    [[nodiscard]] Chain chain() const;
    /// Hangs up on every client, soon, and goes on listening.
    void disconnect_all();

private:
    class Impl;
    explicit Server(std::unique_ptr<Impl> impl);

    std::unique_ptr<Impl> impl_;
};

}  // namespace petal::loopback
