// Bitcoin's networks. Their parameters are those of Bitcoin Core's chainparams.cpp.
#include "chain/networks/built_in.hpp"

namespace petal::chain {
namespace {

DnsSeed achow_seed(std::string host) {
    return {std::move(host),
            {0x1, 0x5, 0x9, 0xd, 0x49, 0x400, 0x404, 0x408, 0x40c, 0x448, 0x809, 0x849, 0xc08, 0xc48}};
}

/// What the test networks have in common.
Network test_network(std::string name, std::array<std::uint8_t, 4> magic, std::uint16_t port) {
    Network network;
    network.name = std::move(name);
    network.magic = magic;
    network.port = port;
    network.version_floors = {{1, 4}};
    network.addresses = {0x6f, {0xc4}, 0xef, "tb", 0x043587cf, 0x04358394};
    network.addresses.coin_type = 1;
    return network;
}

}  // namespace

Network bitcoin_mainnet() {
    Network network;
    network.name = "mainnet";
    network.magic = {0xf9, 0xbe, 0xb4, 0xd9};
    network.port = 8333;
    network.dns_seeds = {
        {"dnsseed.bluematt.me", {0x9}},
        {"seed.bitcoin.jonasschnelli.ch", {0x1, 0x5, 0x9, 0xd}},
        {"seed.btc.petertodd.net", {0x1, 0x5, 0x9, 0xd}},
        {"seed.bitcoin.sprovoost.nl", {}},
        {"dnsseed.emzy.de", {}},
        {"seed.bitcoin.wiz.biz", {}},
        achow_seed("seed.mainnet.achownodes.xyz"),
    };
    network.version_floors = {{227'931, 2}, {363'725, 3}, {388'381, 4}};  // BIP34, BIP66, BIP65
    set_trust(network, mainnet_rows(), "1128750f82f4c366153a3a030");
    network.addresses = {0x00, {0x05}, 0x80, "bc", 0x0488b21e, 0x0488ade4};
    return network;
}

Network bitcoin_testnet3() {
    Network network = test_network("testnet3", {0x0b, 0x11, 0x09, 0x07}, 18333);
    network.dns_seeds = {
        {"testnet-seed.bitcoin.jonasschnelli.ch", {}},
        {"seed.tbtc.petertodd.net", {}},
        {"testnet-seed.bluematt.me", {0x9}},
        achow_seed("seed.testnet.achownodes.xyz"),
    };
    network.pow.minimum_difficulty_rule = true;
    network.version_floors = {{21'111, 2}, {330'776, 3}, {581'885, 4}};
    set_trust(network, testnet3_rows(), "17dde1c649f3708d14b6");
    return network;
}

Network bitcoin_testnet4() {
    Network network = test_network("testnet4", {0x1c, 0x16, 0x3f, 0x28}, 48333);
    network.dns_seeds = {{"seed.testnet4.bitcoin.sprovoost.nl", {}}, {"seed.testnet4.wiz.biz", {}}};
    network.pow.minimum_difficulty_rule = true;
    network.pow.bip94 = true;
    set_trust(network, testnet4_rows(), "9a0fe15d0177d086304");
    return network;
}

Network bitcoin_signet() {
    Network network = test_network("signet", {0x0a, 0x03, 0xcf, 0x40}, 38333);
    network.dns_seeds = {{"seed.signet.bitcoin.sprovoost.nl", {}}, achow_seed("seed.signet.achownodes.xyz")};
    network.pow.limit_bits = 0x1e0377ae;
    set_trust(network, signet_rows(), "b463ea0a4b8");
    return network;
}

Network bitcoin_regtest() {
    Network network = test_network("regtest", {0xfa, 0xbf, 0xb5, 0xda}, 18444);
    network.pow.limit_bits = 0x207fffff;
    network.pow.retarget_period = 0;
    set_trust(network, regtest_rows(), "0");
    network.max_tip_age = {};
    network.addresses.bech32_prefix = "bcrt";
    return network;
}

}  // namespace petal::chain
