// `petal privacy`, as a user runs it.
#include "cli/harness.hpp"
#include "keys/descriptor.hpp"
#include "loopback/server.hpp"

namespace petal::test {
namespace {

class PrivacyCommand : public testing::Test {
protected:
    ProcessResult wallet(const Words& words) const {
        return command(Words{"--wallet", (directory.path() / "wallet").string()} + words);
    }
    void init(const std::string& privacy) const {
        output_of(wallet({"init", "--network", "regtest", "--gap", "20", "--privacy", privacy, descriptor}));
    }

    const std::string descriptor = "wpkh(" + tpub + "/0/*)";
    TempDirectory directory;
};

TEST_F(PrivacyCommand, NamesTheAddressesThatASpendHasExposed) {
    init("5MB");
    const Network network = must(Network::named("regtest"));
    const keys::Descriptor scripts = must(keys::Descriptor::parse(descriptor, network.addresses)).at(0);
    const std::string first = json_of(wallet({"address", "--json"}))["address"];
    loopback::Chain chain(network);
    const Transaction paid = loopback::payment(scripts.scripts(0).at(0), 10'000, 1);
    chain.mine({paid});
    chain.mine({loopback::spend({{paid.txid(), 0}}, {{9'000, scripts.scripts(1).at(0)}})});
    const loopback::Server server = must(loopback::Server::start(chain));
    output_of(wallet({"sync", "--connect", server.endpoint().text()}));

    const Json json = json_of(wallet({"privacy", "--json"}));
    EXPECT_EQ(json["preset"], "custom");
    EXPECT_EQ(json["rate"], json_of(wallet({"status", "--json"}))["filter"]["rate"]);
    EXPECT_EQ(json["lowest_rate_sent"], json["rate"]);
    EXPECT_EQ(json["decoy_scripts"], 0);
    EXPECT_EQ(json["decoy_coins"], 0);
    EXPECT_EQ(json["exposed_scripts"], 2);
    EXPECT_EQ(json["exposed"][0]["causes"], Json::array({"shared_transaction"}));

    const std::string text = output_of(wallet({"privacy"}));
    EXPECT_THAT(text, HasSubstr(first));
    EXPECT_THAT(text, HasSubstr("hides nothing yet"));
    EXPECT_THAT(text, HasSubstr("modelled on Bitcoin mainnet"));
    EXPECT_THAT(text, HasSubstr("do not hold on regtest"));
}

TEST_F(PrivacyCommand, QuotesNothingOfBitcoinsTrafficOnAnotherChain) {
    const Words init{"init", "--network", "bch-regtest", "--gap", "20", "pkh(" + tpub + "/0/*)"};
    EXPECT_TRUE(refused(wallet(init + Words{"--privacy", "50MB"}), 2, "means nothing on bch-regtest"));
    output_of(wallet(init + Words{"--privacy", "balanced"}));
    EXPECT_THAT(output_of(wallet({"privacy"})),
                testing::AllOf(HasSubstr("far fewer"), HasSubstr("frugal"), Not(HasSubstr("MB a month")),
                               HasSubstr("max"), HasSubstr("auto (default)")));
    EXPECT_EQ(json_of(wallet({"privacy", "--json"}))["modelled_on_bitcoin_mainnet"], Json::array());
    EXPECT_EQ(json_of(wallet({"privacy", "--set", "max", "--json"}))["preset"], "max");
    EXPECT_TRUE(
        refused(wallet({"privacy", "--svg", (directory.path() / "chart").string()}), 2, "Bitcoin's traffic"));
}

TEST_F(PrivacyCommand, ANewWalletIsAutoAndHasToldNobodyAnything) {
    output_of(wallet({"init", "--network", "regtest", descriptor}));
    const Json report = json_of(wallet({"privacy", "--json"}));
    EXPECT_EQ(report["preset"], "auto");
    EXPECT_EQ(report["disclosures"], Json::array());
    EXPECT_THAT(output_of(wallet({"privacy"})), HasSubstr("No filter has ever been sent"));
    const Json status = json_of(wallet({"status", "--json"}));
    EXPECT_EQ(status.at("last_synced"), nullptr);
    EXPECT_EQ(status.at("bytes_received"), 0);
    EXPECT_EQ(status.at("bytes_sent"), 0);
    EXPECT_THAT(wallet({"privacy", "--set", "balanced"}).err, HasSubstr("Warning: Leaving auto"));
}

TEST_F(PrivacyCommand, WarnsOfAWeakerSettingEvenUnderJson) {
    init("max");
    const Json before = json_of(wallet({"privacy", "--json"}));
    EXPECT_EQ(before["rate"], 0);
    EXPECT_TRUE(before["lowest_rate_sent"].is_null());

    const ProcessResult changed = wallet({"privacy", "--set", "frugal", "--json"});
    EXPECT_THAT(changed.err, HasSubstr("Warning: Leaving max"));
    EXPECT_EQ(json_of(changed)["preset"], "frugal");
    EXPECT_EQ(json_of(changed)["warnings"].size(), 1);

    const ProcessResult again = wallet({"privacy", "--set", "frugal"});
    EXPECT_THAT(output_of(again), HasSubstr("nothing has changed"));
    EXPECT_EQ(again.err, "");
    EXPECT_TRUE(refused(wallet({"privacy", "--set", "lots"}), 2, "--set: 'lots' is not a privacy setting"));
    EXPECT_TRUE(refused(wallet({"privacy", "--set", "0.1MB"}), 2, "give a budget above"));
}

TEST_F(PrivacyCommand, ListsAutoAmongThePresetsAsTheDefault) {
    init("frugal");
    EXPECT_THAT(output_of(wallet({"privacy"})),
                testing::ContainsRegex("auto .default. +no filter to strangers +177 "));
    const Json presets = json_of(wallet({"privacy", "--json"}))["modelled_on_bitcoin_mainnet"];
    for (const Json& preset : presets) {
        EXPECT_EQ(preset["default"], preset["preset"] == "auto");
        EXPECT_GE(preset["rate"], 0);
    }
    ASSERT_EQ(presets.size(), 6);
    EXPECT_EQ(presets[4]["preset"], "auto");
    EXPECT_EQ(presets[5]["preset"], "max");
}

TEST_F(PrivacyCommand, DrawsThePictureThatTheDocsShow) {
    init("auto");
    const std::filesystem::path picture = directory.path() / "privacy.svg";
    output_of(wallet({"privacy", "--svg", picture.string()}));
    EXPECT_EQ(read_text(picture), read_text(source_path("docs/privacy.svg")));
    EXPECT_TRUE(refused(wallet({"privacy", "--svg", directory.path().string()}), 1, "cannot write"));
    EXPECT_TRUE(refused(wallet({"privacy", "--svg", "/dev/full"}), 1, "No space left"));
}

}  // namespace
}  // namespace petal::test
