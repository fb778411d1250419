// Reads the block that a command is given.
#pragma once

#include <string>

#include "petal/block.hpp"

namespace petal::cli {

/// One block, raw or in hex, from a file or from standard input for `-`. It matches its Merkle root.
[[nodiscard]] Block read_block(const std::string& path, std::size_t max_megabytes);

}  // namespace petal::cli
