// Names a node by a hash of its address, across connections and restarts. A `PeerId` names one connection.
#pragma once

#include <cstdint>

#include "petal/endpoint.hpp"

namespace petal::p2p {

/// Its values are stored in wallets.
enum class EndpointId : std::uint64_t {};

// Values that no address has.
inline constexpr EndpointId no_endpoint{0};
/// These two stand in for nodes whose ids are no longer kept.
inline constexpr EndpointId forgotten_endpoint{1};
inline constexpr EndpointId other_forgotten_endpoint{2};
inline constexpr EndpointId first_real_endpoint{3};

[[nodiscard]] EndpointId endpoint_id_of(const Endpoint& remote);

}  // namespace petal::p2p
