// Which Petal this is. Before 1.0, a new minor version may change the API.
#pragma once

#if __cplusplus < 202002L
#error "Petal's C++ headers need C++20: compile with -std=c++20"
#endif

#include <string_view>

namespace petal {

/// The library's version, such as `1.2.3`. The text is static, and a null follows it.
[[nodiscard]] std::string_view version();

}  // namespace petal
