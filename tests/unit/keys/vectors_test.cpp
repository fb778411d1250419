// The published vectors for keys and descriptors.
#include <sstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "keys/descriptor_tree.hpp"
#include "keys/import/watch_list.hpp"
#include "keys/taproot.hpp"
#include "primitives/address.hpp"
#include "primitives/script.hpp"
#include "unit/keys/sample_keys.hpp"

namespace petal::keys {
namespace {

using nlohmann::json;
using namespace test;

json vectors(const std::string& name) {
    return json::parse(read_file(data_path("vectors/" + name)));
}

/// A list that is known not to be empty.
const json& rows(const json& list) {
    EXPECT_FALSE(list.empty());
    return list;
}

std::string text(const json& value) {
    return value.get<std::string>();
}

KeyPath path_of(const std::string& written) {
    KeyPath path;
    std::istringstream steps(written);
    for (std::string step; std::getline(steps, step, '/');) {
        if (step == "m") continue;
        path.push_back(static_cast<std::uint32_t>(std::stoul(step)) | (step.ends_with('h') ? hardened : 0));
    }
    return path;
}

ExtendedKey extended_key(const json& written) {
    return std::get<VersionedKey>(must(decode_key(text(written), mainnet().addresses))).key;
}

TEST(Vectors, Bip32) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("bip32.json");
    for (const json& vector : rows(cases.at("valid"))) {
        const ExtendedKey master = must(ExtendedKey::from_seed(hex(text(vector.at("seed")))));
        ExtendedKey public_parent = master;
        for (const json& chain : rows(vector.at("chains"))) {
            const KeyPath path = path_of(text(chain.at("path")));
            const ExtendedKey key = must(master.derive(path));
            EXPECT_EQ(xpub(key), text(chain.at("xpub")));
            EXPECT_EQ(xprv(key), text(chain.at("xprv")));
            EXPECT_EQ(xprv(extended_key(chain.at("xprv"))), xprv(key));
            if (!path.empty()) {
                const std::optional<ExtendedKey> child = public_parent.child(path.back());
                EXPECT_EQ(child ? xpub(*child) : "", path.back() < hardened ? xpub(key) : "");
            }
            public_parent = extended_key(chain.at("xpub"));
        }
    }
    for (const json& row : rows(cases.at("invalid"))) {
        EXPECT_FALSE(decode_key(text(row.at("key")), mainnet().addresses)) << row.dump();
    }
}

TEST(Vectors, CoreWifKeys) {
    PETAL_REQUIRE_DATA();
    const json valid = vectors("key_io_valid.json");
    const json invalid = vectors("key_io_invalid.json");
    for (const json& row : rows(valid)) {
        const std::string chain = text(row[2].at("chain"));
        const auto key =
            decode_key(text(row[0]), must(Network::named(chain == "main" ? "mainnet" : chain)).addresses);
        ASSERT_EQ(key.has_value(), row[2].at("isPrivkey").get<bool>()) << row.dump();
        if (!key) continue;
        EXPECT_EQ(to_hex(std::get<WifKey>(*key).pair.secret->bytes()), text(row[1]));
        EXPECT_EQ(std::get<WifKey>(*key).compressed, row[2].at("isCompressed").get<bool>());
    }
    for (const json& row : rows(invalid)) {
        for (const Network& network : Network::built_in()) {
            EXPECT_FALSE(decode_key(text(row[0]), network.addresses)) << row.dump();
        }
    }
}

TEST(Vectors, Bip380ChecksumsAndKeys) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("descriptors.json").at("bip380");
    for (const json& row : rows(cases.at("checksums"))) {
        EXPECT_EQ(parse(text(row.at("text"))).has_value(), row.at("valid").get<bool>()) << row.dump();
    }
    for (const json& row : rows(cases.at("valid_keys"))) {
        const std::string written = descriptor("pk(" + text(row.at("text")) + ")").text();
        EXPECT_EQ(descriptor(written).text(), written);
        EXPECT_EQ(written.find("prv"), std::string::npos);
    }
    for (const json& row : rows(cases.at("invalid_keys"))) {
        EXPECT_FALSE(parse("pk(" + text(row.at("text")) + ")")) << row.dump();
    }
}

void expect_scripts(const Descriptor& parsed, const json& expected) {
    EXPECT_EQ(parsed.ranged(), expected.size() > 1);
    for (std::uint32_t index = 0; index < expected.size(); ++index) {
        std::vector<std::string> scripts;
        for (const Bytes& script : parsed.scripts(index)) scripts.push_back(to_hex(script));
        EXPECT_THAT(scripts,
                    testing::UnorderedElementsAreArray(expected[index].get<std::vector<std::string>>()));
    }
}

TEST(Vectors, Bips381To387) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("descriptors.json");
    for (const char* bip : {"bip381", "bip382", "bip383", "bip384", "bip385", "bip386", "bip387"}) {
        for (const json& row : rows(cases.at(bip).at("valid"))) {
            const std::string written = text(row.at("descriptor"));
            SCOPED_TRACE(written);
            const Descriptor parsed = descriptor(written);
            if (row.at("scripts").is_null()) continue;
            expect_scripts(parsed, row.at("scripts"));

            const bool needs_secret =
                written.find("*'") != std::string::npos || written.find("*h") != std::string::npos;
            ASSERT_EQ(parsed.to_public().has_value(), !needs_secret);
            if (needs_secret) continue;
            expect_scripts(must(parsed.to_public()), row.at("scripts"));
            expect_scripts(descriptor(parsed.text()), row.at("scripts"));
            EXPECT_EQ(descriptor(parsed.text()).identity(), parsed.identity());
        }
        for (const json& row : rows(cases.at(bip).at("invalid"))) {
            EXPECT_FALSE(parse(text(row.at("descriptor")))) << row.dump();
        }
    }
}

TEST(Vectors, Bip389) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("descriptors.json").at("bip389");
    for (const json& row : rows(cases.at("valid"))) {
        const std::vector<Descriptor> parsed = must(parse(text(row.at("descriptor"))));
        ASSERT_EQ(parsed.size(), row.at("expands_to").size());
        for (std::size_t i = 0; i < parsed.size(); ++i) {
            EXPECT_EQ(parsed[i].text(), descriptor(text(row.at("expands_to")[i])).text());
        }
    }
    for (const json& row : rows(cases.at("invalid")))
        EXPECT_FALSE(parse(text(row.at("descriptor")))) << row.dump();
}

TEST(Vectors, Bip67) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("bip67.json");
    const AddressFormat testnet = must(Network::named("testnet3")).addresses;
    for (const json& row : rows(cases)) {
        std::string written = "sh(sortedmulti(2";
        for (const json& key : row.at("keys")) written += "," + text(key);
        const Descriptor parsed = descriptor(written + "))");
        EXPECT_EQ(to_hex(build_scripts(parsed.tree().children.at(0), 0).at(0)), text(row.at("script")));
        EXPECT_EQ(encode_address(parsed.scripts(0).at(0), testnet), text(row.at("address")));
    }
}

/// BIP39's seed: one block of PBKDF2.
crypto::Hash512 seed_of(const std::string& mnemonic, const std::string& passphrase) {
    crypto::Hash512 round = crypto::hmac_sha512(
        bytes_of(mnemonic), bytes_of("mnemonic" + passphrase + std::string("\0\0\0\1", 4)));
    crypto::Hash512 seed = round;
    for (int i = 1; i < 2048; ++i) {
        round = crypto::hmac_sha512(bytes_of(mnemonic), round);
        for (std::size_t j = 0; j < seed.size(); ++j) seed[j] ^= round[j];
    }
    return seed;
}

TEST(Vectors, Bips49And84And86FromTheAccountKey) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("bip49-84-86.json");
    const ExtendedKey master =
        must(ExtendedKey::from_seed(seed_of(text(cases.at("mnemonic")), text(cases.at("passphrase")))));
    for (const json& row : rows(cases.at("addresses"))) {
        const Network network =
            must(Network::named(text(row.at("network")) == "mainnet" ? "mainnet" : "testnet3"));
        const KeyPath path = path_of(text(row.at("path")));
        const ExtendedKey account = must(master.derive(std::span(path).first(3)));
        const int bip = row.at("bip").get<int>();
        const Watch watch = bip == 49   ? Watch{{account.public_text(0x044a5262)}}
                            : bip == 84 ? Watch{{account.public_text(0x04b24746)}}
                                        : Watch{{xpub(account)}, ScriptType::tr};
        const Descriptor chain = must(parse_watch_list(watch, network)).at(path[3]).descriptor;
        EXPECT_EQ(encode_address(chain.scripts(path[4]).at(0), network.addresses), text(row.at("address")));
    }
}

Hash256 tree_hash(const json& tree) {
    if (tree.is_array()) return tap_branch_hash(tree_hash(tree[0]), tree_hash(tree[1]));
    return tap_leaf_hash(hex(text(tree.at("script"))), tree.at("leafVersion").get<std::uint8_t>());
}

TEST(Vectors, Bip341Outputs) {
    PETAL_REQUIRE_DATA();
    const json cases = vectors("bip341-wallet.json");
    for (const json& row : rows(cases.at("scriptPubKey"))) {
        const json& given = row.at("given");
        std::optional<Hash256> root;
        if (!given.at("scriptTree").is_null()) root = tree_hash(given.at("scriptTree"));
        const auto internal = must(crypto::PublicKey::parse_x_only(hex(text(given.at("internalPubkey")))));
        for (const auto workload : {crypto::Workload::few, crypto::Workload::many}) {
            const Bytes output =
                script::pay_to_witness(1, must(tap_output_key(internal, root, workload)).x_only());
            EXPECT_EQ(to_hex(output), text(row.at("expected").at("scriptPubKey")));
            EXPECT_EQ(encode_address(output, mainnet().addresses),
                      text(row.at("expected").at("bip350Address")));
        }
    }
}

}  // namespace
}  // namespace petal::keys
