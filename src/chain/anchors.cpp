#include "chain/anchors.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "chain/birthday.hpp"
#include "chain/difficulty.hpp"
#include "chain/work.hpp"

namespace petal::chain {
namespace {

/// Under ASERT the height and the parent's time fix the bits, and a parent is never a day away. So this
/// catches a mistyped height, and a block of another chain with the same work hash.
bool off_schedule(const ProofOfWork& pow, const Anchor& anchor) {
    constexpr std::int64_t day = std::chrono::seconds(std::chrono::days(1)).count();
    const DifficultyEra* era = era_at(pow, anchor.height);
    const AsertRule* rule = era == nullptr ? nullptr : std::get_if<AsertRule>(&era->rule);
    if (rule == nullptr || (pow.minimum_difficulty_rule && anchor.bits == pow.limit_bits)) return false;
    const Height blocks = anchor.height - era->first_height + 1;
    return anchor.bits < asert_bits(pow, *rule, blocks, anchor.time - day) ||
           anchor.bits > asert_bits(pow, *rule, blocks, anchor.time + day);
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

std::optional<std::string> anchor_height_fault(const ProofOfWork& pow, Height height) {
    if (height < 0 || height > max_anchor_height) {
        return fmt::format("the height must be from 0 to {}", max_anchor_height);
    }
    const Height usable = usable_anchor_height(pow, height);
    if (usable == height) return std::nullopt;
    if (era_at(pow, height + 1) == nullptr && height - usable < pow.retarget_period) {
        return fmt::format(
            "the height must be {}a multiple of {}, such as {}, so that the next retarget can be checked",
            pow.whole_period ? "one below " : "", pow.retarget_period, usable);
    }
    return fmt::format(
        "targets above height {} depend on blocks below it, and could not be checked; the nearest usable "
        "height below is {}",
        height, usable);
}

std::optional<std::string> anchor_fault(const Network& network, const Anchor& anchor) {
    const ProofOfWork& pow = network.pow;
    if (std::optional<std::string> fault = anchor_height_fault(pow, anchor.height)) return fault;
    if (!Target(anchor.bits).within(Target(pow.limit_bits))) {
        return fmt::format("the bits {:08x} are not a target within the network's limit", anchor.bits);
    }
    const bool fixed = pow.retarget_period == 0 && era_at(pow, anchor.height) == nullptr;
    if (fixed && !network.anchors.empty() && anchor.bits != network.anchors.front().bits) {
        return fmt::format("the bits are {:08x}, but this network's never change from {:08x}", anchor.bits,
                           network.anchors.front().bits);
    }
    if (off_schedule(pow, anchor)) {
        return fmt::format(
            "the bits {:08x} do not fit that height and time; check the height and the network", anchor.bits);
    }
    return std::nullopt;
}

Result<void> check_anchor(const Network& network, const Anchor& anchor) {
    const std::optional<std::string> fault = anchor_fault(network, anchor);
    if (!fault) return {};
    return fail(refused_checkpoint(network, *fault));
}

Error refused_checkpoint(const Network& network, std::string_view why) {
    return {ErrorCode::invalid_argument,
            fmt::format("the checkpoint cannot anchor {}: {}", printable(network.name, 40), why)};
}

std::vector<BlockRef> trusted_blocks(const Network& network) {
    std::vector<BlockRef> blocks = network.known_blocks;
    for (const Anchor& anchor : network.anchors) blocks.push_back({anchor.height, anchor.hash});
    return blocks;
}

}  // namespace petal::chain
