// Plain blocking TCP sockets on loopback addresses, for the far end of a test's connection.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "petal/bytes.hpp"
#include "petal/endpoint.hpp"

namespace petal::test {

/// Failures throw, and so does any call that has waited 30 seconds.
class Socket {
public:
    /// Holds a port, and refuses connections to it until `listen`. Port 0 picks a free one.
    [[nodiscard]] static Socket bound(const Endpoint& local = {"127.0.0.1", 0});
    [[nodiscard]] static Socket listening(const Endpoint& local = {"127.0.0.1", 0});
    [[nodiscard]] static Socket connected(const Endpoint& remote);
    [[nodiscard]] static bool has_ipv6();

    explicit Socket(int descriptor);
    Socket(Socket&& other) noexcept : descriptor_(other.release()) {}
    Socket& operator=(Socket&&) = delete;
    ~Socket();

    void listen(int backlog) const;
    [[nodiscard]] Socket accept() const;
    [[nodiscard]] Endpoint local() const;

    /// False if the other end has gone.
    bool write(ByteView bytes) const;
    /// At most this many bytes, and none once the other end has gone.
    [[nodiscard]] Bytes read_some(std::size_t limit = 65536) const;
    /// Everything until the other end goes.
    [[nodiscard]] Bytes read_all() const;

    int release() { return std::exchange(descriptor_, -1); }

private:
    int descriptor_;
};

}  // namespace petal::test
