// The same client against Bitcoin Cash Node or Bitcoin Unlimited, whichever BCH_NODE names.
#include "base/codec.hpp"
#include "loopback/samples.hpp"
#include "node/cash_fixture.hpp"
#include "petal/peer_scan.hpp"
#include "petal/token.hpp"
#include "primitives/address.hpp"

namespace petal::test {
namespace {

class BitcoinCash : public testing::Test {
protected:
    void SetUp() override { PETAL_NEEDS_BCH_NODE(); }

    [[nodiscard]] static bool unlimited() {
        return NodeProgram::bitcoin_cash()->make == NodeProgram::Make::unlimited;
    }
};

std::string shop_of(const CashFixture& fixture) {
    return encode_address(fixture.faucet.stranger(9), fixture.network().addresses).value();
}

Transaction signed_spend(const CashFixture& fixture, LightWallet& wallet, std::optional<Amount> amount) {
    const Spend spend = must(wallet->build_spend({{{shop_of(fixture), amount}}, {2'000}}));
    return must(extract_transaction(must(sign_psbt(spend.psbt, fixture.account.private_keys())).psbt));
}

bool in_mempool(const RealNode& node, const Txid& txid) {
    const Words txids = node.call("getrawmempool");
    return std::count(txids.begin(), txids.end(), txid.hex()) == 1;
}

TEST_F(BitcoinCash, ARestoreFindsPaymentsSpendsAndProofs) {
    for (const Kind kind : {Kind::pkh, Kind::sh_sortedmulti}) {
        CashFixture fixture(kind);
        const Transactions paid{fixture.pay(0), fixture.pay(9), fixture.pay(4), fixture.pay(4)};
        for (const Transaction& payment : paid)
            fixture.node.mine({payment, fixture.faucet.pay_strangers(1).at(0)});
        fixture.node.mine({fixture.sweep(paid[0])});
        fixture.node.mine({fixture.owner.spend(
            {paid[1], paid[2]}, {fixture.account.script(0, true), fixture.faucet.stranger(2)})});
        fixture.node.mine({}, fixture.account.script(5));

        LightWallet wallet(fixture.wallet_options());
        wallet.sync({fixture.node.address()});
        EXPECT_TRUE(fixture.agrees(wallet, 7));
        EXPECT_EQ(proofs_of(wallet.client()), fixture.owner.proofs());
        EXPECT_THAT(wallet.events<PeerDropped>(), IsEmpty());
    }
}

TEST_F(BitcoinCash, WholeBlocksAndRelayNeedNoFilter) {
    for (const std::string_view setting : {"auto", "max"}) {
        CashFixture fixture(Kind::pkh, {"-whitelist=127.0.0.1"});
        const Transaction parent = fixture.pay_late(0);
        const Transaction kept = fixture.pay(1);
        fixture.node.mine({parent, fixture.earlier_sweep(parent), kept});
        const Transaction waiting = fixture.pay(2);
        fixture.node.submit(waiting);

        Relay relay(fixture.node.endpoint());
        LightWallet wallet(fixture.wallet_options(setting));
        SyncOptions options{.follow = true, .unconfirmed = Unconfirmed::fetch};
        (setting == "max" ? options.peers : options.added_peers) = {relay.address()};
        must(wallet->start(options));
        wallet.wait_for_state(waiting, TxState::pending);
        const Transaction spend = fixture.sweep(kept);
        fixture.node.submit(spend);
        wallet.wait_for_state(spend, TxState::pending);

        fixture.node.mine({waiting, spend});
        wallet.wait_for_tip(fixture.tip());
        EXPECT_TRUE(fixture.agrees(wallet, 5));
        EXPECT_EQ(wallet.status().mode, ScanMode::blocks);
        EXPECT_THAT(relay.requests("filterload"), IsEmpty());
        EXPECT_THAT(wallet.events<PeerDropped>(), IsEmpty());
    }
}

TEST_F(BitcoinCash, ASpendMayComeBeforeItsParent) {
    CashFixture fixture;
    const Transaction parent = fixture.pay_late(0);
    const Transaction child = fixture.earlier_sweep(parent);
    const Height height = fixture.node.mine({parent, child, fixture.pay(1)});
    const std::vector<Txid> order = fixture.node.block_at(height).txids();
    ASSERT_LT(std::find(order.begin(), order.end(), child.txid()),
              std::find(order.begin(), order.end(), parent.txid()));

    LightWallet wallet(fixture.wallet_options());
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 3));
}

// Each coin is swept in the next block, so a block that is matched out of turn, or against the wrong filter,
// hides a spend. At 1%, the filter is loaded again many times.
TEST_F(BitcoinCash, ALongScanGetsEveryBlockInOrderOverOneConnection) {
    CashFixture fixture;
    std::vector<Transactions> blocks;
    for (std::uint32_t i = 0; i < 30; ++i) {
        const Transaction payment = fixture.pay(i % 10);
        blocks.push_back(fixture.faucet.pay_strangers(10));
        blocks.back().push_back(payment);
        blocks.push_back({fixture.sweep(payment)});
        blocks.resize(blocks.size() + 8);
    }
    fixture.node.mine_each(blocks);

    const Relay relay(fixture.node.endpoint());
    WalletOptions options = fixture.wallet_options("1%");
    options.gap_limit = 100;
    LightWallet wallet(options);
    wallet.sync({relay.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 60));
    EXPECT_THAT(wallet.events<PeerDropped>(), IsEmpty());
    EXPECT_EQ(std::ssize(relay.replies("merkleblock")), fixture.node.height());
    ASSERT_EQ(relay.requests("version").size(), 1U);
    EXPECT_EQ(relay.requests("version")[0].as<wire::Version>().services, 0U);
}

TEST_F(BitcoinCash, AReorgIsFollowedLiveAndAfterARestart) {
    CashFixture fixture;
    const Transaction kept = fixture.pay(0);
    const Transaction moved = fixture.pay(1);
    const Transaction lost = fixture.pay(2);
    const Height fork = fixture.node.mine({kept});
    fixture.node.mine_each({{moved, lost}, {fixture.sweep(kept)}});
    LightWallet asleep(fixture.wallet_options());
    asleep.sync({fixture.node.address()});
    LightWallet awake(fixture.wallet_options());
    awake.follow({fixture.node.address()});
    ASSERT_TRUE(fixture.agrees(awake, 4));

    fixture.node.rewind(fork);
    fixture.node.mine_each({{Faucet::double_spend(lost)},
                            {fixture.owner.spend({kept}, {fixture.account.script(0, true)})},
                            {moved, fixture.pay(3)}});
    awake.wait_for_tip(fixture.tip());
    asleep.restart();
    asleep.sync({fixture.node.address()});
    for (const LightWallet* wallet : {&asleep, &awake}) {
        EXPECT_TRUE(fixture.agrees(*wallet, 4));
        EXPECT_EQ(wallet->events<Reorg>().size(), 1U);
    }
}

TEST_F(BitcoinCash, UnconfirmedPaymentsComeFromTheMempoolAndFromRelay) {
    CashFixture fixture;
    const Transactions payments{fixture.pay(0), fixture.pay(1)};
    fixture.node.submit(payments[0]);
    LightWallet wallet(fixture.wallet_options());
    wallet.follow({fixture.node.address()});
    wallet.wait_for_state(payments[0], TxState::pending);
    fixture.node.submit(payments[1]);
    wallet.wait_for_state(payments[1], TxState::pending);
    EXPECT_EQ(wallet.balance().pending, payments[0].outputs()[0].value + payments[1].outputs()[0].value);

    fixture.node.mine({payments[0], Faucet::double_spend(payments[1])});
    wallet.wait_for_tip(fixture.tip());
    EXPECT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_EQ(wallet.state_of(payments[1]), TxState::conflicted);
}

TEST_F(BitcoinCash, TheNodeTakesAndMinesWhatPetalSignsAndBroadcasts) {
    for (const Kind kind : {Kind::pkh, Kind::sh_sortedmulti}) {
        CashFixture fixture(kind, {"-acceptnonstdtxn=0"});
        const SyncOptions peer{.peers = {fixture.node.address()}};
        fixture.node.mine({fixture.pay(0), fixture.pay(1), fixture.pay(2)});
        LightWallet wallet(fixture.wallet_options());
        wallet.sync(peer.peers);
        std::size_t transactions = 3;
        for (const std::optional<Amount> amount :
             {std::optional<Amount>(1'500'000), std::optional<Amount>()}) {
            const Transaction tx = signed_spend(fixture, wallet, amount);
            must(wallet->broadcast(tx, peer));
            wallet.wait_until("the node's taking it", [&] { return in_mempool(fixture.node, tx.txid()); });
            fixture.node.mine({tx});
            wallet.sync(peer.peers);
            EXPECT_TRUE(fixture.agrees(wallet, ++transactions));
        }
        EXPECT_EQ(wallet.balance().confirmed, 0);
    }
}

TEST_F(BitcoinCash, ARejectedBroadcastGivesTheNodesReason) {
    if (unlimited()) GTEST_SKIP() << "Bitcoin Unlimited judges a transaction after it has answered the ping";
    CashFixture fixture;
    const Transaction payment = fixture.pay(0);
    fixture.node.mine({payment});
    LightWallet wallet(fixture.wallet_options());
    wallet.sync({fixture.node.address()});
    const Transaction conflict = fixture.sweep(payment);
    fixture.node.submit(conflict);

    const SyncOptions peer{.peers = {fixture.node.address()}};
    EXPECT_THAT(error_of(wallet->broadcast(signed_spend(fixture, wallet, {}), peer)),
                HasSubstr("txn-mempool-conflict"));
}

TEST_F(BitcoinCash, TokensAreFoundAndShownAndASweepLeavesThem) {
    if (unlimited()) GTEST_SKIP() << "this Bitcoin Unlimited has no tokens";
    CashFixture fixture;
    // A category is the txid whose output 0 is spent to make it, and the faucet's first payment spends that.
    const Txid category = fixture.faucet.source();
    const std::vector<Token> tokens{
        {category, 1'000}, {category, 0, Nft{NftCapability::minting, {1, 2, 3}}}, {category, 7, Nft{}}};
    std::vector<TxOutput> outputs;
    for (const Token& token : tokens) {
        TxOutput& output = outputs.emplace_back(TxOutput{5'000, token.prefix()});
        Writer(output.script).bytes(fixture.account.script(static_cast<std::uint32_t>(outputs.size())));
    }
    const Transaction minted = fixture.faucet.pay(outputs);
    fixture.node.mine({minted, fixture.pay(1)});
    LightWallet wallet(fixture.wallet_options());
    wallet.sync({fixture.node.address()});

    const Transaction sweep = signed_spend(fixture, wallet, {});
    fixture.node.submit(sweep);
    fixture.node.mine({sweep});
    wallet.sync({fixture.node.address()});
    const std::vector<Coin> coins = must(wallet->coins());
    ASSERT_EQ(coins.size(), tokens.size());
    for (const Coin& coin : coins) {
        ASSERT_EQ(coin.outpoint.txid, minted.txid());
        ASSERT_EQ(coin.token, tokens.at(coin.outpoint.index));
        const Json known =
            fixture.node.call("gettxout", {minted.txid().hex(), coin.outpoint.index})["tokenData"];
        EXPECT_EQ(known["category"], coin.token->category.hex());
        EXPECT_EQ(known["amount"], std::to_string(coin.token->amount));
        EXPECT_EQ(known.contains("nft"), coin.token->nft.has_value());
    }
    EXPECT_EQ(wallet.balance().spendable, 0);
}

TEST_F(BitcoinCash, ABlockMayHoldMoreThanAnyOfBitcoins) {
    CashFixture fixture;
    // Each spends the one before, and is padded to the 100 bytes that Bitcoin Unlimited asks.
    Transactions block{fixture.faucet.pay(loopback::anyone_script()), fixture.pay(0)};
    for (Transaction last = block[0]; block.size() <= MerkleBlock::max_transactions + 100;
         block.push_back(last)) {
        last = loopback::spend({{last.txid(), 0}},
                               {{last.outputs()[0].value, loopback::anyone_script()}, {0, Bytes(32, 0x6a)}});
    }
    const Transaction brief = fixture.pay_late(1);
    block.insert(block.end(), {brief, fixture.earlier_sweep(brief)});
    const Height height = fixture.node.mine(block);
    ASSERT_GT(fixture.node.call("getblock", {fixture.node.hash_at(height).hex()})["size"], 1'500'000);

    LightWallet wallet(fixture.wallet_options());
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 3));

    // A filter that matches everything brings the whole block, under a proof larger than any of Bitcoin's.
    BloomFilter everything =
        must(BloomFilter::decode(hex("01ff"
                                     "01000000"
                                     "00000000"
                                     "00")));
    PeerScan scan = must(PeerScan::create({.network = fixture.network(), .peer = fixture.node.address()},
                                          std::move(everything)));
    std::size_t matched = 0;
    must(scan.scan(height, height, [&](const ScanEvent& event) {
        matched += std::get<ScannedBlock>(event).transactions.size();
    }));
    EXPECT_EQ(matched, block.size() + 1);
}

TEST_F(BitcoinCash, ANodeOfTheOtherChainIsRefusedByName) {
    const CashFixture fixture;
    const RealNode other;
    LightWallet cash_wallet(fixture.wallet_options());
    EXPECT_THAT(
        error_of(cash_wallet.try_sync({.peers = {other.address()}, .timeout = std::chrono::seconds(3)})),
        HasSubstr("another network than bch-regtest, such as regtest"));

    if (unlimited()) return;  // It bans at the first wrong magic.
    WalletOptions options = fixture.wallet_options();
    options.network = must(Network::named("regtest"));
    LightWallet bitcoin_wallet(options);
    EXPECT_THAT(error_of(bitcoin_wallet.try_sync(
                    {.peers = {fixture.node.address()}, .timeout = std::chrono::seconds(3)})),
                HasSubstr("another network than regtest, such as bch-regtest"));
}

TEST_F(BitcoinCash, TheCommandRestoresSignsAndBroadcasts) {
    CashFixture fixture;
    const TempDirectory directory;
    const auto petal = [&](const Words& words) {
        const ProcessResult result = run(petal_argv(directory.path() / "wallet", words));
        if (result.exit_code != 0) throw std::runtime_error(words.at(0) + " failed: " + result.err);
        return Json::parse(result.out);
    };
    const Words items = fixture.account.watch_items();
    petal({"init", "--network", "bch-regtest", "--gap", "20", items.at(0), items.at(1)});
    const std::string address = petal({"address"})["address"];
    const Json known = fixture.node.call("validateaddress", {address});
    fixture.node.mine({fixture.faucet.pay(hex(known["scriptPubKey"].get<std::string>()))});
    petal({"sync", "--connect", fixture.node.address()});
    EXPECT_EQ(petal({"utxos"}).at(0)["address"], address);

    const std::filesystem::path keys = directory.path() / "keys";
    write_file(keys, bytes_of(fixture.account.private_keys()));
    const Json spend = petal({"send", "--to", shop_of(fixture), "--amount", "400000", "--feerate", "2"});
    const std::string psbt = petal({"sign", spend["psbt"], "--key-file", keys.string()})["psbt"];
    petal({"broadcast", psbt, "--connect", fixture.node.address()});
    fixture.node.mine({must(extract_transaction(psbt))});
    petal({"sync", "--connect", fixture.node.address()});
    EXPECT_EQ(petal({"balance"})["confirmed"], fixture.owner.view()["balance"]["confirmed"]);
    EXPECT_EQ(petal({"history"}).size(), 2U);
}

}  // namespace
}  // namespace petal::test
