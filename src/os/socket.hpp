// Socket handles that no child process inherits.
#pragma once

#include <utility>

#include "petal/result.hpp"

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

}  // namespace petal::os
