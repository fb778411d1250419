// A wallet stored by a released Petal opens whole, and the command still says of it all that it said then.
#include <sstream>

#include "cli/harness.hpp"

namespace petal::test {
namespace {

TEST(Released, AWalletOfFormat1OpensWhole) {
    const TempDirectory wallet;
    const Bytes stored = read_file(source_path("testvectors/wallet-format-1.sqlite"));
    write_file(wallet.path() / "wallet.sqlite", stored);
    const Words prefix{"--wallet", wallet.path().string(), "--json"};

    const Json answers = Json::parse(read_file(source_path("testvectors/wallet-format-1.json")));
    ASSERT_EQ(answers.size(), 7U);
    for (const auto& [line, then] : answers.items()) {
        std::istringstream words(line);
        const Json now = json_of(command(prefix + Words(std::istream_iterator<std::string>(words), {})));
        EXPECT_EQ(now.is_array() ? now.size() : 0, then.is_array() ? then.size() : 0) << line;
        // Later versions may add fields.
        for (const Json& change : Json::diff(then, now)) EXPECT_EQ(change.at("op"), "add") << line << change;
    }
    const Bytes migrated = read_file(wallet.path() / "wallet.sqlite");
    const Json privacy = json_of(command(prefix + Words{"privacy"}));
    EXPECT_EQ(privacy.at("preset"), "own-node");
    EXPECT_EQ(privacy.at("disclosures"), Json::array({{{"peer", nullptr},
                                                       {"named", false},
                                                       {"filter_rate", privacy.at("lowest_rate_sent")},
                                                       {"matched_blocks", 0},
                                                       {"last_told", nullptr}}}));
    EXPECT_THAT(output_of(command({"--wallet", wallet.path().string(), "privacy"})),
                testing::ContainsRegex("not on record +maybe strangers +1.28e-18 +0 +unknown"));
    EXPECT_EQ(read_file(wallet.path() / "wallet.sqlite"), migrated)
        << "once it is migrated, queries must write nothing";

    // It checks every page, and would repair a file that it took for damaged.
    (void)output_of(command(prefix + Words{"rescan"}));
    EXPECT_FALSE(std::filesystem::exists(wallet.path() / "wallet.sqlite.damaged"));
    const Json reserved = json_of(command(prefix + Words{"address", "--new"}));
    EXPECT_EQ(reserved.at("address"), answers.at("address").at("address"));
}

}  // namespace
}  // namespace petal::test
