// Keeping secrets out of freed memory.
#pragma once

#include <cstdint>
#include <span>

namespace petal::crypto {

/// Zeroes the bytes in a way that the compiler cannot drop.
void wipe(std::span<std::uint8_t> bytes);

/// Wipes a buffer when the scope ends. Declare it after the buffer, which must not move meanwhile.
class WipeOnExit {
public:
    explicit WipeOnExit(std::span<std::uint8_t> bytes) : bytes_(bytes) {}
    WipeOnExit(const WipeOnExit&) = delete;
    WipeOnExit& operator=(const WipeOnExit&) = delete;
    ~WipeOnExit() { wipe(bytes_); }

private:
    std::span<std::uint8_t> bytes_;
};

}  // namespace petal::crypto
