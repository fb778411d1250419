#include "crypto/ellswift.hpp"

#include <memory>
#include <stdexcept>

#ifdef PETAL_HAS_ELLSWIFT
#include <secp256k1_ellswift.h>

#include "crypto/random.hpp"
#endif

namespace petal::crypto {

#ifdef PETAL_HAS_ELLSWIFT

bool has_ellswift() {
    return true;
}

EllSwiftKey ellswift_public_key(const SecretKey& secret, const Hash256& entropy) {
    const std::unique_ptr<secp256k1_context, void (*)(secp256k1_context*)> context(
        secp256k1_context_create(SECP256K1_CONTEXT_NONE), secp256k1_context_destroy);
    EllSwiftKey key;
    // The blinding guards against side channels, and has no effect on the result.
    if (secp256k1_context_randomize(context.get(), random_hash().data()) != 1 ||
        secp256k1_ellswift_create(context.get(), key.data(), secret.bytes().data(), entropy.data()) != 1) {
        throw std::logic_error("libsecp256k1 refused a valid key");
    }
    return key;
}

Hash256 ellswift_shared_secret(const SecretKey& secret, const EllSwiftKey& ours, const EllSwiftKey& theirs,
                               bool initiating) {
    Hash256 shared;
    if (secp256k1_ellswift_xdh(secp256k1_context_static, shared.data(), (initiating ? ours : theirs).data(),
                               (initiating ? theirs : ours).data(), secret.bytes().data(), initiating ? 0 : 1,
                               secp256k1_ellswift_xdh_hash_function_bip324, nullptr) != 1) {
        throw std::logic_error("libsecp256k1 refused a valid key");
    }
    return shared;
}

#else

bool has_ellswift() {
    return false;
}

EllSwiftKey ellswift_public_key(const SecretKey&, const Hash256&) {
    throw std::logic_error("this build has no ElligatorSwift");
}

Hash256 ellswift_shared_secret(const SecretKey&, const EllSwiftKey&, const EllSwiftKey&, bool) {
    throw std::logic_error("this build has no ElligatorSwift");
}

#endif

}  // namespace petal::crypto
