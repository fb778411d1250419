// Telling a peer of another network by the built-in ones, so that its refusal can name both.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "petal/network.hpp"
#include "wire/transport.hpp"

namespace petal::p2p {

/// Of the built-in networks, each once.
[[nodiscard]] std::vector<wire::Magic> magics_other_than(const Network& ours);

/// Each gives the reason to refuse the peer, or nothing if no other built-in network fits.
[[nodiscard]] std::optional<std::string> refusal_by_magic(const Network& ours, const wire::Magic& theirs);
[[nodiscard]] std::optional<std::string> refusal_by_genesis(const Network& ours, const BlockHash& theirs);

/// Follows the reason why a connection ended, if the peer hung up on the greeting.
[[nodiscard]] std::string on_being_spurned(const Network& ours, std::uint16_t port);

}  // namespace petal::p2p
