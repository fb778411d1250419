// The public calls that need no wallet.
#include "petal/spend.hpp"
#include "psbt/signer.hpp"

namespace petal {
namespace {

Result<SignedPsbt> sign_for(std::string_view text, std::string_view keys, std::span<const Network> networks) {
    Result<psbt::Psbt> given = psbt::Psbt::parse(text);
    if (!given) return fail(given.error());
    Result<psbt::KeyRing> ring = psbt::KeyRing::parse(keys, networks);
    if (!ring) return fail(ring.error());
    Result<psbt::Psbt> made = psbt::sign(std::move(*given), *ring);
    if (!made) return fail(made.error());
    return psbt::finalize(*made).map([&](const std::string& missing) {
        return SignedPsbt{made->text(), missing.empty(), missing};
    });
}

}  // namespace

Result<SignedPsbt> sign_psbt(std::string_view psbt, std::string_view keys, const Network& network) {
    return sign_for(psbt, keys, std::span(&network, 1));
}

Result<SignedPsbt> sign_psbt(std::string_view psbt, std::string_view keys) {
    return sign_for(psbt, keys, Network::built_in());
}

Result<Transaction> extract_transaction(std::string_view psbt_or_hex) {
    const Result<Bytes> bytes = psbt::pasted_bytes(psbt_or_hex);
    if (!bytes) return fail(bytes.error());
    if (psbt::has_magic(*bytes)) return psbt::Psbt::decode(*bytes).and_then(psbt::extract);
    return Transaction::decode(*bytes).map_error([](const Error& error) {
        return Error{error.code, "this is neither a PSBT nor a transaction: " + error.message};
    });
}

}  // namespace petal
