// The system's network errors, worded to follow a colon in a message.
#pragma once

#include <string>

namespace petal::os {

/// The system's sentence without its capital.
[[nodiscard]] std::string as_reason(std::string sentence);

/// An `errno` value in plain words.
[[nodiscard]] std::string describe_errno(int code);

}  // namespace petal::os
