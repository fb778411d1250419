// Whether output goes to a terminal, and how wide that is.
#pragma once

#include <cstddef>
#include <optional>

namespace petal::os {

enum class Stream { output, error };

[[nodiscard]] bool is_terminal(Stream stream);
/// Nothing if it is no terminal, or one that does not know its width.
[[nodiscard]] std::optional<std::size_t> terminal_columns(Stream stream);

}  // namespace petal::os
