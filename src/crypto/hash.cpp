#include "crypto/hash.hpp"

#include <new>

// OpenSSL 3 deprecates its direct digest calls, but they hash a header in 60% of the time that EVP takes.
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/ripemd.h>
#include <openssl/sha.h>

namespace petal::crypto {
namespace {

Hash256 finish_sha256(SHA256_CTX& context, std::initializer_list<ByteView> parts) {
    for (const ByteView part : parts) SHA256_Update(&context, part.data(), part.size());
    Hash256 digest;
    SHA256_Final(digest.data(), &context);
    return digest;
}

template <typename Digest>
Digest hmac(const EVP_MD* function, ByteView key, ByteView data) {
    Digest digest;
    // With valid arguments, OpenSSL fails only to allocate.
    if (HMAC(function, key.data(), static_cast<int>(key.size()), data.data(), data.size(), digest.data(),
             nullptr) == nullptr) {
        throw std::bad_alloc();
    }
    return digest;
}

}  // namespace

Hash256 sha256(std::initializer_list<ByteView> parts) {
    SHA256_CTX context;
    SHA256_Init(&context);
    return finish_sha256(context, parts);
}

Hash256 sha256(ByteView data) {
    return sha256({data});
}

Hash256 sha256d(std::initializer_list<ByteView> parts) {
    return sha256(sha256(parts));
}

Hash256 sha256d(ByteView data) {
    return sha256(sha256(data));
}

Hash160 hash160(ByteView data) {
    const Hash256 inner = sha256(data);
    RIPEMD160_CTX context;
    RIPEMD160_Init(&context);
    RIPEMD160_Update(&context, inner.data(), inner.size());
    Hash160 digest;
    RIPEMD160_Final(digest.data(), &context);
    return digest;
}

Hash256 tagged_hash(std::string_view tag, std::initializer_list<ByteView> parts) {
    const Hash256 tag_hash = sha256(bytes_of(tag));
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, tag_hash.data(), tag_hash.size());
    SHA256_Update(&context, tag_hash.data(), tag_hash.size());
    return finish_sha256(context, parts);
}

Hash256 sha3_256(ByteView data) {
    Hash256 digest;
    if (EVP_Digest(data.data(), data.size(), digest.data(), nullptr, EVP_sha3_256(), nullptr) != 1)
        throw std::bad_alloc();
    return digest;
}

Hash256 hmac_sha256(ByteView key, ByteView data) {
    return hmac<Hash256>(EVP_sha256(), key, data);
}

Hash512 hmac_sha512(ByteView key, ByteView data) {
    return hmac<Hash512>(EVP_sha512(), key, data);
}

Hash256 scrypt_1024(ByteView data) {
    Hash256 digest;
    if (EVP_PBE_scrypt(reinterpret_cast<const char*>(data.data()), data.size(), data.data(), data.size(),
                       1024, 1, 1, 0, digest.data(), digest.size()) != 1) {
        throw std::bad_alloc();
    }
    return digest;
}

}  // namespace petal::crypto
