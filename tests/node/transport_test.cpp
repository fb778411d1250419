// Which framing a real node sees: Bitcoin Core speaks BIP324, and litecoind does not.
#include "node/harness/real_node.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

class NodeTransport : public testing::Test {
protected:
    /// Whether the client called the link encrypted, once it has synced to the node's tip.
    bool follow(const RealNode& node, Encryption encryption) {
        must(client.start({.peers = {node.address()}, .follow = true, .encryption = encryption}));
        const bool encrypted = await<PeerConnected>(client).encrypted;
        await_height(client, node.height());
        return encrypted;
    }

    TempDirectory directory;
    Client client = must(Client::create(directory.path() / "wallet", small_wallet(RealNode::network())));
};

TEST_F(NodeTransport, CoreReportsV2) {
    if (!RealNode::is_core() || !encryption_available()) GTEST_SKIP() << "it needs BITCOIND and BIP324";
    RealNode node;
    node.mine({}, own_script(0));
    node.mine_empty(500);  // Enough packets for two changes of key.
    EXPECT_TRUE(follow(node, Encryption::prefer));
    EXPECT_EQ(node.call("getpeerinfo").at(0)["transport_protocol_type"], "v2");
    EXPECT_EQ(must(client.balance()).confirmed, 50 * satoshis_per_coin);
}

TEST_F(NodeTransport, CoreReportsV1WhenEncryptionIsOff) {
    if (!RealNode::is_core()) GTEST_SKIP() << "it needs BITCOIND";
    RealNode node;
    node.mine();
    EXPECT_FALSE(follow(node, Encryption::off));
    EXPECT_EQ(node.call("getpeerinfo").at(0)["transport_protocol_type"], "v1");
}

TEST_F(NodeTransport, ANodeWithoutBip324IsUsedUnlessItIsRequired) {
    RealNode node({.arguments = RealNode::is_core() ? Words{"-v2transport=0"} : Words{}});
    node.mine({}, own_script(0));
    EXPECT_THAT(error_of(client.sync({.peers = {node.address()}, .encryption = Encryption::require})),
                HasSubstr("encryption is required"));
    EXPECT_FALSE(follow(node, Encryption::prefer));
    EXPECT_EQ(must(client.balance()).immature, 50 * satoshis_per_coin);
}

}  // namespace
}  // namespace petal::test
