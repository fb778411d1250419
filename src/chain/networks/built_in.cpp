#include "chain/networks/built_in.hpp"

#include <fmt/core.h>

namespace petal {

void chain::set_trust(Network& network, const TrustedRows& rows, std::string_view minimum_work) {
    network.anchors.clear();
    for (const AnchorRow& row : rows.anchors) {
        network.anchors.push_back({row.height, BlockHash::from_hex(row.hash).value(), row.time, row.bits,
                                   ChainWork::from_hex(row.work).value()});
    }
    network.known_blocks.clear();
    for (const KnownRow& row : rows.known) {
        network.known_blocks.push_back({row.height, BlockHash::from_hex(row.hash).value()});
    }
    network.minimum_work = ChainWork::from_hex(minimum_work).value();
}

const std::vector<Network>& Network::built_in() {
    using namespace chain;
    static const std::vector<Network> networks{
        bitcoin_mainnet(),       bitcoin_testnet3(),    bitcoin_testnet4(), bitcoin_signet(),
        bitcoin_regtest(),       litecoin_regtest(),    litecoin_mainnet(), bitcoin_cash_mainnet(),
        bitcoin_cash_testnet4(), bitcoin_cash_regtest()};
    return networks;
}

Result<Network> Network::named(std::string_view name) {
    std::string names;
    for (const Network& network : built_in()) {
        if (network.name == name) return network;
        names += (names.empty() ? "" : ", ") + network.name;
    }
    return fail(ErrorCode::invalid_argument,
                fmt::format("there is no network '{}'; choose one of {}", printable(name, 40), names));
}

}  // namespace petal
