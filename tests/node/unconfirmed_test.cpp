// Transactions that are in no block.
#include <map>

#include "loopback/samples.hpp"
#include "node/fixture.hpp"

namespace petal::test {
namespace {

class FilteredRelay : public testing::Test {
protected:
    /// Follows, and returns once the node holds the filter.
    void listen() {
        relay.forget_messages();
        wallet.follow({relay.address()});
        wallet.wait_until("a mempool request", [&] { return !relay.requests("mempool").empty(); });
        wait_for_node(relay, wallet);
    }

    Transaction receive_unconfirmed(std::uint32_t index) {
        Transaction payment = fixture.pay(index);
        relay.forget_messages();
        fixture.node.submit(payment);
        wallet.wait_for_state(payment, TxState::pending);
        wallet.wait_until("a filteradd", [&] { return !relay.requests("filteradd").empty(); });
        wait_for_node(relay, wallet);
        EXPECT_EQ(wallet.balance(), (Balance{.pending = payment.outputs()[0].value, .complete = true}));
        return payment;
    }

    Fixture fixture{prompt_relay()};
    Relay relay{fixture.node.endpoint()};
    LightWallet wallet{fixture.wallet_options()};
};

TEST_F(FilteredRelay, AFreshClientShowsASelfPaymentAndItsSweep) {
    const Transaction payment = fixture.pay(0);
    fixture.node.mine({payment});
    const Transaction to_self = fixture.owner.forward(payment, fixture.account.script(1));
    const Transaction sweep = fixture.owner.sweep(to_self);
    fixture.node.submit(to_self);
    fixture.node.submit(sweep);

    wallet.follow({fixture.node.address()});
    wallet.wait_for_state(to_self, TxState::pending);
    wallet.wait_for_state(sweep, TxState::pending);
    const Amount value = payment.outputs()[0].value;
    EXPECT_EQ(wallet.balance(),
              (Balance{.confirmed = value, .pending = -value, .complete = true, .spendable = value}));

    fixture.node.mine({to_self, sweep});
    wallet.wait_for_tip(fixture.tip());
    EXPECT_TRUE(fixture.agrees(wallet, 3));
    EXPECT_EQ(wallet.balance().pending, 0);
}

TEST_F(FilteredRelay, AMempoolAnswerThatComesAfterTheBlockLeavesItConfirmed) {
    listen();
    const Transaction payment = fixture.pay(0);
    relay.set_rules({.on_reply = [](const Frame& frame) { return frame.command != "tx"; }});
    fixture.node.submit(payment);
    wallet.wait_until("the node's answer", [&] { return !relay.replies("tx").empty(); });
    const Frame held = relay.replies("tx").at(0);
    ASSERT_EQ(wallet.state_of(payment), std::nullopt);

    relay.set_rules({});
    fixture.node.mine({payment});
    wallet.wait_for_tip(fixture.tip());
    relay.send_to_client(held);
    fixture.node.mine();
    wallet.wait_for_tip(fixture.tip());
    wallet.restart();
    EXPECT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_EQ(must(wallet->history()).size(), 1U);
    EXPECT_EQ(wallet.balance().pending, 0);
}

TEST_F(FilteredRelay, ForgedPaymentsAndSpendsTouchNoConfirmedCoinAndFillNoDisk) {
    const Transaction real = fixture.pay(0);
    fixture.node.mine({real});
    listen();
    const auto file_size = [&] { return std::filesystem::file_size(wallet.path() / "wallet.sqlite"); };
    const std::uintmax_t size_before = file_size();

    const Bytes script = fixture.account.script(1);
    Transactions forged;
    while (forged.size() < 10'001) forged.push_back(loopback::payment(script, 5000, forged.size()));
    forged.push_back(loopback::spend({{real.txid(), 0}}, {{5000, loopback::stranger_script(1)}}));
    std::map<Hash256, Frame> answers;
    wire::Inv announcement;
    for (const Transaction& tx : forged) {
        answers.emplace(tx.txid().bytes, Frame::of(wire::Tx{tx}));
        announcement.items.push_back({wire::InvType::tx, tx.txid().bytes});
    }
    relay.set_rules({.on_request = [this, answers](const Frame& frame) {
        if (frame.command != "getdata") return true;
        const auto request = frame.as<wire::GetData>();
        if (request.items.at(0).type != wire::InvType::tx) return true;
        for (const wire::InvItem& item : request.items) relay.send_to_client(answers.at(item.hash));
        return false;
    }});
    relay.send_to_client(Frame::of(announcement));

    wallet.wait_for_state(forged.back(), TxState::pending);
    EXPECT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_LE(must(wallet->history()).size(), 1001U);
    EXPECT_LT(file_size(), size_before + 1'000'000);

    fixture.node.mine({fixture.owner.forward(real, fixture.account.script(2))});
    wallet.wait_for_tip(fixture.tip());
    EXPECT_TRUE(fixture.agrees(wallet, 2));
    EXPECT_EQ(wallet.state_of(forged.back()), TxState::conflicted);
}

TEST_F(FilteredRelay, APaymentThatItsSenderReplacesIsConflictedAtOnce) {
    listen();
    const Transaction payment = receive_unconfirmed(0);
    fixture.node.submit(Faucet::double_spend(payment));
    wallet.wait_for_state(payment, TxState::conflicted);
    EXPECT_EQ(wallet.balance(), Balance{.complete = true});

    fixture.node.mine({Faucet::double_spend(payment)});
    wallet.wait_for_tip(fixture.tip());
    EXPECT_LT(fixture.owner.confirmations(payment.txid()), 0);
    EXPECT_EQ(wallet.state_of(payment), TxState::conflicted);
    EXPECT_TRUE(fixture.agrees(wallet, 0));
}

TEST_F(FilteredRelay, APaymentReplacedWhileTheClientWasOffIsConflicted) {
    listen();
    const Transaction beaten_in_a_block = receive_unconfirmed(0);
    wallet.restart([&] { fixture.node.mine({Faucet::double_spend(beaten_in_a_block)}); });
    wallet.sync({fixture.node.address()});
    EXPECT_EQ(wallet.state_of(beaten_in_a_block), TxState::conflicted);
    EXPECT_EQ(wallet.balance(), Balance{.complete = true});

    listen();
    const Transaction beaten_in_the_mempool = receive_unconfirmed(1);
    wallet.restart([&] { fixture.node.submit(Faucet::double_spend(beaten_in_the_mempool)); });
    listen();
    wallet.wait_for_state(beaten_in_the_mempool, TxState::conflicted);
    EXPECT_EQ(wallet.balance(), Balance{.complete = true});
}

}  // namespace
}  // namespace petal::test
