// What the tests against a Bitcoin Cash node share.
#pragma once

#include "node/fixture.hpp"
#include "node/harness/cash_wallet.hpp"

namespace petal::test {

#define PETAL_NEEDS_BCH_NODE() \
    if (!::petal::test::environment("BCH_NODE")) GTEST_SKIP() << "BCH_NODE is not set"

/// A node with a funded faucet, and an account whose first addresses it can sign for.
struct CashFixture {
    explicit CashFixture(Kind kind = Kind::pkh, const Words& arguments = {})
        : node({.arguments = arguments, .program = NodeProgram::bitcoin_cash().value()}), account(kind) {}

    [[nodiscard]] const Network& network() const { return node.program().network(); }
    [[nodiscard]] WalletOptions wallet_options(std::string_view privacy = "balanced") const {
        return {.network = network(),
                .watch = {account.watch_items()},
                .gap_limit = 20,
                .privacy = must(Privacy::parse(privacy))};
    }
    [[nodiscard]] Transaction pay(std::uint32_t index) { return faucet.pay(account.script(index)); }
    [[nodiscard]] Transaction sweep(const Transaction& parent, Amount fee = 6'000) const {
        return owner.spend({parent}, {faucet.stranger(1)}, fee);
    }
    /// A sweep that a sorted block puts before its parent.
    [[nodiscard]] Transaction earlier_sweep(const Transaction& parent) const {
        for (Amount fee = 6'000;; ++fee) {
            Transaction child = sweep(parent, fee);
            if (child.txid().hex() < parent.txid().hex()) return child;
        }
    }
    /// A payment that sorts late, so that an earlier sweep is soon found.
    [[nodiscard]] Transaction pay_late(std::uint32_t index) {
        while (true) {
            Transaction payment = pay(index);
            if (payment.txid().hex() > "8") return payment;
        }
    }
    [[nodiscard]] BlockHash tip() const { return node.hash_at(node.height()); }
    [[nodiscard]] testing::AssertionResult agrees(const LightWallet& wallet, std::size_t transactions) const {
        return holds(wallet, owner.view(), transactions);
    }

    RealNode node;
    Faucet faucet{node};
    Account account;
    CashWallet owner{node, account, 10};
};

}  // namespace petal::test
