// A real node judges what Petal builds and signs, and its wallet signs what Petal builds.
#include <cmath>

#include <fmt/core.h>

#include "node/fixture.hpp"
#include "primitives/address.hpp"
#include "primitives/script.hpp"
#include "unit/psbt/script_types.hpp"

namespace petal::test {
namespace {

std::string address_of(const Bytes& script) {
    return encode_address(script, RealNode::network().addresses).value();
}

const std::string shop = address_of(script::pay_to_witness(0, Bytes(20, 9)));
const std::string old_shop = address_of(script::pay_to_key_hash(Bytes(20, 8)));

/// A node that relays only standard transactions, and a synced wallet with a coin at each of its first
/// addresses.
struct Funded {
    Funded(const std::string& descriptor, std::uint32_t coins, const Watch& watch = {})
        : wallet(
              {.network = RealNode::network(), .watch = watch.items.empty() ? Watch{{descriptor}} : watch}) {
        const keys::Descriptor receiving = watched(descriptor).at(0);
        Transactions payments;
        for (std::uint32_t index = 0; index < coins; ++index)
            payments.push_back(faucet.pay(receiving.scripts(index).back()));
        mine(payments);
    }

    void mine(const Transactions& transactions) {
        node.mine(transactions);
        wallet.sync({node.address()});
    }

    /// The node takes it, and by its own reckoning the rate is met, and passed by at most 4%.
    void expect_accepted(const Transaction& tx, Amount fee, Amount sat_per_kvb) {
        node.submit(tx);
        const Json entry = node.call("getmempoolentry", {tx.txid().hex()});
        EXPECT_EQ(std::llround(entry["fees"]["base"].get<double>() * satoshis_per_coin), fee);
        const Amount least = sat_per_kvb * entry["vsize"].get<Amount>();
        EXPECT_GE(fee * 1000, least);
        EXPECT_LE(fee * 1000, least * 104 / 100);
    }

    void spend(const SpendRequest& request, const std::function<std::string(const std::string&)>& sign) {
        const Amount before = wallet.balance().confirmed;
        const Spend made = must(wallet->build_spend(request));
        const Transaction tx = must(extract_transaction(sign(made.psbt)));
        expect_accepted(tx, made.fee, request.fee_rate.sat_per_kvb);
        mine({tx});
        EXPECT_EQ(wallet.state_of(tx), TxState::confirmed);
        Amount left = before - made.fee;
        for (const Recipient& recipient : request.recipients) left -= recipient.amount.value_or(left);
        EXPECT_EQ(wallet.balance().confirmed, left);
    }

    void import_into_node(const ScriptKind& kind) const {
        node.call("createwallet", {"wallet", /*disable_private_keys=*/false, /*blank=*/true});
        for (const std::string& descriptor : std::set{kind.descriptor("0"), kind.descriptor("1")}) {
            const Json info = node.call("getdescriptorinfo", {descriptor});
            Json request{{"desc", descriptor + "#" + info["checksum"].get<std::string>()},
                         {"timestamp", "now"}};
            if (info["isrange"] == true) request["range"] = 9;
            const Json result = node.call(RealNode::is_core() ? "importdescriptors" : "importmulti",
                                          std::vector(1, Json::array({request})));
            ASSERT_EQ(result.at(0)["success"], true) << result;
        }
    }

    /// Throws unless the command succeeds.
    Json petal(const Words& words) const {
        const ProcessResult result = run(petal_argv(wallet.path(), words));
        if (result.exit_code != 0) throw std::runtime_error(words.at(0) + " failed: " + result.err);
        return Json::parse(result.out);
    }

    RealNode node{
        {.compact_filters = false, .arguments = {"-acceptnonstdtxn=0", "-whitelist=noban@127.0.0.1"}}};
    Faucet faucet{node};
    LightWallet wallet;
};

auto signer_with(const std::string& keys) {
    return [keys](const std::string& psbt) { return must(sign_psbt(psbt, keys)).psbt; };
}

class Sending : public testing::TestWithParam<ScriptKind> {};
INSTANTIATE_TEST_SUITE_P(, Sending, testing::ValuesIn(script_kinds),
                         [](const auto& kind) { return kind.param.name; });

TEST_P(Sending, TheNodeMinesWhatPetalOrItsOwnWalletSigns) {
    const std::string descriptor = GetParam().descriptor();
    Funded fixture(descriptor, 5);
    fixture.spend({{{shop, 900'000}, {old_shop, 600'000}}, {12'345}}, signer_with(descriptor));

    // Litecoin's wallet has no taproot.
    if (RealNode::is_core() || descriptor.find("tr(") == std::string::npos) {
        fixture.import_into_node(GetParam());
        fixture.spend({{{shop, 1'200'000}}, {3'000}}, [&](const std::string& psbt) -> std::string {
            const Json result = fixture.node.call("walletprocesspsbt", {psbt});
            EXPECT_EQ(result["complete"], true);
            return result["psbt"];
        });
    }
    fixture.spend({{{shop, std::nullopt}}, {1'000}}, signer_with(descriptor));
}

TEST(SendingRules, TheDustLimitIsTheNodes) {
    const std::string descriptor = ScriptKind{"", "wpkh(A)"}.descriptor();
    Funded fixture(descriptor, 1);
    const Amount dust = RealNode::is_core() ? 294 : 2'940;
    EXPECT_THAT(error_of(fixture.wallet->build_spend({{{shop, dust - 1}}, {2'000}})), HasSubstr("dust"));
    fixture.spend({{{shop, dust}, {old_shop, dust * 546 / 294}}, {2'000}}, signer_with(descriptor));
}

TEST(SendingRules, AWalletOfAddressesCanSpendThoseOfSingleKeys) {
    const std::string descriptor = ScriptKind{"", "wpkh(A)"}.descriptor();
    const keys::Descriptor chain = watched(descriptor).at(0);
    Funded fixture(descriptor, 2, {{address_of(chain.scripts(0).at(0)), address_of(chain.scripts(1).at(0))}});
    fixture.spend({{{shop, 1'500'000}}, {2'000}}, signer_with(tprv('A')));
}

TEST(SendingRules, PetalSignsCoresPsbtsWithCoresExport) {
    if (!RealNode::is_core()) GTEST_SKIP() << "Litecoin's wallet has no descriptors";
    RealNode node;
    Faucet faucet(node);
    node.call("createwallet", {"wallet"});
    Transactions payments;
    for (const char* type : {"legacy", "p2sh-segwit", "bech32", "bech32m"}) {
        const std::string address = node.call("getnewaddress", {"", type});
        payments.push_back(faucet.pay(must(decode_address(address, RealNode::network().addresses))));
    }
    node.mine(payments);
    const Json made = node.call(
        "walletcreatefundedpsbt",
        {Json::array(), Json::array({Json::object({{shop, "0.035"}})}), 0, Json::object({{"fee_rate", 2}})});
    const std::string keys = node.call("listdescriptors", {true}).dump(2);
    const Transaction tx = must(extract_transaction(signer_with(keys)(made["psbt"])));
    EXPECT_EQ(tx.inputs().size(), 4U);
    node.submit(tx);
}

TEST(SendingRules, TheCommandSendsSignsAndBumps) {
    const std::string descriptor = ScriptKind{"", "wpkh(A)"}.descriptor();
    const keys::KeyPath account{84 | keys::hardened, 1 | keys::hardened, keys::hardened};
    const std::string tpub =
        sample_key('A', account).public_text(RealNode::network().addresses.extended_public_prefix);
    Funded fixture(descriptor, 3, {{tpub}, ScriptType::wpkh});
    const TempDirectory files;
    const std::string key_file = files.path() / "key.txt", psbt_file = files.path() / "spend.psbt";
    write_file(key_file, bytes_of(tprv('A') + "\r\n"));

    const auto sign_and_queue = [&](const std::string& psbt, Amount fee, Amount sat_per_kvb) {
        write_file(psbt_file, bytes_of(psbt));
        const Json made =
            Json::parse(run({PETAL_COMMAND, "--json", "sign", psbt_file, "--key-file", key_file}).out);
        EXPECT_EQ(made["complete"], true);
        Transaction tx = must(extract_transaction(made["psbt"].get<std::string>()));
        must(fixture.wallet->queue_broadcast(tx));
        fixture.expect_accepted(tx, fee, sat_per_kvb);
        return tx;
    };
    const Coin coin = must(fixture.wallet->coins()).at(0);
    const std::string named = fmt::format("{}:{}", coin.outpoint.txid.hex(), coin.outpoint.index);
    const Words send{"send",     "--to",  shop,        "--amount", "900000", "--to", old_shop,
                     "--amount", "80000", "--feerate", "2.5",      "--coin", named};
    Words plain{PETAL_COMMAND, "--wallet", fixture.wallet.path()};
    plain.insert(plain.end(), send.begin(), send.end());
    const ProcessResult printed = run(plain);
    EXPECT_THAT(printed.out, testing::MatchesRegex("cHNidP8[A-Za-z0-9+/=]*\n"));
    Transaction tx = sign_and_queue(printed.out, fixture.petal(send)["fee"], 2'500);
    EXPECT_THAT(run(plain).err, HasSubstr("being spent by a broadcast"));

    // The first is paid from the change, and the second needs another coin.
    for (const Amount rate : {10, 200}) {
        const Json bumped = fixture.petal({"bump", tx.txid().hex(), "--feerate", std::to_string(rate)});
        tx = sign_and_queue(bumped["psbt"], bumped["fee"], rate * 1000);
        EXPECT_EQ(tx.inputs().size(), rate == 10 ? 1U : 2U);
        EXPECT_EQ(fixture.node.call("getrawmempool"), Json::array({tx.txid().hex()}));
    }
    fixture.mine({tx});
    EXPECT_THAT(error_of(fixture.wallet->bump(tx.txid(), {300'000})), HasSubstr("it is confirmed"));

    for (const Words& wrong :
         {Words{"--amount", "0.5", "--feerate", "1"}, Words{"--amount", "all", "--feerate", "fast"},
          Words{"--amount", "9000", "--to", shop, "--feerate", "1"},
          Words{"--amount", "all", "--feerate", "1", "--coin", "1"}}) {
        Words words{"send", "--to", shop};
        words.insert(words.end(), wrong.begin(), wrong.end());
        EXPECT_EQ(run(petal_argv(fixture.wallet.path(), words)).exit_code, 2) << wrong.at(1);
    }
}

}  // namespace
}  // namespace petal::test
