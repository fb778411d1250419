#include "primitives/address.hpp"

#include <random>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "primitives/base58.hpp"
#include "primitives/script.hpp"
#include "support/data.hpp"

namespace petal {
namespace {

using nlohmann::json;
using test::hex;
using test::must;

json vectors(const std::string& name) {
    return json::parse(test::read_file(test::data_path("vectors/" + name)));
}

AddressFormat format_of(const std::string& network) {
    return must(Network::named(network == "main" ? "mainnet" : network)).addresses;
}

std::optional<ErrorCode> refusal(std::string_view text, const AddressFormat& format) {
    const Result<Bytes> decoded = decode_address(text, format);
    return decoded ? std::nullopt : std::optional(decoded.error().code);
}

std::vector<Bytes> random_scripts() {
    std::mt19937 random(1);
    const auto bytes = [&](std::size_t size) {
        Bytes made(size);
        for (std::uint8_t& byte : made) byte = static_cast<std::uint8_t>(random());
        return made;
    };
    std::vector<Bytes> scripts{script::pay_to_key_hash(Bytes(20)), script::pay_to_key_hash(bytes(20)),
                               script::pay_to_script_hash(bytes(20)), script::pay_to_witness(0, bytes(20)),
                               script::pay_to_witness(0, bytes(32))};
    for (std::size_t size = 2; size <= 40; ++size) {
        scripts.push_back(script::pay_to_witness(static_cast<std::uint8_t>(1 + size % 16), bytes(size)));
    }
    return scripts;
}

TEST(Address, RoundTripsOnEveryNetwork) {
    for (const Network& network : Network::built_in()) {
        for (const Bytes& bytes : random_scripts()) {
            const std::string address = encode_address(bytes, network.addresses).value_or("");
            ASSERT_EQ(address.empty(), !network.payments.segwit && script::witness_version(bytes));
            if (address.empty()) continue;
            EXPECT_EQ(must(decode_address(address, network.addresses)), bytes) << address;
        }
    }
}

TEST(Address, TellsAnotherNetworkFromATypingError) {
    const AddressFormat mainnet = format_of("mainnet");
    const AddressFormat regtest = format_of("regtest");
    for (const Bytes& bytes : random_scripts()) {
        const std::string address = encode_address(bytes, mainnet).value_or("");
        EXPECT_EQ(refusal(address, regtest), ErrorCode::wrong_network) << address;
        for (std::size_t i = 0; i < address.size(); ++i) {
            std::string typo = address;
            typo[i] = typo[i] == 'q' ? 'p' : 'q';
            EXPECT_EQ(refusal(typo, mainnet), ErrorCode::invalid_argument) << typo;
        }
    }
}

TEST(Address, ReadsEveryP2shPrefixAndWritesTheFirst) {
    const Bytes bytes = script::pay_to_script_hash(Bytes(20, 7));
    const AddressFormat both{.p2sh_prefixes = {0x32, 0x05}};
    const std::string old_form = encode_address(bytes, {.p2sh_prefixes = {0x05}}).value_or("");
    EXPECT_EQ(must(decode_address(old_form, both)), bytes);
    EXPECT_EQ(encode_address(bytes, both), encode_address(bytes, {.p2sh_prefixes = {0x32}}));
    EXPECT_NE(encode_address(bytes, both), old_form);
}

TEST(Address, OtherScriptsHaveNone) {
    const std::string hash(40, 'a');
    const std::vector<std::string> scripts{"",
                                           "00",
                                           "6a02aabb",
                                           "0002aabb",
                                           "5101aa",
                                           "5014" + hash,
                                           "6114" + hash,
                                           "0014" + hash + "00",
                                           "004c14" + hash,
                                           "5129" + hash + hash + "aa",
                                           "a914" + hash + "88",
                                           "a914" + hash + "8700",
                                           "76a914" + hash + "88ad",
                                           "76a914" + hash};
    for (const std::string& text : scripts)
        EXPECT_FALSE(encode_address(hex(text), format_of("mainnet"))) << text;
}

TEST(Base58, RefusesForeignCharactersAndLongText) {
    for (const char* text : {"0", "O", "I", "l", " 2", "2\n", "\xff"})
        EXPECT_FALSE(base58::decode(text)) << text;
    EXPECT_EQ(base58::decode(std::string(base58::max_length, '1')), Bytes(base58::max_length));
    EXPECT_FALSE(base58::decode(std::string(base58::max_length + 1, '1')));
    EXPECT_FALSE(base58::decode_checked("111"));
    EXPECT_EQ(base58::decode_checked(base58::encode_checked({})), Bytes{});
}

TEST(Base58, CoreVectors) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("base58_encode_decode.json");
    ASSERT_FALSE(cases.empty());
    for (const json& row : cases) {
        const Bytes bytes = hex(row[0].get<std::string>());
        const auto text = row[1].get<std::string>();
        EXPECT_EQ(base58::encode(bytes), text);
        EXPECT_EQ(base58::decode(text), bytes);
    }
}

TEST(Address, Bip350Vectors) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("bip350-addresses.json");
    ASSERT_EQ(cases.at("valid").size() + cases.at("invalid").size(), 23U);
    for (const json& row : cases.at("valid")) {
        const auto address = row.at("address").get<std::string>();
        const AddressFormat format = format_of(address.starts_with("tb") ? "testnet3" : "mainnet");
        const Bytes bytes = hex(row.at("script").get<std::string>());
        EXPECT_EQ(must(decode_address(address, format)), bytes);
        EXPECT_EQ(encode_address(bytes, format), to_lower(address));
    }
    for (const json& row : cases.at("invalid")) {
        const auto address = row.at("address").get<std::string>();
        const auto code = address.starts_with("tc") ? ErrorCode::wrong_network : ErrorCode::invalid_argument;
        for (const char* network : {"mainnet", "testnet3"}) {
            EXPECT_EQ(refusal(address, format_of(network)), code) << address;
        }
    }
}

TEST(Address, CoreVectors) {
    PETAL_REQUIRE_DATA();
    const json valid = vectors("key_io_valid.json");
    const json invalid = vectors("key_io_invalid.json");
    ASSERT_FALSE(valid.empty() || invalid.empty());
    for (const json& row : valid) {
        const auto text = row[0].get<std::string>();
        const AddressFormat format = format_of(row[2].at("chain").get<std::string>());
        if (row[2].at("isPrivkey").get<bool>()) {
            EXPECT_EQ(refusal(text, format), ErrorCode::invalid_argument);
            continue;
        }
        const Bytes bytes = hex(row[1].get<std::string>());
        EXPECT_EQ(must(decode_address(text, format)), bytes);
        EXPECT_EQ(encode_address(bytes, format), text);

        std::string upper = text;
        for (char& c : upper) c = static_cast<char>(std::toupper(c));
        EXPECT_EQ(decode_address(upper, format).has_value(), row[2].value("tryCaseFlip", false)) << upper;
    }
    for (const json& row : invalid) {
        for (const char* network : {"mainnet", "testnet4", "signet", "regtest"}) {
            EXPECT_FALSE(decode_address(row[0].get<std::string>(), format_of(network))) << row.dump();
        }
    }
}

}  // namespace
}  // namespace petal
