// The wallet commands, against loopback nodes.
#include <algorithm>
#include <csignal>
#include <ctime>
#include <future>
#include <sstream>

#include <fmt/core.h>

#include "cli/harness.hpp"
#include "keys/descriptor.hpp"
#include "loopback/server.hpp"
#include "petal/token.hpp"
#include "primitives/address.hpp"

namespace petal::test {
namespace {

using loopback::Chain;
using loopback::Server;
namespace fs = std::filesystem;

constexpr std::chrono::seconds patience{60};

std::vector<Json> events_named(const std::string& lines, std::string_view name) {
    std::vector<Json> events;
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) {
        Json event = Json::parse(line);
        if (event.at("event") == name) events.push_back(std::move(event));
    }
    return events;
}

/// A node that shakes hands and gives headers, but never a block.
Server::Options stalling() {
    return {.rewrite = [](wire::Message message) {
        return std::holds_alternative<wire::Headers>(message) ||
                       std::holds_alternative<wire::Version>(message) ||
                       std::holds_alternative<wire::Verack>(message)
                   ? loopback::Messages{std::move(message)}
                   : loopback::Messages{};
    }};
}

class WalletCommands : public testing::Test {
protected:
    /// Paid at height 3, spent with change at 5, a coinbase at 6, and the tip at 10.
    WalletCommands() {
        chain.mine_empty(2);
        chain.mine({funding});
        chain.mine_empty(1);
        chain.mine({spending});
        coinbase = chain.mine({}, script(0, 1))->transactions[0].txid();
        chain.mine_empty(4);
    }

    [[nodiscard]] Bytes script(std::size_t path, std::uint32_t index) const {
        return must(keys::Descriptor::parse(descriptor, network.addresses)).at(path).scripts(index).at(0);
    }
    [[nodiscard]] std::string address(const Bytes& script) const {
        return encode_address(script, network.addresses).value();
    }
    [[nodiscard]] std::uint32_t time_at(Height height) const { return chain.block_at(height)->header.time; }

    [[nodiscard]] Words argv(const Words& words) const {
        return Words{PETAL_COMMAND, "--wallet", wallet} + words;
    }
    ProcessResult petal(const Words& words) { return run(argv(words)); }
    Json query(const Words& words) { return json_of(petal(words + Words{"--json"})); }
    /// With a Bloom filter, unless the words choose otherwise.
    ProcessResult init(Words words) {
        if (std::count(words.begin(), words.end(), "--privacy") == 0)
            words = words + Words{"--privacy", "balanced"};
        return petal(Words{"init", "--network", "regtest"} + words);
    }

    static Words sync_with(const Server& server) { return {"sync", "--connect", server.endpoint().text()}; }
    Json sync(const Words& words = {}) {
        const Server server = must(Server::start(chain));
        return query(sync_with(server) + Words{"--timeout", "60"} + words);
    }

    const Network network = must(Network::named("regtest"));
    const std::string descriptor = "wpkh(" + tpub + "/<0;1>/*)";
    const TempDirectory directory;
    const fs::path wallet = directory.path() / "wallet";
    const Transaction funding = loopback::payment(script(0, 0), 150'000'001, 1);
    const Transaction spending = loopback::spend(
        {{funding.txid(), 0}}, {{50'000'000, loopback::stranger_script(1)}, {99'999'001, script(1, 0)}});
    Txid coinbase;
    Chain chain{network};
};

TEST_F(WalletCommands, BitcoinCashShowsTokensAndSendsTheRest) {
    const Network cash = must(Network::named("bch-regtest"));
    output_of(petal({"init", "--network", cash.name, "--privacy", "own-node", "--gap", "5", tpub}));
    const auto first = query({"address"}).at("address").get<std::string>();
    const Bytes own = must(decode_address(first, cash.addresses));
    const Token token{Txid{{1}}, INT64_MAX, Nft{NftCapability::mutating, {0xbe}}};
    chain = Chain(cash);
    chain.mine({loopback::payment(own, 50'000, 1)});
    chain.mine({loopback::payment(hex(to_hex(token.prefix()) + to_hex(own)), 800, 2)});
    sync();

    EXPECT_THAT(output_of(petal({"balance"})),
                testing::ContainsRegex("Spendable +0.00050000 BCH\nHeld with tokens +0.00000800 BCH"));
    EXPECT_THAT(output_of(petal({"utxos"})), HasSubstr("a mutable NFT of category " + token.category.hex()));
    const Json coins = query({"utxos"});
    EXPECT_EQ(coins.at(0).at("token"), nullptr);
    EXPECT_EQ(coins.at(1).at("address"), first);
    EXPECT_EQ(coins.at(1).at("token"), (Json{{"category", token.category.hex()},
                                             {"amount", "9223372036854775807"},
                                             {"nft", {{"capability", "mutable"}, {"commitment", "be"}}}}));

    const Json sweep = query({"send", "--to", first, "--amount", "all", "--feerate", "1"});
    EXPECT_EQ(sweep.at("fee"), 192);
    const fs::path keys = directory.path() / "keys";
    write_file(keys, bytes_of(tprv));
    const Words sign{"sign", sweep.at("psbt").get<std::string>(), "--key-file", keys};
    EXPECT_EQ(query(sign).at("complete"), true);
    EXPECT_TRUE(refused(petal(sign + Words{"--network", "regtest"}), 1, "not valid on regtest"));
    EXPECT_TRUE(refused(petal({"watch", descriptor}), 1, "has no segwit"));
}

TEST_F(WalletCommands, ARestoreGivesEveryJsonField) {
    output_of(init({descriptor}));
    const Json status = sync();
    EXPECT_EQ(status["network"], "regtest");
    EXPECT_EQ(status["header_height"], 10);
    EXPECT_EQ(status["header_hash"], chain.tip().hex());
    EXPECT_EQ(status["scanned_height"], 10);
    EXPECT_EQ(status["cross_checked"], false);
    EXPECT_EQ(status["mode"], "bloom");
    EXPECT_EQ(json_of(command({"--json", "status", "--wallet", wallet})), status);
    EXPECT_EQ(query({"balance"}), (Json{{"confirmed", 99'999'001},
                                        {"pending", 0},
                                        {"immature", Chain::subsidy},
                                        {"complete", true},
                                        {"spendable", 99'999'001},
                                        {"with_tokens", 0}}));

    const auto entry = [&](const Txid& txid, Height height, Amount amount, const Json& fee) {
        return Json{{"txid", txid.hex()},           {"height", height}, {"time", time_at(height)},
                    {"confirmations", 11 - height}, {"amount", amount}, {"fee", fee},
                    {"state", "confirmed"}};
    };
    EXPECT_EQ(query({"history"}), Json::array({entry(funding.txid(), 3, 150'000'001, nullptr),
                                               entry(spending.txid(), 5, -50'001'000, 1000),
                                               entry(coinbase, 6, Chain::subsidy, nullptr)}));

    const Json change{{"txid", spending.txid().hex()},
                      {"vout", 1},
                      {"value", 99'999'001},
                      {"height", 5},
                      {"address", address(script(1, 0))},
                      {"script", to_hex(script(1, 0))},
                      {"mature", true},
                      {"locked", false},
                      {"token", nullptr}};
    EXPECT_EQ(query({"utxos"}), Json::array({change}));
    const Json all = query({"utxos", "--all"});
    ASSERT_EQ(all.size(), 2);
    EXPECT_EQ(all[1]["txid"], coinbase.hex());
    EXPECT_EQ(all[1]["mature"], false);

    const Block& block = *chain.block_at(3);
    const std::string proof =
        to_hex(MerkleBlock::build(block.header, block.txids(), std::array{1U}).encode());
    EXPECT_EQ(output_of(petal({"proof", funding.txid().hex()})), proof + "\n");
    EXPECT_EQ(query({"proof", funding.txid().hex()})["proof"], proof);
    EXPECT_TRUE(refused(petal({"proof", std::string(64, '1')}), 1, "transaction"));
}

TEST_F(WalletCommands, TextAndCsvGiveExactAmounts) {
    output_of(init({descriptor}));
    EXPECT_THAT(output_of(petal({"balance"})), HasSubstr("may be incomplete"));
    EXPECT_THAT(petal({"history"}).err, HasSubstr("may be incomplete"));
    EXPECT_EQ(query({"history"}), Json::array());
    sync();

    EXPECT_EQ(
        output_of(petal({"balance"})),
        fmt::format("Confirmed   0.99999001 {0}\nPending     0.00000000 {0}\nImmature   50.00000000 {0}\n",
                    network.ticker));
    EXPECT_THAT(output_of(petal({"history"})),
                HasSubstr("-0.50001000  0.00001000  " + spending.txid().hex()));
    EXPECT_THAT(output_of(petal({"utxos"})), HasSubstr("0.99999001  " + address(script(1, 0))));
    EXPECT_THAT(output_of(petal({"status"})), HasSubstr("Scanned height  10\n"));
    EXPECT_THAT(output_of(petal({"history", "--csv"})),
                testing::StartsWith(fmt::format("txid,height,time,confirmations,amount,fee,state\n"
                                                "{},3,{},8,150000001,,confirmed\n"
                                                "{},5,{},6,-50001000,1000,confirmed\n",
                                                funding.txid().hex(), time_at(3), spending.txid().hex(),
                                                time_at(5))));
    const std::string all = output_of(petal({"history", "--csv"}));
    const std::string newest = all.substr(all.rfind('\n', all.size() - 2) + 1);
    EXPECT_EQ(output_of(petal({"history", "--csv", "--limit", "1"})),
              all.substr(0, all.find('\n') + 1) + newest);
    EXPECT_EQ(output_of(petal({"history", "--csv", "--limit", "99"})), all);
}

TEST_F(WalletCommands, ACoinWithNoAddressHasNull) {
    const std::string key = "0279be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";
    chain.mine({loopback::payment(hex("21" + key + "ac"), 7, 2)});
    output_of(init({"pk(" + key + ")"}));
    sync();
    EXPECT_EQ(query({"utxos"}).at(0).at("address"), nullptr);
}

TEST_F(WalletCommands, ANewAddressIsNeverGivenOutAgain) {
    output_of(init({"--type", "wpkh", tpub}));
    sync();
    const Json next{{"address", address(script(0, 2))}, {"index", 2}};
    EXPECT_EQ(query({"address"}), next);
    EXPECT_EQ(query({"address", "--new"}), next);
    EXPECT_EQ(output_of(petal({"address"})), address(script(0, 3)) + "\n");
}

TEST_F(WalletCommands, InitKeepsTheWalletPrivateAndStoresNoKey) {
    const ProcessResult made = run(Words{"sh", "-c", "umask 0; exec \"$@\"", "sh"} +
                                   argv({"init", "--network", "regtest", "wpkh(" + tprv + "/<0;1>/*)"}));
    EXPECT_THAT(output_of(made) + made.err, Not(HasSubstr("tprv")));
    sync();
    EXPECT_EQ(query({"balance"})["confirmed"], 99'999'001);

    const fs::perms others = fs::perms::group_all | fs::perms::others_all;
    const Bytes secret = hex(secret_hex);
    EXPECT_EQ(fs::status(wallet).permissions() & others, fs::perms::none);
    ASSERT_FALSE(fs::is_empty(wallet));
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(wallet)) {
        EXPECT_EQ(file.status().permissions() & others, fs::perms::none) << file;
        const std::string contents = read_text(file);
        for (const std::string& form : {tprv, secret_hex, std::string(secret.begin(), secret.end())}) {
            EXPECT_EQ(contents.find(form), std::string::npos) << file;
        }
    }
}

TEST_F(WalletCommands, InitRefusesBadItemsAndNeverOverwrites) {
    EXPECT_TRUE(refused(init({tpub}), 1, "sh-wpkh"));
    EXPECT_TRUE(refused(init({"bc1qcr8te4kr609gcawutmrza0j4xv80jy8z306fyu"}), 1, "network"));
    EXPECT_TRUE(refused(init({"--from", directory.path() / "none"}), 1, "No such file"));
    EXPECT_TRUE(refused(init({"--from", "/dev/zero"}), 1, "limit of 32 MB"));
    EXPECT_TRUE(refused(petal({"balance"}), 1, "wallet"));
    EXPECT_FALSE(fs::exists(wallet));

    EXPECT_EQ(json_of(init({descriptor, "--json"}))["network"], "regtest");
    sync();
    EXPECT_TRUE(refused(init({address(loopback::stranger_script(1))}), 1, "already"));
    EXPECT_EQ(query({"balance"})["confirmed"], 99'999'001);
}

TEST_F(WalletCommands, TheEnvironmentGivesTheDefaultWallet) {
    const std::string root = directory.path();
    Words environment{"env", "-u", "PETAL_WALLET", "-u", "XDG_DATA_HOME"};
    for (const auto& [setting, place] : {std::pair{"HOME=" + root, "/.local/share/petal"},
                                         std::pair{"XDG_DATA_HOME=" + root + "/data", "/data/petal"},
                                         std::pair{"PETAL_WALLET=" + root + "/mine", "/mine"}}) {
        environment.push_back(setting);
        output_of(
            run(environment + Words{PETAL_COMMAND, "init", "--network", "regtest", address(script(0, 0))}));
        EXPECT_EQ(json_of(command({"status", "--json", "--wallet", root + place}))["network"], "regtest");
    }
}

TEST_F(WalletCommands, WatchAddsFromAFileAndKeepsTheHistory) {
    const fs::path file = directory.path() / "items.txt";
    write_file(file, bytes_of("\xef\xbb\xbf" + address(script(0, 0)) + "\r\n\r\n"));
    output_of(init({"--from", file}));
    sync();
    EXPECT_EQ(query({"history"}).size(), 2);
    EXPECT_EQ(query({"balance"})["confirmed"], 0);

    write_file(file, bytes_of(tpub));
    EXPECT_TRUE(refused(petal({"watch", "--from", file}), 1, "sh-wpkh"));
    EXPECT_EQ(query({"watch", "--from", file, "--type", "wpkh"})["complete"], false);
    EXPECT_EQ(query({"history"}).size(), 2);
    sync();
    EXPECT_EQ(query({"balance"})["confirmed"], 99'999'001);
}

TEST_F(WalletCommands, RescanReachesBeforeTheBirthday) {
    output_of(init({descriptor, "--birthday", "6", "--gap", "20", "--privacy", "own-node"}));
    sync();
    EXPECT_EQ(query({"history"}).size(), 1);
    EXPECT_EQ(query({"rescan", "--from", "1"})["complete"], false);
    sync();
    EXPECT_EQ(query({"history"}).size(), 3);
}

TEST_F(WalletCommands, ACheckpointStartsTheScan) {
    const std::string work_of_five_blocks = "0a";
    output_of(
        init({descriptor, "--checkpoint",
              fmt::format("4:{}:{}", to_hex(chain.block_at(4)->header.encode()), work_of_five_blocks)}));
    EXPECT_EQ(sync()["header_height"], 10);
    EXPECT_EQ(query({"history"}).at(0)["txid"], spending.txid().hex());
}

TEST_F(WalletCommands, UntilStopsShortAndALaterSyncGoesOn) {
    output_of(init({descriptor}));
    EXPECT_EQ(sync({"--until", "4", "--witnesses", "1"})["scanned_height"], 4);
    EXPECT_EQ(query({"balance"})["confirmed"], 150'000'001);
    EXPECT_EQ(sync()["scanned_height"], 10);
    EXPECT_EQ(query({"balance"})["confirmed"], 99'999'001);
}

TEST_F(WalletCommands, ASecondPeerExposesALiar) {
    const Server honest = must(Server::start(chain));
    const Server liar =
        must(Server::start(chain, {.session = {.omit = [](const Transaction&) { return true; }}}));
    output_of(init({descriptor}));
    const ProcessResult result = petal(sync_with(liar) + Words{"--connect", honest.endpoint().text()});
    EXPECT_THAT(output_of(result), HasSubstr("0.99999001"));
    EXPECT_THAT(result.out, testing::ContainsRegex("\nData used: .*B received, .*B sent.\n$"));
    EXPECT_THAT(result.err, HasSubstr("misbehaving peer " + liar.endpoint().text()));
}

TEST_F(WalletCommands, AFailedSyncNamesTheCause) {
    output_of(init({descriptor}));
    const Server no_bloom = must(Server::start(chain, {.session = {.services = wire::service::network}}));
    EXPECT_TRUE(refused(petal(sync_with(no_bloom) + Words{"--timeout", "60"}), 1, "peerbloomfilters"));

    const Server stalled = must(Server::start(chain, stalling()));
    EXPECT_TRUE(refused(petal(sync_with(stalled) + Words{"--timeout", "0.3", "--json"}), 1, "time"));
    EXPECT_EQ(petal(sync_with(stalled) + Words{"--timeout", "0.3", "--follow"}).exit_code, 1);
}

TEST_F(WalletCommands, ARefusalNamesTheFlagForItsRemedy) {
    EXPECT_TRUE(refused(init({tpub}), 1, "what it pays to; add --type with pkh (legacy)"));
    output_of(init({descriptor, "--privacy", "own-node"}));
    EXPECT_TRUE(refused(petal({"sync"}), 1, "it goes only to peers that you name (--connect)\n"));
    sync();
    EXPECT_TRUE(
        refused(petal({"send", "--to", address(script(0, 2)), "--amount", "5000", "--feerate", "2000"}), 1,
                "; if that is meant, allow it (--allow-high-fee)\n"));
}

TEST_F(WalletCommands, AWaitNamesTheFlagForItsRemedy) {
    const std::string remedy =
        "no DNS seeds; add a peer with --add-peer HOST:PORT, or a node that you trust with --connect";
    output_of(init({descriptor}));
    EXPECT_TRUE(refused(petal({"sync", "--timeout", "1"}), 1, remedy));
    EXPECT_THAT(output_of(petal({"status"})), HasSubstr(remedy));
    EXPECT_THAT(query({"status"}).at("waiting_for").get<std::string>(), HasSubstr(remedy));
}

TEST_F(WalletCommands, OnlyATerminalGetsAProgressBar) {
    output_of(init({descriptor}));
    const Server stalled = must(Server::start(chain, stalling()));
    const Words words = sync_with(stalled) + Words{"--timeout", "1.5"};
    std::string line;
    for (const std::string& word : argv(words)) line += fmt::format("'{}' ", word);
    const ProcessResult shown = run({"env", "TERM=xterm", "script", "-qec", line, "/dev/null"});
    EXPECT_THAT(shown.out, HasSubstr("\r[................]   0% 0/10"));
    EXPECT_THAT(shown.out, HasSubstr("\r\033[Kpetal: timed out"));
    EXPECT_THAT(petal(words).err, Not(HasSubstr("\r")));
}

TEST_F(WalletCommands, ASignalInterruptsASync) {
    output_of(init({descriptor}));
    for (const int number : {SIGINT, SIGTERM}) {
        std::promise<void> connected;
        Server::Options options = stalling();
        options.observe = [&](const wire::Message& message) {
            if (std::holds_alternative<wire::Version>(message)) connected.set_value();
        };
        const Server stalled = must(Server::start(chain, options));
        Process process(argv(sync_with(stalled)));
        ASSERT_EQ(connected.get_future().wait_for(patience), std::future_status::ready);
        process.signal(number);
        EXPECT_TRUE(refused(process.wait(patience), 1, "interrupted; progress is saved"));
    }
    EXPECT_EQ(sync()["scanned_height"], 10);
}

TEST_F(WalletCommands, FollowPrintsEachEventAsItHappens) {
    output_of(init({descriptor}));
    sync();
    Server server = must(Server::start(chain));
    Process follower(argv(sync_with(server) + Words{"--follow", "--json"}));
    ASSERT_TRUE(follower.wait_for_output(R"("event":"synced")", patience));
    EXPECT_TRUE(refused(petal(sync_with(server)), 1, "sync"));

    const Transaction payment = loopback::payment(script(0, 2), 1234, 2);
    server.update([&](Chain& served) { served.mempool().add(payment); });
    ASSERT_TRUE(follower.wait_for_output(R"("state":"pending")", patience));
    EXPECT_EQ(query({"balance"})["pending"], 1234);
    EXPECT_EQ(query({"history"}).back().at("height"), nullptr);
    EXPECT_GE(query({"history"}).back().at("last_seen"), query({"history"}).back().at("time"));
    EXPECT_THAT(output_of(petal({"history"})), HasSubstr(payment.txid().hex() + "  last seen 2"));

    server.update([&](Chain& served) { served.mine({payment}); });
    ASSERT_TRUE(follower.wait_for_output(R"("scanned_height":11)", patience));
    Json confirmed = query({"history"}).back();
    confirmed["event"] = "transaction";
    const BlockHash replaced = server.chain().tip();
    server.update([](Chain& served) {
        served.rewind(10);
        served.mine_empty(2);
    });
    ASSERT_TRUE(follower.wait_for_output(R"("scanned_height":12)", patience));

    follower.signal(SIGINT);
    const ProcessResult result = follower.wait(patience);
    const std::string lines = output_of(result);
    EXPECT_EQ(events_named(lines, "peer_connected").at(0)["peer"], server.endpoint().text());
    EXPECT_THAT(events_named(lines, "transaction"), testing::Contains(confirmed));
    EXPECT_EQ(events_named(lines, "reorg").at(0), (Json{{"event", "reorg"},
                                                        {"fork_height", 10},
                                                        {"old_height", 11},
                                                        {"old_hash", replaced.hex()},
                                                        {"undone", Json::array({payment.txid().hex()})}}));
    EXPECT_THAT(result.err, HasSubstr("Reorg: blocks 11 to 11"));
}

TEST_F(WalletCommands, FollowingUntilTheTimeoutSucceeds) {
    output_of(init({descriptor}));
    sync();
    const Server server = must(Server::start(chain));
    EXPECT_THAT(output_of(petal(sync_with(server) + Words{"--follow", "--timeout", "3"})),
                HasSubstr("Synced to height 10\n"));
}

TEST_F(WalletCommands, TheDemoFollowsATestNetwork) {
    const auto now = static_cast<std::uint32_t>(std::time(nullptr));
    chain.mine({}, loopback::anyone_script(), now);
    Server server = must(Server::start(chain));
    Process demo(
        {PETAL_COMMAND, "demo", "--network", "regtest", "--connect", server.endpoint().text(), "--json"});
    ASSERT_TRUE(demo.wait_for_output(R"("event":"synced")", patience));
    const std::string lines = demo.out();
    const std::string given = Json::parse(lines.substr(0, lines.find('\n')))["address"];

    const Transaction payment = loopback::payment(must(decode_address(given, network.addresses)), 5000, 2);
    server.update([&](Chain& served) { served.mine({payment}, loopback::anyone_script(), now + 1); });
    ASSERT_TRUE(demo.wait_for_output(payment.txid().hex(), patience));
    demo.signal(SIGTERM);
    const ProcessResult result = demo.wait(patience);
    EXPECT_EQ(events_named(output_of(result), "transaction").at(0)["amount"], 5000);
    EXPECT_THAT(result.err, HasSubstr("discarded"));
    EXPECT_THAT(result.err, HasSubstr("chooses the privacy setting balanced"));
}

TEST_F(WalletCommands, TheExampleRestoresAWalletAndASecondRunGoesOnFromThere) {
    const Server server = must(Server::start(chain));
    const auto example = [&](const std::string& path, const std::string& birthday) {
        return output_of(
            run({PETAL_EXAMPLE, path, "regtest", descriptor, birthday, server.endpoint().text()}));
    };
    const std::string out = example(wallet, "0");
    EXPECT_THAT(out, HasSubstr(funding.txid().hex() + " 150000001\n"));
    EXPECT_THAT(out, testing::EndsWith("balance: 99999001 satoshis\n"));
    EXPECT_EQ(example(wallet, "0"), "balance: 99999001 satoshis\n");

    const TempDirectory born_later;
    EXPECT_THAT(example(born_later.path(), std::to_string(chain.height())),
                testing::Not(HasSubstr(funding.txid().hex())));
}

/// What one script did, read from whole blocks with no filter.
struct NaiveReading {
    std::map<std::string, std::pair<Height, Amount>> history;
    std::map<OutPoint, Amount> coins;
    int spends = 0;
};

std::map<Bytes, NaiveReading> read_naively(const std::vector<Block>& blocks) {
    std::map<Bytes, NaiveReading> readings;
    std::map<OutPoint, TxOutput> outputs;
    for (Height height = 1; height < std::ssize(blocks); ++height) {
        for (const Transaction& tx : blocks[height].transactions) {
            const auto note = [&](const Bytes& script, Amount change) -> NaiveReading& {
                auto& entry = readings[script].history[tx.txid().hex()];
                entry = {height, entry.second + change};
                return readings[script];
            };
            for (const TxInput& input : tx.inputs()) {
                if (tx.is_coinbase()) break;
                const TxOutput& spent = outputs.at(input.previous);
                NaiveReading& reading = note(spent.script, -spent.value);
                reading.coins.erase(input.previous);
                ++reading.spends;
            }
            for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
                const TxOutput& output = outputs[{tx.txid(), index}] = tx.outputs()[index];
                note(output.script, output.value).coins[{tx.txid(), index}] = output.value;
            }
        }
    }
    return readings;
}

TEST_F(WalletCommands, RealTestnetBlocksRestoreTheirBusiestAddress) {
    PETAL_REQUIRE_DATA();
    const Network testnet = must(Network::named("testnet3"));
    const std::vector<Block> blocks = read_blocks(data_path("blocks/testnet3-0-4000.dat"));
    chain = Chain(testnet);
    for (std::size_t height = 1; height < blocks.size(); ++height) must(chain.add(blocks[height]));

    std::string busiest;
    NaiveReading expected;
    for (const auto& [paid, reading] : read_naively(blocks)) {
        const std::optional<std::string> text = encode_address(paid, testnet.addresses);
        if (!text || reading.spends == 0 || reading.coins.empty()) continue;
        if (reading.history.size() > expected.history.size())
            std::tie(busiest, expected) = std::tie(*text, reading);
    }
    ASSERT_GE(expected.history.size(), 3);

    output_of(petal({"init", "--network", "testnet3", "--privacy", "balanced", busiest}));
    EXPECT_EQ(sync({"--until", "4000"})["scanned_height"], 4000);
    NaiveReading restored;
    for (const Json& entry : query({"history"})) {
        restored.history[entry["txid"]] = {entry["height"].get<Height>(), entry["amount"].get<Amount>()};
    }
    Amount total = 0;
    for (const Json& coin : query({"utxos", "--all"})) {
        restored.coins[{must(Txid::from_hex(coin["txid"].get<std::string>())), coin["vout"]}] = coin["value"];
        total += coin["value"].get<Amount>();
        EXPECT_EQ(coin["address"], busiest);
    }
    EXPECT_EQ(restored.history, expected.history);
    EXPECT_EQ(restored.coins, expected.coins);
    const Json balance = query({"balance"});
    EXPECT_EQ(balance["confirmed"].get<Amount>() + balance["immature"].get<Amount>(), total);
    EXPECT_EQ(balance["complete"], false);
}

}  // namespace
}  // namespace petal::test
