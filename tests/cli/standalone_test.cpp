// The command line itself, and the commands that need no wallet.
#include "cli/harness.hpp"
#include "petal/merkle_block.hpp"

namespace petal::test {
namespace {

const Words small_size{"--elements", "3", "--rate", "0.01"};

std::string filter_of(const Words& words) {
    return json_of(command(Words{"filter", "build", "--json"} + words))["filter"];
}

TEST(Usage, PrintsVersionAndHelp) {
    EXPECT_THAT(output_of(command({"--version"})),
                testing::MatchesRegex("petal [0-9]+\\.[0-9]+\\.[0-9]+( \\(without BIP324 encryption\\))?\n"));
    EXPECT_THAT(output_of(command({"--help"})), HasSubstr("rescan"));
    EXPECT_THAT(output_of(command({"filter", "build", "--help"})), HasSubstr("0 none (default)"));
}

TEST(Usage, WrongUsageExitsWithTwoAndNamesTheCause) {
    const TempDirectory directory;
    const Words init{"init", "--network", "regtest", tpub};
    const Words sync{"sync", "--connect", "127.0.0.1:1"};
    const Words build = Words{"filter", "build"} + small_size;
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "name a command: init"},
        {{"filter"}, "name a command: size, build"},
        {{"blance"}, "unknown command 'blance'"},
        {{"status", "--verbose"}, "unknown option '--verbose'"},
        {{"status", "balance"}, "unexpected argument 'balance'"},
        {{"status", "\x1b[2J"}, "'\\x1b[2J'"},
        {{"status", "--wallet", ""}, "--wallet"},
        {{"history", "--csv", "--json"}, "not both"},
        {{"proof"}, "TXID"},
        {{"proof", "abc"}, "TXID"},
        {{"rescan", "--from", "-1"}, "--from"},
        {{"watch"}, "name what to watch"},
        {{"init", tpub}, "--network"},
        {{"init", "--network", "moon", tpub}, "testnet4"},
        {{"init", "--network", "regtest"}, "name what to watch"},
        {init + Words{"--gap"}, "--gap"},
        {init + Words{"--gap", "0"}, "from 1 to 1000000"},
        {init + Words{"--type", "p2wpkh"}, "sh-wpkh"},
        {init + Words{"--birthday", "01/02/2024"}, "--birthday"},
        {init + Words{"--privacy", "lots"}, "--privacy"},
        {init + Words{"--checkpoint", "1:2"}, "--checkpoint"},
        {sync + Words{"--connect", "127.0.0.1:99999"}, "--connect"},
        {sync + Words{"--until", "2147483648"}, "--until"},
        {sync + Words{"--until", "1", "--until", "2"}, "--until"},
        {sync + Words{"--timeout", "nan"}, "--timeout"},
        {sync + Words{"--timeout", "0"}, "--timeout"},
        {sync + Words{"--witnesses", "3"}, "--witnesses"},
        {sync + Words{"--add-peer", "127.0.0.1:2", "--add-peer", "127.0.0.1:99999"}, "--add-peer: "},
        {{"broadcast", "00", "--add-peer", "127.0.0.1:99999"}, "--add-peer: "},
        {sync + Words{"--unconfirmed", "--no-unconfirmed"}, "not both"},
        {sync + Words{"--max-data", "200"}, "--max-data: '200' is not a size"},
        {{"demo", "--add-peer", "127.0.0.1:1"}, "need --network"},
        {{"demo", "--network", "mainnet", "--connect", "127.0.0.1:1"}, "would be lost"},
        {{"demo", "--connect", "127.0.0.1:1"}, "need --network"},
        {{"filter", "size", "--elements", "0", "--rate", "0.1"}, "--elements"},
        {{"filter", "size", "--elements", "1", "--rate", "1"}, "--rate"},
        {{"filter", "size", "--elements", "1", "--rate", "nan"}, "--rate"},
        {{"filter", "size", "--elements", "1", "--rate", "0,01"}, "--rate"},
        {build + Words{"--flags", "3"}, "--flags"},
        {build + Words{"--tweak", "4294967296"}, "--tweak"},
        {build + Words{"00", "apple"}, "element 2 is not hex"},
        {{"filter", "test", "xyz", "00"}, "FILTERHEX"},
    };
    for (const auto& [words, cause] : cases) {
        EXPECT_TRUE(refused(command(Words{"--wallet", directory.path() / "w"} + words), 2, cause)) << cause;
    }
    EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST(Usage, NoErrorRepeatsAPrivateKey) {
    const TempDirectory directory;
    const std::string wif = "cVt4o7BGAig1UXywgGSmARhxMdzP5qvQsxKkSsc1XEkw3tDTQFpy";
    const Words init{"init", "--network", "regtest"};
    for (const std::string& key : {tprv, wif, tprv.substr(0, 60)}) {
        for (const std::string& word : {key, "wpkh(" + key + "/0h/*h)"}) {
            for (const Words& words :
                 {Words{word}, Words{"status", word}, Words{"status", "--" + word}, Words{"proof", word},
                  Words{"status", "--json=" + word}, Words{"init", "--network", word, tpub},
                  init + Words{"--from", word}, init + Words{"--gap", word, tpub},
                  init + Words{"--type", word, tpub}, init + Words{"--birthday", word, tpub},
                  init + Words{"--privacy", word, tpub}, init + Words{word + "x"}}) {
                const ProcessResult result = command(Words{"--wallet", directory.path() / "w"} + words);
                EXPECT_NE(result.exit_code, 0);
                EXPECT_THAT(result.out + result.err, Not(HasSubstr(key.substr(16, 8))));
            }
        }
    }
}

TEST(Usage, AFailedWriteIsAFailure) {
    for (const std::string redirection : {">/dev/full", ">&-"}) {
        const Words shell{"sh", "-c", "exec \"$@\" " + redirection, "sh", PETAL_COMMAND};
        EXPECT_TRUE(refused(run(shell + Words{"filter", "size"} + small_size), 1, "cannot write"));
        EXPECT_TRUE(refused(run(shell + Words{"--help"}), 1, "cannot write"));
    }
}

TEST(FilterCommands, SizeGivesTheRateReallyAchieved) {
    const Json size = json_of(command({"--json", "filter", "size", "--elements", "1000", "--rate", "1e-4"}));
    EXPECT_EQ(size["bytes"], 2396);
    EXPECT_EQ(size["hash_functions"], 13);
    EXPECT_NEAR(size["rate"].get<double>(), 1e-4, 2e-6);

    const ProcessResult capped = command({"filter", "size", "--elements", "100000", "--rate", "1e-4"});
    EXPECT_EQ(output_of(capped), "Bytes           36000\nHash functions  1\nAchieved rate   0.293\n");
    EXPECT_THAT(capped.err, HasSubstr("limit of 36,000 bytes"));
    EXPECT_THAT(command({"filter", "size", "--elements", "9", "--rate", "0.9"}).err,
                HasSubstr("matches everything"));
}

TEST(FilterCommands, BuildAndTestGiveCoresVectors) {
    PETAL_REQUIRE_DATA();
    const Json vectors = Json::parse(read_text(data_path("vectors/bip37.json")));
    for (const Json& vector : vectors.at("filters")) {
        const Words inserted = vector["insert"];
        const std::string filter = vector["filterload"];
        const Words build{"filter",     "build",
                          "--elements", vector["elements"].dump(),
                          "--rate",     vector["fp_rate"].dump(),
                          "--tweak",    vector["tweak"].dump(),
                          "--flags",    vector["flags"].dump()};
        EXPECT_EQ(output_of(command(build + inserted)), filter + "\n");
        EXPECT_EQ(output_of(command({"filter", "test", filter, inserted[0]})),
                  inserted[0] + ": probably yes\n");
        for (const std::string& absent : vector.value("absent", Words{})) {
            EXPECT_EQ(output_of(command({"filter", "test", filter, absent})), absent + ": definitely no\n");
        }
    }
}

TEST(FilterCommands, TweakAndFlagsDefaultToZero) {
    EXPECT_EQ(filter_of(small_size), "03000000050000000000000000");
    EXPECT_EQ(filter_of(small_size + Words{"--tweak", "0x80000001", "--flags", "2"}),
              "03000000050000000100008002");
}

TEST(FilterCommands, TextTakesAnyWordAsItIs) {
    const Words size{"--elements", "20", "--rate", "1e-6"};
    const Words words{"size", "status", "[a,b]", "++", "", "caf\xc3\xa9", "--", "-x"};
    const std::string filter = filter_of(size + Words{"--text"} + words);
    EXPECT_EQ(filter, filter_of(size + Words{"73697a65", "737461747573", "5b612c625d", "2b2b", "",
                                             "636166c3a9", "2d78"}));

    const Json answers = json_of(command({"filter", "test", filter, "--text", "[a,b]", "a", "--json"}));
    ASSERT_EQ(answers.size(), 2);
    EXPECT_EQ(answers[0]["element"], "[a,b]");
    EXPECT_EQ(answers[0]["match"], true);
    EXPECT_EQ(answers[0]["bits"],
              Json(must(BloomFilter::decode(hex(filter))).bit_positions(bytes_of("[a,b]"))));
    EXPECT_EQ(answers[1]["match"], false);
}

TEST(FilterCommands, ExplainDrawsFiltersOfAnySize) {
    // MurmurHash3 of the byte 00 under seed 0 is 0x514e28b7, which is 7 modulo 16.
    EXPECT_THAT(output_of(command({"filter", "test", "028001010000000000000000", "00", "--explain"})),
                HasSubstr("0 .......##.......\n                ^\n"));
    EXPECT_THAT(output_of(command({"filter", "test", "020001010000000000000000", "00", "--explain"})),
                HasSubstr("0 ........#.......\n                !\n"));
    EXPECT_THAT(output_of(command({"filter", "test", "00000000000000000000", "00", "--explain"})),
                HasSubstr("matches everything"));

    const std::string largest = filter_of({"--elements", "20000", "--rate", "1e-4", "00"});
    const std::string drawing = output_of(command({"filter", "test", largest, "00", "--explain"}));
    EXPECT_THAT(drawing, HasSubstr("288,000 bits"));
    EXPECT_LT(drawing.size(), 2500);
}

TEST(FilterCommands, MatchFiltersARawOrHexBlock) {
    PETAL_REQUIRE_DATA();
    const std::filesystem::path raw = data_path("blocks/mainnet-830000.bin");
    const Json expected =
        Json::parse(read_text(data_path("vectors/bip37.json")))["partial_merkle_trees"]["cases"][0];
    const std::string txid = expected["matched_txids"][0];
    const std::string filter =
        filter_of({"--elements", "100", "--rate", "1e-9", to_hex(must(Txid::from_hex(txid)).bytes)});
    const TempDirectory directory;
    const std::filesystem::path saved = directory.path() / "block";
    write_file(saved, bytes_of(to_hex(read_file(raw)) + "\r\n"));

    const Json wanted{{"merkleblock", expected["merkleblock"]}, {"txids", expected["matched_txids"]}};
    EXPECT_EQ(json_of(command({"filter", "match", filter, raw, "--json"})), wanted);
    EXPECT_EQ(json_of(command({"filter", "match", filter, saved, "--json"})), wanted);
    EXPECT_THAT(output_of(command({"filter", "match", filter, raw})),
                HasSubstr("Matched 1 of 1,851 transactions\n  " + txid));

    Bytes damaged = read_file(raw);
    damaged.back() ^= 1;
    write_file(saved, damaged);
    EXPECT_TRUE(refused(command({"filter", "match", filter, saved}), 1, "Merkle root"));
}

TEST(FilterCommands, MatchRefusesWhatIsNoBlock) {
    const Words match{"filter", "match", filter_of(small_size)};
    const TempDirectory directory;
    EXPECT_TRUE(refused(command(match + Words{directory.path() / "none"}), 1, "No such file"));
    EXPECT_TRUE(refused(command(match + Words{directory.path()}), 1, "Is a directory"));
    EXPECT_TRUE(refused(command(match + Words{"-"}), 1, "is not one block"));
    EXPECT_TRUE(refused(command(match + Words{"/dev/zero"}), 1, "limit of 9 MB"));
    EXPECT_TRUE(refused(command({"filter", "match", "0300", "-"}), 1, "filter"));
}

TEST(Demo, RestoresTheSampleAndLeavesNothingBehind) {
    const TempDirectory scratch;
    const Json demo =
        json_of(run({"env", "TMPDIR=" + scratch.path().string(), PETAL_COMMAND, "demo", "--json"}));
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
    EXPECT_EQ(demo["balance"]["confirmed"], 78'300'000);
    EXPECT_EQ(demo["status"]["scanned_height"], demo["blocks"]);
    EXPECT_EQ(demo["status"]["cross_checked"], true);
    EXPECT_FALSE(demo["false_positives"].empty());
    ASSERT_EQ(demo["history"].size(), 6);
    for (const Json& entry : demo["history"]) {
        const MerkleBlock proof = must(MerkleBlock::decode(hex(entry["proof"].get<std::string>())));
        EXPECT_EQ(must(proof.verify()).at(0).txid.hex(), entry["txid"]);
    }

    const std::string story = output_of(command({"demo"}));
    EXPECT_EQ(demo["privacy"], "balanced");
    EXPECT_THAT(story, HasSubstr("chooses the privacy setting balanced"));
    EXPECT_THAT(story, HasSubstr("36,000 bytes"));
    EXPECT_THAT(story, HasSubstr(demo["history"][0]["txid"].get<std::string>()));
    EXPECT_THAT(story, HasSubstr("Balance: 0.78300000"));
}

TEST(Example, IsWhatTheReadmeShows) {
    const std::string example = read_text(source_path("tools/examples/restore.cpp"));
    EXPECT_THAT(read_text(source_path("README.md")), HasSubstr("```cpp\n" + example + "```\n"));
}

}  // namespace
}  // namespace petal::test
