#include "p2p/other_networks.hpp"

#include <algorithm>

#include "chain/networks/other_networks.hpp"

namespace petal::p2p {
namespace {

template <typename Test>
std::optional<DropReason> refusal(Test test) {
    std::string names = chain::names_of_networks(test);
    if (names.empty()) return std::nullopt;
    return DropReason{DropCause::other_network, std::move(names)};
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

std::optional<DropReason> refusal_by_magic(const Network& ours, const wire::Magic& theirs) {
    return refusal([&](const Network& other) { return other.magic == theirs && theirs != ours.magic; });
}

std::optional<DropReason> refusal_by_genesis(const Network& ours, const BlockHash& theirs) {
    if (theirs == ours.anchors.front().hash) return std::nullopt;
    return refusal([&](const Network& other) {
        return other.magic == ours.magic && other.anchors.front().hash == theirs;
    });
}

std::string lookalike_networks(const Network& ours, std::uint16_t port) {
    return chain::names_of_networks([&](const Network& other) {
        return other.magic != ours.magic && (other.port == port || other.port == ours.port);
    });
}

}  // namespace petal::p2p
