#include "crypto/random.hpp"

#include <stdexcept>

#include <openssl/rand.h>

#include "base/codec.hpp"

namespace petal::crypto {

Hash256 random_hash() {
    Hash256 bytes;
    if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
        throw std::runtime_error("the system's random number generator failed");
    }
    return bytes;
}

std::uint64_t random_u64() {
    return Reader(random_hash()).integer<std::uint64_t>();
}

}  // namespace petal::crypto
