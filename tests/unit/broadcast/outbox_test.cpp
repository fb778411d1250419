// What broadcasts do to the wallet, and how long they are sent.
#include "unit/broadcast/spender.hpp"

namespace petal::test {
namespace {

using Outbox = Spender;
using enum BroadcastState;
using testing::Pair;

TEST_F(Outbox, RefusesWhatNoNodeWouldRelay) {
    const std::vector<TxOutput> out{{1'000, loopback::stranger_script(1)}};
    const Transaction sweep = signed_spend({second}, out);
    node.mine({sweep});
    must(client.sync(via({&node})));
    Bytes wrapped(23, 1);
    wrapped[0] = 22;
    wrapped[1] = 0;
    wrapped[2] = 20;

    const std::vector<std::pair<Transaction, std::string>> cases{
        {signed_spend({}, out), "no inputs"},
        {signed_spend({first}, {}), "no outputs"},
        {node.server.chain().block_at(1)->transactions.at(0), "coinbase"},
        {loopback::spend({first}, out), "input 0 is not signed"},
        {Transaction({sweep.inputs()[0], {first, wrapped}}, out), "input 1 is not signed"},
        {signed_spend({first, first}, out), "input 1 repeats"},
        {signed_spend({first}, {{1'000, Bytes(100'000)}}), "relay no more than 400000"},
        {signed_spend({first}, {{1'000, Bytes(4)}}), "under 65 bytes"},
        {signed_spend({first}, {{-1, out[0].script}}), "negative"},
        {signed_spend({first}, {{100'001, out[0].script}}), "more than its coins hold"},
        {signed_spend({first, second}, out), "spent by the confirmed transaction " + sweep.txid().hex()},
    };
    for (const auto& [tx, cause] : cases) {
        EXPECT_THAT(error_of(client.queue_broadcast(tx)), HasSubstr(cause));
        EXPECT_THAT(error_of(client.broadcast(tx, via({&node}))), HasSubstr(cause));
    }
    EXPECT_THAT(states(), IsEmpty());
    EXPECT_THAT(node.received<wire::Tx>(), IsEmpty());
}

TEST_F(Outbox, ShowsAsPendingAndLocksItsCoinUntilAbandoned) {
    const Transaction tx = paying(500);
    const Transaction child =
        signed_spend({{tx.txid(), 1}, second}, {{119'000, loopback::stranger_script(2)}});
    EXPECT_EQ(must(client.queue_broadcast(tx)).state, queued);
    await_state(tx, TxState::pending);
    await_state(tx, queued);
    EXPECT_THAT(figures(), ElementsAre(150'000, -30'500, 50'000));
    EXPECT_EQ(must(client.history()).back().amount, -30'500);
    EXPECT_EQ(must(client.history()).back().fee, 500);
    EXPECT_EQ(must(client.next_address()).index, 3);

    must(client.queue_broadcast(child));
    EXPECT_THAT(figures(), ElementsAre(150'000, -150'000, 0));
    EXPECT_EQ(must(client.history()).back().fee, 500);

    must(client.abandon(tx.txid()));
    await_state(tx, TxState::expired);
    EXPECT_THAT(figures(), ElementsAre(150'000, 0, 150'000));
    EXPECT_THAT(unconfirmed(), IsEmpty());
    must(client.sync(via({&node})));
    EXPECT_THAT(node.received<wire::Tx>(), IsEmpty());
    EXPECT_EQ(code_of(client.abandon(tx.txid())), ErrorCode::not_found);
    EXPECT_THAT(error_of(client.abandon(first.txid)), HasSubstr("is confirmed"));
}

TEST_F(Outbox, ALaterBroadcastReplacesAnEarlierOneWhichMayStillWin) {
    const Transaction cheap = paying(500);
    const Transaction child =
        signed_spend({{cheap.txid(), 1}, second}, {{119'000, loopback::stranger_script(2)}});
    const Transaction dear = paying(900);
    for (const Transaction& tx : {cheap, child, dear}) must(client.queue_broadcast(tx));
    EXPECT_THAT(states(), ElementsAre(conflicted, conflicted, queued));
    EXPECT_THAT(figures(), ElementsAre(150'000, -30'900, 50'000));
    EXPECT_THAT(error_of(client.queue_broadcast(child)), HasSubstr("lost to a conflicting transaction"));
    must(client.sync(via({&node})));
    ASSERT_EQ(node.received<wire::Tx>().size(), 1);
    EXPECT_TRUE(node.holds(dear));

    node.mine({cheap});
    must(client.sync(via({&node})));
    EXPECT_THAT(states(), ElementsAre(confirmed, delivered, conflicted));
    EXPECT_THAT(unconfirmed(),
                ElementsAre(Pair(child.txid(), TxState::pending), Pair(dear.txid(), TxState::conflicted)));
    EXPECT_THAT(figures(), ElementsAre(119'500, -119'500, 0));
}

TEST_F(Outbox, AConflictThatPaysNoMoreIsRefusedUntilTheFirstIsAbandoned) {
    const Transaction earlier = paying(900);
    must(client.queue_broadcast(earlier));
    EXPECT_THAT(error_of(client.queue_broadcast(paying(500))), HasSubstr(earlier.txid().hex()));
    EXPECT_THAT(states(), ElementsAre(queued));
    must(client.abandon(earlier.txid()));
    EXPECT_EQ(must(client.queue_broadcast(paying(500))).state, queued);
}

TEST_F(Outbox, NewSignaturesMendBadOnes) {
    const Transaction bad = paying(500);
    const Transaction good = signed_spend({first}, bad.outputs(), 8);
    const Node strict(funded_chain(),
                      {.session = {.refuse = [&](const Transaction& tx) { return tx == bad; }}});
    must(client.broadcast(bad, via({&strict})));
    EXPECT_EQ(must(client.queue_broadcast(good)).state, queued);
    must(client.sync(via({&strict})));
    EXPECT_TRUE(strict.holds(good));
}

TEST_F(Outbox, APeersWordNeitherLocksNorUnlocks) {
    must(client.start(via({&node}, true)));
    const Transaction claimed = signed_spend({second}, {{49'000, loopback::stranger_script(3)}});
    node.add(claimed);
    await_state(claimed, TxState::pending);
    EXPECT_THAT(figures(), ElementsAre(150'000, -50'000, 150'000));

    const Transaction tx = paying(500);
    must(must(Client::open(directory.path())).queue_broadcast(tx));
    await_state(tx, delivered);
    const Transaction conflict = paying(900);
    node.add(conflict);
    await_state(conflict, TxState::conflicted);
    EXPECT_THAT(states(), ElementsAre(delivered));
    EXPECT_THAT(figures(), ElementsAre(150'000, -80'500, 50'000));

    must(client.abandon(tx.txid()));
    await_state(conflict, TxState::pending);
    EXPECT_THAT(figures(), ElementsAre(150'000, -80'900, 150'000));
}

TEST_F(Outbox, LosesToAConfirmedConflictOnSomebodyElsesCoin) {
    const OutPoint foreign = loopback::made_up_outpoint(9);
    const Transaction joint = signed_spend({first, foreign}, {{120'000, own_script(2)}});
    must(client.queue_broadcast(joint));
    EXPECT_THAT(figures(), ElementsAre(150'000, 20'000, 50'000));
    node.mine({signed_spend({foreign}, {{1'000, own_script(3)}})});
    must(client.sync(via({&node})));
    EXPECT_THAT(states(), ElementsAre(conflicted));
    EXPECT_THAT(figures(), ElementsAre(151'000, 0, 151'000));
}

TEST_F(Outbox, LeavesTheListOnceItIsDeep) {
    must(client.queue_broadcast(paying(500)));
    node.mine({paying(500)});
    node.server.update([](Chain& chain) { chain.mine_empty(2015); });
    must(client.sync(via({&node})));
    EXPECT_THAT(states(), ElementsAre(confirmed));
    node.mine({loopback::payment(own_script(3), 1'000, 3)});
    must(client.sync(via({&node})));
    EXPECT_THAT(states(), IsEmpty());
}

TEST_F(Outbox, OutlastsARepair) {
    must(client.queue_broadcast(paying(500)));
    const std::filesystem::path file = directory.path() / "wallet.sqlite";
    Bytes contents = read_file(file);
    contents.at(contents.size() - 100) ^= 1;
    write_file(file, contents);
    must(client.sync(via({&node})));
    EXPECT_TRUE(std::filesystem::exists(directory.path() / "wallet.sqlite.damaged"));
    EXPECT_TRUE(node.holds(paying(500)));
    EXPECT_THAT(figures(), ElementsAre(150'000, -30'500, 50'000));
}

class OutboxInEachMode : public Spender, public testing::WithParamInterface<std::string> {
protected:
    OutboxInEachMode() : Spender(wallet_options(), {.session = {.services = every_service}}) {}

private:
    static constexpr std::uint64_t every_service = wire::service::network | wire::service::bloom |
                                                   wire::service::witness | wire::service::compact_filters;
    static WalletOptions wallet_options() {
        WalletOptions options = small_wallet();
        options.privacy = must(Privacy::parse(GetParam()));
        return options;
    }
};

TEST_P(OutboxInEachMode, IsSentAgainWithItsWitnessesAfterAReorg) {
    const Transaction tx = paying(500);
    must(client.start(via({&node}, true)));
    await_height(client, 1);
    must(client.queue_broadcast(tx));
    await_state(tx, delivered);
    node.mine({tx});
    await_state(tx, confirmed);
    EXPECT_THAT(figures(), ElementsAre(119'500, 0, 119'500));

    node.server.update([](Chain& chain) {
        chain.rewind(1);
        chain.mine_empty(2);
    });
    await_state(tx, TxState::pending);
    EXPECT_THAT(figures(), ElementsAre(150'000, -30'500, 50'000));
    for (int turn = 0; turn < 6'000 && !node.holds(tx); ++turn) (void)client.next_event(10ms);
    EXPECT_TRUE(node.holds(tx));
    EXPECT_THAT(unconfirmed(), ElementsAre(Pair(tx.txid(), TxState::pending)));
}

TEST_P(OutboxInEachMode, EachSyncSendsItUntilAConflictConfirms) {
    const Transaction tx = paying(500);
    must(client.broadcast(tx, via({&node})));
    for (int round = 0; round < 2; ++round) {
        node.forget(tx);
        must(client.sync(via({&node})));
        EXPECT_TRUE(node.holds(tx));
    }

    const std::size_t sent = node.received<wire::Tx>().size();
    node.mine({paying(900)});
    must(client.sync(via({&node})));
    EXPECT_EQ(node.received<wire::Tx>().size(), sent);
    EXPECT_THAT(states(), ElementsAre(conflicted));
    EXPECT_THAT(unconfirmed(), ElementsAre(Pair(tx.txid(), TxState::conflicted)));
    EXPECT_THAT(figures(), ElementsAre(119'100, 0, 119'100));
}

INSTANTIATE_TEST_SUITE_P(, OutboxInEachMode, testing::Values("balanced", "max"),
                         [](const auto& mode) { return mode.param; });

}  // namespace
}  // namespace petal::test
