// HMAC-SHA512 of many messages under one key.
#pragma once

#include <memory>

#include "crypto/hash.hpp"

namespace petal::crypto {

/// Hashes the key once, after which a short message takes a fifth of the time of `hmac_sha512`, and no lock.
/// Immutable, so threads may share it.
class KeyedHmac512 {
public:
    explicit KeyedHmac512(const Hash256& key);

    /// Of the parts, joined.
    [[nodiscard]] Hash512 of(std::initializer_list<ByteView> parts) const;

private:
    struct States;
    std::shared_ptr<const States> states_;
};

}  // namespace petal::crypto
