// What the files that call libsecp256k1 share. Nothing outside this module includes it.
#pragma once

#include <memory>
#include <stdexcept>

#include <secp256k1.h>

#include "crypto/random.hpp"

namespace petal::crypto {

/// For calls that cannot fail on valid keys.
inline void expect_success(int result) {
    if (result != 1) throw std::logic_error("libsecp256k1 refused a valid key");
}

/// Blinded against side channels, then only read, so all threads share it.
inline const secp256k1_context* context() {
    using Context = std::unique_ptr<secp256k1_context, void (*)(secp256k1_context*)>;
    static const Context shared = [] {
        Context made(secp256k1_context_create(SECP256K1_CONTEXT_NONE), secp256k1_context_destroy);
        expect_success(secp256k1_context_randomize(made.get(), random_hash().data()));
        return made;
    }();
    return shared.get();
}

}  // namespace petal::crypto
