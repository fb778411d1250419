// The public calls that need no wallet.
#include <fmt/core.h>

#include "chain/networks/other_networks.hpp"
#include "petal/spend.hpp"
#include "psbt/signer.hpp"
#include "psbt/verifier.hpp"

namespace petal {
namespace {

Result<SignedPsbt> sign_for(psbt::Psbt given, std::string_view keys, std::span<const Network> networks) {
    Result<psbt::KeyRing> ring = psbt::KeyRing::parse(keys, networks);
    if (!ring) return fail(ring.error());
    Result<psbt::Psbt> made = psbt::sign(std::move(given), *ring);
    if (!made) return fail(made.error());
    return psbt::finalize(*made).map([&](const std::string& missing) {
        return SignedPsbt{made->text(), missing.empty(), missing};
    });
}

/// Those whose kind of signature the PSBT asks for. A finished one asks for none, and so suits all.
Result<std::vector<Network>> suited_to(const psbt::Psbt& given, std::vector<Network> networks) {
    if (std::all_of(given.inputs.begin(), given.inputs.end(), psbt::is_final)) return networks;
    const std::optional<std::uint32_t> fork_id = psbt::fork_id_of(given);
    const auto suits = [&](const Network& network) { return network.payments.fork_id == fork_id; };
    const std::string ours = chain::names_of(networks);
    std::erase_if(networks, std::not_fn(suits));
    if (!networks.empty()) return networks;

    const std::string theirs = chain::names_of_networks(suits);
    return fail(ErrorCode::wrong_network,
                fmt::format("the PSBT asks for signatures with {}{}, which are not valid on {}",
                            fork_id ? fmt::format("fork ID {}", *fork_id) : "no fork ID",
                            theirs.empty() ? "" : ", as on " + theirs, ours));
}

Result<SignedPsbt> sign_on(std::string_view text, std::string_view keys, std::vector<Network> networks) {
    Result<psbt::Psbt> given = psbt::Psbt::parse(text);
    if (!given) return fail(given.error());
    return suited_to(*given, std::move(networks)).and_then([&](const std::vector<Network>& suited) {
        return sign_for(std::move(*given), keys, suited);
    });
}

}  // namespace

Result<SignedPsbt> sign_psbt(std::string_view psbt, std::string_view keys, const Network& network) {
    return sign_on(psbt, keys, {network});
}

Result<SignedPsbt> sign_psbt(std::string_view psbt, std::string_view keys) {
    return sign_on(psbt, keys, Network::built_in());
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
