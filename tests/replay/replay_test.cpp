// Replays the exchanges recorded from real nodes, with no node, and expects what each said that the wallet
// held.
#include "node/harness/light_wallet.hpp"
#include "node/harness/node_wallet.hpp"
#include "node/harness/recording.hpp"

namespace petal::test {
namespace {

Json read_recording(const std::string& name) {
    return Json::parse(read_file(source_path("testvectors") / name));
}

Network network_of(const Json& recording) {
    return must(Network::named(recording.value("network", "regtest")));
}

WalletOptions options_of(const Json& recording) {
    return {.network = network_of(recording),
            .watch = {.items = recording.at("watch"), .birthday = recording.at("birthday").get<Height>()},
            .gap_limit = recording.value("gap_limit", WalletOptions{}.gap_limit),
            .privacy = must(Privacy::parse(recording.at("privacy").get<std::string>()))};
}

void expect_nodes_wallet(const LightWallet& wallet, const Json& sync) {
    EXPECT_TRUE(wallet.balance().complete);
    EXPECT_TRUE(same_wallet(view_of(wallet.client()), sync.at("wallet")));
    EXPECT_EQ(proofs_of(wallet.client()), sync.at("proofs"));
}

/// Its parameter is how the names of a node's recordings begin.
using Replay = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, Replay, testing::Values("core", "bch"),
                         [](const auto& node) { return node.param; });

TEST_P(Replay, ARestoreWithSpends) {
    const Json recording = read_recording(GetParam() + "-regtest-restore.json");
    RecordedNode node(network_of(recording));
    node.load(recording.at("syncs").at(0));
    LightWallet wallet(options_of(recording));
    wallet.sync({node.address()});
    expect_nodes_wallet(wallet, recording["syncs"][0]);
    EXPECT_GT(wallet.events<Progress>().back().totals.false_positives, 0U);
}

TEST_P(Replay, TheSameRestoreWithARestartAfterEveryBlock) {
    const Json recording = read_recording(GetParam() + "-regtest-restore.json");
    RecordedNode node(network_of(recording));
    node.load(recording.at("syncs").at(0));
    LightWallet wallet(options_of(recording));
    for (Height height = recording["birthday"]; !wallet.balance().complete; ++height) {
        ASSERT_EQ(must(wallet.try_sync({.peers = {node.address()}, .until = height})).scanned_height, height);
        wallet.restart();
    }
    expect_nodes_wallet(wallet, recording["syncs"][0]);
}

TEST_P(Replay, AReorg) {
    const Json recording = read_recording(GetParam() + "-regtest-reorg.json");
    RecordedNode node(network_of(recording));
    LightWallet wallet(options_of(recording));
    for (const Json& sync : recording.at("syncs")) {
        node.load(sync);
        wallet.restart();
        wallet.sync({node.address()});
        expect_nodes_wallet(wallet, sync);
    }
    ASSERT_EQ(wallet.events<Reorg>().size(), 1U);
    EXPECT_EQ(wallet.events<Reorg>()[0].undone.size(), 3U);
}

TEST(CashReplay, ASendHasTheBytesThatTheNodeAcceptedAndConfirms) {
    const Json recording = read_recording("bch-regtest-send.json");
    const Json& syncs = recording.at("syncs");
    RecordedNode node(network_of(recording));
    LightWallet wallet(options_of(recording));
    node.load(syncs.at(0));
    wallet.sync({node.address()});

    const Json& send = syncs[0].at("send");
    const std::string psbt = send.at("psbt");
    const Transaction tx =
        must(extract_transaction(must(sign_psbt(psbt, Account(Kind::pkh).private_keys())).psbt));
    must(wallet->broadcast(tx, {.peers = {node.address()}}));
    ASSERT_EQ(node.received().size(), 1U);
    EXPECT_EQ(to_hex(node.received()[0].payload), send.at("accepted"));

    node.load(syncs.at(1));
    wallet.sync({node.address()});
    expect_nodes_wallet(wallet, syncs[1]);
    EXPECT_EQ(must(wallet->broadcasts()).at(0).state, BroadcastState::confirmed);
}

}  // namespace
}  // namespace petal::test
