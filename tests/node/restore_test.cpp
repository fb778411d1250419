// Restores and reorgs, each judged by the node's own wallet.
#include <deque>

#include "node/fixture.hpp"

namespace petal::test {
namespace {

class EachScriptKind : public testing::TestWithParam<std::tuple<Kind, std::string>> {};

TEST_P(EachScriptKind, KeepsUpWithTheNodesWalletAndRestoresIt) {
    const Kind kind = std::get<Kind>(GetParam());
    if (kind == Kind::tr && !RealNode::is_core()) GTEST_SKIP() << "Litecoin's wallet has no taproot";
    Fixture fixture({}, kind);
    RealNode& node = fixture.node;
    NodeWallet& owner = fixture.owner;
    const WalletOptions options = fixture.wallet_options(std::get<std::string>(GetParam()));
    LightWallet wallet(options);

    const Transactions paid{fixture.pay(0), fixture.pay(1), fixture.pay(1), fixture.pay(7)};
    node.mine_each({fixture.faucet.pay_strangers(9), paid});
    wallet.sync({node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 4));

    wallet.restart();
    node.mine({owner.sweep(paid[0])});
    wallet.sync({node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 5)) << "a spend with no change, after a restart";

    Transactions block = fixture.faucet.pay_strangers(5);
    block.push_back(fixture.pay(2));
    block.push_back(owner.sweep(block.back()));
    block.push_back(owner.spend_with_change({paid[1], paid[2]}, fixture.account.script(0, true)));
    block.push_back(owner.sweep(block.back()));
    node.mine(block);
    wallet.sync({node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 9)) << "payments and their spends in one block";

    const std::uint32_t scripts_at_first = wallet.status().filter.scripts;
    const std::vector<std::uint32_t> indexes{7000, 3000, 6000, 1000, 5000, 2000, 4000};
    owner.import_each(fixture.account, indexes);
    Transactions dense;
    for (const std::uint32_t index : indexes) dense.push_back(fixture.pay(index));
    node.mine_each({{dense[0], dense[1]}, {owner.sweep(dense[0])}, {dense.begin() + 2, dense.end()}});
    wallet.sync({node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 17)) << "addresses used out of order";
    EXPECT_LT(scripts_at_first / 2, 7000U) << "the first filter held them all";

    const Transaction last_spend = owner.sweep(paid[3]);
    const Height fork = node.mine({last_spend}) - 1;
    wallet.sync({node.address()});
    node.rewind(fork);
    node.mine_each({{fixture.pay(3)}, {last_spend}});
    wallet.follow({node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 19)) << "a reorg";

    node.mine({fixture.pay(4), owner.sweep(dense[1])});
    wallet.wait_for_tip(fixture.tip());
    ASSERT_TRUE(fixture.agrees(wallet, 21)) << "a new block while following";
    EXPECT_EQ(proofs_of(wallet.client()), owner.proofs());

    LightWallet restored(options);
    restored.sync({node.address()});
    EXPECT_TRUE(fixture.agrees(restored, 21));
    EXPECT_EQ(proofs_of(restored.client()), owner.proofs());
}

std::string name_of(const testing::TestParamInfo<EachScriptKind::ParamType>& test) {
    const Words kinds{"pk", "pkh", "sh_wpkh", "wpkh", "wsh_sortedmulti", "tr"};
    return kinds.at(static_cast<std::size_t>(std::get<Kind>(test.param))) + "_" + std::get<1>(test.param);
}

INSTANTIATE_TEST_SUITE_P(, EachScriptKind,
                         testing::Combine(testing::Values(Kind::pk, Kind::pkh, Kind::sh_wpkh, Kind::wpkh,
                                                          Kind::wsh_sortedmulti, Kind::tr),
                                          testing::ValuesIn(scan_modes())),
                         name_of);

using Restore = InEachMode;
PETAL_IN_EACH_MODE(Restore);

/// To addresses 0, G, 2G and so on up to 10G, where G is the gap limit.
Transactions payments_a_gap_apart(Fixture& fixture) {
    std::vector<std::uint32_t> indexes;
    for (std::uint32_t step = 1; step <= 10; ++step) indexes.push_back(step * WalletOptions{}.gap_limit);
    fixture.owner.import_each(fixture.account, indexes);
    Transactions payments{fixture.pay(0)};
    for (const std::uint32_t index : indexes) payments.push_back(fixture.pay(index));
    return payments;
}

TEST_P(Restore, FindsPaymentsAGapApartInOneBlockHighestFirst) {
    Fixture fixture;
    const Transactions payments = payments_a_gap_apart(fixture);
    fixture.node.mine({payments.rbegin(), payments.rend()});

    LightWallet wallet(fixture.wallet_options(GetParam()));
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 11));
    EXPECT_EQ(must(wallet->next_address()).index, 10'001U);
}

TEST_P(Restore, FindsPaymentsAGapApartInBlocksThatAreAlreadyInFlight) {
    Fixture fixture;
    const Transactions payments = payments_a_gap_apart(fixture);
    for (const Transaction& payment : payments) fixture.node.mine({payment});
    fixture.node.mine({fixture.owner.sweep(payments.back())});

    const Relay relay(fixture.node.endpoint(), {.delay = 10ms});
    LightWallet wallet(fixture.wallet_options(GetParam()));
    wallet.sync({relay.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 12));
}

TEST_P(Restore, KeepsCoinbasesApartUntilTheNodeWouldSpendThem) {
    Fixture fixture;
    const Height mined = fixture.node.mine_each({{}, {}}, fixture.account.script(0)) - 1;
    const Transaction coinbase = fixture.node.block_at(mined).transactions.at(0);
    const Amount reward = coinbase.outputs().at(0).value;
    LightWallet wallet(fixture.wallet_options(GetParam()));

    fixture.node.mine_empty(98);
    for (const int mature : {0, 1, 2}) {
        wallet.sync({fixture.node.address()});
        EXPECT_TRUE(fixture.agrees(wallet, 2));
        EXPECT_EQ(wallet.balance(),
                  (Balance{mature * reward, 0, (2 - mature) * reward, true, mature * reward}));
        fixture.node.mine();
    }
    fixture.node.mine({fixture.owner.sweep(coinbase)});
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 3));
}

TEST_P(Restore, FindsTheLastOf500IssuedAddressesAndSoDoesAWiderGap) {
    Fixture fixture;
    WalletOptions options = fixture.wallet_options(GetParam());
    options.gap_limit = 20;
    options.privacy.rate = 0;  // Padding would cover the address whatever the gap.
    LightWallet wallet(options);
    wallet.sync({fixture.node.address()});
    for (int i = 0; i < 499; ++i) (void)must(wallet->reserve_address());
    const ReceiveAddress last = must(wallet->reserve_address());
    fixture.owner.import_each(fixture.account, {499});
    fixture.node.mine({fixture.pay(499)});

    wallet.restart();
    wallet.sync({fixture.node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_EQ(must(wallet->coins()).at(0).address, last.address);

    LightWallet narrow(options);
    narrow.sync({fixture.node.address()});
    EXPECT_THAT(must(narrow->history()), IsEmpty());
    options.gap_limit = 500;
    LightWallet wide(options);
    wide.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wide, 1));
}

TEST_P(Restore, GivesTheSameResultEveryTimeUnderLoadAndJitter) {
    Fixture fixture;
    Transactions payments;
    std::vector<Transactions> blocks(450);
    for (std::uint32_t i = 0; i < 60; ++i) {
        payments.push_back(fixture.pay(i % 20));
        blocks[i * 5].push_back(payments.back());
    }
    for (std::size_t i = 0; i < 50; ++i) blocks[i * 9].push_back(fixture.owner.sweep(payments[i]));
    fixture.node.mine_each(blocks);
    const Json expected = fixture.owner.view();
    ASSERT_EQ(expected["history"].size(), 110U);

    WalletOptions options = fixture.wallet_options(GetParam());
    options.gap_limit = 20;
    options.privacy.rate = 0;  // Quick to make.
    // Four clients at a time load the CPU. With four peers, they scan ranges in parallel.
    for (const std::size_t peer_count : {1, 2, 4}) {
        std::deque<Relay> relays;
        Words peers;
        while (peers.size() < peer_count) {
            peers.push_back(
                relays.emplace_back(fixture.node.endpoint(), Relay::Rules{.jitter = 20ms}).address());
        }
        std::deque<LightWallet> wallets;
        while (wallets.size() < 4) must(wallets.emplace_back(options)->start({.peers = peers}));
        for (LightWallet& wallet : wallets) {
            wallet.wait_until("the end", [&] { return !wallet.events<Stopped>().empty(); });
            EXPECT_TRUE(same_wallet(view_of(wallet.client()), expected)) << peer_count << " peers";
            EXPECT_EQ(wallet.status().cross_checked, peer_count > 1);
            EXPECT_THAT(wallet.blamed(), IsEmpty());
        }
    }
}

TEST_P(Restore, CallsTheBalanceIncompleteBetweenACoinAndItsSpend) {
    Fixture fixture;
    const Transaction payment = fixture.pay(0);
    const Height paid = fixture.node.mine({payment});
    fixture.node.mine_each({{}, {fixture.owner.sweep(payment)}});

    LightWallet wallet(fixture.wallet_options(GetParam()));
    must(wallet.try_sync({.peers = {fixture.node.address()}, .until = paid + 1}));
    wallet.restart();
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = payment.outputs()[0].value,
                                         .complete = false,
                                         .spendable = payment.outputs()[0].value}));
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 2));
}

TEST_P(Restore, CatchesUpFromAnOldCopyOfItsFiles) {
    namespace fs = std::filesystem;
    Fixture fixture;
    const Transactions payments{fixture.pay(0), fixture.pay(1)};
    const Height fork = fixture.node.mine({payments[0]});
    fixture.node.mine({payments[1]});
    LightWallet wallet(fixture.wallet_options(GetParam()));
    wallet.sync({fixture.node.address()});
    const TempDirectory backup;
    wallet.restart([&] { fs::copy(wallet.path(), backup.path()); });

    fixture.node.rewind(fork);
    fixture.node.mine_each({{fixture.owner.sweep(payments[0])}, {payments[1]}, {fixture.pay(2)}});
    wallet.sync({fixture.node.address()});
    wallet.restart([&] {
        fs::copy(backup.path(), wallet.path(),
                 fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    });
    ASSERT_EQ(wallet.status().header_height, fork + 1);
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 4));
}

class Reorgs : public InEachMode {
protected:
    /// Leaves a branch and comes back to it. `catch_up` brings the wallet to the node's tip.
    void go_there_and_back(const std::function<void()>& catch_up) {
        const Transaction mined_again = fixture.pay(0);
        const Transaction returned = fixture.pay(1);
        const Transaction double_spent = fixture.pay(2);
        const Height fork = fixture.node.mine({mined_again, returned, double_spent}) - 1;
        const Height top = fixture.node.mine({}, fixture.account.script(3));
        const Transaction coinbase = fixture.node.block_at(top).transactions.at(0);
        catch_up();
        ASSERT_TRUE(fixture.agrees(wallet, 4));

        const BlockHash old_tip = fixture.tip();
        const BlockHash first_branch = fixture.node.rewind(fork);
        fixture.node.mine_each({{Faucet::double_spend(double_spent)}, {mined_again}, {}});
        catch_up();
        EXPECT_TRUE(fixture.agrees(wallet, 1));
        EXPECT_EQ(fixture.owner.confirmations(returned.txid()), 0);
        EXPECT_EQ(wallet.state_of(returned), TxState::pending);
        EXPECT_EQ(wallet.state_of(coinbase), TxState::conflicted);
        EXPECT_LT(fixture.owner.confirmations(double_spent.txid()), 0);
        const Reorg reorg = wallet.events<Reorg>().at(0);
        EXPECT_EQ(std::tuple(reorg.fork_height, reorg.old_height, reorg.old_hash),
                  std::tuple(fork, top, old_tip));
        EXPECT_THAT(reorg.undone, testing::UnorderedElementsAre(mined_again.txid(), returned.txid(),
                                                                double_spent.txid(), coinbase.txid()));

        fixture.node.rewind(fork);
        fixture.node.call("reconsiderblock", {first_branch.hex()});
        fixture.node.mine_empty(2);
        catch_up();
        EXPECT_TRUE(fixture.agrees(wallet, 4));
        EXPECT_EQ(must(wallet->history()).size(), 4U);
        EXPECT_EQ(wallet.balance().pending, 0);
        EXPECT_EQ(proofs_of(wallet.client()), fixture.owner.proofs());
        EXPECT_THAT(wallet.blamed(), IsEmpty());
    }

    Fixture fixture;
    LightWallet wallet{fixture.wallet_options(GetParam())};
};
PETAL_IN_EACH_MODE(Reorgs);

TEST_P(Reorgs, SettleEveryUndonePaymentWhileFollowing) {
    wallet.follow({fixture.node.address()});
    go_there_and_back([&] { wallet.wait_for_tip(fixture.tip()); });
}

TEST_P(Reorgs, SettleEveryUndonePaymentBetweenRuns) {
    go_there_and_back([&] {
        wallet.restart();
        wallet.sync({fixture.node.address()});
    });
}

TEST_P(Reorgs, LeaveADoubleSpentPaymentConflictedAndOutOfThePendingBalance) {
    for (const bool following : {false, true}) {
        const Transaction payment = fixture.pay(0);
        const Height fork = fixture.node.mine({payment}) - 1;
        wallet.follow({fixture.node.address()});
        if (!following) wallet.restart();
        fixture.node.rewind(fork);
        fixture.node.mine_each({{Faucet::double_spend(payment)}, {}});
        if (!following) wallet.follow({fixture.node.address()});
        wallet.wait_for_tip(fixture.tip());
        EXPECT_EQ(wallet.state_of(payment), TxState::conflicted) << "following: " << following;
        EXPECT_EQ(wallet.balance().pending, 0);
        wallet.restart();
    }
}

TEST_P(Reorgs, GoDeeperThan4000Blocks) {
    if (!RealNode::is_core()) GTEST_SKIP() << "scrypt makes 8,000 blocks too slow";
    const Transaction kept = fixture.pay(0);
    const Transaction moved = fixture.pay(1);
    const Height fork = fixture.node.mine({kept});
    fixture.node.mine({moved, fixture.owner.sweep(kept)});
    fixture.node.mine_empty(4050);
    wallet.sync({fixture.node.address()});
    ASSERT_TRUE(fixture.agrees(wallet, 3));

    fixture.node.rewind(fork);
    fixture.node.mine({fixture.owner.forward(kept, fixture.account.script(2))});
    fixture.node.mine_empty(4050);
    fixture.node.mine({moved});
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 3));
    EXPECT_EQ(wallet.events<Reorg>().at(0).fork_height, fork);
}

}  // namespace
}  // namespace petal::test
