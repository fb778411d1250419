#include "chain/networks/other_networks.hpp"

#include <fmt/core.h>

namespace petal::chain {

Error naming_networks(Error error, std::string_view ours,
                      const std::function<Result<void>(const Network&)>& read) {
    if (error.code != ErrorCode::wrong_network) return error;
    const std::string theirs = names_of_networks([&](const Network& network) {
        const Result<void> outcome = read(network);
        return outcome || outcome.error().code != ErrorCode::wrong_network;
    });
    error.message +=
        theirs.empty() ? fmt::format("; {}", ours) : fmt::format("; it is for {}, and {}", theirs, ours);
    return error;
}

std::string wallet_is_on(const Network& network) {
    return "this wallet is on " + printable(network.name);
}

std::string names_of(std::span<const Network> networks) {
    std::string names;
    for (const Network& network : networks) {
        if (!names.empty()) names += &network == &networks.back() ? " or " : ", ";
        names += printable(network.name);
    }
    return names;
}

std::string names_of_networks(const std::function<bool(const Network&)>& test) {
    std::vector<Network> networks = Network::built_in();
    std::erase_if(networks, std::not_fn(test));
    return names_of(networks);
}

}  // namespace petal::chain
