// Litecoin's networks. Their parameters are those of Litecoin Core's chainparams.cpp and policy.h.
#include "chain/networks/built_in.hpp"
#include "crypto/hash.hpp"

namespace petal::chain {
namespace {

/// Required of every header once segwit is active.
constexpr std::int32_t bip9_version = 0x20000000;

/// Changes what differs between every Litecoin network and its Bitcoin counterpart.
Network with_scrypt(Network network, std::string name, std::uint16_t port) {
    network.name = std::move(name);
    network.ticker = "LTC";
    network.port = port;
    network.pow.spacing_seconds = 150;
    network.pow.work_hash = [](const BlockHeader& header) { return crypto::scrypt_1024(header.encode()); };
    network.addresses.uri_scheme = "litecoin";
    network.max_money = 84'000'000 * satoshis_per_coin;
    network.relay.dust_rate = 30'000;
    network.payments.peg_out_maturity = 5;  // PEGOUT_MATURITY is 6, and counts the block that spends.
    network.protocol.bitcoin_traffic = false;
    return network;
}

}  // namespace

Network litecoin_mainnet() {
    Network network = with_scrypt(bitcoin_mainnet(), "litecoin-mainnet", 9333);
    network.magic = {0xfb, 0xc0, 0xb6, 0xdb};
    network.dns_seeds = {
        {"seed-a.litecoin.loshan.co.uk", {}}, {"dnsseed.thrasher.io", {}},
        {"dnsseed.litecointools.com", {}},    {"dnsseed.litecoinpool.org", {}},
        {"dnsseed.koin-project.com", {}},
    };
    network.pow.limit_bits = 0x1e0fffff;
    network.pow.whole_period = true;
    // BIP34, BIP66, BIP65, segwit
    network.version_floors = {{710'000, 2}, {811'879, 3}, {918'684, 4}, {1'201'536, bip9_version}};
    set_trust(network, litecoin_mainnet_rows(), "146878abee06fa883e0a");
    network.addresses.p2pkh_prefix = 0x30;
    network.addresses.p2sh_prefixes = {0x32, 0x05};
    network.addresses.wif_prefix = 0xb0;
    network.addresses.bech32_prefix = "ltc";
    // Ltub and Mtub. Like an xpub, an Ltub is given out for every script type.
    network.addresses.other_extended_keys = {{0x019da462, 0x019d9cfe, std::nullopt},
                                             {0x01b26ef6, 0x01b26792, ScriptType::sh_wpkh}};
    network.addresses.coin_type = 2;
    network.addresses.mweb_prefix = "ltcmweb";
    network.relay.replace_by_fee = false;  // Its nodes replace only with -mempoolreplacement.
    return network;
}

Network litecoin_regtest() {
    Network network = with_scrypt(bitcoin_regtest(), "litecoin-regtest", 19444);
    network.version_floors = {{1, bip9_version}};
    set_trust(network, litecoin_regtest_rows(), "0");
    network.addresses.p2sh_prefixes = {0x3a, 0xc4};
    network.addresses.bech32_prefix = "rltc";
    network.addresses.mweb_prefix = "tmweb";
    return network;
}

}  // namespace petal::chain
