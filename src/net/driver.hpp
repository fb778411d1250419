// Carries out a machine's actions on real sockets and the real clock. It knows nothing of Bitcoin.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "base/machine.hpp"

namespace petal::net {

/// A peer that leaves more than this unsent, beyond what the kernel holds, is reported closed.
inline constexpr std::size_t max_unsent_bytes = 2 * 1024 * 1024;
/// The most bytes in one `on_bytes`. Other peers and the timer get their turn between two of them.
inline constexpr std::size_t max_read_bytes = 256 * 1024;
/// The most threads that lookups may hold, and the most that the dialer may. Further calls wait their turn.
inline constexpr std::size_t max_blocking_calls = 16;

/// A SOCKS5 proxy.
struct Proxy {
    /// As `parse_proxy` gives it.
    Endpoint address;
    /// For each connection's credentials.
    Random random;
};

/// A name's addresses are tried in turn, IPv6 and IPv4 alternating, and one that does not answer is raced
/// against the next (RFC 8305). With a dialer, every dial goes to it and no peer's name is resolved. With a
/// proxy, nothing else is dialled, neither hook is called, and every lookup fails. With neither, an onion
/// address is refused.
///
/// Lookups and the dialer run on detached threads, so nothing ever waits for one; a result that comes too
/// late is dropped, and its socket closed. The machine is called on the thread of `run` alone.
class Driver {
public:
    /// An empty resolver means the system's, and an empty dialer plain TCP.
    explicit Driver(Resolver resolver = {}, Dialer dialer = {}, std::optional<Proxy> proxy = {});
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    /// `run` must have returned.
    ~Driver();

    /// Runs on the calling thread until the machine has finished or `stop` is called, and closes every
    /// connection before it returns or passes on an exception from the machine. What the machine sends just
    /// before a close is written if the kernel has room for it. Throws `std::runtime_error` if the system has
    /// no file descriptors for an event loop. One call at a time.
    void run(Machine& machine);

    /// Makes the current `run`, and any later one, return promptly. Any thread may call it, and so may the
    /// machine; a signal handler may not.
    void stop();

    [[nodiscard]] static Now now();

private:
    struct Shared;
    std::unique_ptr<Shared> shared_;
    /// Shared with their threads, so that every call goes to the one object that the app gave.
    std::shared_ptr<const Resolver> resolver_;
    /// Null for plain TCP.
    std::shared_ptr<const Dialer> dialer_;
    std::optional<Proxy> proxy_;
};

}  // namespace petal::net
