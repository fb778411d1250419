// Building and bumping, measured on the signed transactions.
#include <gmock/gmock.h>

#include "psbt/updater.hpp"
#include "spend/size.hpp"
#include "unit/spend/fake_wallet_view.hpp"

namespace petal::test {
namespace {

using psbt::In;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string descriptor_like(const std::string& pattern, const std::string& chain = "<0;1>") {
    return ScriptKind{"", pattern}.descriptor(chain);
}

/// The keychain and the index.
std::pair<std::int64_t, std::uint32_t> change_of(FakeWalletView& view, const Spend& spend) {
    const Transaction tx = unsigned_tx(spend);
    for (const TxOutput& output : tx.outputs()) {
        if (const auto origin = view.find_script(output.script)) return {origin->keychain, origin->index};
    }
    throw std::runtime_error("there is no change");
}

class EachType : public testing::TestWithParam<ScriptKind> {};
INSTANTIATE_TEST_SUITE_P(, EachType, testing::ValuesIn(script_kinds),
                         [](const auto& kind) { return kind.param.name; });

TEST_P(EachType, MeetsTheRateOnceSignedAndLosesNoMoney) {
    FakeWalletView view(GetParam().descriptor());
    view.watch(descriptor_like("pkh(C)"));
    for (int i = 0; i < 12; ++i) view.receive(20'000 + static_cast<Amount>(view.random() % 200'000));
    view.receive(100'000, std::ssize(view.keychains) - 2);

    for (int round = 0; round < 20; ++round) {
        SCOPED_TRACE(round);
        const auto rate = static_cast<Amount>(1'000 + view.random() % 30'000);
        const auto amount =
            round == 0 ? std::nullopt : std::optional(static_cast<Amount>(30'000 + view.random() % 500'000));
        const Spend spend = must(view.build({{{stranger_address, amount}}, {rate}}));
        const Transaction tx = view.sign(spend);

        Amount brought = 0;
        for (const TxInput& input : tx.inputs())
            brought += view.mined.at(input.previous.txid).outputs()[0].value;
        Amount change = 0;
        for (const TxOutput& output : tx.outputs())
            change += view.find_script(output.script) ? output.value : 0;
        EXPECT_EQ(change, spend.change);
        EXPECT_EQ(paid_to(stranger, tx), amount.value_or(brought - spend.fee));
        EXPECT_EQ(brought, paid_to(stranger, tx) + change + spend.fee);

        // Nodes count a bare multisig output as 400 vB at least.
        const bool bare_change =
            std::any_of(tx.outputs().begin(), tx.outputs().end(), [](const TxOutput& output) {
                return output.script.back() == script::op_checkmultisig && output.script.size() > 34;
            });
        const Amount size = std::max<Amount>(virtual_size(tx), bare_change ? 400 : 0);
        EXPECT_LE(size, spend.virtual_size);
        EXPECT_GE(spend.fee * 1000, rate * size);
        EXPECT_LE(spend.fee * 1000, rate * size * 104 / 100);
    }
}

TEST(Build, CarriesWhatASignerNeeds) {
    FakeWalletView view(descriptor_like("sh(wsh(multi(2,A,B)))"));
    view.receive(100'000);
    const psbt::Psbt made = must(psbt::Psbt::parse(must(view.pay(50'000)).psbt));
    const psbt::Input& input = made.inputs.at(0);
    for (const In field : {In::previous_tx, In::witness_utxo, In::redeem_script, In::witness_script})
        EXPECT_TRUE(input.has(field));
    EXPECT_EQ(made.globals.keys(psbt::Global::xpub).size(), 2U);
    const keys::KeyPath path{84 | keys::hardened, 1 | keys::hardened, keys::hardened, 0, 0};
    const keys::KeyOrigin origin =
        psbt::origin_of(input, sample_key('B', path).pair.public_key.compressed()).value();
    EXPECT_EQ(origin.master, sample_key('B').fingerprint());
    EXPECT_EQ(origin.path, path);
    for (std::size_t i = 0; i < 2; ++i) {
        EXPECT_EQ(made.outputs.at(i).keys(psbt::Out::key_origin).size(),
                  made.tx.outputs()[i].script == stranger ? 0U : 2U);
    }

    FakeWalletView taproot(descriptor_like("tr(A,{pk(B),pk(C)})"));
    taproot.receive(100'000);
    const psbt::Input tap_input = must(psbt::Psbt::parse(must(taproot.pay(50'000)).psbt)).inputs.at(0);
    EXPECT_FALSE(tap_input.has(In::previous_tx));
    EXPECT_EQ(tap_input.keys(In::tap_leaf_script).size(), 2U);
    EXPECT_EQ(tap_input.keys(In::tap_key_origin).size(), 3U);
}

TEST(Build, SizesTaprootForItsCostliestLeafIfItHasNoKeyPath) {
    const keys::Descriptor tree =
        watched(descriptor_like("tr(50929b74c1a04954b78b4b6035e97a5e078a5a0f28ec96d547bfee9ace803ac0,{pk(A),"
                                "multi_a(2,A,B,C)})"))
            .at(0);
    // A count, two signatures, an empty one, the script and the control block.
    EXPECT_EQ(spend::input_size(tree, 0, tree.scripts(0).at(0), {}).value().weight,
              4 * 41 + 1 + 2 * 66 + 1 + 105 + 66);
}

TEST(Build, ShufflesOutputsAndDiscouragesFeeSniping) {
    FakeWalletView view;
    view.receive(100'000);
    int stranger_first = 0, at_tip = 0;
    for (int round = 0; round < 200; ++round) {
        const Transaction tx = unsigned_tx(must(view.pay(50'000)));
        EXPECT_EQ(tx.inputs().at(0).sequence, 0xfffffffd);
        EXPECT_THAT(tx.lock_time(), AllOf(testing::Gt(900U), testing::Le(1'000U)));
        stranger_first += tx.outputs().at(0).script == stranger ? 1 : 0;
        at_tip += tx.lock_time() == 1'000 ? 1 : 0;
    }
    EXPECT_NEAR(stranger_first, 100, 25);
    EXPECT_NEAR(at_tip, 180, 15);

    view.tip.reset();
    const Spend stale = must(view.pay(50'000));
    EXPECT_EQ(unsigned_tx(stale).lock_time(), 0U);
    EXPECT_THAT(stale.warnings, ElementsAre(HasSubstr("recent tip")));
}

TEST(Change, IsFreshButNeverPastTheGapLimit) {
    FakeWalletView view;
    view.gap = 4;
    view.keychains[1].used = 3;
    view.receive(100'000);
    view.receive(100'000);
    EXPECT_EQ(change_of(view, must(view.pay(50'000))), std::pair(std::int64_t{1}, 3U));
    EXPECT_FALSE(view.pay(500'000));
    const Spend sent = must(view.pay(50'000));
    EXPECT_EQ(change_of(view, sent).second, 4U);
    view.broadcast(sent);

    std::vector<std::uint32_t> indexes(30);
    for (std::uint32_t& index : indexes) index = change_of(view, must(view.pay(50'000))).second;
    EXPECT_THAT(std::span(indexes).first(2), ElementsAre(5, 6));
    EXPECT_THAT(std::set(indexes.begin(), indexes.end()), ElementsAre(3, 5, 6));
}

TEST(Change, StaysWithTheOwnerOfTheCoin) {
    FakeWalletView view(descriptor_like("wpkh(A)"));
    view.watch(descriptor_like("tr(B)"));
    view.watch(descriptor_like("wpkh(B)"));
    view.watch(descriptor_like("wpkh(C)", "0"));
    view.watch("wpkh(" + test_wif(sample_key('W')) + ")");
    const auto change_for = [&](std::int64_t keychain) {
        return change_of(
            view,
            must(view.build({{{stranger_address, 50'000}}, {1'000}, {view.receive(100'000, keychain)}})));
    };
    EXPECT_EQ(change_for(4), std::pair(std::int64_t{5}, 0U));
    EXPECT_EQ(change_for(3), std::pair(std::int64_t{3}, 1U));
    EXPECT_EQ(change_for(6), std::pair(std::int64_t{6}, 1U));
    EXPECT_EQ(change_for(7), std::pair(std::int64_t{7}, 0U));
}

TEST(Build, FollowsEachNetworksDustRule) {
    const Bytes legacy = script::pay_to_key_hash(Bytes(20));
    EXPECT_EQ(spend::dust_limit(legacy, regtest().relay), 546);
    EXPECT_EQ(spend::dust_limit(legacy, must(Network::named("litecoin-regtest")).relay), 5'460);
    EXPECT_EQ(spend::dust_limit(script::pay_to_witness(1, Bytes(32)), regtest().relay), 330);

    FakeWalletView view;
    view.receive(100'000);
    EXPECT_TRUE(view.pay(294));
    EXPECT_THAT(error_of(view.pay(293)), HasSubstr("294 sat or more"));
    EXPECT_EQ(must(view.pay(100'000 - 1'410 - 294)).change, 294);
    const Spend changeless = must(view.pay(100'000 - 1'410 - 293));
    EXPECT_EQ(changeless.fee, 1'410 + 293);
    EXPECT_THAT(changeless.warnings, ElementsAre(HasSubstr("too little for change")));
}

TEST(Build, SaysHowMuchIsMissingAndWhatWasLeftOut) {
    FakeWalletView view;
    view.receive(70'000);
    view.broadcast(must(view.pay(10'000)));
    view.receive(100'000);
    view.receive(600);
    view.receive(5'000'000);
    view.own.back().mature = false;

    const Error error = view.pay(99'000).error();
    EXPECT_EQ(error.code, ErrorCode::insufficient_funds);
    EXPECT_THAT(error.message, AllOf(HasSubstr("100 sat are missing"), HasSubstr("70000 sat, being spent"),
                                     HasSubstr("5000000 sat, mined"), HasSubstr("1 coin worth 600 sat")));
    EXPECT_EQ(must(view.pay(98'900)).fee, 1'100);

    const Spend sweep = must(view.pay(std::nullopt));
    EXPECT_THAT(inputs_of(sweep), UnorderedElementsAre(view.own[1].outpoint, view.own[2].outpoint));
    EXPECT_THAT(sweep.warnings, UnorderedElementsAre(HasSubstr("being spent"), HasSubstr("mined"),
                                                     HasSubstr("less than the fee")));
    for (const std::size_t unusable : {0, 3}) {
        EXPECT_THAT(
            error_of(view.build({{{stranger_address, 1'000}}, {1'000}, {view.own[unusable].outpoint}})),
            HasSubstr("the coin "));
    }
    EXPECT_EQ(view.build({{{stranger_address, 1'000}}, {1'000}, {OutPoint{}}}).error().code,
              ErrorCode::not_found);
    EXPECT_EQ(FakeWalletView().pay(std::nullopt).error().code, ErrorCode::insufficient_funds);
}

TEST(Build, APeersWordLocksNoCoin) {
    FakeWalletView view;
    const OutPoint contested = view.receive(60'000);
    const OutPoint other = view.receive(90'000);
    view.unmined.push_back({Transaction({{contested}}, {{1'000, stranger}}), false});
    EXPECT_THAT(inputs_of(must(view.pay(50'000))), ElementsAre(other));
    EXPECT_THAT(must(view.pay(120'000)).warnings, ElementsAre(HasSubstr("a peer says")));
}

TEST(Build, SweepsWhatFitsOfAWalletTooLargeForOneTransaction) {
    FakeWalletView view("tr(" + test_wif(sample_key('W')) + ")");
    for (int i = 0; i < 1'800; ++i) view.receive(10'000);
    const Spend sweep = must(view.pay(std::nullopt, 1));
    EXPECT_THAT(sweep.virtual_size, AllOf(testing::Gt(99'900U), testing::Le(100'000U)));
    EXPECT_THAT(sweep.warnings, ElementsAre(HasSubstr("no room")));
    EXPECT_THAT(error_of(view.pay(17'800'000, 1)), HasSubstr("larger than nodes relay"));
}

TEST(Build, PaysSeveralRecipientsAndOneTheRest) {
    FakeWalletView view;
    view.receive(100'000);
    const Bytes other = script::pay_to_key_hash(Bytes(20, 3));
    const std::string uri =
        "BITCOIN:" + encode_address(other, regtest().addresses).value() + "?label=a b&amount=0.0002";
    const Spend spend =
        must(view.build({{{uri, 20'000}, {" " + stranger_address + "\n", std::nullopt}}, {2'500}}));
    EXPECT_THAT(unsigned_tx(spend).outputs(),
                UnorderedElementsAre(TxOutput{20'000, other}, TxOutput{80'000 - 360, stranger}));
    EXPECT_THAT(spend.warnings, IsEmpty());
    EXPECT_THAT(must(view.build({{{uri, 2'000}}, {1'000}})).warnings,
                ElementsAre(HasSubstr("asks for 20000 sat")));
}

TEST(Build, RefusesMistakes) {
    FakeWalletView view;
    view.receive(10 * satoshis_per_coin);
    const Recipient usual{stranger_address, satoshis_per_coin};
    const Recipient rest{stranger_address, std::nullopt};
    const std::vector<std::pair<SpendRequest, std::string>> cases{
        {{{}, {1'000}}, "no recipient"},
        {{{usual}, {0}}, "above 0"},
        {{{usual}, {1'000'001}}, "limit of 1000 sat/vB; if that is meant, allow a high fee"},
        {{{{stranger_address, 5'000}}, {100'000}}, "more than the 5000 sat paid"},
        {{std::vector(400, Recipient{stranger_address, 1'000'000}), {900'000}}, "limit of 10000000 sat"},
        {{{usual, {encode_address(stranger, mainnet().addresses).value(), 1'000}}, {1'000}},
         "recipient 2: the address belongs to another network"},
        {{{{"bitcoin:" + stranger_address + "?req-x=1", 1'000}}, {1'000}}, "requires a feature"},
        {{{{"addr(" + stranger_address + ")", 1'000}}, {1'000}}, "not a valid address"},
        {{{rest, rest}, {1'000}}, "only one recipient"},
        {{{{stranger_address, -1}}, {1'000}}, "dust"},
        {{{{stranger_address, std::numeric_limits<Amount>::max()}}, {1'000}}, "all the money"},
    };
    for (const auto& [request, cause] : cases) EXPECT_THAT(error_of(view.build(request)), HasSubstr(cause));
    EXPECT_EQ(must(view.build({{{stranger_address, 5'000}}, {2'000'000}, {}, true})).fee, 282'000);
}

TEST(FeeRates, AreReadExactly) {
    for (const auto& [text, rate] : {std::pair{"1", 1'000}, {" 2.5 ", 2'500}, {".001", 1}, {"10.", 10'000}}) {
        EXPECT_EQ(must(FeeRate::parse(text)).sat_per_kvb, rate);
    }
    for (const char* bad :
         {"", ".", "0", "-1", "1e3", "1,5", "0.0001", "nan", "1.-5", "99999999999999999999"})
        EXPECT_FALSE(FeeRate::parse(bad)) << bad;
}

TEST(Bump, TakesTheFeeFromTheChange) {
    FakeWalletView view;
    view.receive(100'000);
    view.receive(900'000);
    const Spend first = must(view.pay(50'000));
    const Transaction sent = view.broadcast(first);
    const Spend second = must(view.bump(sent, 20));
    EXPECT_EQ(inputs_of(second), inputs_of(first));
    EXPECT_EQ(change_of(view, second), change_of(view, first));
    EXPECT_EQ(paid_to(stranger, view.sign(second)), 50'000);
    EXPECT_EQ(second.fee, 2 * first.fee);
    EXPECT_THAT(second.warnings, IsEmpty());

    EXPECT_THAT(error_of(view.bump(sent, 10)), HasSubstr("pays 10 sat/vB already"));
    const Spend least = must(spend::bump(view, view.network, view.random, sent.txid(), {10'100}, false));
    EXPECT_EQ(least.fee, first.fee + least.virtual_size);
    EXPECT_THAT(least.warnings, ElementsAre(HasSubstr("below 11 sat/vB")));
}

TEST(Bump, AddsACoinAndOnlyThenCutsALonePayment) {
    FakeWalletView view;
    view.receive(100'000);
    const Transaction sweep = view.broadcast(must(view.pay(std::nullopt)));
    const Spend cut = must(view.bump(sweep, 20));
    EXPECT_EQ(paid_to(stranger, unsigned_tx(cut)), 100'000 - 2'200);
    EXPECT_THAT(cut.warnings, ElementsAre(HasSubstr("gets 1100 sat less")));

    view.receive(30'000);
    const Spend topped = must(view.bump(sweep, 20));
    EXPECT_EQ(paid_to(stranger, view.sign(topped)), paid_to(stranger, sweep));
    EXPECT_EQ(inputs_of(topped).size(), 2U);
    EXPECT_EQ(topped.fee, 20 * Amount{topped.virtual_size});
}

TEST(Bump, PaysForTheDescendantsThatItEvicts) {
    FakeWalletView view;
    view.receive(100'000);
    const Spend first = must(view.pay(50'000));
    const Transaction sent = view.broadcast(first);
    const Transaction child({{OutPoint{sent.txid(), 0}}}, {{sent.outputs()[0].value - 2'000, stranger}});
    const Transaction grandchild({{OutPoint{child.txid(), 0}}},
                                 {{child.outputs()[0].value - 3'000, stranger}});
    view.unmined.push_back({grandchild});
    view.unmined.push_back({child});
    const Spend second = must(view.bump(sent, 12));
    EXPECT_EQ(second.fee, first.fee + 5'000 + second.virtual_size);
    EXPECT_THAT(second.warnings, Contains(HasSubstr(grandchild.txid().hex())));
}

TEST(Bump, RefusesWhatItCannotReplace) {
    FakeWalletView view;
    const OutPoint coin = view.receive(100'000);
    EXPECT_THAT(error_of(view.bump(view.mined.at(coin.txid), 20)), HasSubstr("it is confirmed"));
    const Transaction incoming({{OutPoint{Txid{{5}}, 0}}}, {view.own[0].output});
    EXPECT_EQ(view.bump(incoming, 20).error().code, ErrorCode::not_found);
    view.unmined.push_back({incoming});
    EXPECT_THAT(error_of(view.bump(incoming, 20)), HasSubstr("only its sender"));
    const Transaction sent = view.broadcast(must(view.pay(97'000)));
    EXPECT_EQ(view.bump(sent, 100).error().code, ErrorCode::insufficient_funds);
}

}  // namespace
}  // namespace petal::test
