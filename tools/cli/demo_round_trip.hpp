// `petal demo --network`: a faucet pays a throw-away key, and the payment is sent back.
#pragma once

#include <filesystem>

#include "command.hpp"

namespace petal::cli {

/// Both forms of the demo choose this setting, and say why.
inline constexpr std::string_view demo_privacy = "balanced";
inline constexpr std::string_view demo_privacy_note =
    "The demo chooses the privacy setting balanced, to show BIP37's Bloom filter at work.\n"
    "A wallet's default is auto, which sends strangers no filter.";

/// Makes its wallet in this directory. Returns once the payment's return has confirmed, or on a signal.
void run_round_trip(const Arguments& arguments, const std::filesystem::path& directory);

}  // namespace petal::cli
