#include <random>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "keys/descriptor_tree.hpp"
#include "unit/keys/sample_keys.hpp"

namespace petal::keys {
namespace {

using namespace test;
using crypto::Workload;
using testing::HasSubstr;

const std::string group_order = "fffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141";

Hash256 scalar(const std::string& digits) {
    return Reader(hex(std::string(64 - digits.size(), '0') + digits)).hash();
}

TEST(Curve, EveryRouteToATweakedKeyAgrees) {
    const KeyPair pair = sample_key(1).pair;
    // Between them, these use every entry of the table.
    std::vector<Hash256> tweaks{scalar("00"), scalar("ff" + std::string(62, '0')),
                                scalar(std::string(62, 'f'))};
    for (std::uint8_t byte = 1; byte < 0xff; ++byte) tweaks.emplace_back().fill(byte);
    for (const Hash256& tweak : tweaks) {
        const auto expected = must(pair.secret->plus(tweak)).public_key().uncompressed();
        for (const Workload workload : {Workload::few, Workload::many}) {
            EXPECT_EQ(must(pair.public_key.plus(tweak, workload)).uncompressed(), expected);
        }
    }
}

TEST(Curve, EveryRouteRefusesInfinityAndATweakOutOfRange) {
    const crypto::SecretKey one = must(crypto::SecretKey::parse(scalar("01")));
    for (const std::string& digits : {group_order.substr(0, 63) + "0", group_order, std::string(64, 'f')}) {
        EXPECT_FALSE(one.plus(scalar(digits))) << digits;
        EXPECT_FALSE(one.public_key().plus(scalar(digits), Workload::few)) << digits;
        EXPECT_FALSE(one.public_key().plus(scalar(digits), Workload::many)) << digits;
    }
}

TEST(Curve, ASecretMovesAndLeavesZeros) {
    static_assert(!std::is_copy_constructible_v<crypto::SecretKey> &&
                  !std::is_copy_assignable_v<crypto::SecretKey>);
    crypto::SecretKey first = must(crypto::SecretKey::parse(scalar("07")));
    const crypto::ScalarView old_place = first.bytes();
    const crypto::SecretKey second = std::move(first);
    EXPECT_EQ(to_bytes(old_place), Bytes(32));
    EXPECT_EQ(to_hex(second.bytes()), to_hex(scalar("07")));
}

TEST(KeyedHmac, EqualsThePlainOne) {
    const Hash256 key = scalar(group_order);
    for (const std::size_t size : {0, 37, 111, 112, 300}) {
        const Bytes data(size, 0x5a);
        const ByteView view = data;
        EXPECT_EQ(crypto::KeyedHmac512(key).of({view.first(size / 2), view.subspan(size / 2)}),
                  crypto::hmac_sha512(key, data));
    }
}

class DescriptorTest : public testing::Test {
protected:
    const ExtendedKey master = sample_key(1);
    const ExtendedKey account = sample_key(1, {84 | hardened, hardened});
    const std::string a = xpub(account);
    const std::string b = xpub(sample_key(2));
    const std::string key = key_hex(master);
};

TEST_F(DescriptorTest, ARangeEqualsItsIndexesOneByOne) {
    for (const std::string& text : {"wpkh(" + a + "/0/*)", "tr(" + a + "/*,pk(" + b + "/*))"}) {
        const Descriptor parsed = descriptor(text);
        const auto range = parsed.scripts(5, 700);  // Enough for the table, and for threads.
        ASSERT_EQ(range.size(), 700U);
        for (std::uint32_t i = 0; i < range.size(); ++i) {
            ASSERT_EQ(range[i].size(), 1U);
            ASSERT_EQ(range[i], parsed.scripts(5 + i)) << i;
        }
    }
}

TEST_F(DescriptorTest, IndexesEndAtTheHardenedOnes) {
    const Descriptor parsed = descriptor("pkh(" + xprv(master) + "/*)");
    using Range = std::vector<std::vector<Bytes>>;
    EXPECT_EQ(parsed.scripts(hardened - 1, 2),
              (Range{descriptor("pkh(" + xpub(master) + "/2147483647)").scripts(0), {}}));
    EXPECT_EQ(parsed.scripts(0xffffffff, 2), Range(2));
    EXPECT_EQ(parsed.scripts(0, 0), Range());
    EXPECT_TRUE(parsed.scripts(hardened).empty());

    const Descriptor fixed = descriptor("pkh(" + key + ")");
    EXPECT_EQ(fixed.scripts(9, 2), Range(2, fixed.scripts(0)));
}

TEST_F(DescriptorTest, ComboEndsWithTheScriptToHandOut) {
    EXPECT_EQ(descriptor("combo(" + key + ")").scripts(0).at(3),
              descriptor("wpkh(" + key + ")").scripts(0).at(0));
    const std::string full = to_hex(master.pair.public_key.uncompressed());
    EXPECT_EQ(descriptor("combo(" + full + ")").scripts(0).back(),
              descriptor("pkh(" + full + ")").scripts(0).at(0));
}

TEST_F(DescriptorTest, RawtrPaysToTheKeyUntweaked) {
    EXPECT_EQ(to_hex(descriptor("rawtr(" + key + ")").scripts(0).at(0)), "5120" + key.substr(2));
}

TEST_F(DescriptorTest, HardenedStepsMoveIntoTheOrigin) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"wpkh(" + xprv(master) + "/84'/0h/1/*)",
         fmt::format("wpkh([{}/84h/0h]{}/1/*)", to_hex(master.fingerprint()), a)},
        {"wpkh([AABBCCDD/7']" + xprv(master) + "/84h/0h/1/*)", "wpkh([aabbccdd/7h/84h/0h]" + a + "/1/*)"},
        {"pkh(" + xprv(master) + "/1/2)", "pkh(" + xpub(master) + "/1/2)"},
        {"tr(" + wif(master) + ",{pk(" + key + "),pkh(" + wif(master) + ")})",
         fmt::format("tr({0},{{pk({1}),pkh({0})}})", key.substr(2), key)}};
    for (const auto& [given, expected] : cases) {
        const Descriptor reduced = must(descriptor(given).to_public());
        EXPECT_EQ(without_checksum(reduced), expected);
        EXPECT_EQ(descriptor(given).text(), reduced.text());
        EXPECT_EQ(descriptor(given).scripts(3), descriptor(reduced.text()).scripts(3));
        for (const KeyExpression* held : reduced.tree().all_keys()) {
            const DerivedKey* derived = held->derived();
            EXPECT_FALSE(derived ? derived->root.pair.secret || must(derived->end).key().pair.secret
                                 : std::get<SingleKey>(held->source).pair.secret != nullptr);
        }
    }
}

TEST_F(DescriptorTest, WhatNeedsAPrivateKeyCannotBeMadePublic) {
    EXPECT_THAT(error_of(descriptor("wpkh(" + xprv(master) + "/0/*h)").to_public()), HasSubstr("/*h"));
    const Descriptor below_xpub = descriptor("wsh(multi(1," + key + "," + a + "/0h/*))");
    EXPECT_THAT(error_of(below_xpub.to_public()), HasSubstr("hardened step"));
    EXPECT_TRUE(below_xpub.scripts(0).empty());
}

TEST_F(DescriptorTest, TheWritingChangesNeitherIdentityNorExtendedKeys) {
    const ExtendedKey chain = must(account.child(0));
    const Descriptor plain = descriptor("wsh(sortedmulti(1," + a + "/0/*," + b + "/*))");
    EXPECT_THAT(plain.extended_keys(), testing::Contains(hex(key_hex(chain) + to_hex(chain.chain_code))));
    for (const std::string& same : {xpub(chain), "[00000000/1]" + a + "/0", xprv(master) + "/84h/0'/0"}) {
        const Descriptor other = descriptor(fmt::format("wsh(sortedmulti(1,{}/*,{}/*))", b, same));
        EXPECT_EQ(other.extended_keys(), plain.extended_keys());
        EXPECT_EQ(other.identity(), plain.identity());
    }
    EXPECT_TRUE(descriptor("wpkh(" + key + ")").extended_keys().empty());
}

TEST_F(DescriptorTest, DifferentScriptsHaveDifferentIdentities) {
    // One of the two multi orders shares its first script with sortedmulti.
    std::set<Hash256> seen;
    for (const char* form :
         {"wsh(sortedmulti(1,{0}/*,{1}/*))", "wsh(multi(1,{0}/*,{1}/*))", "wsh(multi(1,{1}/*,{0}/*))",
          "wsh(multi(2,{0}/*,{1}/*))", "sh(multi(1,{0}/*,{1}/*))", "wsh(multi(1,{0}/*,{1}/0))",
          "wsh(multi(1,{0}/0,{1}/0))", "tr({0}/*)", "tr({0}/*,pk({1}))", "rawtr({0}/*)"}) {
        EXPECT_TRUE(seen.insert(descriptor(fmt::format(fmt::runtime(form), a, b)).identity()).second) << form;
    }
}

TEST_F(DescriptorTest, EachLimitHoldsAtItsEdge) {
    const auto multisig = [&](const char* form, std::size_t keys) {
        return fmt::format(fmt::runtime(form), repeat("," + key, keys), key);
    };
    const auto tree = [&](std::size_t depth) {
        return "tr(" + key + "," + repeat("{pk(" + key + "),", depth) + "pk(" + key + ")" +
               repeat("}", depth) + ")";
    };
    struct Edge {
        std::string allowed, refused, message;
    };
    const std::vector<Edge> edges{
        {multisig("multi(1{0})", 3), multisig("multi(1{0})", 4), "at most 3 keys"},
        {multisig("sh(multi(1{0}))", 15), multisig("sh(multi(1{0}))", 16), "520 bytes"},
        {multisig("wsh(multi(1{0}))", 20), multisig("wsh(multi(1{0}))", 21), "at most 20 keys"},
        {multisig("tr({1},multi_a(1{0}))", 999), multisig("tr({1},multi_a(1{0}))", 1000), "at most 999 keys"},
        {multisig("tr({1},{{pk({1}),multi_a(1{0})}})", 998),
         multisig("tr({1},{{pk({1}),multi_a(1{0})}})", 999), "1000 keys"},
        {tree(128), tree(129), "128 levels"},
        {"pk(" + b + repeat("/1", 20) + ")", "pk(" + b + repeat("/1", 21) + ")", "20 steps"},
        {"pk([00000000" + repeat("/1", 255) + "]" + key + ")",
         "pk([00000000" + repeat("/1", 256) + "]" + key + ")", "255 steps"},
        {"pk([00000000" + repeat("/1", 254) + "]" + b + "/*)",
         "pk([00000000" + repeat("/1", 255) + "]" + b + "/*)", "255 steps"},
        {"pk(" + b + "/<0;1;2;3;4;5;6;7>)", "pk(" + b + "/<0;1;2;3;4;5;6;7;8>)", "2 to 8"},
        {"raw(" + repeat("00", 10'000) + ")", "raw(" + repeat("00", 10'001) + ")", "10000 bytes"}};
    for (const Edge& edge : edges) {
        const Descriptor allowed = must(parse(edge.allowed)).at(0);
        EXPECT_EQ(allowed.scripts(0).size(), 1U) << edge.message;
        EXPECT_EQ(descriptor(allowed.text()).text(), allowed.text());
        EXPECT_THAT(error_of(parse(edge.refused)), HasSubstr(edge.message));
    }
    EXPECT_THAT(error_of(parse("tr(" + key + "," + repeat("{", 100'000))), HasSubstr("128 levels"));
    EXPECT_THAT(error_of(parse(repeat("sh(", 100'000))), HasSubstr("200000 characters"));

    // Short enough as given, but not once its keys are public.
    const std::string grows =
        "tr(" + key + ",multi_a(1" + repeat(",[00000000" + repeat("/1", 65) + "]" + wif(master), 999) + "))";
    ASSERT_LT(grows.size(), Descriptor::max_length);
    EXPECT_THAT(error_of(parse(grows)), HasSubstr("200000 characters"));
}

TEST_F(DescriptorTest, ErrorsNameTheCause) {
    std::string hybrid = to_hex(master.pair.public_key.uncompressed());
    hybrid[1] = key[1] == '2' ? '6' : '7';
    const std::vector<std::pair<std::string, std::string>> cases{
        {"wsh(and_v(v:pk(" + key + "),older(9)))", "miniscript is not supported"},
        {"tr(" + key + ",c:pk_k(" + key + "))", "miniscript is not supported"},
        {"tr(musig(" + key + "," + key + "))", "musig() is not supported"},
        {"wpkh(" + key, "ends early"},
        {"wpkh(" + key + "))", "the end of the descriptor at character 73"},
        {"wpkh()", "a key is missing"},
        {"wpkh(" + key.substr(2) + ")", "x-only"},
        {"pk(" + hybrid + ")", "not a valid public key"},
        {"wpkh(" + key + ")#qqqqqqqq", "checksum"},
        {"wpkh(" + a + "/<0;0>/*)", "repeats"},
        {"wpkh(" + a + "/*/0)", "a step of a key's path"},
        {"wpkh(" + account.public_text(0x04b24746) + "/0/*)", "on its own"},
        {"wpkh(" + account.public_text(0x043587cf) + "/0/*)", "another network"},
        {"multi(1, " + key + ")", "blank"},
        {"sh(tr(" + key + "))", "tr() cannot stand inside sh()"},
        {"", "ends early"}};
    for (const auto& [text, message] : cases) EXPECT_THAT(error_of(parse(text)), HasSubstr(message)) << text;
}

TEST_F(DescriptorTest, DamagedTextRoundTripsOrFailsWithoutShowingASecret) {
    const std::string secret = xprv(master);
    const std::string whole = fmt::format("tr([aabbccdd/1h]{0}/2h/<0;1>/*,{{pk({1}),multi_a(1,{1},{2})}})",
                                          secret, wif(master), key);
    constexpr std::string_view punctuation = "(){}[]<>,;/*#'h0:";
    std::mt19937 random(2);
    std::size_t accepted = 0;
    for (int trial = 0; trial < 3000; ++trial) {
        std::string text = whole;
        const std::size_t at = random() % text.size();
        const std::size_t removed = random() % 3;
        const std::size_t added = random() % 2;
        text.replace(at, removed, added, punctuation[random() % punctuation.size()]);
        const auto parsed = parse(text);
        const std::string shown = parsed ? parsed->back().text() : parsed.error().message;
        for (const std::string& hidden : {secret.substr(60), wif(master)}) {
            for (std::size_t i = 0; i + 8 <= hidden.size(); i += 4)
                ASSERT_EQ(shown.find(hidden.substr(i, 8)), std::string::npos);
        }
        if (!parsed) continue;
        ++accepted;
        ASSERT_EQ(descriptor(shown).text(), shown);
    }
    EXPECT_GT(accepted, 0U);
}

}  // namespace
}  // namespace petal::keys
