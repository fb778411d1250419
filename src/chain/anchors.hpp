// The blocks that a network takes on trust.
#pragma once

#include <optional>
#include <string>

#include "petal/network.hpp"
#include "petal/watch.hpp"

namespace petal::chain {

/// Leaves room above any anchor for more blocks than could ever be stored.
inline constexpr Height max_anchor_height = 1'000'000'000;

/// The newest of the network's anchors that is `safely_before` the birthday. Genesis if there is no birthday.
/// The anchor may be the birthday's own block.
[[nodiscard]] const Anchor& anchor_before(const Network& network, const std::optional<Birthday>& birthday);

/// Why the rules cannot start from a block at this height, with a height from which they can.
[[nodiscard]] std::optional<std::string> anchor_height_fault(const ProofOfWork& pow, Height height);
/// Why they cannot start from this block.
[[nodiscard]] std::optional<std::string> anchor_fault(const Network& network, const Anchor& anchor);
/// The same as an error, for a checkpoint that an app filled in.
[[nodiscard]] Result<void> check_anchor(const Network& network, const Anchor& anchor);
[[nodiscard]] Error refused_checkpoint(const Network& network, std::string_view why);

/// The network's anchors and known blocks together, in no order.
[[nodiscard]] std::vector<BlockRef> trusted_blocks(const Network& network);

}  // namespace petal::chain
