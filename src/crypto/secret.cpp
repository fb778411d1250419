#include "crypto/secret.hpp"

#include <openssl/crypto.h>

namespace petal::crypto {

void wipe(std::span<std::uint8_t> bytes) {
    if (!bytes.empty()) OPENSSL_cleanse(bytes.data(), bytes.size());
}

}  // namespace petal::crypto
