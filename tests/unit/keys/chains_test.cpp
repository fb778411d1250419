// What may be watched on Bitcoin Cash and Litecoin, and what is said of another chain's items.
#include <gmock/gmock.h>

#include "keys/import/watch_list.hpp"
#include "primitives/address.hpp"
#include "primitives/bech32.hpp"
#include "primitives/script.hpp"
#include "unit/keys/sample_keys.hpp"

namespace petal::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

constexpr std::uint32_t ypub = 0x049d7cb2, zpub = 0x04b24746;
constexpr std::uint32_t ltub = 0x019da462, ltpv = 0x019d9cfe, mtub = 0x01b26ef6, mtpv = 0x01b26792;

const keys::ExtendedKey account = sample_key(1, {keys::hardened});
const std::string key = xpub(account);
const std::string chain = key + "/0/*";
const std::string cash = "qpm2qsznhks23z7629mms6s4cwef74vcwvy22gdx6a";
const std::string legacy = "1BpEi6DfDAUFd7GtittLSdBeYJvcoaVggu";
const std::string script_address = "3CWFddi6m4ndiGyKqzYvsFYagqDLPVMTzC";

Result<std::vector<keys::WatchEntry>> read(std::string_view network, const std::string& item,
                                           std::optional<ScriptType> type = {}) {
    return keys::parse_watch_list({{item}, type}, must(Network::named(network)));
}

Lines watched(std::string_view network, const std::string& item, std::optional<ScriptType> type = {}) {
    Lines texts;
    for (const keys::WatchEntry& entry : must(read(network, item, type)))
        texts.push_back(without_checksum(entry.descriptor));
    return texts;
}

std::string address_on(std::string_view network, const Bytes& script) {
    return must(encode_address(script, must(Network::named(network)).addresses));
}

std::string litecoin_wif() {
    Bytes bytes = must(base58::decode_checked(wif(account)));
    bytes[0] = 0xb0;
    return base58::encode_checked(bytes);
}

TEST(BitcoinCashWatch, EveryFormOfAnAddressIsOneEntryThatCanBeReadAgain) {
    const std::string usual = "addr(bitcoincash:" + cash + ")";
    const std::string upper = "QPM2QSZNHKS23Z7629MMS6S4CWEF74VCWVY22GDX6A";
    for (const std::string& item : {cash, upper, legacy, "bitcoincash:" + cash, "BITCOINCASH:" + upper,
                                    "bitcoincash:" + upper + "?amount=0.1&label=a", "bitcoincash:" + legacy,
                                    "bitcoincash:bitcoincash:" + cash, "addr(" + cash + ")", usual}) {
        EXPECT_EQ(watched("bch-mainnet", item), Lines{usual}) << item;
    }
    const std::string stored = must(read("bch-mainnet", cash)).at(0).descriptor.text();
    EXPECT_EQ(watched("bch-mainnet", stored + "\r\n" + legacy), Lines{usual});
}

TEST(BitcoinCashWatch, RefusesAllThatNeedsSegwit) {
    const Bytes program = script::pay_to_witness(0, Bytes(20, 1));
    for (const std::string& item :
         {"wpkh(" + chain + ")", "sh(wpkh(" + chain + "))", "wsh(pk(" + chain + "))",
          "sh(wsh(multi(1," + chain + ")))", "tr(" + chain + ")", "rawtr(" + chain + ")",
          account.public_text(ypub), account.public_text(zpub), "[01020304/84h/0h/0h]" + key,
          address_on("mainnet", program), "addr(" + address_on("mainnet", program) + ")",
          "raw(" + to_hex(program) + ")"}) {
        EXPECT_THAT(error_of(read("bch-mainnet", item)), HasSubstr("has no segwit, so coins paid")) << item;
        EXPECT_TRUE(read("mainnet", item)) << item;
    }
    EXPECT_THAT(error_of(read("bch-mainnet", key, ScriptType::wpkh)), HasSubstr("no segwit"));
}

TEST(BitcoinCashWatch, ABareKeyAndAComboGiveLegacyScriptsAlone) {
    EXPECT_EQ(watched("bch-mainnet", key), (Lines{"pkh(" + key + "/0/*)", "pkh(" + key + "/1/*)"}));
    EXPECT_THAT(error_of(read("bch-mainnet", "[01020304/48h/145h/0h]" + key)), HasSubstr("cosigner"));
    EXPECT_THAT(must(read("bch-mainnet", "combo(" + chain + ")")).at(0).descriptor.scripts(3),
                testing::ElementsAre(descriptor("pk(" + chain + ")").scripts(3).at(0),
                                     descriptor("pkh(" + chain + ")").scripts(3).at(0)));
}

TEST(BitcoinCashWatch, ARawScriptHasNoTokenPrefix) {
    EXPECT_THAT(error_of(read("bch-mainnet", "raw(ef0101)")), HasSubstr("token prefix"));
    EXPECT_TRUE(read("mainnet", "raw(ef0101)"));
}

TEST(LitecoinWatch, TakesItsOwnKeysAndBitcoinsVersions) {
    const Lines nested{"sh(wpkh(" + key + "/0/*))", "sh(wpkh(" + key + "/1/*))"};
    for (const std::string& item :
         {account.public_text(mtub), xprv(account, mtpv), account.public_text(ypub)})
        EXPECT_EQ(watched("litecoin-mainnet", item), nested);
    for (const std::string& item : {account.public_text(ltub), xprv(account, ltpv), key}) {
        EXPECT_THAT(error_of(read("litecoin-mainnet", item)), HasSubstr("give its script type"));
        EXPECT_EQ(watched("litecoin-mainnet", item, ScriptType::sh_wpkh), nested);
        EXPECT_EQ(watched("litecoin-mainnet", "wpkh(" + item + "/0/*)"), Lines{"wpkh(" + chain + ")"});
    }
    EXPECT_EQ(watched("litecoin-mainnet", "pkh(" + litecoin_wif() + ")"),
              Lines{"pkh(" + key_hex(account) + ")"});
    EXPECT_THAT(watched("litecoin-mainnet", script_address),
                testing::ElementsAre(testing::StartsWith("addr(M")));
}

TEST(LitecoinWatch, SaysThatMwebPaymentsCannotBeSeen) {
    const std::string mweb = bech32::encode({bech32::Variant::bech32, "ltcmweb", Bytes(107)});
    for (const std::string& item : {mweb, "litecoin:" + mweb, "addr(" + mweb + ")"})
        EXPECT_THAT(error_of(read("litecoin-mainnet", item)), HasSubstr("MWEB payments cannot be seen"));
    EXPECT_THAT(error_of(read("mainnet", mweb)), HasSubstr("it is for litecoin-mainnet, and"));
}

TEST(OtherChains, AreAllNamedBesideTheWalletsOwn) {
    const Bytes key_script = script::pay_to_key_hash(Bytes(20, 1));
    const Bytes program = script::pay_to_witness(0, Bytes(20, 1));
    const std::string test_cash = address_on("bch-testnet4", key_script);
    const std::vector<std::array<std::string, 3>> cases{
        {"mainnet", cash, "bch-mainnet"},
        {"mainnet", "bitcoincash:" + cash + "?amount=1", "bch-mainnet"},
        {"mainnet", "addr(" + cash + ")", "bch-mainnet"},
        {"mainnet", address_on("litecoin-mainnet", key_script), "litecoin-mainnet"},
        {"mainnet", address_on("litecoin-mainnet", script::pay_to_script_hash(Bytes(20))),
         "litecoin-mainnet"},
        {"mainnet", address_on("litecoin-mainnet", program), "litecoin-mainnet"},
        {"mainnet", "litecoin:" + script_address, "litecoin-mainnet"},
        {"mainnet", account.public_text(ltub), "litecoin-mainnet"},
        {"mainnet", litecoin_wif(), "litecoin-mainnet"},
        {"bch-mainnet", test_cash, "bch-testnet4"},
        {"bch-mainnet", test_cash.substr(test_cash.find(':') + 1), "bch-testnet4"},
        {"bch-mainnet", address_on("mainnet", program), "mainnet"},
        {"bch-mainnet", "bitcoin:" + legacy, "mainnet"},
        {"bch-mainnet", "pkh(" + litecoin_wif() + ")", "litecoin-mainnet"},
        {"bch-regtest", key, "mainnet litecoin-mainnet bch-mainnet"},
        {"bch-regtest", script_address, "mainnet litecoin-mainnet bch-mainnet"},
        {"bch-regtest", account.public_text(zpub), "mainnet litecoin-mainnet"},
        {"litecoin-mainnet", legacy, "mainnet bch-mainnet"},
        {"litecoin-mainnet", "pkh(" + wif(account) + ")", "mainnet bch-mainnet"},
    };
    for (const auto& [ours, item, theirs] : cases) {
        const auto list = read(ours, item);
        ASSERT_FALSE(list) << item;
        EXPECT_EQ(list.error().code, ErrorCode::wrong_network) << item;
        std::string message = list.error().message;
        EXPECT_THAT(message, EndsWith(", and this wallet is on " + ours));
        EXPECT_THAT(message, testing::Not(HasSubstr(item)));
        message.erase(message.rfind(' '));
        std::erase(message, ',');
        const std::string expected = " " + theirs + " ";
        for (const Network& network : Network::built_in()) {
            const std::string word = " " + network.name + " ";
            EXPECT_EQ(message.find(word) != std::string::npos, expected.find(word) != std::string::npos)
                << message;
        }
    }
}

}  // namespace
}  // namespace petal::test
