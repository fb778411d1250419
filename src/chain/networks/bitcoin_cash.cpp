// Bitcoin Cash's networks. Their parameters are those of Bitcoin Cash Node's chainparams.cpp, which gives the
// last block before each upgrade where an era here gives the first block after it.
#include "chain/networks/built_in.hpp"

namespace petal::chain {
namespace {

constexpr std::uint64_t node_bitcoin_cash = 1U << 5;

/// Turns a Bitcoin network into its Bitcoin Cash counterpart. Base58 and key prefixes stay as they are.
Network forked(Network network, std::string name, std::array<std::uint8_t, 4> magic,
               const std::string& cashaddr_prefix) {
    network.name = std::move(name);
    network.ticker = "BCH";
    network.magic = magic;
    network.addresses.bech32_prefix.clear();
    network.addresses.uri_scheme = cashaddr_prefix;
    network.addresses.cashaddr_prefix = cashaddr_prefix;
    network.relay.replace_by_fee = false;
    network.relay.bytes_per_signature_check = 50;
    network.payments = {.segwit = false, .fork_id = 0, .tokens = true, .sorted_blocks = true};
    // The limit on blocks adapts, from 32 MB up to this. Bitcoin Unlimited's threads answer in any order.
    network.protocol = {.max_block_bytes = 2'000'000'000,
                        .chain_services = node_bitcoin_cash,
                        .compact_filters = false,
                        .v2_transport = false,
                        .answers_in_order = false,
                        .bitcoin_traffic = false};
    return network;
}

}  // namespace

Network bitcoin_cash_mainnet() {
    Network network = forked(bitcoin_mainnet(), "bch-mainnet", {0xe3, 0xe1, 0xf3, 0xe8}, "bitcoincash");
    network.addresses.coin_type = 145;
    network.payments.first_token_height = 792'773;
    network.payments.first_unshared_height = 661'648;  // eCash kept the fork ID, as Bitcoin SV had.
    network.dns_seeds = {
        {"seed.flowee.cash", {}},
        {"seed-bch.bitcoinforks.org", {}},
        {"btccash-seeder.bitcoinunlimited.info", {}},
        {"seed.bchd.cash", {}},
        {"seed.bch.loping.net", {}},
        {"dnsseed.electroncash.de", {}},
        {"bchseed.c3-soft.com", {}},
        {"bch.bitjson.com", {}},
    };
    network.pow.eras = {
        {478'559, EmergencyRule{}},
        {504'032, WindowRule{}},
        {661'648, AsertRule{.reference_bits = 0x1804dafe, .reference_parent_time = 1605447844}},
    };
    std::vector<Anchor> shared = network.anchors;
    // The node's minimum of December 2023. Its minimum of a year later, 2405c7742f79fa46c9328fc, is higher by
    // more than any anchor's work is understated, so the true chain reaches this one from every anchor.
    set_trust(network, bitcoin_cash_mainnet_rows(), "1e244b0a997b346234cedc2");
    std::erase_if(shared,
                  [&](const Anchor& anchor) { return anchor.height >= network.anchors.front().height; });
    network.anchors.insert(network.anchors.begin(), shared.begin(), shared.end());
    return network;
}

Network bitcoin_cash_testnet4() {
    Network network = forked(bitcoin_testnet4(), "bch-testnet4", {0xe2, 0xb7, 0xda, 0xaf}, "bchtest");
    network.payments.first_token_height = 148'044;
    network.payments.first_unshared_height = 115'252;  // chipnet
    network.port = 28333;
    network.dns_seeds = {
        {"testnet4-seed-bch.toom.im", {}},
        {"seed.tbch4.loping.net", {}},
        {"testnet4-seed.flowee.cash", {}},
        {"testnet4.bitjson.com", {}},
    };
    network.pow.bip94 = false;
    // A network with the 20-minute rule never had the emergency adjustment.
    network.pow.eras = {
        {3'001, WindowRule{}},
        {16'845, AsertRule{.reference_bits = 0x1d00ffff,
                           .reference_parent_time = 1605451779,
                           .half_life_seconds = 60 * 60}},
    };
    network.version_floors = {{2, 2}, {3, 4}};  // BIP34, BIP65
    set_trust(network, bitcoin_cash_testnet4_rows(), "872d0d2e29f07f2");
    network.protocol.max_block_bytes = 2'000'000;
    return network;
}

/// Neither Bitcoin Cash Node nor Bitcoin Unlimited ever changes the target here.
Network bitcoin_cash_regtest() {
    Network network = forked(bitcoin_regtest(), "bch-regtest", {0xda, 0xb5, 0xbf, 0xfa}, "bchreg");
    network.version_floors = {{1'251, 3}, {1'351, 4}};  // BIP66, BIP65
    return network;
}

}  // namespace petal::chain
