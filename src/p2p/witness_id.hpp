// Names a node by a hash of its address, across connections and restarts. A `PeerId` names one connection.
#pragma once

#include <cstdint>

#include "petal/endpoint.hpp"

namespace petal::p2p {

/// Its values are stored in wallets.
enum class WitnessId : std::uint64_t {};

// Values that no address has.
inline constexpr WitnessId no_endpoint{0};
/// These two stand in for nodes whose ids are no longer kept.
inline constexpr WitnessId forgotten_endpoint{1};
inline constexpr WitnessId other_forgotten_endpoint{2};
inline constexpr WitnessId first_real_endpoint{3};

[[nodiscard]] WitnessId witness_of(const Endpoint& remote);

}  // namespace petal::p2p
