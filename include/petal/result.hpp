// How Petal reports failure. Bad input, a bad peer and a full disk are values; only allocation failure
// throws.
#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace petal {

/// What kind of thing went wrong, for code to branch on.
enum class ErrorCode {
    invalid_argument,  ///< The caller's or the user's input is wrong.
    malformed,         ///< Bytes do not decode, or pass a stated limit.
    invalid_proof,     ///< A Merkle proof does not hold.
    ambiguous_proof,   ///< It holds, but may have been forged one level too deep. Only the whole block can
                       ///< tell.
    invalid_header,    ///< A header breaks the network's rules.
    wrong_network,     ///< A key, address, wallet or peer belongs to another network.
    not_found,
    already_exists,
    busy,          ///< Another client is syncing this wallet.
    storage,       ///< The disk refused a read or a write. What was committed is intact.
    damaged,       ///< The wallet's file is not as Petal wrote it.
    newer_format,  ///< A later Petal wrote this wallet. It is left untouched.
    network,       ///< No peer could do the job.
    timed_out,
    unsupported,
    insufficient_funds,
    fee_too_high,  ///< The fee looks like a mistake. The caller may allow it.
    data_limit,    ///< Going on would use more data than is allowed. What was scanned is kept.
};

struct Error {
    ErrorCode code;
    /// For people: names the cause and, where there is one, the remedy. Never holds a private key.
    std::string message;
};

template <typename T>
using Result = tl::expected<T, Error>;

[[nodiscard]] inline tl::unexpected<Error> fail(ErrorCode code, std::string message) {
    return tl::unexpected<Error>(Error{code, std::move(message)});
}

[[nodiscard]] inline tl::unexpected<Error> fail(Error error) {
    return tl::unexpected<Error>(std::move(error));
}

}  // namespace petal
