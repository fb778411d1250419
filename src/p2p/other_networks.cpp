#include "p2p/other_networks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "chain/networks/other_networks.hpp"

namespace petal::p2p {
namespace {

template <typename Test>
std::optional<std::string> refusal(const Network& ours, Test test) {
    const std::string names = chain::names_of_networks(test);
    if (names.empty()) return std::nullopt;
    return fmt::format("it is on another network: {}, not {}", names, printable(ours.name));
}

bool looks_alike(const Network& ours, const Network& other, std::uint16_t port) {
    return other.magic != ours.magic && (other.port == port || other.port == ours.port);
}

}  // namespace

std::vector<wire::Magic> magics_other_than(const Network& ours) {
    std::vector<wire::Magic> magics;
    for (const Network& other : Network::built_in()) {
        if (other.magic != ours.magic && std::count(magics.begin(), magics.end(), other.magic) == 0)
            magics.push_back(other.magic);
    }
    return magics;
}

std::optional<std::string> refusal_by_magic(const Network& ours, const wire::Magic& theirs) {
    return refusal(ours, [&](const Network& other) { return other.magic == theirs && theirs != ours.magic; });
}

std::optional<std::string> refusal_by_genesis(const Network& ours, const BlockHash& theirs) {
    if (theirs == ours.anchors.front().hash) return std::nullopt;
    return refusal(ours, [&](const Network& other) {
        return other.magic == ours.magic && other.anchors.front().hash == theirs;
    });
}

std::string on_being_spurned(const Network& ours, std::uint16_t port) {
    const std::string likely =
        chain::names_of_networks([&](const Network& other) { return looks_alike(ours, other, port); });
    return fmt::format(" without a word, as a node does that has no room, or is on another network than {}{}",
                       printable(ours.name), likely.empty() ? "" : ", such as " + likely);
}

}  // namespace petal::p2p
