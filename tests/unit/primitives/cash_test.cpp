// CashAddr and token prefixes.
#include <random>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "petal/token.hpp"
#include "primitives/address.hpp"
#include "primitives/bech32.hpp"
#include "primitives/cashaddr.hpp"
#include "support/data.hpp"

namespace petal {
namespace {

using nlohmann::json;
using test::error_of;
using test::hex;
using test::must;
using testing::HasSubstr;

constexpr PaymentRules with_tokens{.tokens = true};

// From the CashAddr specification's examples.
const std::string key_address = "qpm2qsznhks23z7629mms6s4cwef74vcwvy22gdx6a";
const std::string key_hash = "76a04053bda0a88bda5177b86a15c3b29f559873";

json cash_vectors(const std::string& name) {
    return json::parse(test::read_file(test::data_path("altchains/" + name)));
}

AddressFormat addresses_of(std::string_view network) {
    return must(Network::named(network)).addresses;
}

std::string upper(std::string text) {
    for (char& c : text) c = static_cast<char>(std::toupper(c));
    return text;
}

TEST(CashAddr, IsReadInEveryFormAndWrittenInOne) {
    const AddressFormat format = addresses_of("bch-mainnet");
    const Bytes script = hex("76a914" + key_hash + "88ac");
    const std::string usual = "bitcoincash:" + key_address;
    const std::string token_aware =
        cashaddr::encode({"bitcoincash", cashaddr::Type::token_key_hash, hex(key_hash)});
    for (const std::string& text : {usual, upper(usual), key_address, upper(key_address), token_aware,
                                    std::string("1BpEi6DfDAUFd7GtittLSdBeYJvcoaVggu")}) {
        EXPECT_EQ(must(decode_address(text, format)), script) << text;
    }
    EXPECT_EQ(encode_address(script, format), usual);
    EXPECT_EQ(encode_address(must(decode_address("3CWFddi6m4ndiGyKqzYvsFYagqDLPVMTzC", format)), format),
              "bitcoincash:ppm2qsznhks23z7629mms6s4cwef74vcwvn0h829pq");
}

TEST(CashAddr, ALongScriptHashHasAnAddressOnlyWhereItExists) {
    const Bytes script = hex("aa20" + std::string(64, '7') + "87");
    const std::string address = encode_address(script, addresses_of("bch-regtest")).value_or("");
    EXPECT_THAT(address, testing::StartsWith("bchreg:p"));
    EXPECT_EQ(must(decode_address(address, addresses_of("bch-regtest"))), script);
    EXPECT_FALSE(encode_address(script, addresses_of("regtest")));
    EXPECT_FALSE(encode_address(hex("0014" + key_hash), addresses_of("bch-regtest")));
}

TEST(CashAddr, RefusesEverySlipOfOneCharacterAndWhatStandsForNoScript) {
    const AddressFormat format = addresses_of("bch-mainnet");
    for (std::size_t i = 0; i < key_address.size(); ++i) {
        for (const char other : bech32::alphabet) {
            std::string slip = key_address;
            slip[i] = other;
            EXPECT_EQ(decode_address(slip, format).has_value(), slip == key_address) << slip;
        }
        EXPECT_FALSE(decode_address(key_address.substr(0, i), format));
    }
    for (const std::string& text : {"Q" + key_address.substr(1), "bchtest:" + key_address, ":" + key_address})
        EXPECT_THAT(error_of(decode_address(text, format)), HasSubstr("not a valid address")) << text;
    for (const cashaddr::Address& odd :
         {cashaddr::Address{"bitcoincash", cashaddr::Type::key_hash, Bytes(32)},
          {"bitcoincash", cashaddr::Type::script_hash, Bytes(24)},
          {"bitcoincash", cashaddr::Type{4}, Bytes(20)}}) {
        EXPECT_THAT(error_of(decode_address(cashaddr::encode(odd), format)),
                    HasSubstr("stands for no script"));
    }
}

TEST(CashAddr, PublishedVectors) {
    PETAL_REQUIRE_DATA();
    const json rows = cash_vectors("cashaddr.json");
    ASSERT_EQ(rows.size(), 67U);
    for (const json& row : rows) {
        const auto text = row.at("cashaddr").get<std::string>();
        const std::string payload = to_lower(row.at("payload").get<std::string>());
        const int type = row.at("type");
        const std::size_t colon = text.find(':');
        const cashaddr::Address expected{text.substr(0, colon), static_cast<cashaddr::Type>(type),
                                         hex(payload)};
        EXPECT_EQ(cashaddr::decode(text, ""), expected) << text;
        EXPECT_EQ(cashaddr::decode(upper(text.substr(colon + 1)), expected.prefix), expected) << text;
        EXPECT_EQ(cashaddr::encode(expected), text);

        std::string script;
        if (type < 4 && payload.size() == 40)
            script = type % 2 == 0 ? "76a914" + payload + "88ac" : "a914" + payload + "87";
        if (type < 4 && payload.size() == 64 && type % 2 == 1) script = "aa20" + payload + "87";
        EXPECT_EQ(to_hex(decode_address(text, {.cashaddr_prefix = expected.prefix}).value_or(Bytes{})),
                  script)
            << text;
    }
}

TEST(TokenPrefix, RoundTripsAndMeansNothingOnOtherChains) {
    std::mt19937_64 random(1);
    const Bytes script = hex("76a914" + key_hash + "88ac");
    for (int round = 0; round < 500; ++round) {
        Token token{Txid{{static_cast<std::uint8_t>(random())}},
                    static_cast<std::int64_t>(random() >> 1 >> random() % 64)};
        if (token.amount == 0 || random() % 2 == 0)
            token.nft = {static_cast<NftCapability>(random() % 3), Bytes(random() % 3 * 20, 0xef)};
        const Bytes prefix = token.prefix();
        Bytes field = prefix;
        field.insert(field.end(), script.begin(), script.end());
        EXPECT_EQ(token_in(field, with_tokens), token);
        EXPECT_EQ(to_hex(locking_script(field, with_tokens)), to_hex(script));
        EXPECT_FALSE(token_in(field, {}));
        EXPECT_EQ(locking_script(field, {}).size(), field.size());
        EXPECT_FALSE(token_in(ByteView(prefix).first(random() % prefix.size()), with_tokens));
    }
}

TEST(TokenPrefix, AMalformedOneIsPartOfTheScript) {
    for (const char* rest :
         {"0051", "1000", "110151", "2351", "500101", "600051", "a051", "10fd0100", "10ff0000000000000080"}) {
        const Bytes field = hex("ef" + std::string(64, 'b') + rest);
        EXPECT_FALSE(token_in(field, with_tokens)) << rest;
        EXPECT_EQ(locking_script(field, with_tokens).size(), field.size()) << rest;
    }
}

TEST(TokenPrefix, PublishedVectors) {
    PETAL_REQUIRE_DATA();
    const json valid = cash_vectors("cashtoken-prefix-valid.json");
    ASSERT_EQ(valid.size(), 62U);
    for (const json& row : valid) {
        const Bytes prefix = hex(row.at("prefix").get<std::string>());
        const Token token = token_in(prefix, with_tokens).value_or(Token{});
        json read{{"category", token.category.hex()}, {"amount", std::to_string(token.amount)}};
        if (token.nft) {
            read["nft"] = {{"capability", to_string(token.nft->capability)},
                           {"commitment", to_hex(token.nft->commitment)}};
        }
        EXPECT_EQ(read, row.at("data"));
        EXPECT_EQ(token.prefix(), prefix);
        EXPECT_TRUE(locking_script(prefix, with_tokens).empty());
    }
    const json invalid = cash_vectors("cashtoken-prefix-invalid.json");
    ASSERT_EQ(invalid.size(), 55U);
    for (const json& row : invalid)
        EXPECT_FALSE(token_in(hex(row.at("prefix").get<std::string>()), with_tokens)) << row.dump();
}

}  // namespace
}  // namespace petal
