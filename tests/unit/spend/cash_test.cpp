// Building and signing on a chain with a fork ID, tokens and no replace-by-fee.
#include <gmock/gmock.h>

#include "unit/spend/fake_wallet_view.hpp"

namespace petal::test {
namespace {

using psbt::In;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

const Network cash = must(Network::named("bch-regtest"));
const Bytes payee = script::pay_to_key_hash(Bytes(20, 9));
const std::string payee_address = encode_address(payee, cash.addresses).value();

FakeWalletView view_of(const std::string& pattern = "pkh(A)", const Network& network = cash) {
    FakeWalletView view(ScriptKind{"", pattern}.descriptor());
    view.network = network;
    return view;
}

Result<Spend> pay(FakeWalletView& view, std::optional<Amount> amount, const std::string& to = payee_address) {
    return view.build({{{to, amount}}, {1'000}});
}

/// Puts a token on a new coin of the wallet's.
OutPoint receive_token(FakeWalletView& view, Amount value) {
    view.receive(value);
    spend::OwnCoin& coin = view.own.back();
    const Bytes prefix = Token{Txid{{3}}, 10}.prefix();
    coin.output.script.insert(coin.output.script.begin(), prefix.begin(), prefix.end());
    const Transaction tx({{OutPoint{}}}, {coin.output});
    view.mined.emplace(tx.txid(), tx);
    return coin.outpoint = {tx.txid(), 0};
}

TEST(ForkId, EveryLegacyScriptIsSignedWithItAndPaysForItsBytes) {
    for (const char* pattern :
         {"pk(A)", "pkh(A)", "pkh(U)", "multi(2,A,B,C)", "sh(multi(2,A,B,C))", "sh(sortedmulti(2,A,B,C))"}) {
        FakeWalletView view = view_of(pattern);
        view.receive(30'000);
        view.receive(40'000);
        const Spend spend = must(pay(view, 50'000));
        const Transaction tx = view.sign(spend);
        EXPECT_EQ(tx, must(extract_transaction(must(sign_psbt(spend.psbt, view.keys, cash)).psbt)));
        EXPECT_FALSE(tx.has_witness());
        EXPECT_GE(spend.fee, std::ssize(tx.encode())) << pattern;
        EXPECT_LE(spend.fee, std::ssize(tx.encode()) + 12) << pattern;
        ASSERT_EQ(tx.inputs().size(), 2U);
        for (const TxInput& input : tx.inputs()) {
            EXPECT_EQ(input.sequence, 0xfffffffe);
            EXPECT_TRUE(script::any_push(
                input.script, [](ByteView data) { return data[0] == 0x30 && data.back() == 0x41; }));
        }
    }
}

// Bitcoin Cash Node 28.0.1 relays a spend that pays 1 sat for each true byte, and then never mines it.
TEST(CashPolicy, EachKeyOfAMultisigInputCountsAsFiftyBytes) {
    for (const auto& [pattern, keys] :
         {std::pair("multi(1,A,B,C)", 3), {"sh(multi(1,A,B,C,A,B,C,A,B,C,A,B,C,A,B,C))", 15}}) {
        FakeWalletView view = view_of(pattern);
        for (int i = 0; i < 8; ++i) view.receive(30'000);
        const Spend spend = must(pay(view, 220'000));
        EXPECT_EQ(spend.fee, 8 * keys * 50) << pattern;
        EXPECT_LT(std::ssize(view.sign(spend).encode()), spend.fee) << pattern;
    }
}

// Bitcoin Cash Node 28.0.1 made this PSBT on regtest, and its mempool took the transaction.
TEST(ForkId, SignsANodesOwnPsbtAsTheNodeAccepts) {
    const std::string given =
        "cHNidP8BAFUCAAAAAWou1OhiHEuRwzGRwIa/CBN2iolyKCQw3eV2bLyy6qyiAAAAAAD/////AZiSmAAAAAAAGXapFI/"
        "XNWzYd+vvrTnw+WdlIL62ibxfiKwAAAAAAAEAIoCWmAAAAAAAGXapFH1PqhdWLR/ghX+Qpf615kfRoNcDiKwAAA==";
    const std::string key =
        "tprv8ZgxMBicQKsPctApesa5pSgtbDeXGwawgfkzsWBPXjjgEXF92BQTYA9RXGe2FsQL5zm3ACoXUjzyrEtDev8rFURWNsuntNWB"
        "d8G1qtZpCpE";
    EXPECT_EQ(
        to_hex(must(extract_transaction(must(sign_psbt(given, key)).psbt)).encode()),
        "02000000016a2ed4e8621c4b91c33191c086bf0813768a8972282430dde5766cbcb2eaaca2000000006a473044022030ed5f"
        "36a0fb82283160df78be7413d6a26a2abd3e6c33cd298603cf9ab8ec3f0220055979a94884b4a183dc9607fbe8d280121243"
        "35848c10e2317498c000a680da41210203b04d269f8580faad70634b3c9a57b29b837a5f06ee7ecd19338c9811e55cc8ffff"
        "ffff0198929800000000001976a9148fd7356cd877ebefad39f0f9676520beb689bc5f88ac00000000");
    EXPECT_THAT(error_of(sign_psbt(given, key, regtest())), HasSubstr("not valid on regtest"));
}

TEST(ForkId, NeitherChainSignsTheOthersSpend) {
    FakeWalletView forked = view_of(), plain = view_of("pkh(A)", regtest());
    forked.receive(30'000);
    plain.receive(30'000);
    const std::string cash_psbt = must(pay(forked, 1'000)).psbt;
    const Result<SignedPsbt> on_bitcoin = sign_psbt(cash_psbt, forked.keys, regtest());
    ASSERT_FALSE(on_bitcoin);
    EXPECT_EQ(on_bitcoin.error().code, ErrorCode::wrong_network);
    EXPECT_THAT(on_bitcoin.error().message,
                ContainsRegex("fork ID 0, as on .*bch-regtest.* not valid on regtest"));
    EXPECT_THAT(error_of(sign_psbt(must(plain.pay(1'000)).psbt, plain.keys, cash)),
                ContainsRegex("no fork ID, as on mainnet.* not valid on bch-regtest"));
    EXPECT_THAT(error_of(sign_psbt(cash_psbt, wif(sample_key('A')), cash)),
                ContainsRegex("it is for mainnet or bch-mainnet, and .* for bch-regtest"));
    EXPECT_THAT(error_of(sign_psbt(must(sign_psbt(cash_psbt, forked.keys)).psbt, forked.keys, cash)),
                HasSubstr("fully signed already"));
}

TEST(ForkId, AnAppsOwnIsCoveredByTheSignature) {
    Network other = cash;
    other.payments.fork_id = 79;
    FakeWalletView view = view_of("sh(multi(2,A,B))", other);
    view.receive(30'000);
    const std::string made = must(pay(view, 1'000)).psbt;
    EXPECT_THAT(error_of(sign_psbt(made, tprv('A'), cash)), HasSubstr("fork ID 79"));
    const SignedPsbt half = must(sign_psbt(made, tprv('A'), other));
    EXPECT_TRUE(must(sign_psbt(half.psbt, tprv('B'), other)).complete);

    psbt::Psbt relabelled = must(psbt::Psbt::parse(half.psbt));
    relabelled.inputs[0].put_number(In::sighash_type, 0x41);
    EXPECT_THAT(must(sign_psbt(relabelled.text(), tprv('B'), cash)).missing,
                HasSubstr("not valid for this transaction"));
}

TEST(ForkId, RefusesOtherTypesSegwitAndSchnorr) {
    FakeWalletView view = view_of("sh(multi(2,A,B))");
    view.receive(30'000);
    view.receive(30'000);
    const psbt::Psbt made = must(psbt::Psbt::parse(must(pay(view, std::nullopt)).psbt));
    for (const std::uint32_t type : {0x01, 0x42, 0x61, 0xc1}) {
        psbt::Psbt changed = made;
        changed.inputs[1].put_number(In::sighash_type, type);
        EXPECT_THAT(error_of(sign_psbt(changed.text(), view.keys)), HasSubstr("asks for sighash type"))
            << type;
    }
    psbt::Psbt schnorr = made;
    schnorr.inputs[0].put(In::signature, made.inputs[0].keys(In::key_origin).at(0), Bytes(65, 0x41));
    EXPECT_THAT(error_of(extract_transaction(schnorr.text())), HasSubstr("a Schnorr signature"));

    FakeWalletView segwit;
    segwit.receive(30'000);
    psbt::Psbt witness = must(psbt::Psbt::parse(must(segwit.pay(1'000)).psbt));
    witness.inputs[0].put_number(In::sighash_type, 0x41);
    EXPECT_THAT(error_of(sign_psbt(witness.text(), segwit.keys)), HasSubstr("segwit"));
}

TEST(ForkId, AMasterKeyFindsTheChainsOwnAccount) {
    constexpr std::uint32_t h = keys::hardened;
    for (const auto& [name, coin] :
         {std::pair("bch-mainnet", 145U), {"bch-mainnet", 0U}, {"litecoin-mainnet", 2U}}) {
        const Network network = must(Network::named(name));
        const TxOutput output{9'000,
                              descriptor("pkh(" + key_hex(sample_key('A', {44 | h, coin | h, h, 0, 3})) + ")")
                                  .scripts(0)
                                  .at(0)};
        const Transaction funding({{OutPoint{}}}, {output});
        psbt::Psbt made = psbt::Psbt::of(Transaction({{{funding.txid(), 0}}}, {{8'000, payee}}));
        made.inputs[0].put(In::previous_tx, funding.encode());
        if (network.payments.fork_id) made.inputs[0].put_number(In::sighash_type, 0x41);
        EXPECT_TRUE(must(sign_psbt(made.text(), xprv(sample_key('A')), network)).complete) << name;
    }
}

TEST(TokenCoins, AreNeverSelectedSweptOrNamed) {
    FakeWalletView view = view_of();
    const OutPoint plain = view.receive(10'000);
    const OutPoint token = receive_token(view, 90'000);
    EXPECT_THAT(inputs_of(must(pay(view, 5'000))), ElementsAre(plain));
    const std::string left_out = "left out: 1 coin worth 90000 sat, carrying tokens";
    EXPECT_THAT(error_of(pay(view, 50'000)), HasSubstr(left_out));
    const Spend sweep = must(pay(view, std::nullopt));
    EXPECT_THAT(inputs_of(sweep), ElementsAre(plain));
    EXPECT_THAT(sweep.warnings, ElementsAre(HasSubstr(left_out)));
    EXPECT_THAT(error_of(view.build({{{payee_address, 1'000}}, {1'000}, {plain, token}})),
                HasSubstr("carrying tokens"));

    // Nor by a bump, on a chain that has both.
    view.network.relay.replace_by_fee = true;
    EXPECT_THAT(inputs_of(must(view.bump(view.broadcast(sweep), 5))), ElementsAre(plain));
}

TEST(TokenCoins, AreNotSignedForInAForeignPsbt) {
    FakeWalletView view = view_of();
    const std::vector<OutPoint> coins{view.receive(10'000), receive_token(view, 1'000)};
    psbt::Psbt burning = psbt::Psbt::of(Transaction({{coins[0]}, {coins[1]}}, {{9'000, payee}}));
    for (std::size_t i = 0; i < coins.size(); ++i)
        burning.inputs[i].put(In::previous_tx, view.mined.at(coins[i].txid).encode());
    burning.inputs[0].put_number(In::sighash_type, 0x41);
    const SignedPsbt made = must(sign_psbt(burning.text(), view.keys));
    EXPECT_THAT(made.missing, HasSubstr("input 1: its coin carries tokens"));
    EXPECT_THAT(error_of(sign_psbt(made.psbt, view.keys)), HasSubstr("carries tokens"));
}

TEST(CashPolicy, AScriptHashThatMayWrapSegwitIsPaidOnlyAsACashAddr) {
    FakeWalletView view = view_of();
    view.receive(100'000);
    const Bytes wrapped = descriptor("sh(wpkh(" + key_hex(sample_key('B')) + "))").scripts(0).at(0);
    const std::string cashaddr = encode_address(wrapped, cash.addresses).value();
    const Result<Spend> refused = pay(view, 600, encode_address(wrapped, regtest().addresses).value());
    ASSERT_FALSE(refused);
    EXPECT_EQ(refused.error().code, ErrorCode::wrong_network);
    EXPECT_THAT(refused.error().message,
                ContainsRegex("of .* or regtest, and this wallet is on bch-regtest.*give it as " + cashaddr));
    EXPECT_EQ(paid_to(wrapped, unsigned_tx(must(pay(view, 600, cashaddr)))), 600);
}

TEST(CashPolicy, ASpendOfCoinsFromBeforeASplitIsFlaggedUnlessANewerOneJoinsThem) {
    FakeWalletView view = view_of("pkh(A)");
    view.network.payments = must(Network::named("bch-mainnet")).payments;
    view.receive(10'000);
    view.own.back().height = 661'647;
    EXPECT_THAT(must(pay(view, std::nullopt)).warnings,
                ElementsAre(testing::EndsWith(
                    "repeat this payment there; to prevent that, name a newer coin as well")));
    view.receive(10'000);
    view.own.back().height = 661'648;
    EXPECT_THAT(must(pay(view, std::nullopt)).warnings, testing::IsEmpty());
}

TEST(CashPolicy, DustBumpsAndRecipients) {
    FakeWalletView view = view_of();
    view.receive(100'000);
    EXPECT_THAT(error_of(pay(view, 545)), HasSubstr("546 sat or more"));
    EXPECT_THAT(must(pay(view, 546, payee_address + "?amount=0.00000546")).warnings, testing::IsEmpty());
    EXPECT_THAT(must(pay(view, 600, payee_address + "?amount=1")).warnings,
                ElementsAre(HasSubstr("asks for 100000000 sat")));
    EXPECT_THAT(error_of(pay(view, 600, payee_address + "?c=" + std::string(64, 'a'))),
                HasSubstr("asks for tokens"));
    EXPECT_THAT(must(pay(view, 600, encode_address(payee, regtest().addresses).value())).warnings,
                ElementsAre(HasSubstr("meant for bch-regtest, where it is " + payee_address)));
    EXPECT_THAT(error_of(pay(view, 600, stranger_address)),
                ContainsRegex("no segwit.*it is for regtest, and this wallet is on bch-regtest"));
    EXPECT_THAT(error_of(pay(view, 600, "qpm2qsznhks23z7629mms6s4cwef74vcwvy22gdx6a")),
                HasSubstr("it is for bch-mainnet"));
    const Bytes long_hash = script::pay_to_long_script_hash(Bytes(32, 1));
    EXPECT_EQ(paid_to(long_hash,
                      unsigned_tx(must(pay(view, 576, encode_address(long_hash, cash.addresses).value())))),
              576);

    EXPECT_THAT(error_of(view.bump(view.broadcast(must(pay(view, 600))), 50)),
                HasSubstr("bch-regtest has no replace-by-fee"));
}

}  // namespace
}  // namespace petal::test
