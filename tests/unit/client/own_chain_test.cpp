// The chain that docs/networks.md shows an app adding.
#include "crypto/hash.hpp"
#include "unit/client/fixture.hpp"

namespace {

petal::BlockHash acorn_hash(const petal::BlockHeader& header) {
    return {petal::crypto::sha3_256(header.encode())};
}

// The example starts here.
petal::Result<petal::Network> acorn(const petal::BlockHeader& genesis) {
    petal::Network network;
    network.name = "acorn";  // A wallet opens only on the name and genesis that it was made with.
    network.ticker = "ACN";
    network.magic = {0xac, 0x0a, 0x12, 0x34};
    network.port = 7333;

    network.pow.id_hash = acorn_hash;  // The app's own function, from a header to a BlockHash.
    network.pow.limit_bits = 0x207fffff;
    network.pow.spacing_seconds = 60;
    network.pow.retarget_period = 0;  // The target is fixed until the first era.
    network.pow.eras = {{10, petal::AsertRule{.reference_bits = genesis.bits,
                                              .reference_parent_time = genesis.time + 8 * 60,
                                              .half_life_seconds = 3'600}}};
    network.anchors = {{0, network.block_id(genesis), genesis.time, genesis.bits, {}}};

    network.addresses = {.p2pkh_prefix = 0x17,
                         .p2sh_prefixes = {0x53},
                         .wif_prefix = 0x97,
                         .extended_public_prefix = 0x043587cf,
                         .extended_private_prefix = 0x04358394,
                         .uri_scheme = "acorn",
                         .coin_type = 1};
    network.payments.segwit = false;
    network.relay.replace_by_fee = false;
    network.protocol = {.max_block_bytes = 2'000'000,
                        .compact_filters = false,
                        .v2_transport = false,
                        .bitcoin_traffic = false};
    return network.validate().map([&] { return network; });
}
// The example ends here.

}  // namespace

namespace petal::test {
namespace {

TEST(OwnChain, TheDocumentedOneIsRestoredAndFollowedThroughAReorg) {
    const auto now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    const Network network = must(acorn({1, {}, {}, static_cast<std::uint32_t>(now - 7'200), 0x20100000, 0}));
    const std::string watched = "pkh(" + account_key + "/0/*)";
    const Bytes script = must(keys::Descriptor::parse(watched, network.addresses)).at(0).scripts(3).at(0);
    const auto pay = [&](Chain& chain, std::uint32_t blocks) {
        for (std::uint32_t i = 0; i < blocks; ++i) {
            chain.mine({loopback::payment(script, 10'000 + blocks, chain.height())},
                       loopback::anyone_script(), chain.tip_time() + 150);
        }
    };
    Chain mined(network);
    pay(mined, 20);
    const BlockHeader tip = mined.block_at(20)->header;
    EXPECT_EQ(mined.tip(), acorn_hash(tip));
    EXPECT_GT(tip.bits, 0x20100000U) << "slow blocks should have eased the target";
    Server server = must(Server::start(mined));

    const TempDirectory directory;
    WalletOptions options = small_wallet(network);
    options.watch = {{watched}};
    must(Client::create(directory.path(), options));
    for (const Amount balance : {20 * 10'020, 15 * 10'020 + 7 * 10'007}) {
        Client client = must(Client::open(directory.path(), network));
        EXPECT_TRUE(must(client.sync(from(server))).complete);
        EXPECT_EQ(holdings_of(client), holdings_on(server.chain(), {script}));
        EXPECT_EQ(must(client.balance()).confirmed, balance);
        EXPECT_THAT(must(client.next_address()).address, testing::StartsWith("A"));
        server.update([&](Chain& chain) { chain.rewind(15), pay(chain, 7); });
    }
}

TEST(OwnChain, TheDocsShowThisCode) {
    const auto text_of = [](std::string_view name) {
        const Bytes bytes = read_file(source_path(name));
        return std::string(bytes.begin(), bytes.end());
    };
    const std::string source = text_of("tests/unit/client/own_chain_test.cpp");
    const std::size_t start = source.find('\n', source.find("// The example starts")) + 1;
    const std::string example = source.substr(start, source.find("// The example ends") - start);
    EXPECT_THAT(text_of("docs/networks.md"), HasSubstr("```cpp\n" + example + "```\n"));
}

}  // namespace
}  // namespace petal::test
