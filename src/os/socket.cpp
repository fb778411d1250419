#include "os/socket.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

namespace petal::os {
namespace {

std::string as_reason(std::string sentence) {
    if (!sentence.empty() && sentence[0] >= 'A' && sentence[0] <= 'Z') sentence[0] += 'a' - 'A';
    return sentence;
}

}  // namespace

Descriptor::Descriptor(int descriptor) : descriptor_(descriptor) {
    ::fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
#ifdef SO_NOSIGPIPE  // Elsewhere Asio passes MSG_NOSIGNAL with each write.
    const int on = 1;
    ::setsockopt(descriptor_, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
}

Descriptor::~Descriptor() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

Result<Descriptor> open_socket(int family) {
#ifdef SOCK_CLOEXEC  // Leaves no moment in which another thread could start a child.
    const int descriptor = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
#else
    const int descriptor = ::socket(family, SOCK_STREAM, 0);
#endif
    if (descriptor < 0) return fail(ErrorCode::network, "cannot open a socket: " + describe_errno(errno));
    return Descriptor(descriptor);
}

Result<std::vector<std::string>> system_resolver(const std::string& name) {
    if (name == "localhost") return localhost_addresses();

    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    if (const int status = ::getaddrinfo(name.c_str(), nullptr, &hints, &first); status != 0) {
        return fail(ErrorCode::network,
                    status == EAI_SYSTEM ? describe_errno(errno) : as_reason(::gai_strerror(status)));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);

    std::vector<std::string> addresses;
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        std::array<char, NI_MAXHOST> text{};
        if (::getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                          NI_NUMERICHOST) == 0 &&
            std::find(addresses.begin(), addresses.end(), text.data()) == addresses.end()) {
            addresses.emplace_back(text.data());
        }
    }
    return addresses;
}

std::string describe_errno(int code) {
    if (code == ECONNRESET || code == EPIPE) return "the peer closed the connection abruptly";
    return as_reason(std::generic_category().message(code));
}

}  // namespace petal::os
