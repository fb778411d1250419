// `petal relay compare`.
#include "cli/harness.hpp"
#include "relay_trial/trial.hpp"

namespace petal::test {
namespace {

class RelayCompare : public testing::Test {
protected:
    RelayCompare() { write_file(file_, block_.encode()); }

    [[nodiscard]] ProcessResult compare(const Words& words) const {
        return command(Words{"relay", "compare", file_, "--trials", "3"} + words);
    }

    const TempDirectory directory_;
    const std::filesystem::path file_ = directory_.path() / "block";
    /// Its coinbase has 260 bytes, and each other transaction 251.
    const Block block_ = relay_trial::made_up_block(200, 200, 1);
};

TEST_F(RelayCompare, CountsBothDirectionsOfEachProtocol) {
    const Json costs = json_of(compare({"--mempool", "600", "--json"}));
    EXPECT_EQ(costs["full_block"]["bytes"], 61 + 24 + 80 + 1 + 260 + 199 * 251);
    EXPECT_EQ(costs["compact_blocks"]["bytes"], 61 + 24 + 80 + 8 + 1 + 199 * 6 + 2 + 260);
    EXPECT_GT(costs["xthin"]["bytes"], 200 * 8 + 600);
    const Json& graphene = costs["graphene"];
    EXPECT_EQ(graphene["bytes"], 68 + 24 + 24 + 80 + 1 + 260 + 8 + 30 + 16 +
                                     graphene["filter_bytes"].get<int>() +
                                     graphene["table_bytes"].get<int>());
    EXPECT_LT(graphene["bytes"], costs["compact_blocks"]["bytes"]);
    for (const Json& cost : costs) {
        EXPECT_EQ(cost["failures"], 0);
        EXPECT_EQ(cost["round_trips"], 1);
    }
    EXPECT_THAT(output_of(compare({"--mempool", "600"})), testing::ContainsRegex("Compact Blocks +1,630 "));
}

TEST_F(RelayCompare, TellsATableThatFailsFromOneThatNamesWhatIsMissing) {
    const Json few = json_of(compare({"--mempool", "600", "--missing", "1", "--json"}));
    EXPECT_EQ(few["graphene"]["failures"], 0);
    EXPECT_EQ(few["graphene"]["round_trips"], 2);
    EXPECT_EQ(few["compact_blocks"]["bytes"], 1630 + 2 * (24 + 32 + 1) + 1 + 251);

    const Json many = json_of(compare({"--mempool", "600", "--missing", "80", "--json"}));
    EXPECT_EQ(many["graphene"]["failures"], 3);
    EXPECT_GT(many["graphene"]["bytes"], 80 * 251);
    EXPECT_LT(many["graphene"]["bytes"], 90 * 251);
}

TEST_F(RelayCompare, ReadsHexAsItReadsRawBytes) {
    const std::string expected = output_of(compare({"--mempool", "199"}));
    const std::string digits = to_hex(block_.encode());
    std::string utf16 = "\xff\xfe";
    for (const char c : digits + "\r\n") utf16.append({c, '\0'});
    for (const std::string& text : {digits + "\n", "\xef\xbb\xbf\"" + digits + "\"\r\n", utf16,
                                    digits.substr(0, 60) + "\n" + digits.substr(60)}) {
        write_file(file_, bytes_of(text));
        EXPECT_EQ(output_of(compare({"--mempool", "199"})), expected);
    }
}

TEST_F(RelayCompare, SaysWhenTheFullBlockIsSmaller) {
    write_file(file_, relay_trial::made_up_block(1, 200, 1).encode());
    EXPECT_THAT(output_of(compare({"--mempool", "0"})), HasSubstr("Graphene's sender sent the full block"));
}

TEST_F(RelayCompare, NamesWhatIsWrong) {
    EXPECT_TRUE(refused(compare({}), 2, "--mempool"));
    EXPECT_TRUE(refused(compare({"--mempool", "150"}), 2, "--mempool 199 or more, or --missing 49 or more"));
    EXPECT_TRUE(refused(compare({"--mempool", "600", "--missing", "200"}), 2, "only 199 transactions"));
    EXPECT_TRUE(refused(compare({"--mempool", "1000001"}), 2, "from 0 to 1000000"));

    // Repeating the last of an odd number of transactions keeps the Merkle root.
    Block repeated = relay_trial::made_up_block(3, 200, 1);
    repeated.transactions.push_back(repeated.transactions.back());
    write_file(file_, repeated.encode());
    EXPECT_TRUE(refused(compare({"--mempool", "600"}), 1, "cannot be relayed"));
    write_file(file_, bytes_of("a block"));
    EXPECT_TRUE(refused(compare({"--mempool", "600"}), 1, "is not one block"));
}

}  // namespace
}  // namespace petal::test
