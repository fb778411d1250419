// Restores and reorgs, each judged by the node's own wallet.
#include <deque>

#include "node/scene.hpp"

namespace petal::test {
namespace {

class ScriptKind : public testing::TestWithParam<std::tuple<Kind, std::string>> {};

TEST_P(ScriptKind, KeepsUpWithTheNodesWalletAndRestoresIt) {
    const Kind kind = std::get<Kind>(GetParam());
    if (kind == Kind::tr && !RealNode::is_core()) GTEST_SKIP() << "Litecoin's wallet has no taproot";
    Scene scene({}, kind);
    RealNode& node = scene.node;
    NodeWallet& owner = scene.owner;
    const WalletOptions options = scene.wallet_options(std::get<std::string>(GetParam()));
    LightWallet wallet(options);

    const Transactions paid{scene.pay(0), scene.pay(1), scene.pay(1), scene.pay(7)};
    node.mine_each({scene.faucet.pay_strangers(9), paid});
    wallet.sync({node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 4));

    wallet.restart();
    node.mine({owner.sweep(paid[0])});
    wallet.sync({node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 5)) << "a spend with no change, after a restart";

    Transactions block = scene.faucet.pay_strangers(5);
    block.push_back(scene.pay(2));
    block.push_back(owner.sweep(block.back()));
    block.push_back(owner.spend_with_change({paid[1], paid[2]}, scene.account.script(0, true)));
    block.push_back(owner.sweep(block.back()));
    node.mine(block);
    wallet.sync({node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 9)) << "payments and their spends in one block";

    const std::uint32_t scripts_at_first = wallet.status().filter.scripts;
    const std::vector<std::uint32_t> indexes{7000, 3000, 6000, 1000, 5000, 2000, 4000};
    owner.import_each(scene.account, indexes);
    Transactions dense;
    for (const std::uint32_t index : indexes) dense.push_back(scene.pay(index));
    node.mine_each({{dense[0], dense[1]}, {owner.sweep(dense[0])}, {dense.begin() + 2, dense.end()}});
    wallet.sync({node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 17)) << "addresses used out of order";
    EXPECT_LT(scripts_at_first / 2, 7000U) << "the first filter held them all";

    const Transaction last_spend = owner.sweep(paid[3]);
    const Height fork = node.mine({last_spend}) - 1;
    wallet.sync({node.address()});
    node.rewind(fork);
    node.mine_each({{scene.pay(3)}, {last_spend}});
    wallet.follow({node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 19)) << "a reorg";

    node.mine({scene.pay(4), owner.sweep(dense[1])});
    wallet.wait_for_tip(scene.tip());
    ASSERT_TRUE(scene.agrees(wallet, 21)) << "a new block while following";
    EXPECT_EQ(proofs_of(wallet.client()), owner.proofs());

    LightWallet restored(options);
    restored.sync({node.address()});
    EXPECT_TRUE(scene.agrees(restored, 21));
    EXPECT_EQ(proofs_of(restored.client()), owner.proofs());
}

std::string name_of(const testing::TestParamInfo<ScriptKind::ParamType>& test) {
    const Words kinds{"pk", "pkh", "sh_wpkh", "wpkh", "wsh_sortedmulti", "tr"};
    return kinds.at(static_cast<std::size_t>(std::get<Kind>(test.param))) + "_" + std::get<1>(test.param);
}

INSTANTIATE_TEST_SUITE_P(, ScriptKind,
                         testing::Combine(testing::Values(Kind::pk, Kind::pkh, Kind::sh_wpkh, Kind::wpkh,
                                                          Kind::wsh_sortedmulti, Kind::tr),
                                          testing::ValuesIn(scan_modes())),
                         name_of);

using Restore = InEachMode;
PETAL_IN_EACH_MODE(Restore);

/// To addresses 0, G, 2G and so on up to 10G, where G is the gap limit.
Transactions payments_a_gap_apart(Scene& scene) {
    std::vector<std::uint32_t> indexes;
    for (std::uint32_t step = 1; step <= 10; ++step) indexes.push_back(step * WalletOptions{}.gap_limit);
    scene.owner.import_each(scene.account, indexes);
    Transactions payments{scene.pay(0)};
    for (const std::uint32_t index : indexes) payments.push_back(scene.pay(index));
    return payments;
}

TEST_P(Restore, FindsPaymentsAGapApartInOneBlockHighestFirst) {
    Scene scene;
    const Transactions payments = payments_a_gap_apart(scene);
    scene.node.mine({payments.rbegin(), payments.rend()});

    LightWallet wallet(scene.wallet_options(GetParam()));
    wallet.sync({scene.node.address()});
    EXPECT_TRUE(scene.agrees(wallet, 11));
    EXPECT_EQ(must(wallet->next_address()).index, 10'001U);
}

TEST_P(Restore, FindsPaymentsAGapApartInBlocksThatAreAlreadyInFlight) {
    Scene scene;
    const Transactions payments = payments_a_gap_apart(scene);
    for (const Transaction& payment : payments) scene.node.mine({payment});
    scene.node.mine({scene.owner.sweep(payments.back())});

    const Relay relay(scene.node.endpoint(), {.delay = 10ms});
    LightWallet wallet(scene.wallet_options(GetParam()));
    wallet.sync({relay.address()});
    EXPECT_TRUE(scene.agrees(wallet, 12));
}

TEST_P(Restore, KeepsCoinbasesApartUntilTheNodeWouldSpendThem) {
    Scene scene;
    const Height mined = scene.node.mine_each({{}, {}}, scene.account.script(0)) - 1;
    const Transaction coinbase = scene.node.block_at(mined).transactions.at(0);
    const Amount reward = coinbase.outputs().at(0).value;
    LightWallet wallet(scene.wallet_options(GetParam()));

    scene.node.mine_empty(98);
    for (const int mature : {0, 1, 2}) {
        wallet.sync({scene.node.address()});
        EXPECT_TRUE(scene.agrees(wallet, 2));
        EXPECT_EQ(wallet.balance(),
                  (Balance{mature * reward, 0, (2 - mature) * reward, true, mature * reward}));
        scene.node.mine();
    }
    scene.node.mine({scene.owner.sweep(coinbase)});
    wallet.sync({scene.node.address()});
    EXPECT_TRUE(scene.agrees(wallet, 3));
}

TEST_P(Restore, FindsTheLastOf500IssuedAddressesAndSoDoesAWiderGap) {
    Scene scene;
    WalletOptions options = scene.wallet_options(GetParam());
    options.gap_limit = 20;
    options.privacy.rate = 0;  // Padding would cover the address whatever the gap.
    LightWallet wallet(options);
    wallet.sync({scene.node.address()});
    for (int i = 0; i < 499; ++i) (void)must(wallet->reserve_address());
    const ReceiveAddress last = must(wallet->reserve_address());
    scene.owner.import_each(scene.account, {499});
    scene.node.mine({scene.pay(499)});

    wallet.restart();
    wallet.sync({scene.node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 1));
    EXPECT_EQ(must(wallet->coins()).at(0).address, last.address);

    LightWallet narrow(options);
    narrow.sync({scene.node.address()});
    EXPECT_THAT(must(narrow->history()), IsEmpty());
    options.gap_limit = 500;
    LightWallet wide(options);
    wide.sync({scene.node.address()});
    EXPECT_TRUE(scene.agrees(wide, 1));
}

TEST_P(Restore, GivesTheSameResultEveryTimeUnderLoadAndJitter) {
    Scene scene;
    Transactions payments;
    std::vector<Transactions> blocks(450);
    for (std::uint32_t i = 0; i < 60; ++i) {
        payments.push_back(scene.pay(i % 20));
        blocks[i * 5].push_back(payments.back());
    }
    for (std::size_t i = 0; i < 50; ++i) blocks[i * 9].push_back(scene.owner.sweep(payments[i]));
    scene.node.mine_each(blocks);
    const Json expected = scene.owner.view();
    ASSERT_EQ(expected["history"].size(), 110U);

    WalletOptions options = scene.wallet_options(GetParam());
    options.gap_limit = 20;
    options.privacy.rate = 0;  // Quick to make.
    // Four clients at a time load the CPU. With four peers, they scan ranges in parallel.
    for (const std::size_t peer_count : {1, 2, 4}) {
        std::deque<Relay> relays;
        Words peers;
        while (peers.size() < peer_count) {
            peers.push_back(
                relays.emplace_back(scene.node.endpoint(), Relay::Rules{.jitter = 20ms}).address());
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
    Scene scene;
    const Transaction payment = scene.pay(0);
    const Height paid = scene.node.mine({payment});
    scene.node.mine_each({{}, {scene.owner.sweep(payment)}});

    LightWallet wallet(scene.wallet_options(GetParam()));
    must(wallet.try_sync({.peers = {scene.node.address()}, .until = paid + 1}));
    wallet.restart();
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = payment.outputs()[0].value,
                                         .complete = false,
                                         .spendable = payment.outputs()[0].value}));
    wallet.sync({scene.node.address()});
    EXPECT_TRUE(scene.agrees(wallet, 2));
}

TEST_P(Restore, CatchesUpFromAnOldCopyOfItsFiles) {
    namespace fs = std::filesystem;
    Scene scene;
    const Transactions payments{scene.pay(0), scene.pay(1)};
    const Height fork = scene.node.mine({payments[0]});
    scene.node.mine({payments[1]});
    LightWallet wallet(scene.wallet_options(GetParam()));
    wallet.sync({scene.node.address()});
    const TempDirectory backup;
    wallet.restart([&] { fs::copy(wallet.path(), backup.path()); });

    scene.node.rewind(fork);
    scene.node.mine_each({{scene.owner.sweep(payments[0])}, {payments[1]}, {scene.pay(2)}});
    wallet.sync({scene.node.address()});
    wallet.restart([&] {
        fs::copy(backup.path(), wallet.path(),
                 fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    });
    ASSERT_EQ(wallet.status().header_height, fork + 1);
    wallet.sync({scene.node.address()});
    EXPECT_TRUE(scene.agrees(wallet, 4));
}

class Reorgs : public InEachMode {
protected:
    /// Leaves a branch and comes back to it. `catch_up` brings the wallet to the node's tip.
    void go_there_and_back(const std::function<void()>& catch_up) {
        const Transaction mined_again = scene.pay(0);
        const Transaction returned = scene.pay(1);
        const Transaction double_spent = scene.pay(2);
        const Height fork = scene.node.mine({mined_again, returned, double_spent}) - 1;
        const Height top = scene.node.mine({}, scene.account.script(3));
        const Transaction coinbase = scene.node.block_at(top).transactions.at(0);
        catch_up();
        ASSERT_TRUE(scene.agrees(wallet, 4));

        const BlockHash old_tip = scene.tip();
        const BlockHash first_branch = scene.node.rewind(fork);
        scene.node.mine_each({{Faucet::double_spend(double_spent)}, {mined_again}, {}});
        catch_up();
        EXPECT_TRUE(scene.agrees(wallet, 1));
        EXPECT_EQ(scene.owner.confirmations(returned.txid()), 0);
        EXPECT_EQ(wallet.state_of(returned), TxState::pending);
        EXPECT_EQ(wallet.state_of(coinbase), TxState::conflicted);
        EXPECT_LT(scene.owner.confirmations(double_spent.txid()), 0);
        const Reorg reorg = wallet.events<Reorg>().at(0);
        EXPECT_EQ(std::tuple(reorg.fork_height, reorg.old_height, reorg.old_hash),
                  std::tuple(fork, top, old_tip));
        EXPECT_THAT(reorg.undone, testing::UnorderedElementsAre(mined_again.txid(), returned.txid(),
                                                                double_spent.txid(), coinbase.txid()));

        scene.node.rewind(fork);
        scene.node.call("reconsiderblock", {first_branch.hex()});
        scene.node.mine_empty(2);
        catch_up();
        EXPECT_TRUE(scene.agrees(wallet, 4));
        EXPECT_EQ(must(wallet->history()).size(), 4U);
        EXPECT_EQ(wallet.balance().pending, 0);
        EXPECT_EQ(proofs_of(wallet.client()), scene.owner.proofs());
        EXPECT_THAT(wallet.blamed(), IsEmpty());
    }

    Scene scene;
    LightWallet wallet{scene.wallet_options(GetParam())};
};
PETAL_IN_EACH_MODE(Reorgs);

TEST_P(Reorgs, SettleEveryUndonePaymentWhileFollowing) {
    wallet.follow({scene.node.address()});
    go_there_and_back([&] { wallet.wait_for_tip(scene.tip()); });
}

TEST_P(Reorgs, SettleEveryUndonePaymentBetweenRuns) {
    go_there_and_back([&] {
        wallet.restart();
        wallet.sync({scene.node.address()});
    });
}

TEST_P(Reorgs, LeaveADoubleSpentPaymentConflictedAndOutOfThePendingBalance) {
    for (const bool following : {false, true}) {
        const Transaction payment = scene.pay(0);
        const Height fork = scene.node.mine({payment}) - 1;
        wallet.follow({scene.node.address()});
        if (!following) wallet.restart();
        scene.node.rewind(fork);
        scene.node.mine_each({{Faucet::double_spend(payment)}, {}});
        if (!following) wallet.follow({scene.node.address()});
        wallet.wait_for_tip(scene.tip());
        EXPECT_EQ(wallet.state_of(payment), TxState::conflicted) << "following: " << following;
        EXPECT_EQ(wallet.balance().pending, 0);
        wallet.restart();
    }
}

TEST_P(Reorgs, GoDeeperThan4000Blocks) {
    if (!RealNode::is_core()) GTEST_SKIP() << "scrypt makes 8,000 blocks too slow";
    const Transaction kept = scene.pay(0);
    const Transaction moved = scene.pay(1);
    const Height fork = scene.node.mine({kept});
    scene.node.mine({moved, scene.owner.sweep(kept)});
    scene.node.mine_empty(4050);
    wallet.sync({scene.node.address()});
    ASSERT_TRUE(scene.agrees(wallet, 3));

    scene.node.rewind(fork);
    scene.node.mine({scene.owner.forward(kept, scene.account.script(2))});
    scene.node.mine_empty(4050);
    scene.node.mine({moved});
    wallet.sync({scene.node.address()});
    EXPECT_TRUE(scene.agrees(wallet, 3));
    EXPECT_EQ(wallet.events<Reorg>().at(0).fork_height, fork);
}

}  // namespace
}  // namespace petal::test
