// Broadcasting to a real node, and the demo's round trip.
#include "loopback/samples.hpp"
#include "node/fixture.hpp"
#include "primitives/address.hpp"

namespace petal::test {
namespace {

using enum BroadcastState;

bool holds(const RealNode& node, const Txid& txid) {
    const Json mempool = node.call("getrawmempool");
    return std::find(mempool.begin(), mempool.end(), txid.hex()) != mempool.end();
}

class Broadcasting : public testing::Test {
protected:
    Broadcasting() { fixture.node.mine({payment}); }

    [[nodiscard]] Result<Broadcast> broadcast(const Transaction& tx, const Words& peers) {
        return wallet->broadcast(tx, {.peers = peers, .timeout = LightWallet::patience});
    }
    [[nodiscard]] ProcessResult command(const Words& words) const {
        return run(petal_argv(wallet.path(), words));
    }
    void sync() { wallet.sync({fixture.node.address()}); }

    Fixture fixture{prompt_relay()};
    LightWallet wallet{fixture.wallet_options()};
    const Transaction payment = fixture.pay(0);
    const Amount value = payment.outputs()[0].value;
    const Transaction spend = fixture.owner.sweep(payment);
};

TEST_F(Broadcasting, ASpendOfACoinThatTheRestoreHasNotSeenSpentEndsConflicted) {
    const Height received_at = fixture.node.height();
    fixture.node.mine({fixture.owner.forward(payment, loopback::stranger_script(77))});
    must(wallet.try_sync({.peers = {fixture.node.address()}, .until = received_at}));
    EXPECT_FALSE(wallet.balance().complete);

    EXPECT_EQ(must(broadcast(spend, {fixture.node.address()})).state, delivered);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = value, .pending = -value}));
    sync();
    EXPECT_EQ(must(wallet->broadcasts()).at(0).state, conflicted);
    EXPECT_EQ(wallet.state_of(spend), TxState::conflicted);
    EXPECT_EQ(wallet.balance(), Balance{.complete = true});
}

TEST_F(Broadcasting, OneNodeGivesDeliveredAndNeverMore) {
    wallet.follow({fixture.node.address()});
    for (const Transaction& tx : {spend, fixture.faucet.pay_strangers(1).at(0), spend}) {
        const ProcessResult result =
            command({"broadcast", to_hex(tx.encode()), "--connect", fixture.node.address()});
        ASSERT_EQ(result.exit_code, 0) << result.err;
        EXPECT_EQ(Json::parse(result.out),
                  (Json{{"txid", tx.txid().hex()}, {"state", "delivered"}, {"note", ""}}));
        EXPECT_TRUE(holds(fixture.node, tx.txid()));
    }
    const Transaction later = fixture.pay(1);
    fixture.node.submit(later);
    wallet.wait_for_state(later, TxState::pending);
    EXPECT_EQ(must(wallet->broadcasts()).at(0).state, delivered);
    EXPECT_EQ(wallet.balance().pending, later.outputs()[0].value - value);

    fixture.node.mine({spend});
    wallet.wait_for_tip(fixture.tip());
    EXPECT_EQ(wallet.events<BroadcastChanged>().back().broadcast, (Broadcast{spend.txid(), confirmed, ""}));
}

TEST_F(Broadcasting, TwoLinkedNodesGiveSeenButNotForABadSignature) {
    NodeOptions without_filters = prompt_relay();
    without_filters.bloom_filters = without_filters.compact_filters = false;
    RealNode other(without_filters);
    other.copy_chain(fixture.node);
    other.call("addnode", {fixture.node.address(), "onetry"});
    wallet.wait_until("the link", [&] {
        const Json peers = other.call("getpeerinfo");
        return !peers.empty() && peers[0].contains("pingtime");
    });
    sync();
    const Words both{fixture.node.address(), other.address()};

    std::vector<TxInput> inputs = spend.inputs();
    inputs[0].witness.at(20) ^= 1;
    const Result<Broadcast> forged = wallet->broadcast(
        {inputs, spend.outputs(), spend.version(), spend.lock_time()}, {.peers = both, .timeout = 12s});
    EXPECT_LE(must(wallet->broadcasts()).at(0).state, delivered) << error_of(forged);
    EXPECT_FALSE(holds(fixture.node, spend.txid()));

    for (const Transaction& tx : {spend, fixture.faucet.pay_strangers(1).at(0)}) {
        EXPECT_EQ(must(broadcast(tx, both)).state, seen);
        EXPECT_TRUE(holds(other, tx.txid()));
    }
}

TEST_F(Broadcasting, AFeeUnderTheFloorIsCitedAndNotDelivered) {
    fixture.node.restart({.arguments = {"-minrelaytxfee=0.009"}});
    sync();
    const ProcessResult result =
        command({"broadcast", to_hex(spend.encode()), "--connect", fixture.node.address()});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr("fee floor (feefilter) is 900 sat/vB"));
    EXPECT_EQ(must(wallet->broadcasts()).at(0).state, queued);
    EXPECT_THAT(must(wallet->broadcasts()).at(0).note, HasSubstr("900 sat/vB"));
}

TEST_F(Broadcasting, IsSentAgainAfterRestartsUntilAbandonedAndConfirmsAnyway) {
    sync();
    must(broadcast(spend, {fixture.node.address()}));
    const auto restart_both = [&] {
        wallet.restart([&] { fixture.node.restart({.arguments = {"-persistmempool=0", "-disablewallet"}}); });
        ASSERT_FALSE(holds(fixture.node, spend.txid()));
        sync();
    };
    restart_both();
    EXPECT_TRUE(holds(fixture.node, spend.txid()));
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = value, .pending = -value, .complete = true}));

    EXPECT_EQ(command({"abandon", spend.txid().hex()}).exit_code, 0);
    restart_both();
    EXPECT_FALSE(holds(fixture.node, spend.txid()));
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = value, .complete = true, .spendable = value}));

    fixture.node.mine({spend});
    sync();
    EXPECT_EQ(wallet.state_of(spend), TxState::confirmed);
    EXPECT_EQ(wallet.balance(), Balance{.complete = true});
}

/// Runs the demo, has `pay` make a payment to its script, and gives the script that the money came back to.
template <typename Pay>
Bytes round_trip(RealNode& node, const Words& options, Pay pay) {
    Words argv{PETAL_COMMAND, "demo",        "--json", "--network", RealNode::network().name,
               "--connect",   node.address()};
    argv.insert(argv.end(), options.begin(), options.end());
    Process demo(argv);
    const auto await = [&](const std::string& text) {
        if (!demo.wait_for_output(text, LightWallet::patience))
            throw std::runtime_error("no " + text + " in " + demo.out() + demo.err());
    };
    await(R"("event":"synced")");
    const std::string address = Json::parse(demo.out().substr(0, demo.out().find('\n')))["address"];
    const Transaction payment = pay(must(decode_address(address, RealNode::network().addresses)));
    node.submit(payment);
    await(R"("state":"pending")");
    node.mine({payment});
    await(R"("state":"delivered")");

    const std::string raw = node.call("getrawtransaction", {node.call("getrawmempool").at(0)});
    const Transaction back = must(Transaction::decode(hex(raw)));
    EXPECT_TRUE(demo.running());
    node.mine({back});
    const ProcessResult result = demo.wait(LightWallet::patience);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr(R"({"event":"done","txid":")" + back.txid().hex()));
    EXPECT_EQ(back.outputs().size(), 1);
    EXPECT_NEAR(static_cast<double>(payment.outputs()[0].value - back.outputs()[0].value), 230, 20);
    return back.outputs()[0].script;
}

TEST(Demo, SendsThePaymentBackToTheGivenAddressOrThePayerOrItsChange) {
    Fixture fixture(prompt_relay(), Kind::sh_wpkh);
    const auto from_faucet = [&](const Bytes& script) { return fixture.faucet.pay(script); };
    const Bytes given = loopback::stranger_script(5555);
    EXPECT_EQ(round_trip(fixture.node, {"--return-to", *encode_address(given, RealNode::network().addresses)},
                         from_faucet),
              given);

    Bytes change;
    const Bytes returned_to = round_trip(fixture.node, {}, [&](const Bytes& script) {
        Transaction payment = from_faucet(script);
        change = payment.outputs().at(1).script;
        return payment;
    });
    EXPECT_EQ(returned_to, change);

    const Account legacy(Kind::pkh);
    fixture.owner.import(legacy, 1);
    for (const Bytes& payer : {fixture.account.script(0), legacy.script(0)}) {
        const Transaction funds = from_faucet(payer);
        fixture.node.mine({funds});
        EXPECT_EQ(round_trip(fixture.node, {},
                             [&](const Bytes& script) { return fixture.owner.forward(funds, script); }),
                  payer);
    }
}

}  // namespace
}  // namespace petal::test
