// The blocks that a network takes on trust.
#pragma once

#include <optional>

#include "petal/network.hpp"
#include "petal/watch.hpp"

namespace petal::chain {

/// The newest of the network's anchors that is safely before the birthday: at or below a height, or at least
/// 14 days before a time. Genesis if there is no birthday. The anchor may be the birthday's own block.
[[nodiscard]] const Anchor& anchor_before(const Network& network, const std::optional<Birthday>& birthday);

/// The network's anchors and known blocks together, in no order.
[[nodiscard]] std::vector<BlockRef> trusted_blocks(const Network& network);

}  // namespace petal::chain
