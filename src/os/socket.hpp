// What the driver needs of the operating system beyond Asio.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "petal/endpoint.hpp"

namespace petal::os {

/// Owns a file descriptor, which it keeps from child processes.
class Descriptor {
public:
    explicit Descriptor(int descriptor);
    Descriptor(Descriptor&& other) noexcept : descriptor_(other.release()) {}
    Descriptor& operator=(Descriptor&&) = delete;
    ~Descriptor();

    [[nodiscard]] int get() const { return descriptor_; }
    int release() { return std::exchange(descriptor_, -1); }

private:
    int descriptor_;
};

/// An unconnected TCP socket of this address family.
[[nodiscard]] Result<Descriptor> open_socket(int family);

/// RFC 6761
[[nodiscard]] inline std::vector<std::string> localhost_addresses() {
    return {"127.0.0.1", "::1"};
}

/// A `Resolver` on `getaddrinfo`. `localhost` is both loopback addresses, whatever the hosts file says.
[[nodiscard]] Result<std::vector<std::string>> system_resolver(const std::string& name);

/// An `errno` value in plain words.
[[nodiscard]] std::string describe_errno(int code);

}  // namespace petal::os
