#include "crypto/signature.hpp"

#include <cstring>

#include <secp256k1_schnorrsig.h>

#include "crypto/curve_context.hpp"
#include "crypto/secret.hpp"

namespace petal::crypto {
namespace {

constexpr std::size_t max_der_size = 72;

bool has_low_r(const secp256k1_ecdsa_signature& signature) {
    std::array<std::uint8_t, 64> compact;
    expect_success(secp256k1_ecdsa_signature_serialize_compact(context(), compact.data(), &signature));
    return compact[0] < 0x80;
}

Bytes to_der(const secp256k1_ecdsa_signature& signature) {
    Bytes der(max_der_size);
    std::size_t size = der.size();
    expect_success(secp256k1_ecdsa_signature_serialize_der(context(), der.data(), &size, &signature));
    der.resize(size);
    return der;
}

}  // namespace

Bytes sign_ecdsa(const SecretKey& key, const Hash256& digest) {
    secp256k1_ecdsa_signature signature;
    for (std::uint32_t attempt = 0;; ++attempt) {
        Hash256 extra{};
        std::memcpy(extra.data(), &attempt, sizeof(attempt));
        expect_success(secp256k1_ecdsa_sign(context(), &signature, digest.data(), key.bytes().data(),
                                            secp256k1_nonce_function_rfc6979,
                                            attempt == 0 ? nullptr : extra.data()));
        if (has_low_r(signature)) return to_der(signature);
    }
}

bool verify_ecdsa(ByteView public_key, const Hash256& digest, ByteView signature) {
    secp256k1_pubkey point;
    secp256k1_ecdsa_signature parsed;
    return !public_key.empty() && !signature.empty() &&
           secp256k1_ec_pubkey_parse(context(), &point, public_key.data(), public_key.size()) == 1 &&
           secp256k1_ecdsa_signature_parse_der(context(), &parsed, signature.data(), signature.size()) == 1 &&
           secp256k1_ecdsa_verify(context(), &parsed, digest.data(), &point) == 1;
}

SchnorrSignature sign_schnorr(const SecretKey& key, ByteView message, const Hash256& entropy) {
    secp256k1_keypair pair;
    const WipeOnExit wipe_pair(pair.data);
    expect_success(secp256k1_keypair_create(context(), &pair, key.bytes().data()));
    Hash256 auxiliary = entropy;
    secp256k1_schnorrsig_extraparams parameters = SECP256K1_SCHNORRSIG_EXTRAPARAMS_INIT;
    parameters.ndata = auxiliary.data();
    SchnorrSignature signature;
    expect_success(secp256k1_schnorrsig_sign_custom(context(), signature.data(), message.data(),
                                                    message.size(), &pair, &parameters));
    return signature;
}

bool verify_schnorr(ByteView x_only_key, ByteView message, ByteView signature) {
    secp256k1_xonly_pubkey point;
    return x_only_key.size() == 32 && signature.size() == sizeof(SchnorrSignature) &&
           secp256k1_xonly_pubkey_parse(context(), &point, x_only_key.data()) == 1 &&
           secp256k1_schnorrsig_verify(context(), signature.data(), message.data(), message.size(), &point) ==
               1;
}

}  // namespace petal::crypto
