#include "keys/import/watch_list.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "primitives/address.hpp"
#include "primitives/script.hpp"
#include "unit/keys/sample_keys.hpp"

namespace petal::keys {
namespace {

using namespace test;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Lines = std::vector<std::string>;

constexpr std::uint32_t ypub = 0x049d7cb2;
constexpr std::uint32_t zpub = 0x04b24746;
constexpr std::uint32_t zprv = 0x04b2430c;
constexpr std::uint32_t tpub = 0x043587cf;
constexpr std::uint32_t vpub = 0x045f1cf6;

/// Each entry as its descriptor, then " change" and " from N" where they apply.
Lines watched(const Lines& items, std::optional<ScriptType> type = std::nullopt) {
    Lines lines;
    for (const WatchEntry& entry : must(parse_watch_list({items, type}, mainnet()))) {
        lines.push_back(without_checksum(entry.descriptor) + (entry.change ? " change" : "") +
                        (entry.next_index != 0 ? fmt::format(" from {}", entry.next_index) : ""));
    }
    return lines;
}

std::string refusal(const Lines& items, std::optional<ScriptType> type = std::nullopt) {
    return error_of(parse_watch_list({items, type}, mainnet()));
}

Lines both_chains(const std::string& open, const std::string& key, const std::string& close = ")") {
    return {open + key + "/0/*" + close, open + key + "/1/*" + close + " change"};
}

std::string address_of(std::uint32_t number) {
    Bytes hash;
    Writer(hash).integer(number);
    hash.resize(20);
    return must(encode_address(script::pay_to_witness(0, hash), mainnet().addresses));
}

std::string utf16(std::u16string_view text, bool little_endian) {
    std::string bytes;
    for (const char16_t unit : text) {
        bytes += static_cast<char>(little_endian ? unit & 0xff : unit >> 8);
        bytes += static_cast<char>(little_endian ? unit >> 8 : unit & 0xff);
    }
    return bytes;
}

class WatchList : public testing::Test {
protected:
    const ExtendedKey master = sample_key(1);
    const ExtendedKey account = sample_key(1, {84 | hardened, hardened, hardened});
    const std::string a = xpub(account);
    const std::string origin = "[" + to_hex(master.fingerprint()) + "/84h/0h/0h]";
    const std::string segwit = address_of(1);
    const std::string legacy =
        must(encode_address(script::pay_to_key_hash(Bytes(20, 9)), mainnet().addresses));
    const Lines two_addresses{"addr(" + segwit + ")", "addr(" + legacy + ")"};
};

TEST_F(WatchList, EveryWritingOfAnAccountGivesTheSameChains) {
    const Lines expected = both_chains("wpkh(", origin + a);
    const std::string apostrophes = "[" + to_hex(master.fingerprint()) + "/84'/0'/0']";
    for (const Lines& items : std::vector<Lines>{
             {"wpkh(" + origin + a + "/<0;1>/*)"},
             {"wpkh(" + apostrophes + a + "/0/*)", descriptor("wpkh(" + origin + a + "/1/*)").text()},
             {"wpkh(" + xprv(master) + "/84h/0h/0h/<0;1>/*)"},
             {apostrophes + a},
             {origin + a + "/<0;1>/*"},
             {origin + account.public_text(zpub)},
             {xprv(master) + "/84'/0'/0'"}}) {
        EXPECT_EQ(watched(items), expected) << items[0];
    }
}

TEST_F(WatchList, APrefixOrATypeSaysWhatAKeyPaysTo) {
    EXPECT_EQ(watched({account.public_text(ypub)}), both_chains("sh(wpkh(", a, "))"));
    EXPECT_EQ(watched({account.public_text(zpub)}), both_chains("wpkh(", a));
    EXPECT_EQ(watched({account.public_text(zpub)}, ScriptType::wpkh), both_chains("wpkh(", a));
    EXPECT_EQ(watched({xprv(account, zprv)}), both_chains("wpkh(", a));
    EXPECT_EQ(watched({a}, ScriptType::pkh), both_chains("pkh(", a));
    EXPECT_EQ(watched({a}, ScriptType::sh_wpkh), both_chains("sh(wpkh(", a, "))"));
    EXPECT_EQ(watched({xprv(account)}, ScriptType::tr), both_chains("tr(", a));
    EXPECT_EQ(watched({origin + a}, ScriptType::pkh), both_chains("pkh(", origin + a));
    EXPECT_EQ(watched({"[00000000/86h/0h/0h]" + a}), both_chains("tr(", "[00000000/86h/0h/0h]" + a));
    EXPECT_THAT(watched({"[00000000/49h/0h/0h]" + a}).at(0), StartsWith("sh(wpkh("));

    const auto on_regtest =
        must(parse_watch_list({{account.public_text(vpub)}}, must(Network::named("regtest"))));
    EXPECT_EQ(without_checksum(on_regtest.at(0).descriptor), "wpkh(" + account.public_text(tpub) + "/0/*)");
}

TEST_F(WatchList, NeverGuessesAType) {
    for (const std::string& item : {a, "[00000000/44h/0h/0h]" + a}) {
        EXPECT_THAT(refusal({item}), AllOf(HasSubstr("give its script type"), Not(HasSubstr("--")),
                                           HasSubstr("pkh"), HasSubstr("sh-wpkh"), HasSubstr(" tr ")));
    }
    EXPECT_THAT(refusal({account.public_text(zpub)}, ScriptType::pkh),
                testing::EndsWith("contradicts; leave the script type out"));
    for (const std::string& item :
         {account.public_text(0x0295b43f), account.public_text(0x02aa7ed3), "[00000000/48h/0h/0h/2h]" + a}) {
        EXPECT_THAT(refusal({item}, ScriptType::wpkh), HasSubstr("multisig"));
    }
    for (const std::string& item : {wif(master), key_hex(master), origin + key_hex(master)}) {
        EXPECT_THAT(refusal({item}, ScriptType::wpkh), HasSubstr("wpkh(KEY)"));
    }
    EXPECT_THAT(refusal({a + "/0/5"}, ScriptType::wpkh), HasSubstr("end it in /*"));
}

TEST_F(WatchList, ChangeIsTheSecondAlternativeOrChainOne) {
    EXPECT_EQ(watched({"pkh(" + a + "/<1;7;9>/*)"}),
              (Lines{"pkh(" + a + "/1/*)", "pkh(" + a + "/7/*) change", "pkh(" + a + "/9/*)"}));
    const std::string chain_key = "pkh(" + xpub(must(account.child(1))) + "/*)";
    EXPECT_EQ(watched({chain_key}), Lines{chain_key + " change"});
    for (const std::string& item :
         {"pkh(" + a + "/1)", "pkh(" + a + "/1/0/*)", "multi(1," + a + "/1/*," + a + "/2/*)"}) {
        EXPECT_EQ(watched({item}), Lines{item});
    }
}

TEST_F(WatchList, AddressesAndUris) {
    std::string upper = segwit;
    for (char& c : upper) c = static_cast<char>(std::toupper(c));
    for (const std::string& item :
         {segwit, upper, "bitcoin:" + segwit, "BITCOIN:" + upper + "?amount=1&label=A%20(b):c",
          "Bitcoin://" + segwit, "addr(" + upper + ")"}) {
        EXPECT_EQ(watched({item}), Lines{two_addresses[0]}) << item;
    }
    EXPECT_THAT(refusal({"bitcoin:?lno=abc"}), HasSubstr("no on-chain address"));
    EXPECT_THAT(refusal({"https://example.org"}), HasSubstr("'bitcoin:'"));
    EXPECT_THAT(refusal({"bitcoin:" + segwit + "?amount=1 " + legacy}), HasSubstr("one item a line"));
    EXPECT_THAT(refusal({"raw(51)"}), HasSubstr("pushes no data"));
    EXPECT_EQ(watched({"raw(6a01aa)"}), Lines{"raw(6a01aa)"});
}

TEST_F(WatchList, FilesAsAnyEditorSavesThem) {
    for (const char* form :
         {"{}\n{}", "{}\r\n{}\r\n", "{}\r{}\r", "\xef\xbb\xbf{}\n\n \t\n  {}\t\n",
          "# caf\xc3\xa9 (old)\n\"{}\"\n ' {} ' # rent\n#", "\xc2\xa0{}\xc2\xa0\n\xa0{}"}) {
        EXPECT_EQ(watched({fmt::format(fmt::runtime(form), segwit, legacy)}), two_addresses)
            << printable(form);
    }
    const std::string plain = segwit + "\r\n" + legacy;
    const std::u16string wide(plain.begin(), plain.end());
    for (const bool little_endian : {true, false}) {
        EXPECT_EQ(watched({utf16(wide, little_endian)}), two_addresses);
        // Each of the comment's letters holds the byte of a line end.
        EXPECT_EQ(watched({utf16(u"\ufeff# \u4e0a\u4e0d\u0a15x\r\n\u00a0" + wide, little_endian)}),
                  two_addresses);
    }
}

TEST_F(WatchList, ReadsListdescriptors) {
    const std::string list = fmt::format(R"json([
        {{"desc": "addr({2})", "timestamp": 1, "active": false}},
        {{"desc": "pkh({0}/0/*)", "active": true, "internal": false, "range": [0, 999], "next": 4}},
        {{"desc": "unused({0})", "active": false}},
        {{"desc": "wpkh({0}/5/*)", "active": true, "internal": true, "next": 2, "next_index": 3}},
        {{"desc": "wpkh({0}/1/*)", "active": false, "next_index": 0}},
        {{"desc": "wpkh({1}/0/*)", "active": true, "internal": false, "next_index": 1500}}])json",
                                         a, xprv(account), segwit);
    const Lines expected{"wpkh(" + a + "/0/*) from 1500", "wpkh(" + a + "/5/*) change from 3",
                         "pkh(" + a + "/0/*) from 4", "wpkh(" + a + "/1/*) change", two_addresses[0]};
    const std::string result =
        "{\"wallet_name\": \"\xd0\xbf\xc3\xa9\\\"[[[[[[[[[\", \"descriptors\": " + list + "}";
    for (const std::string& text :
         {list, result, "\xef\xbb\xbf {\"result\": " + result + ", \"error\": null}\r\n"}) {
        EXPECT_EQ(watched({text}), expected);
    }
}

TEST_F(WatchList, RefusesOtherJson) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"{}", "no \"descriptors\" list"},
        {R"({"descriptors": []})", "nothing to watch"},
        {R"({"descriptors": [7]})", "descriptor 1: \"desc\""},
        {R"([{"desc": "x", "internal": 1}])", "true or false"},
        {R"([{"desc": "x", "next": -1}])", "next_index"},
        {R"([{"desc": "x", "next": 1000001}])", "next_index"},
        {R"([{"desc": "x", "next": 1e999}])", "out of range"},
        {R"([{"desc": ")" + segwit + R"("}, {"desc": "x", "active": true}])",
         "descriptor 2: not a valid address"},
        {"{\r\n\"a\":\r\n]", "line 3"},
        {"{\"a\":" + repeat("[", 1'000'000), "nests"}};
    for (const auto& [text, message] : cases) EXPECT_THAT(refusal({text}), HasSubstr(message));
}

TEST_F(WatchList, DuplicatesMergeIntoTheMostDetailed) {
    const std::string single = "wpkh(" + key_hex(master) + ")";
    const std::string its_address =
        must(encode_address(descriptor(single).scripts(0).at(0), mainnet().addresses));
    EXPECT_EQ(watched({its_address, legacy, single, its_address}), (Lines{single, two_addresses[1]}));
    EXPECT_EQ(watched({account.public_text(zpub), origin + a, "wpkh(" + a + "/1/*)"}),
              both_chains("wpkh(", origin + a));
}

TEST_F(WatchList, ErrorsNameTheItemTheLineAndTheNetwork) {
    EXPECT_THAT(refusal({"# list\r\n\r\n" + segwit + "\r\n" + segwit + "q\r\n"}), StartsWith("line 4: "));
    EXPECT_THAT(refusal({segwit, "\rx"}), StartsWith("item 2: line 2: "));
    for (const Lines& empty : {Lines{}, Lines{""}, Lines{"# nothing\n\n"}}) {
        EXPECT_THAT(refusal(empty), HasSubstr("nothing to watch"));
    }
    const Network regtest = must(Network::named("regtest"));
    for (const std::string& item :
         {segwit, legacy, "bitcoin:" + segwit, "litecoin:" + legacy, a, account.public_text(zpub),
          "wpkh(" + a + "/0/*)", "pkh(" + wif(master) + ")", two_addresses[0]}) {
        const auto list = parse_watch_list({{item}}, regtest);
        ASSERT_FALSE(list) << item;
        EXPECT_EQ(list.error().code, ErrorCode::wrong_network) << item;
        EXPECT_THAT(list.error().message, HasSubstr("this wallet is on regtest"));
    }
}

TEST_F(WatchList, ErrorsNeverRepeatASecret) {
    const std::string phrase = repeat("zebra ", 11) + "zebra";
    EXPECT_THAT(refusal({phrase}), HasSubstr("seed phrase"));
    for (const std::string& secret :
         {phrase, wif(master), xprv(master), to_hex(master.pair.secret->bytes())}) {
        const auto hides_it = AllOf(Not("no error"), Not(HasSubstr(secret.substr(6, 5))));
        for (const char* form :
             {"{}", "{}x", "{}:", "{}(", "bitcoin:{}", "addr({})", "raw({}x)", "sh({})", "pk([{}]x)",
              "pk({}/x)", "multi({})", "{{\"desc\": \"{}", "[{{\"desc\": \"{}\"}}]"}) {
            EXPECT_THAT(refusal({fmt::format(fmt::runtime(form), secret)}), hides_it) << form;
        }
        EXPECT_THAT(error_of(parse_birthday(secret)), hides_it);
        EXPECT_THAT(error_of(parse_script_type(secret)), hides_it);
    }
}

TEST_F(WatchList, LongListsAreReadUpToTheLimits) {
    std::string file;
    for (std::uint32_t i = 0; i < max_watch_entries; ++i) file += address_of(i) + '\n';
    EXPECT_THAT(refusal({file + segwit + '\n' + legacy}),
                StartsWith(fmt::format("line {}: the list passes the limit", max_watch_entries + 2)));
    EXPECT_THAT(refusal({std::string(max_watch_bytes, '\n'), segwit}), HasSubstr("32 MiB"));
    EXPECT_THAT(refusal({std::string(1'000'000, 'z')}), HasSubstr("200000 characters"));
}

TEST(ScriptTypeNames, AreTheFourListed) {
    EXPECT_EQ(must(parse_script_type("pkh")), ScriptType::pkh);
    EXPECT_EQ(must(parse_script_type("sh-wpkh")), ScriptType::sh_wpkh);
    EXPECT_EQ(must(parse_script_type("WPKH")), ScriptType::wpkh);
    EXPECT_EQ(must(parse_script_type("tr")), ScriptType::tr);
    EXPECT_THAT(error_of(parse_script_type("segwit")), HasSubstr("pkh, sh-wpkh, wpkh or tr"));
}

TEST(Birthdays, AreHeightsOrIsoDates) {
    EXPECT_EQ(must(parse_birthday("0")), Birthday(0));
    EXPECT_EQ(must(parse_birthday(" 840000\n")), Birthday(840'000));
    EXPECT_EQ(must(parse_birthday("2024-02-29")), Birthday(UnixTime(std::chrono::seconds(1'709'164'800))));
    const std::vector<std::pair<std::string, std::string>> cases{
        {"01/02/2024", "either way round; write the date as YYYY-MM-DD"},
        {"1.2.24", "either way round"},
        {"1709164800", "Unix time, not a height; write it as 2024-02-29"},
        {"1709164800000", "too large"},
        {"20240229", "write it as 2024-02-29"},
        {"2023-02-29", "no such day"},
        {"2024-13-01", "no such day"},
        {"0224-01-01", "check the year"},
        {"-5", "a block height"},
        {"840,000", "a block height"},
        {"", "a block height"}};
    for (const auto& [text, message] : cases)
        EXPECT_THAT(error_of(parse_birthday(text)), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace petal::keys
