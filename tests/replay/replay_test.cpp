// Replays the exchanges recorded from Bitcoin Core, with no node, and expects what Core's wallet held.
#include "node/harness/light_wallet.hpp"
#include "node/harness/recording.hpp"

namespace petal::test {
namespace {

Json read_recording(const std::string& name) {
    return Json::parse(read_file(source_path("testvectors") / name));
}

WalletOptions options_of(const Json& recording) {
    return {.network = must(Network::named("regtest")),
            .watch = {.items = recording.at("watch"), .birthday = recording.at("birthday").get<Height>()},
            .privacy = must(Privacy::parse(recording.at("privacy").get<std::string>()))};
}

void expect_cores_wallet(const LightWallet& wallet, const Json& sync) {
    EXPECT_TRUE(wallet.balance().complete);
    EXPECT_TRUE(same_wallet(view_of(wallet.client()), sync.at("wallet")));
    EXPECT_EQ(proofs_of(wallet.client()), sync.at("proofs"));
}

TEST(Replay, ARestoreWithSpends) {
    const Json recording = read_recording("core-regtest-restore.json");
    RecordedNode node;
    node.load(recording.at("syncs").at(0));
    LightWallet wallet(options_of(recording));
    wallet.sync({node.address()});
    expect_cores_wallet(wallet, recording["syncs"][0]);
    EXPECT_GT(wallet.events<Progress>().back().totals.false_positives, 0U);
}

TEST(Replay, TheSameRestoreWithARestartAfterEveryBlock) {
    const Json recording = read_recording("core-regtest-restore.json");
    RecordedNode node;
    node.load(recording.at("syncs").at(0));
    LightWallet wallet(options_of(recording));
    for (Height height = recording["birthday"]; !wallet.balance().complete; ++height) {
        ASSERT_EQ(must(wallet.try_sync({.peers = {node.address()}, .until = height})).scanned_height, height);
        wallet.restart();
    }
    expect_cores_wallet(wallet, recording["syncs"][0]);
}

TEST(Replay, AReorg) {
    const Json recording = read_recording("core-regtest-reorg.json");
    RecordedNode node;
    LightWallet wallet(options_of(recording));
    for (const Json& sync : recording.at("syncs")) {
        node.load(sync);
        wallet.restart();
        wallet.sync({node.address()});
        expect_cores_wallet(wallet, sync);
    }
    ASSERT_EQ(wallet.events<Reorg>().size(), 1U);
    EXPECT_EQ(wallet.events<Reorg>()[0].undone.size(), 3U);
}

}  // namespace
}  // namespace petal::test
