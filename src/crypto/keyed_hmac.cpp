#include "crypto/keyed_hmac.hpp"

#include <algorithm>

// Only the direct digest calls have a state that can be copied without allocating.
#include <openssl/crypto.h>
#include <openssl/sha.h>

namespace petal::crypto {
namespace {

// RFC 2104
constexpr std::uint8_t inner_pad = 0x36;
constexpr std::uint8_t outer_pad = 0x5c;

SHA512_CTX state_after_key(const Hash256& key, std::uint8_t pad) {
    std::array<std::uint8_t, SHA512_CBLOCK> block{};
    std::copy(key.begin(), key.end(), block.begin());
    for (std::uint8_t& byte : block) byte ^= pad;
    SHA512_CTX state;
    SHA512_Init(&state);
    SHA512_Update(&state, block.data(), block.size());
    return state;
}

}  // namespace

struct KeyedHmac512::States {
    SHA512_CTX inner;
    SHA512_CTX outer;
};

KeyedHmac512::KeyedHmac512(const Hash256& key)
    : states_(std::make_shared<States>(
          States{state_after_key(key, inner_pad), state_after_key(key, outer_pad)})) {}

Hash512 KeyedHmac512::of(std::initializer_list<ByteView> parts) const {
    States states = *states_;
    Hash512 digest;
    for (const ByteView part : parts) SHA512_Update(&states.inner, part.data(), part.size());
    SHA512_Final(digest.data(), &states.inner);
    SHA512_Update(&states.outer, digest.data(), digest.size());
    SHA512_Final(digest.data(), &states.outer);
    OPENSSL_cleanse(&states, sizeof states);  // The message may be a private key.
    return digest;
}

}  // namespace petal::crypto
