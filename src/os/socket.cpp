#include "os/socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "os/error_text.hpp"

namespace petal::os {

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

}  // namespace petal::os
