// Telling a peer of another network by the built-in ones, so that its refusal can name both.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "p2p/drop_reason.hpp"
#include "wire/transport.hpp"

namespace petal::p2p {

/// Of the built-in networks, each once.
[[nodiscard]] std::vector<wire::Magic> magics_other_than(const Network& ours);

/// Each gives the reason to refuse the peer, or nothing if no other built-in network fits.
[[nodiscard]] std::optional<DropReason> refusal_by_magic(const Network& ours, const wire::Magic& theirs);
[[nodiscard]] std::optional<DropReason> refusal_by_genesis(const Network& ours, const BlockHash& theirs);

/// The names of those that a node at this port is easily mistaken for: their usual port is that one, or ours.
[[nodiscard]] std::string lookalike_networks(const Network& ours, std::uint16_t port);

}  // namespace petal::p2p
