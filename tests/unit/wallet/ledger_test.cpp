// Confirmed facts, and the pool of what peers merely say.
#include <numeric>
#include <random>

#include "unit/wallet/in_memory.hpp"

namespace petal::test {
namespace {

using loopback::payment;
using loopback::spend;
using loopback::stranger_script;
using testing::ElementsAre;
using testing::IsEmpty;
using wallet::UnconfirmedPool;

/// Payments, sweeps and spends with change, some of coins from their own block.
void add_random_blocks(Chain& chain, int count, std::mt19937& random) {
    static const std::set<Bytes> own = own_scripts(20);
    while (count-- > 0) {
        std::vector<OutPoint> coins;
        for (const auto& [coin, value] : holdings_on(chain, own).coins) coins.push_back(coin);
        std::vector<Transaction> block;
        for (auto left = random() % 5; left > 0; --left) {
            std::shuffle(coins.begin(), coins.end(), random);
            std::vector<OutPoint> inputs;
            for (; !coins.empty() && random() % 2 == 0; coins.pop_back()) inputs.push_back(coins.back());
            if (inputs.empty() || random() % 4 == 0) inputs.push_back(loopback::made_up_outpoint(random()));
            std::vector<TxOutput> outputs{{5, stranger_script(random())}};
            while (random() % 3 != 0)
                outputs.push_back(
                    {static_cast<Amount>(random() % 1000), *std::next(own.begin(), random() % 20)});
            block.push_back(spend(inputs, outputs));
            for (std::uint32_t i = 1; i < outputs.size(); ++i) coins.push_back({block.back().txid(), i});
        }
        chain.mine(std::move(block), random() % 5 == 0 ? *own.begin() : loopback::anyone_script());
    }
}

void apply_from(InMemory& wallet, const Chain& chain, Height first) {
    for (Height height = first; height <= chain.height(); ++height) wallet.apply(chain, height);
}

TEST(Ledger, TwoPassesInAnyOrderGiveWhatOnePassInOrderDoes) {
    std::mt19937 random(1);
    for (int round = 0; round < 20; ++round) {
        Chain chain(regtest());
        add_random_blocks(chain, 25, random);
        InMemory ordered;
        apply_from(ordered, chain, 1);
        ASSERT_EQ(ordered.holdings(), holdings_on(chain));

        InMemory shuffled;
        std::vector<Height> heights(25);
        std::iota(heights.begin(), heights.end(), 1);
        for (int pass = 0; pass < 3; ++pass) {
            std::shuffle(heights.begin(), heights.end(), random);
            for (const Height height : heights) {
                const wallet::Findings found = shuffled.apply(chain, height);
                EXPECT_TRUE(pass < 2 || (found.changed.empty() && !found.new_coin && !found.new_spend));
            }
        }
        EXPECT_EQ(store::history(shuffled.store), store::history(ordered.store));
        EXPECT_EQ(store::coins(shuffled.store, regtest()), store::coins(ordered.store, regtest()));
    }
}

TEST(Ledger, AfterReorgsItEqualsOneBuiltFromScratch) {
    std::mt19937 random(2);
    Chain chain(regtest());
    InMemory wallet;
    for (int round = 0; round < 40; ++round) {
        const Height fork = chain.height() - static_cast<Height>(random() % std::min(chain.height() + 1, 8));
        chain.rewind(fork);
        wallet.ledger.undo_above(fork);
        add_random_blocks(chain, 5, random);
        apply_from(wallet, chain, fork + 1);

        InMemory fresh;
        apply_from(fresh, chain, 1);
        ASSERT_EQ(wallet.holdings(), holdings_on(chain));
        ASSERT_EQ(store::history(wallet.store), store::history(fresh.store));
        ASSERT_EQ(wallet.ledger.highest_block(), fresh.ledger.highest_block());
        const auto at = static_cast<Height>(random() % (chain.height() + 2));
        ASSERT_THAT(wallet.ledger.carry_set(at).kept,
                    testing::UnorderedElementsAreArray(fresh.ledger.carry_set(at).kept));
    }
}

class StoredLedger : public testing::Test {
protected:
    void mine(std::vector<Transaction> transactions) {
        chain.mine(std::move(transactions));
        wallet.apply(chain, chain.height());
    }

    void reorg_to(Height height) {
        chain.rewind(height);
        wallet.pool.on_reorg(height, wallet.ledger.undo_above(height), now);
    }

    using Changes = std::vector<std::pair<Txid, TxState>>;

    Changes settle() {
        Changes changes;
        for (const HistoryEntry& entry : wallet.pool.settle()) changes.emplace_back(entry.txid, entry.state);
        return changes;
    }

    static Transaction sweep(const Transaction& parent, Amount value) {
        return spend({{parent.txid(), 0}}, {{value, stranger_script(0)}});
    }

    static constexpr std::uint64_t peer = 7;
    const UnixTime now{std::chrono::years(50)};
    const Transaction paid = payment(own_script(0), 1000, 1);
    Chain chain{regtest()};
    InMemory wallet;
};

TEST_F(StoredLedger, TheFeeIsKnownOnlyWhenEveryInputIsOurs) {
    const Transaction other = payment(own_script(1), 500, 2);
    const Transaction joint =
        spend({{other.txid(), 0}, loopback::made_up_outpoint(3)}, {{100, stranger_script(0)}});
    mine({paid, other, sweep(paid, 900), joint});
    const std::vector<HistoryEntry> history = store::history(wallet.store);
    ASSERT_EQ(history.size(), 4U);
    EXPECT_EQ(history[0].fee, std::nullopt);
    EXPECT_EQ(history[2].fee, 100);
    EXPECT_EQ(history[3].fee, std::nullopt);
}

TEST_F(StoredLedger, A64ByteTransactionSpendsButNeverPays) {
    const Bytes tiny_script{0x51, 2, 0xaa, 0xbb};
    must(wallet.watch_set.add(entries_of({"raw(" + to_hex(tiny_script) + ")"})));
    const Transaction tiny = spend({{paid.txid(), 0}}, {{900, tiny_script}});
    ASSERT_EQ(tiny.stripped_size(), 64U);
    wallet.pool.add(tiny, peer, now);
    EXPECT_THAT(settle(), IsEmpty());
    mine({paid, tiny});
    EXPECT_EQ(wallet.balance().confirmed, 0);
    mine({Transaction({{loopback::made_up_outpoint(2), {0x51}}}, {{800, tiny_script}})});
    EXPECT_EQ(wallet.balance().confirmed, 800) << "one of 65 bytes";
}

TEST_F(StoredLedger, AmountsOutOfRangeAreNoMoney) {
    for (const Amount amount : {Amount{-1}, regtest().max_money + 1}) {
        wallet.pool.add(payment(own_script(0), amount, 2), peer, now);
        mine({payment(own_script(0), amount, 3)});
    }
    EXPECT_THAT(settle(), IsEmpty());
    EXPECT_EQ(wallet.holdings(), Holdings{});
}

TEST_F(StoredLedger, DecoysAreCarriedButNotCountedAndADropEndsWithItsReorg) {
    InMemory padded({descriptor()}, {1e-3, 1});
    std::uint64_t seed = 0;
    while (!padded.watch_set.base().matches_script(stranger_script(seed))) ++seed;
    const Transaction decoy = payment(stranger_script(seed), 5, 2);
    chain.mine({paid, decoy});
    padded.apply(chain, 1);
    EXPECT_EQ(padded.holdings(), holdings_on(chain));
    EXPECT_EQ(padded.ledger.coins_during(2, 9).size(), 2U);

    const privacy::Trimmed trimmed = padded.ledger.carry_set(5);
    EXPECT_THAT(trimmed.dropped, ElementsAre(OutPoint{decoy.txid(), 0}));
    padded.ledger.drop(trimmed, 5);
    EXPECT_THAT(padded.ledger.coins_during(5, 9), ElementsAre(OutPoint{paid.txid(), 0}));
    padded.ledger.undo_above(3);
    EXPECT_EQ(padded.ledger.coins_during(5, 9).size(), 2U);
}

TEST_F(StoredLedger, APeersWordNeverTouchesConfirmedMoney) {
    mine({paid});
    wallet.pool.add(sweep(paid, 900), peer, now);
    wallet.pool.add(payment(own_script(1), 50, 2), peer, now);
    wallet.pool.add(payment(stranger_script(1), 50, 3), peer, now);
    EXPECT_EQ(settle().size(), 2U);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 1000, .pending = -950, .spendable = 1000}));
    EXPECT_EQ(wallet.holdings(), holdings_on(chain));
    EXPECT_EQ(wallet.store.ranged_keychains().at(0).used, 1U);
}

TEST_F(StoredLedger, AReplacementConflictsWithAPaymentAndItsChildUntilThePaymentIsMined) {
    const Transaction child = spend({{paid.txid(), 0}}, {{800, own_script(1)}});
    EXPECT_THAT(wallet.pool.add(paid, peer, now), ElementsAre(loopback::made_up_outpoint(1)));
    wallet.pool.add(child, peer, now);
    settle();
    EXPECT_EQ(wallet.balance().pending, 800);

    wallet.pool.add(payment(stranger_script(1), 990, 1), peer, now);
    EXPECT_EQ(settle(), (Changes{{paid.txid(), TxState::conflicted}, {child.txid(), TxState::conflicted}}));
    EXPECT_EQ(wallet.balance(), Balance{});

    mine({paid});
    EXPECT_EQ(settle(), (Changes{{child.txid(), TxState::pending}}));
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 1000, .pending = -200, .spendable = 1000}));
}

TEST_F(StoredLedger, AMinedDoubleSpendConflictsUntilAReorgUndoesIt) {
    wallet.pool.add(paid, peer, now);
    settle();
    mine({payment(stranger_script(1), 990, 1)});
    EXPECT_EQ(settle(), (Changes{{paid.txid(), TxState::conflicted}}));
    reorg_to(0);
    EXPECT_EQ(settle(), (Changes{{paid.txid(), TxState::pending}}));
}

TEST_F(StoredLedger, AReorgLeavesAPaymentPendingAndACoinbaseConflicted) {
    const Txid coinbase = chain.mine({paid}, own_script(1))->transactions[0].txid();
    wallet.apply(chain, 1);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 1000, .immature = Chain::subsidy, .spendable = 1000}));
    reorg_to(0);
    EXPECT_EQ(settle(), (Changes{{coinbase, TxState::conflicted}, {paid.txid(), TxState::pending}}));
    EXPECT_EQ(wallet.balance(), (Balance{.pending = 1000}));
}

TEST_F(StoredLedger, WhatNoPeerOffersExpiresAndTheRestOutlivesARestart) {
    const Transaction lasting = payment(own_script(1), 50, 2);
    wallet.pool.add(paid, peer, now);
    wallet.pool.add(lasting, peer, now);
    settle();

    UnconfirmedPool restarted(wallet.store, wallet.watch_set, regtest().max_money);
    EXPECT_THAT(restarted.settle(), IsEmpty());
    const UnixTime later = now + std::chrono::hours(1);
    EXPECT_TRUE(restarted.note_offer(lasting.txid(), later));
    restarted.expire(later);
    const std::vector<HistoryEntry> changes = restarted.settle();
    ASSERT_EQ(changes.size(), 1U);
    EXPECT_EQ(changes[0].txid, paid.txid());
    EXPECT_EQ(changes[0].state, TxState::expired);
    EXPECT_EQ(wallet.balance().pending, 50);
}

TEST_F(StoredLedger, AFloodIsBoundedAndEvictsOnlyItsOwn) {
    wallet.pool.add(paid, peer, now);
    const Bytes script = own_script(1);
    for (std::uint64_t seed = 100; seed < 10'100; ++seed)
        wallet.pool.add(payment(script, 1, seed), peer + 1, now);
    settle();
    EXPECT_EQ(wallet.store.unconfirmed().size(), UnconfirmedPool::max_entries);

    for (std::uint64_t seed = 20'000; seed < 20'050; ++seed)
        wallet.pool.add(spend({loopback::made_up_outpoint(seed)}, {{1, script}, {1, Bytes(90'000)}}),
                        peer + 2, now);
    settle();
    std::size_t bytes = 0;
    for (const wallet::UnconfirmedRecord& record : wallet.store.unconfirmed())
        bytes += record.transaction.size();
    EXPECT_LE(bytes, UnconfirmedPool::max_bytes);
    EXPECT_EQ(wallet.pool.find(paid.txid()), paid);
}

}  // namespace
}  // namespace petal::test
