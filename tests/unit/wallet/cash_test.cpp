// The wallet's books on chains with tokens, sorted blocks, peg-outs or no replace-by-fee.
#include "client/privacy.hpp"
#include "loopback/samples.hpp"
#include "primitives/script.hpp"
#include "store/stored_wallet_view.hpp"
#include "unit/wallet/in_memory.hpp"
#include "wallet/block_reader.hpp"
#include "wallet/outbox.hpp"

namespace petal::test {
namespace {

using loopback::payment;
using loopback::spend;
using testing::ElementsAre;
using testing::IsEmpty;

const Network cash = must(Network::named("bch-regtest"));
const std::string account = "pkh(" + account_key + "/0/*)";
const Token token{Txid{{9}}, 21, Nft{NftCapability::minting, {1, 2}}};
const Bytes elsewhere = script::pay_to_key_hash(Bytes(20, 1));

Bytes own(std::uint32_t index) {
    return must(keys::Descriptor::parse(account, cash.addresses)).at(0).scripts(index).at(0);
}

Bytes with_token(const Bytes& script) {
    Bytes field = token.prefix();
    Writer(field).bytes(script);
    return field;
}

/// With what looks like a signature of this sighash type.
Transaction signed_spend(const OutPoint& coin, std::vector<TxOutput> outputs, std::uint8_t type = 0x41) {
    TxInput input{coin};
    Bytes signature{0x30, 68};
    signature.resize(70, 2);
    signature.push_back(type);
    script::append_push(input.script, signature);
    return {{input}, std::move(outputs)};
}

/// The transactions stand in the order given.
Block block_of(std::vector<Transaction> transactions) {
    Block block{{}, std::move(transactions)};
    block.header.merkle_root = merkle_root(block.txids());
    return block;
}

struct CashWallet : InMemory {
    explicit CashWallet(const Network& on = cash, const std::vector<std::string>& items = {account})
        : InMemory(items, {0, 0}, 20, on) {}

    /// Takes what a node would send for the wallet's filter and carried coins.
    wallet::Findings scan(const Block& block, Height height) {
        BloomFilter filter = watch_set.base();
        for (const OutPoint& coin : ledger.carry_set(height).kept) filter.insert(coin);
        const wallet::MatchedBlock matched = wallet::MatchedBlock::of(
            block, {height, block.header.hash()}, filter.match_block(block.transactions, network.payments));
        wallet::Findings findings = ledger.apply(matched);
        pool.on_block(matched.transactions, height);
        pool.settle();
        return findings;
    }

    std::vector<Txid> history() {
        std::vector<Txid> txids;
        for (const HistoryEntry& entry : store::history(store)) txids.push_back(entry.txid);
        return txids;
    }

    Result<void> queue(const Transaction& tx) {
        store.commit();
        Result<void> queued = wallet::queue_broadcast(store, tx, network, {});
        if (!queued) store.roll_back();
        return queued;
    }
};

const Transaction plain_payment = payment(own(0), 5'000, 1);
const Transaction token_payment = payment(with_token(own(1)), 800, 2);

TEST(Tokens, AreShownAndTheirSatoshisAreNotSpendable) {
    CashWallet wallet;
    wallet.scan(block_of({plain_payment}), 1);
    wallet.pool.add(token_payment, 1, {});
    wallet.pool.settle();
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 5'000, .pending = 800, .spendable = 5'000}));

    wallet.scan(block_of({token_payment}), 2);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 5'800, .spendable = 5'000, .with_tokens = 800}));
    const std::vector<Coin> coins = store::coins(wallet.store, cash);
    ASSERT_EQ(coins.size(), 2U);
    EXPECT_EQ(coins[0].token, std::nullopt);
    EXPECT_EQ(coins[1].token, token);
    EXPECT_EQ(coins[1].script, own(1));
    EXPECT_THAT(coins[1].address, testing::Optional(testing::StartsWith("bchreg:q")));
    EXPECT_EQ(must(store::next_address(wallet.store, cash)).index, 2U);
    EXPECT_EQ(store::StoredWalletView(wallet.store, cash, {}).coins().at(1).output,
              token_payment.outputs()[0]);

    // Another wallet moves the token on, to an address of ours, and this one broadcasts that.
    const Transaction moved = signed_spend({token_payment.txid(), 0}, {{600, with_token(own(2))}});
    must(wallet.queue(moved));
    EXPECT_EQ(wallet.balance(),
              (Balance{.confirmed = 5'800, .pending = -200, .spendable = 5'000, .with_tokens = 800}));
    wallet.scan(block_of({moved}), 3);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 5'600, .spendable = 5'000, .with_tokens = 600}));
}

TEST(Tokens, CountAsTheirScriptInThePrivacyReportAndInWholeBlocks) {
    CashWallet wallet;
    const Block block = block_of({payment(own(1), 700, 1), token_payment, payment(elsewhere, 1, 3)});
    EXPECT_EQ(wallet::BlockReader(wallet.store, wallet.watch_set).read(block, {1}).own.matches.size(), 2U);
    wallet.scan(block_of({token_payment}), 1);
    wallet.scan(block_of({spend({{token_payment.txid(), 0}}, {{700, with_token(own(2))}})}), 2);
    wallet.scan(block_of({plain_payment, payment(with_token(own(0)), 700, 5)}), 3);
    const PrivacyReport report = client::privacy_report(wallet.store, cash);
    EXPECT_EQ(report.own_scripts, 3U);
    ASSERT_EQ(report.exposed.size(), 2U);
    EXPECT_EQ(report.exposed[0].script, std::min(own(1), own(2)));
    EXPECT_THAT(report.exposed[0].address, testing::Optional(testing::StartsWith("bchreg:q")));
}

TEST(Tokens, FromBeforeActivationAreFollowedButAreNoMoney) {
    Network later = cash;
    later.payments.first_token_height = 5;
    CashWallet wallet(later);
    wallet.scan(block_of({token_payment}), 4);
    EXPECT_EQ(wallet.holdings(), Holdings{});
    EXPECT_THAT(wallet.ledger.coins_during(5, 9), ElementsAre(OutPoint{token_payment.txid(), 0}));
    wallet.scan(block_of({payment(with_token(own(1)), 900, 3)}), 5);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 900, .with_tokens = 900}));
}

TEST(Tokens, DoNotExistOnBitcoin) {
    CashWallet wallet(regtest(), {account, "raw(" + to_hex(with_token(own(5))) + ")"});
    wallet.scan(block_of({token_payment, payment(with_token(own(5)), 70, 3)}), 1);
    wallet.pool.add(payment(with_token(own(1)), 900, 4), 1, {});
    wallet.pool.settle();
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 70, .spendable = 70}));
    EXPECT_EQ(store::coins(wallet.store, regtest()).at(0).token, std::nullopt);
}

TEST(SortedBlocks, AnyOrderGivesTheSameBooks) {
    const Transaction child = spend({{plain_payment.txid(), 0}}, {{4'000, own(1)}, {700, own(2)}});
    const Transaction grandchild = spend({{child.txid(), 0}}, {{3'900, elsewhere}});
    const std::vector<Transaction> line{plain_payment, child, grandchild};
    std::array<std::size_t, 3> order{0, 1, 2};
    do {
        CashWallet wallet;
        for (const Transaction& tx : line) wallet.pool.add(tx, 1, {});
        wallet.pool.settle();
        const Block block = block_of({line[order[0]], line[order[1]], line[order[2]]});
        const std::vector<HistoryEntry> events = wallet.scan(block, 1).changed;
        EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 700, .spendable = 700}));
        EXPECT_THAT(wallet.history(), ElementsAre(plain_payment.txid(), child.txid(), grandchild.txid()));
        ASSERT_EQ(events.size(), 3U);
        EXPECT_EQ(events[1].fee, 300);
        EXPECT_EQ(events[2].fee, 100);
        const HistoryPage newest = must(store::history_page(wallet.store, 1, ""));
        EXPECT_EQ(must(store::history_page(wallet.store, 1, newest.next)).entries.at(0).txid, child.txid());
        EXPECT_THAT(wallet.ledger.carry_set(2).kept, ElementsAre(OutPoint{child.txid(), 1}));
        EXPECT_THAT(wallet.scan(block, 1).changed, IsEmpty());

        wallet.pool.on_reorg(0, wallet.ledger.undo_above(0), {});
        wallet.pool.settle();
        EXPECT_EQ(wallet.balance(), Balance{.pending = 700});
        EXPECT_THAT(wallet.history(), ElementsAre(plain_payment.txid(), child.txid(), grandchild.txid()));
    } while (std::next_permutation(order.begin(), order.end()));
}

TEST(SortedBlocks, AnAncestorFoundLaterStillComesFirst) {
    const Transaction first = payment(elsewhere, 9'000, 1);
    const Transaction second = spend({{first.txid(), 0}}, {{8'000, own(0)}});
    const Transaction third = spend({{second.txid(), 0}}, {{7'000, own(1)}});
    const Block block = block_of({third, second, first});
    CashWallet wallet;
    wallet.scan(block, 1);
    must(wallet.watch_set.add(entries_of({"raw(" + to_hex(elsewhere) + ")"}, cash)));
    wallet.scan(block, 1);
    EXPECT_THAT(wallet.history(), ElementsAre(first.txid(), second.txid(), third.txid()));
}

TEST(SortedBlocks, RealOnesGiveWhatTheirTransactionsAddUpTo) {
    PETAL_REQUIRE_DATA();
    constexpr Height first_height = 787'795;
    const std::vector<Block> blocks = read_blocks(data_path("altchains/bch-blocks-787795-787810.dat"));
    ASSERT_EQ(blocks.size(), 16U);

    std::map<OutPoint, TxOutput> outputs;
    std::set<Bytes> scripts;
    std::vector<std::string> items;
    for (const Block& block : blocks) {
        EXPECT_EQ(merkle_root(block.txids()), block.header.merkle_root);
        for (const Transaction& tx : block.transactions) {
            for (std::uint32_t i = 0; i < tx.outputs().size(); ++i) {
                const Bytes& script = tx.outputs()[i].script;
                outputs[{tx.txid(), i}] = tx.outputs()[i];
                const bool picked = (script.size() == 25 || script.size() == 23) &&
                                    script[0] != script::op_return && script[10] % 2 == 0;
                if (picked && scripts.insert(script).second) items.push_back("raw(" + to_hex(script) + ")");
            }
        }
    }

    // With every output known beforehand, order plays no part in this reckoning.
    Holdings expected;
    std::map<Txid, Amount> fees;
    for (const auto& [outpoint, output] : outputs) {
        if (scripts.contains(output.script)) expected.coins[outpoint] = output.value;
    }
    const std::map<OutPoint, Amount> received = expected.coins;
    std::multimap<Txid, Txid> parents;
    std::size_t spends_before_parents = 0;
    std::set<Txid> seen;
    Height height = first_height;
    for (const Block& block : blocks) {
        for (const Transaction& tx : block.transactions) {
            Amount in = 0, out = 0, back = 0;
            std::size_t own_inputs = 0, own_outputs = 0;
            for (const TxInput& input : tx.inputs()) {
                if (expected.coins.erase(input.previous) == 0) continue;
                in += received.at(input.previous);
                ++own_inputs;
                parents.emplace(tx.txid(), input.previous.txid);
                if (!seen.contains(input.previous.txid)) ++spends_before_parents;
            }
            for (const TxOutput& output : tx.outputs()) {
                out += output.value;
                if (!scripts.contains(output.script)) continue;
                back += output.value;
                ++own_outputs;
            }
            if (own_inputs + own_outputs > 0) expected.history[tx.txid()] = {height, back - in};
            if (own_inputs == tx.inputs().size()) fees[tx.txid()] = in - out;
            seen.insert(tx.txid());
        }
        ++height;
    }
    ASSERT_GT(spends_before_parents, 10U);
    ASSERT_GT(fees.size(), 10U);

    CashWallet wallet(must(Network::named("bch-mainnet")), items);
    height = first_height;
    for (const Block& block : blocks) wallet.scan(block, height++);
    EXPECT_EQ(wallet.holdings(), expected);
    EXPECT_EQ(wallet.balance().confirmed + wallet.balance().immature, expected.balance());
    const std::vector<OutPoint> carried = wallet.ledger.coins_during(height, height);
    const std::set<OutPoint> followed(carried.begin(), carried.end());
    for (const auto& [outpoint, value] : received)
        EXPECT_EQ(followed.contains(outpoint), expected.coins.contains(outpoint));

    std::map<Txid, Amount> known_fees;
    std::set<Txid> listed;
    for (const HistoryEntry& entry : store::history(wallet.store)) {
        if (entry.fee) known_fees[entry.txid] = *entry.fee;
        for (auto [parent, end] = parents.equal_range(entry.txid); parent != end; ++parent)
            EXPECT_TRUE(listed.contains(parent->second)) << entry.txid.hex();
        listed.insert(entry.txid);
    }
    EXPECT_EQ(known_fees, fees);
}

/// The transaction that ends a Litecoin block. It spends the first output of the one before.
Transaction peg_out(const Txid& previous, Amount value) {
    return spend({{previous, 0}}, {{1'000'000, script::pay_to_witness(8, Bytes(32, 7))}, {value, own(0)}});
}

// Until then Litecoin Core refuses a spend with bad-txns-premature-spend-of-pegout.
TEST(PegOuts, MatureUnderFiveBlocks) {
    const Network litecoin = must(Network::named("litecoin-regtest"));
    CashWallet wallet(litecoin);
    const auto can_spend = [&] {
        return store::StoredWalletView(wallet.store, litecoin, {}).coins().at(0).mature;
    };
    wallet.scan(block_of({peg_out(Txid{{1}}, 2'000)}), 1);
    wallet.scan(block_of({plain_payment}), 5);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 5'000, .immature = 2'000, .spendable = 5'000}));
    EXPECT_FALSE(store::coins(wallet.store, litecoin).at(0).mature);
    EXPECT_FALSE(can_spend());

    wallet.scan(block_of({payment(own(1), 1, 2)}), 6);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = 7'001, .spendable = 7'001}));
    EXPECT_TRUE(store::coins(wallet.store, litecoin).at(0).mature);
    EXPECT_TRUE(can_spend());

    CashWallet without_mweb(regtest());
    without_mweb.scan(block_of({peg_out(Txid{{1}}, 2'000)}), 1);
    EXPECT_EQ(without_mweb.balance().spendable, 2'000);
}

TEST(PegOuts, AreNeverPendingSoThatAReorgCountsThemOnce) {
    CashWallet wallet(must(Network::named("litecoin-regtest")));
    wallet.scan(block_of({peg_out(Txid{{1}}, 2'000)}), 2);
    wallet.pool.on_reorg(0, wallet.ledger.undo_above(0), {});
    // The other branch pays it again, in a transaction that shares no input with the first.
    wallet.scan(block_of({peg_out(Txid{{2}}, 2'000)}), 2);
    wallet.pool.add(peg_out(Txid{{3}}, 900), 1, {});
    wallet.pool.settle();
    EXPECT_EQ(wallet.balance(), Balance{.immature = 2'000});
}

TEST(FirstSeenRule, AConflictingBroadcastIsRefusedWhateverItPays) {
    CashWallet wallet;
    wallet.scan(block_of({plain_payment}), 1);
    const Transaction first = signed_spend({plain_payment.txid(), 0}, {{4'800, elsewhere}});
    const Transaction dearer = signed_spend({plain_payment.txid(), 0}, {{1'000, elsewhere}});
    must(wallet.queue(first));
    EXPECT_THAT(error_of(wallet.queue(dearer)), HasSubstr("nodes on bch-regtest keep the first spend"));
    EXPECT_TRUE(wallet::Outbox(wallet.store).find(first.txid())->live());
    must(wallet::abandon_broadcast(wallet.store, first.txid()));
    EXPECT_TRUE(wallet.queue(dearer));
}

TEST(OtherChains, TheirSignaturesAreNotBroadcast) {
    const auto refusal = [](const Network& network, const Transaction& tx) {
        CashWallet wallet(network);
        wallet.scan(block_of({plain_payment}), 1);
        return error_of(wallet.queue(tx));
    };
    const OutPoint coin{plain_payment.txid(), 0};
    const std::vector<TxOutput> outputs{{4'000, elsewhere}};
    EXPECT_THAT(refusal(cash, signed_spend(coin, outputs, 0x01)),
                testing::ContainsRegex("signed as on mainnet.*this wallet is on bch-regtest"));
    EXPECT_THAT(refusal(cash, Transaction({{coin, {}, 0, {1, 1, 7}}}, outputs)),
                HasSubstr("signed as on mainnet"));
    EXPECT_THAT(refusal(regtest(), signed_spend(coin, outputs)),
                testing::ContainsRegex("signed as on bch-.*this wallet is on regtest"));
    EXPECT_EQ(refusal(regtest(), signed_spend(coin, outputs, 0x01)), "no error");
}

}  // namespace
}  // namespace petal::test
