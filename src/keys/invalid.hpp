#pragma once

#include "petal/result.hpp"

namespace petal::keys {

/// The error for text that the user got wrong.
[[nodiscard]] inline tl::unexpected<Error> invalid(std::string message) {
    return fail(ErrorCode::invalid_argument, std::move(message));
}

}  // namespace petal::keys
