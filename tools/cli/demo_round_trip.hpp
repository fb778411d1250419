// `petal demo --network`: a faucet pays a throw-away key, and the payment is sent back.
#pragma once

#include <filesystem>

#include "command.hpp"

namespace petal::cli {

/// Makes its wallet in this directory. Returns once the payment's return has confirmed, or on a signal.
void run_round_trip(const Arguments& arguments, const std::filesystem::path& directory);

}  // namespace petal::cli
