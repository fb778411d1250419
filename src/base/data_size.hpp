// Sizes of data as people read them. `parse_data_size` is the reverse.
#pragma once

#include <cstdint>
#include <string>

namespace petal {

/// To three figures, such as `3.20 GB`.
[[nodiscard]] std::string format_data_size(std::uint64_t bytes);

}  // namespace petal
