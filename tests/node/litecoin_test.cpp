// Litecoin's nodes once its extension blocks (MWEB) are active, as they are on its mainnet.
#include "base/codec.hpp"
#include "node/fixture.hpp"
#include "primitives/address.hpp"

namespace petal::test {
namespace {

TEST(Litecoin, APegOutIsSeenAndNothingOfAnExtensionBlockUpsetsThePeer) {
    if (RealNode::is_core()) GTEST_SKIP() << "this needs litecoind";
    constexpr Height activation = 432;
    RealNode node(
        {.arguments = {"-fallbackfee=0.0002", "-keypool=5", "-whitelist=noban@127.0.0.1"}, .mweb = true});
    node.call("createwallet", {"wallet"});
    const auto mine = [&] { node.call("generatetodescriptor", {1, "raw(51)"}); };
    const auto peg_address = [&] { return node.call("getnewaddress", {"", "mweb"}); };
    node.call("generatetoaddress", {1, node.call("getnewaddress")});
    node.mine_empty(activation - 2);
    // The first extension block needs a peg-in. This one takes all the money, so every later payment is from
    // there.
    node.call("sendtoaddress", {peg_address(), 50, "", "", /*subtractfeefromamount=*/true});
    mine();

    const Account account;
    const std::string address = encode_address(account.script(0), RealNode::network().addresses).value();
    node.call("sendtoaddress", {address, 2});
    mine();
    const Json integrating = node.call("getblock", {node.hash_at(node.height()).hex()})["tx"].back();

    const auto options = [&](std::string_view privacy) {
        return WalletOptions{.network = RealNode::network(),
                             .watch = {.items = account.watch_items(), .birthday = activation},
                             .gap_limit = 20,
                             .privacy = must(Privacy::parse(privacy))};
    };
    for (const std::string& privacy : scan_modes()) {
        LightWallet wallet(options(privacy));
        wallet.sync({node.address()});
        EXPECT_EQ(wallet.balance().confirmed + wallet.balance().immature, 2 * satoshis_per_coin) << privacy;
        EXPECT_EQ(must(wallet->history()).at(0).txid.hex(), integrating);
    }

    // A filter can match such a transaction by chance, and the node then sends what little it has outside.
    Relay relay(node.endpoint());
    LightWallet wallet(options("balanced"));
    wallet.follow({relay.address()});
    const std::string hidden = node.call("sendtoaddress", {peg_address(), 1});
    relay.forget_messages();
    relay.send_to_node(Frame::of(wire::FilterAdd{to_bytes(must(Txid::from_hex(hidden)).bytes)}));
    relay.send_to_node(Frame::of(wire::Mempool{}));
    wallet.wait_until("the transaction", [&] { return !relay.replies("tx").empty(); });
    EXPECT_EQ(relay.replies("tx")[0].payload.size(), 10U);
    mine();
    wallet.wait_for_tip(node.hash_at(node.height()));
    EXPECT_THAT(
        wallet.events<PeerDropped>(),
        testing::Not(testing::Contains(testing::Field(&PeerDropped::reason, HasSubstr("malformed")))));
}

}  // namespace
}  // namespace petal::test
