#include "support/socket.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

namespace petal::test {
namespace {

template <typename T>
T check(T result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return result;
}

/// Opens a socket and applies `bind` or `connect` to it.
Socket open_at(const Endpoint& endpoint, int (*attach)(int, const sockaddr*, socklen_t)) {
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* address = nullptr;
    if (::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &address) != 0) {
        throw std::runtime_error(endpoint.host + " is not a numeric address");
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(address, ::freeaddrinfo);
    const int descriptor = check(::socket(address->ai_family, SOCK_STREAM, 0), "socket");
    Socket socket(descriptor);
    check(attach(descriptor, address->ai_addr, address->ai_addrlen), endpoint.text().c_str());
    return socket;
}

}  // namespace

Socket Socket::bound(const Endpoint& local) {
    return open_at(local, ::bind);
}

Socket Socket::listening(const Endpoint& local) {
    Socket socket = bound(local);
    socket.listen(SOMAXCONN);
    return socket;
}

Socket Socket::connected(const Endpoint& remote) {
    return open_at(remote, ::connect);
}

bool Socket::has_ipv6() {
    try {
        return bound({"::1", 0}).local().port != 0;
    } catch (const std::system_error&) {
        return false;
    }
}

Socket::Socket(int descriptor) : descriptor_(descriptor) {
    const timeval patience{30, 0};
    ::setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ::setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    ::fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
}

Socket::~Socket() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

void Socket::listen(int backlog) const {
    check(::listen(descriptor_, backlog), "listen");
}

Socket Socket::accept() const {
    return Socket(check(::accept(descriptor_, nullptr, nullptr), "accept"));
}

Endpoint Socket::local() const {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    check(::getsockname(descriptor_, address, &size), "getsockname");
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    check(::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                        NI_NUMERICHOST | NI_NUMERICSERV),
          "getnameinfo");
    return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

bool Socket::write(ByteView bytes) const {
    while (!bytes.empty()) {
        const ssize_t size = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (size < 0 && (errno == EPIPE || errno == ECONNRESET)) return false;
        bytes = bytes.subspan(check(size, "send"));
    }
    return true;
}

Bytes Socket::read_some(std::size_t limit) const {
    Bytes bytes(limit);
    const ssize_t size = ::recv(descriptor_, bytes.data(), bytes.size(), 0);
    if (size < 0 && errno == ECONNRESET) return {};
    bytes.resize(check(size, "recv"));
    return bytes;
}

Bytes Socket::read_all() const {
    Bytes all;
    for (Bytes part = read_some(); !part.empty(); part = read_some())
        all.insert(all.end(), part.begin(), part.end());
    return all;
}

}  // namespace petal::test
