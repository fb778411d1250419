#include "chain/anchors.hpp"

#include <algorithm>

namespace petal::chain {
namespace {

/// Block times are only loosely in order, and people misremember dates.
constexpr std::chrono::days birthday_margin{14};

bool safely_before(const Anchor& anchor, const Birthday& birthday) {
    if (const Height* height = std::get_if<Height>(&birthday)) return anchor.height <= *height;
    return UnixTime(std::chrono::seconds(anchor.time)) + birthday_margin <= std::get<UnixTime>(birthday);
}

}  // namespace

const Anchor& anchor_before(const Network& network, const std::optional<Birthday>& birthday) {
    if (!birthday) return network.anchors.front();
    // Stop at the first that fails: where times wander, a later anchor may pass by chance.
    const auto too_late =
        std::find_if(network.anchors.begin() + 1, network.anchors.end(),
                     [&](const Anchor& anchor) { return !safely_before(anchor, *birthday); });
    return *(too_late - 1);
}

std::vector<BlockRef> trusted_blocks(const Network& network) {
    std::vector<BlockRef> blocks = network.known_blocks;
    for (const Anchor& anchor : network.anchors) blocks.push_back({anchor.height, anchor.hash});
    return blocks;
}

}  // namespace petal::chain
