#include "capi/boundary.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace petal::capi {
namespace {

/// Fixed in size, so that reporting cannot itself fail.
thread_local std::array<char, 2048> last_error{};

}  // namespace

petal_code code_of(ErrorCode code) noexcept {
    switch (code) {
        case ErrorCode::invalid_argument:
            return PETAL_INVALID_ARGUMENT;
        case ErrorCode::malformed:
            return PETAL_MALFORMED;
        case ErrorCode::invalid_proof:
            return PETAL_INVALID_PROOF;
        case ErrorCode::ambiguous_proof:
            return PETAL_AMBIGUOUS_PROOF;
        case ErrorCode::invalid_header:
            return PETAL_INVALID_HEADER;
        case ErrorCode::wrong_network:
            return PETAL_WRONG_NETWORK;
        case ErrorCode::not_found:
            return PETAL_NOT_FOUND;
        case ErrorCode::already_exists:
            return PETAL_ALREADY_EXISTS;
        case ErrorCode::busy:
            return PETAL_BUSY;
        case ErrorCode::storage:
            return PETAL_STORAGE;
        case ErrorCode::damaged:
            return PETAL_DAMAGED;
        case ErrorCode::newer_format:
            return PETAL_NEWER_FORMAT;
        case ErrorCode::network:
            return PETAL_NETWORK;
        case ErrorCode::timed_out:
            return PETAL_TIMED_OUT;
        case ErrorCode::unsupported:
            return PETAL_UNSUPPORTED;
        case ErrorCode::insufficient_funds:
            return PETAL_INSUFFICIENT_FUNDS;
        case ErrorCode::fee_too_high:
            return PETAL_FEE_TOO_HIGH;
        case ErrorCode::data_limit:
            return PETAL_DATA_LIMIT;
    }
    return PETAL_INTERNAL;
}

petal_code report(petal_code code, const char* message) noexcept {
    *std::copy_n(message, std::min(std::strlen(message), last_error.size() - 1), last_error.begin()) = '\0';
    return code;
}

void refuse(const char* argument, const char* fault) {
    throw Refusal{{ErrorCode::invalid_argument, std::string(argument) + ' ' + fault}};
}

}  // namespace petal::capi

const char* petal_last_error() {
    return petal::capi::last_error.data();
}

const char* petal_version() {
    return petal::version().data();
}

bool petal_encryption_available() {
    return petal::encryption_available();
}
