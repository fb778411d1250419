// Networks, checkpoints and anchors, and the rules against the public networks' real headers.
#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "chain/anchors.hpp"
#include "unit/chain/miner.hpp"

namespace petal::chain {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

/// Blocks 0 to 4 of a regtest chain, as litecoind 0.21.2.1 mined them.
constexpr std::array<std::string_view, 5> litecoin_headers{
    "010000000000000000000000000000000000000000000000000000000000000000000000d9ced4ed1130f7b7faad9be25323ffaf"
    "a33232a17c3edf6cfd97bee6bafbdd97dae5494dffff7f2000000000",
    "00000020f916c456fc51df627885d7d674ed02dc88a225adb3f02ad13eb4938ff32708538e9e9dc4c408a82e4b3d56fb11f4be19"
    "1742eeed45df67556f249c5557ef0af5f3b0386bffff7f2000000000",
    "00000020a93b21974870165bf336fa0332cb1f6f7ac76905b23902113d7de0bb81423169f0fe7265d8c5559ef3d053aab27bb0d7"
    "ce3f8b9bba106e8bd5472dfec5452f25f4b0386bffff7f2000000000",
    "00000020cc1afe9e1c8668c6b6d952e50eaa16821398a2abff9ba160dd2d5a35ca6de339cb5ccd761602b7c18c957ed66137b428"
    "66dc74ad3efb7d9f063153d0190f7bc5f4b0386bffff7f2002000000",
    "00000020df8e3b042285d7e1dd155cef5ca5fb1162c2e433b6e292f0f3114743be2b55f13f86784a7d2970d484f96608eb9ab8cf"
    "9e321ea01346dde3bd97a83f798481a5f5b0386bffff7f2003000000",
};

Anchor anchor_at(Height height, const BlockHeader& header, const ChainWork& work = {}) {
    return {height, header.hash(), header.time, header.bits, work};
}

BlockHeader bitcoin_genesis(
    std::uint32_t time, std::uint32_t bits, std::uint32_t nonce,
    std::string_view root = "4a5e1e4baab89f3a32518a88c31bc87f618f76673e2cc77ab2127b7afdeda33b") {
    return {1, {}, must(from_display_hex(root)), time, bits, nonce};
}

TEST(Network, BuiltInsAreValidAndStartAtTheirGenesis) {
    const std::map<std::string, BlockHeader> genesis{
        {"mainnet", bitcoin_genesis(1231006505, 0x1d00ffff, 2083236893)},
        {"testnet3", bitcoin_genesis(1296688602, 0x1d00ffff, 414098458)},
        {"testnet4", bitcoin_genesis(1714777860, 0x1d00ffff, 393743547,
                                     "7aa0a7ae1e223414cb807e40cd57e667b718e42aaf9306db9102fe28912b7b4e")},
        {"signet", bitcoin_genesis(1598918400, 0x1e0377ae, 52613770)},
        {"regtest", bitcoin_genesis(1296688602, 0x207fffff, 2)},
        {"litecoin-regtest", must(BlockHeader::decode(test::hex(litecoin_headers[0])))},
        {"litecoin-mainnet",
         bitcoin_genesis(1317972665, 0x1e0ffff0, 2084524493,
                         "97ddfbbae6be97fd6cdf3e7ca13232a3afff2353e29badfab7f73011edd4ced9")},
        {"bch-mainnet", bitcoin_genesis(1231006505, 0x1d00ffff, 2083236893)},
        {"bch-testnet4", bitcoin_genesis(1597811185, 0x1d00ffff, 114152193)},
        {"bch-regtest", bitcoin_genesis(1296688602, 0x207fffff, 2)},
    };
    ASSERT_EQ(Network::built_in().size(), genesis.size());
    for (const auto& [name, header] : genesis) {
        const Network network = named(name);
        EXPECT_EQ(error_of(network.validate()), "no error");
        EXPECT_EQ(network.anchors.front(), anchor_at(0, header, Target(header.bits).work())) << name;
        EXPECT_EQ(must(network.parse_checkpoint(checkpoint(0, header))).hash, header.hash());
        if (network.pow.work_hash) continue;
        for (const Anchor& anchor : network.anchors) {
            EXPECT_TRUE(Target(anchor.bits).is_met_by(anchor.hash.bytes)) << name << " " << anchor.height;
        }
    }
    EXPECT_THAT(error_of(Network::named("main\x1b")),
                HasSubstr("'main\\x1b'; choose one of mainnet, testnet3"));
}

TEST(Network, LitecoinHeadersAreJudgedByScrypt) {
    const Network litecoin = named("litecoin-regtest");
    const Network bitcoin = named("regtest");
    HeaderCursor cursor(litecoin, litecoin.anchors.front());
    int failing_sha256 = 0;
    for (const std::string_view text : std::span(litecoin_headers).subspan(1)) {
        const BlockHeader header = must(BlockHeader::decode(test::hex(text)));
        EXPECT_THAT(error_of(step(cursor, solved(litecoin, header, false))), HasSubstr("proof-of-work"));
        must(step(cursor, header));
        failing_sha256 += meets_target(bitcoin, header) ? 0 : 1;
    }
    EXPECT_GT(failing_sha256, 0);
    EXPECT_EQ(cursor.hash().hex(), "64980d544da9ae447a6fbc976e145df1a5d2372f0b2bf2c62fdde029973ede15");
    EXPECT_EQ(cursor.work(), work_of("a"));
}

TEST(Network, ValidateNamesTheFault) {
    const std::vector<std::pair<std::string, void (*)(Network&)>> faults{
        {"name", [](Network& n) { n.name = "two words"; }},
        {"ticker", [](Network& n) { n.ticker.clear(); }},
        {"port", [](Network& n) { n.port = 0; }},
        {"DNS seed", [](Network& n) { n.dns_seeds[0].host = "seed:53"; }},
        {"limit_bits", [](Network& n) { n.pow.limit_bits = 0x1d80ffff; }},
        {"spacing_seconds", [](Network& n) { n.pow.spacing_seconds = 0; }},
        {"retarget_period", [](Network& n) { n.pow.retarget_period = -1; }},
        {"2^32 seconds", [](Network& n) { n.pow.spacing_seconds = 1 << 30; }},
        {"max_tip_age", [](Network& n) { n.max_tip_age = std::chrono::seconds(-1); }},
        {"max_money", [](Network& n) { n.max_money = 0; }},
        {"coinbase_maturity", [](Network& n) { n.coinbase_maturity = -1; }},
        {"p2sh_prefixes", [](Network& n) { n.addresses.p2sh_prefixes.clear(); }},
        {"p2pkh_prefix", [](Network& n) { n.addresses.p2pkh_prefix = 5; }},
        {"bech32_prefix", [](Network& n) { n.addresses.bech32_prefix = "BC"; }},
        {"cashaddr_prefix", [](Network& n) { n.addresses.cashaddr_prefix = "cash:"; }},
        {"coin_type", [](Network& n) { n.addresses.coin_type = 0x80000091; }},
        {"empty without segwit", [](Network& n) { n.payments.segwit = false; }},
        {"fork_id", [](Network& n) { n.payments.fork_id = 0; }},
        {"first_token_height", [](Network& n) { n.payments.first_token_height = -1; }},
        {"peg_out_maturity", [](Network& n) { n.payments.peg_out_maturity = -1; }},
        {"key prefixes", [](Network& n) { n.addresses.extended_public_prefix = 0x0488ade4; }},
        {"max_held_bytes", [](Network& n) { n.protocol.max_held_bytes = 59; }},
        {"eras must ascend",
         [](Network& n) {
             n.pow.eras = {{900'000, WindowRule{}}, {900'000, WindowRule{}}};
         }},
        {"before genesis",
         [](Network& n) {
             n.pow.eras = {{146, WindowRule{}}};
         }},
        {"must come first",
         [](Network& n) {
             n.pow.eras = {{900'000, WindowRule{}}, {950'000, EmergencyRule{}}};
         }},
        {"3 to 10000 blocks",
         [](Network& n) {
             n.pow.eras = {{900'000, WindowRule{2}}};
         }},
        {"reference_bits",
         [](Network& n) {
             n.pow.eras = {{900'000, AsertRule{}}};
         }},
        {"half_life_seconds",
         [](Network& n) {
             n.pow.eras = {{900'000, AsertRule{0x1d00ffff, 0, 0}}};
         }},
        {"needs a function",
         [](Network& n) {
             n.pow.eras = {{900'000, OwnRule{}}};
         }},
        {"anchor 878976: targets above",
         [](Network& n) {
             n.pow.eras = {{879'000, WindowRule{}}};
         }},
        {"one below a multiple", [](Network& n) { n.pow.whole_period = true; }},
        {"genesis", [](Network& n) { n.anchors.clear(); }},
        {"genesis", [](Network& n) { n.anchors.erase(n.anchors.begin()); }},
        {"multiple of 2016", [](Network& n) { ++n.anchors[1].height; }},
        {"within the network's limit", [](Network& n) { n.anchors[1].bits = 0x1d010000; }},
        {"ascend", [](Network& n) { std::swap(n.anchors[1], n.anchors[2]); }},
        {"negative height",
         [](Network& n) {
             n.known_blocks.push_back({-1, {}});
         }},
        {"two different blocks",
         [](Network& n) {
             n.known_blocks.push_back({50400, {}});
         }},
    };
    for (const auto& [expected, spoil] : faults) {
        Network network = named("mainnet");
        spoil(network);
        EXPECT_THAT(error_of(network.validate()), HasSubstr(expected));
    }
}

TEST(ChainWork, ReadsHexAndOrdersNumerically) {
    EXPECT_EQ(work_of("0xAbC").hex(), std::string(61, '0') + "abc");
    EXPECT_LT(work_of("ff"), work_of("100"));
    for (const std::string& bad :
         {std::string(), std::string("0x"), std::string("-1"), std::string(65, '1')}) {
        EXPECT_THAT(error_of(ChainWork::from_hex(bad)), HasSubstr("1 to 64 hex digits")) << bad;
    }
}

TEST(Checkpoint, IsCheckedAgainstTheNetwork) {
    Network network = easy_network();
    const BlockHeader header = solved(network, {4, BlockHash{{7}}, {}, 123, easy_start_bits, 0});
    const auto refusal = [&](const std::string& text) { return error_of(network.parse_checkpoint(text)); };

    EXPECT_EQ(must(network.parse_checkpoint(checkpoint(40, header, "0x1f") + "\n")),
              anchor_at(40, header, work_of("1f")));
    EXPECT_EQ(refusal(checkpoint(40, header, "0")), "no error");
    EXPECT_EQ(refusal(checkpoint(40, header, std::string(64, 'f'))), "no error");

    EXPECT_THAT(refusal(""), HasSubstr("HEIGHT:HEADERHEX:WORKHEX"));
    EXPECT_THAT(refusal(checkpoint(40, header, "1:2")), HasSubstr("HEIGHT:HEADERHEX:WORKHEX"));
    EXPECT_THAT(refusal("40:abcd:1"), HasSubstr("160 hex digits"));
    EXPECT_THAT(refusal(checkpoint(40, header, "")), HasSubstr("chain work"));
    for (const std::int64_t height : {-20LL, 2'147'483'640LL, 1LL << 40}) {
        EXPECT_THAT(refusal(checkpoint(height, header)), HasSubstr("from 0 to"));
    }
    EXPECT_THAT(refusal(checkpoint(47, header)), HasSubstr("multiple of 20, such as 40"));
    EXPECT_THAT(refusal(checkpoint(40, solved(network, header, false))), HasSubstr("its own target"));
    EXPECT_THAT(refusal(checkpoint(0, header)), HasSubstr("contradicts block 0"));
    for (const BlockRef& known : {BlockRef{40, BlockHash{{9}}}, {39, BlockHash{{9}}}, {60, header.hash()}}) {
        network.known_blocks = {known};
        EXPECT_THAT(refusal(checkpoint(40, header)),
                    HasSubstr(fmt::format("contradicts block {}", known.height)));
    }
    network.known_blocks = {{39, header.previous}, {40, header.hash()}};
    EXPECT_EQ(refusal(checkpoint(40, header)), "no error");

    network = named("regtest");
    EXPECT_THAT(refusal(checkpoint(47, header)), HasSubstr("never change"));
    EXPECT_EQ(refusal(checkpoint(47, solved(network, {4, BlockHash{{7}}, {}, 1, easy_limit, 0}))),
              "no error");
}

TEST(AnchorBefore, IsSafelyBeforeTheBirthday) {
    Network network = named("mainnet");
    const auto height_for = [&](const std::optional<Birthday>& day) {
        return anchor_before(network, day).height;
    };
    const UnixTime safe = UnixTime(std::chrono::seconds(1294031411)) + std::chrono::days(14);

    EXPECT_EQ(height_for(std::nullopt), 0);
    EXPECT_EQ(height_for(Height{0}), 0);
    EXPECT_EQ(height_for(Height{100'799}), 50'400);
    EXPECT_EQ(height_for(Height{100'800}), 100'800);
    EXPECT_EQ(height_for(Height{2'000'000}), 878'976);
    EXPECT_EQ(height_for(UnixTime{}), 0);
    EXPECT_EQ(height_for(safe), 100'800);
    EXPECT_EQ(height_for(safe - std::chrono::seconds(1)), 50'400);
    network.anchors[5].time = 1;
    EXPECT_EQ(height_for(safe), 100'800);
}

std::vector<BlockHeader> real_headers(std::string_view name) {
    return test::read_headers(test::data_path(fmt::format("headers/{}.bin", name)));
}

TEST(RealHeaders, EveryFileIsAcceptedAndAddsUpToTheAnchors) {
    PETAL_REQUIRE_DATA();
    int files = 0;
    int anchors_reached = 0;
    for (const auto& file : std::filesystem::directory_iterator(test::data_path("headers"))) {
        if (file.path().extension() != ".bin") continue;
        const std::string name = file.path().stem();
        SCOPED_TRACE(name);
        const Network network = named(name.substr(0, name.find('-')));
        Height height = std::stoi(name.substr(name.find('-') + 1));

        std::optional<HeaderCursor> cursor;
        bool work_known = false;
        for (const BlockHeader& header : real_headers(name)) {
            const Anchor& anchor = anchor_before(network, height);
            if (cursor) {
                ASSERT_EQ(error_of(step(*cursor, header)), "no error");
            } else {
                ASSERT_TRUE(meets_target(network, header));
                if (opens_period(network.pow, height)) {
                    work_known = anchor.height == height;
                    const std::string work = work_known ? anchor.work.hex() : "0";
                    cursor.emplace(network, must(network.parse_checkpoint(checkpoint(height, header, work))));
                }
            }
            if (anchor.height == height && work_known) {
                EXPECT_EQ(anchor_at(height, header, cursor->work()), anchor);
                ++anchors_reached;
            }
            ++height;
        }
        ASSERT_TRUE(cursor);
        EXPECT_EQ(cursor->height(), std::stoi(name.substr(name.rfind('-') + 1)));
        ++files;
    }
    EXPECT_EQ(files, 11);
    EXPECT_EQ(anchors_reached, 8);  // Four genesis blocks, and mainnet's 151200 to 302400.
}

TEST(RealHeaders, Testnet4RetargetsOnlyByBip94) {
    PETAL_REQUIRE_DATA();
    Network network = named("testnet4");
    const BlockHeader first = real_headers("testnet4-143136-143136").front();
    const std::vector<BlockHeader> around = real_headers("testnet4-145145-145160");
    EXPECT_EQ(retarget(network.pow, first.bits, first.time, around[6].time), around[7].bits);

    network.pow.bip94 = false;
    const std::vector<BlockHeader> headers = real_headers("testnet4-40310-42346");
    HeaderCursor cursor(network, anchor_at(40320, headers[10]));
    for (const BlockHeader& header : std::span(headers).subspan(11, 2015)) must(step(cursor, header));
    EXPECT_THAT(error_of(step(cursor, headers[2026])), HasSubstr("has bits 1949d95f"));
}

TEST(RealHeaders, AStaleBlockIsValidAndTheForkOfJuly2015IsNot) {
    PETAL_REQUIRE_DATA();
    Network network = named("mainnet");
    const std::vector<BlockHeader> best = real_headers("mainnet-822528-830592");
    HeaderCursor cursor(network, anchor_at(822528, best[0]));
    for (const BlockHeader& header : std::span(best).subspan(1, 697)) must(step(cursor, header));
    HeaderCursor loser = cursor;
    must(step(loser, real_headers("stale/mainnet-823226-823226").front()));
    must(step(cursor, best[698]));
    EXPECT_NE(loser.hash(), cursor.hash());
    EXPECT_EQ(loser.work(), cursor.work());
    EXPECT_THAT(error_of(step(loser, best[699])), HasSubstr("does not follow"));

    const std::vector<BlockHeader> fork = real_headers("stale/mainnet-363731-363736");
    HeaderCursor parent(network, {363730, fork[0].previous, fork[0].time, fork[0].bits, {}});
    EXPECT_THAT(error_of(step(parent, fork[0])), HasSubstr("version 2, where at least 3"));
    network.version_floors.clear();
    for (const BlockHeader& header : fork) EXPECT_EQ(error_of(step(parent, header)), "no error");
}

TEST(RealHeaders, EveryMainnetRetargetAndItsWorkIsReproduced) {
    PETAL_REQUIRE_DATA();
    const Network network = named("mainnet");
    std::ifstream csv(test::data_path("headers/mainnet-retargets.csv"));
    std::string line;
    std::getline(csv, line);
    Height height_below = 0;
    ChainWork work_below = network.anchors.front().work;
    int rows = 0;
    int sums = 0;
    int anchors = 0;
    for (; std::getline(csv, line); ++rows) {
        SCOPED_TRACE(line);
        std::replace(line.begin(), line.end(), ',', ' ');
        Height height = 0;
        std::uint32_t first_time = 0, last_time = 0, old_bits = 0, new_bits = 0;
        std::string work;
        std::istringstream(line) >> height >> first_time >> last_time >> std::hex >> old_bits >> new_bits >>
            work;
        EXPECT_EQ(retarget(network.pow, old_bits, first_time, last_time), new_bits);

        if (height == height_below + 2016) {
            const ChainWork each = Target(old_bits).work();
            for (int i = 0; i < 2015; ++i) work_below = add_work(work_below, each).value();
            EXPECT_EQ(add_work(work_below, Target(new_bits).work()), work_of(work));
            ++sums;
        }
        if (const Anchor& anchor = anchor_before(network, height); anchor.height == height) {
            EXPECT_EQ(anchor.work, work_of(work));
            EXPECT_EQ(anchor.bits, new_bits);
            ++anchors;
        }
        height_below = height;
        work_below = work_of(work);
    }
    EXPECT_EQ(rows, 380);
    EXPECT_GT(sums, 300);
    EXPECT_GT(anchors, 10);
}

}  // namespace
}  // namespace petal::chain
