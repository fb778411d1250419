// The built-in networks. Their parameters are those of Bitcoin Core's and Litecoin Core's chainparams.cpp.
#include <fmt/core.h>

#include "chain/trusted_rows.hpp"
#include "crypto/hash.hpp"
#include "petal/network.hpp"

namespace petal {
namespace {

Anchor anchor_of(const chain::AnchorRow& row) {
    return {row.height, BlockHash::from_hex(row.hash).value(), row.time, row.bits,
            ChainWork::from_hex(row.work).value()};
}

void add_trust(Network& network, const chain::TrustedRows& rows, std::string_view minimum_work) {
    for (const chain::AnchorRow& row : rows.anchors) network.anchors.push_back(anchor_of(row));
    for (const chain::KnownRow& row : rows.known) {
        network.known_blocks.push_back({row.height, BlockHash::from_hex(row.hash).value()});
    }
    network.minimum_work = ChainWork::from_hex(minimum_work).value();
}

DnsSeed achow_seed(std::string host) {
    return {std::move(host),
            {0x1, 0x5, 0x9, 0xd, 0x49, 0x400, 0x404, 0x408, 0x40c, 0x448, 0x809, 0x849, 0xc08, 0xc48}};
}

Network mainnet() {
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
    add_trust(network, chain::mainnet_rows(), "1128750f82f4c366153a3a030");
    network.addresses = {0x00, {0x05}, 0x80, "bc", 0x0488b21e, 0x0488ade4};
    return network;
}

/// What the test networks have in common.
Network test_network(std::string name, std::array<std::uint8_t, 4> magic, std::uint16_t port) {
    Network network;
    network.name = std::move(name);
    network.magic = magic;
    network.port = port;
    network.version_floors = {{1, 4}};
    network.addresses = {0x6f, {0xc4}, 0xef, "tb", 0x043587cf, 0x04358394};
    return network;
}

Network testnet3() {
    Network network = test_network("testnet3", {0x0b, 0x11, 0x09, 0x07}, 18333);
    network.dns_seeds = {
        {"testnet-seed.bitcoin.jonasschnelli.ch", {}},
        {"seed.tbtc.petertodd.net", {}},
        {"testnet-seed.bluematt.me", {0x9}},
        achow_seed("seed.testnet.achownodes.xyz"),
    };
    network.pow.minimum_difficulty_rule = true;
    network.version_floors = {{21'111, 2}, {330'776, 3}, {581'885, 4}};
    add_trust(network, chain::testnet3_rows(), "17dde1c649f3708d14b6");
    return network;
}

Network testnet4() {
    Network network = test_network("testnet4", {0x1c, 0x16, 0x3f, 0x28}, 48333);
    network.dns_seeds = {{"seed.testnet4.bitcoin.sprovoost.nl", {}}, {"seed.testnet4.wiz.biz", {}}};
    network.pow.minimum_difficulty_rule = true;
    network.pow.bip94 = true;
    add_trust(network, chain::testnet4_rows(), "9a0fe15d0177d086304");
    return network;
}

Network signet() {
    Network network = test_network("signet", {0x0a, 0x03, 0xcf, 0x40}, 38333);
    network.dns_seeds = {{"seed.signet.bitcoin.sprovoost.nl", {}}, achow_seed("seed.signet.achownodes.xyz")};
    network.pow.limit_bits = 0x1e0377ae;
    add_trust(network, chain::signet_rows(), "b463ea0a4b8");
    return network;
}

Network local_network(std::string name, std::uint16_t port, std::string_view genesis_hash) {
    Network network = test_network(std::move(name), {0xfa, 0xbf, 0xb5, 0xda}, port);
    network.pow.limit_bits = 0x207fffff;
    network.pow.retarget_period = 0;
    network.anchors = {anchor_of({0, genesis_hash, 1296688602, network.pow.limit_bits, "2"})};
    network.max_tip_age = {};
    return network;
}

Network regtest() {
    Network network =
        local_network("regtest", 18444, "0f9188f13cb7b2c71f2a335e3a4fc328bf5beb436012afca590b1a11466e2206");
    network.addresses.bech32_prefix = "bcrt";
    return network;
}

Network litecoin_regtest() {
    Network network = local_network("litecoin-regtest", 19444,
                                    "530827f38f93b43ed12af0b3ad25a288dc02ed74d6d7857862df51fc56c416f9");
    network.ticker = "LTC";
    network.pow.spacing_seconds = 150;
    network.pow.work_hash = [](const BlockHeader& header) { return crypto::scrypt_1024(header.encode()); };
    network.version_floors = {{1, 0x20000000}};
    network.addresses.p2sh_prefixes = {0x3a, 0xc4};
    network.addresses.bech32_prefix = "rltc";
    network.addresses.uri_scheme = "litecoin";
    network.max_money = 84'000'000 * satoshis_per_coin;
    network.relay.dust_rate = 30'000;
    return network;
}

/// Turns a Bitcoin network into the Bitcoin Cash one that forked from it.
Network bitcoin_cash(Network network, std::string name, std::array<std::uint8_t, 4> magic,
                     const std::string& cashaddr_prefix) {
    network.name = std::move(name);
    network.ticker = "BCH";
    network.magic = magic;
    network.addresses.bech32_prefix.clear();
    network.addresses.uri_scheme = cashaddr_prefix;
    network.addresses.cashaddr_prefix = cashaddr_prefix;
    network.relay.replace_by_fee = false;
    network.payments = {.segwit = false, .fork_id = 0, .tokens = true};
    network.protocol = {.max_block_bytes = 32'000'000,
                        .chain_services = 1U << 5,
                        .compact_filters = false,
                        .v2_transport = false};
    return network;
}

Network bch_regtest() {
    return bitcoin_cash(regtest(), "bch-regtest", {0xda, 0xb5, 0xbf, 0xfa}, "bchreg");
}

}  // namespace

const std::vector<Network>& Network::built_in() {
    static const std::vector<Network> networks{mainnet(), testnet3(),         testnet4(),   signet(),
                                               regtest(), litecoin_regtest(), bch_regtest()};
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
