// The rules beyond Bitcoin's: on made-up chains, and against the real data of the chains that have them.
#include "chain/difficulty.hpp"

#include <fstream>
#include <random>
#include <sstream>

#include <boost/multiprecision/cpp_int.hpp>

#include "chain/anchors.hpp"
#include "unit/chain/miner.hpp"

namespace petal::chain {
namespace {

using boost::multiprecision::uint512_t;
using test::error_of;
using test::must;
using testing::HasSubstr;

constexpr std::uint32_t start_bits = 0x1c080000;

/// Bitcoin's spacing, period and limit, from a made-up genesis block.
class Eras : public testing::Test {
protected:
    void start(std::vector<DifficultyEra> eras = {}) {
        network.pow.eras = std::move(eras);
        network.anchors = {{0, BlockHash{{1}}, easy_start_time, start_bits, {}}};
        must(network.validate());
        cursor = HeaderCursor(network, network.anchors.front());
    }

    void mine(int blocks, std::int64_t seconds_apart = 600) {
        for (int i = 0; i < blocks; ++i) must(step(cursor, draft(cursor, seconds_apart)));
    }

    [[nodiscard]] std::uint32_t next_bits(std::int64_t seconds_later = 600) const {
        return draft(cursor, seconds_later).bits;
    }

    Network network = without_mining(named("mainnet"));
    HeaderCursor cursor{network, network.anchors.front()};
};

TEST(Target, WorkAndItsSumsEqualPlainArithmetic) {
    std::mt19937 random(1);
    const auto plain = [](const ChainWork& work) { return uint512_t("0x" + work.hex()); };
    for (int i = 0; i < 3'000; ++i) {
        const auto size = static_cast<std::uint32_t>(3 + random() % 30);
        const auto mantissa =
            static_cast<std::uint32_t>(i % 3 == 0 ? 1U << random() % 23 : 1 + random() % 0x7fffff);
        const uint512_t expected = (uint512_t(1) << 256) / ((uint512_t(mantissa) << 8 * (size - 3)) + 1);
        const ChainWork work = Target(size << 24 | mantissa).work();
        ASSERT_EQ(plain(work), expected) << std::hex << size << " " << mantissa;
        const ChainWork ones = work_of(std::string(1 + random() % 63, 'f'));
        ASSERT_EQ(plain(add_work(work, ones).value()), expected + plain(ones));
        ASSERT_EQ(plain(add_work(ones, ones).value()), 2 * plain(ones));
    }
}

TEST_F(Eras, AnEmergencyEasesTheTargetByAQuarterAfterTwelveHours) {
    start({{30, EmergencyRule{}}});
    mine(28, 7'200);
    EXPECT_EQ(next_bits(), start_bits) << "not before the era";
    mine(1, 7'200);
    EXPECT_EQ(next_bits(), 0x1c0a0000U);
    mine(1, 7'200);
    EXPECT_EQ(next_bits(), 0x1c0c8000U);
    mine(20, 7'200);
    EXPECT_EQ(next_bits(), network.pow.limit_bits);

    start({{30, EmergencyRule{}}});
    mine(40, 7'199);
    EXPECT_EQ(next_bits(), start_bits);
    mine(5, 100'000);
    EXPECT_EQ(next_bits(), start_bits) << "the median has not yet felt it";
}

TEST_F(Eras, ARetargetOverridesAnEmergencyAndStartsFromTheEasedTarget) {
    network.pow.retarget_period = 20;
    network.pow.spacing_seconds = 13'680;  // Twice the pace below, over the 19 gaps that are measured.
    start({{19, EmergencyRule{}}});
    mine(19, 7'200);
    EXPECT_EQ(next_bits(), 0x1c050000U);
}

TEST_F(Eras, AWindowFollowsTheRateWithinAFactorOfTwo) {
    const auto bits_at_pace = [&](std::int64_t seconds) {
        start({{150, WindowRule{}}});
        mine(149, seconds);
        return next_bits();
    };
    EXPECT_EQ(bits_at_pace(100), 0x1c040000U);
    EXPECT_EQ(bits_at_pace(300), 0x1c040000U);
    EXPECT_EQ(bits_at_pace(450), 0x1c060000U);
    EXPECT_EQ(bits_at_pace(1'200), 0x1c100000U);
    EXPECT_EQ(bits_at_pace(5'000), 0x1c100000U);
    EXPECT_EQ(bits_at_pace(600), start_bits);
    mine(1, 100'000);
    EXPECT_EQ(next_bits(), start_bits) << "one false time should not count";
}

TEST_F(Eras, AWindowBreaksTiesInTimeAsBitcoinCashNodeDoes) {
    // Which of three blocks its sorting network leaves in the middle, for their times 000, 001, ... 222.
    constexpr std::string_view middles = "111211221100111021120110111";
    const DifficultyEra era{10, WindowRule{3}};
    for (std::uint32_t times = 0; times < middles.size(); ++times) {
        std::vector<PastBlock> past(3);
        for (const std::uint32_t place : {9U, 3U, 1U}) {
            past.push_back({1'800 + times / place % 3, 0, work_of(fmt::format("{}0000000000", past.size()))});
        }
        const PastBlock& middle = past.at(3 + middles[times] - '0');
        EXPECT_EQ(era_bits(network.pow, era, 10, 0, past),
                  bits_for_rate(network.pow, {}, middle.work, middle.time))
            << times;
    }
}

TEST_F(Eras, AsertDoublesTheTargetForEachHalfLifeBehindSchedule) {
    const AsertRule rule{start_bits, easy_start_time + 8 * 600, 3'600};
    start({{10, rule}});
    mine(20);
    EXPECT_EQ(next_bits(), start_bits);
    mine(1, 600 + 3'600);
    EXPECT_EQ(next_bits(), 0x1c100000U);
    mine(24, 300);
    EXPECT_EQ(next_bits(), 0x1c040000U);
    mine(1, 100'000);
    EXPECT_EQ(next_bits(), network.pow.limit_bits);

    network.pow.spacing_seconds = std::numeric_limits<std::int32_t>::max();
    EXPECT_EQ(asert_bits(network.pow, rule, max_anchor_height, 0), 0x01010000U) << "a target is never 0";
}

TEST_F(Eras, BitcoinCashsTestnetExcusesLateBlocksInEveryEra) {
    network = without_mining(named("bch-testnet4"));
    const std::uint32_t limit = network.pow.limit_bits;
    cursor = HeaderCursor(network, {2'016, BlockHash{{1}}, easy_start_time, start_bits, {}});
    mine(983, 300);
    EXPECT_EQ(std::pair(next_bits(1'200), next_bits(1'201)), std::pair(start_bits, limit));
    mine(1, 300);
    EXPECT_EQ(std::pair(next_bits(1'200), next_bits(1'201)), std::pair(0x1c040000U, limit));

    // Eight hours ahead of the schedule.
    cursor = HeaderCursor(network, {17'843, BlockHash{{1}}, 1605451779 + 1'000 * 600 - 8 * 3'600, limit, {}});
    EXPECT_EQ(std::pair(next_bits(1'200), next_bits(1'201)), std::pair(0x1c00ffffU, limit));
    mine(1, 600 + 3'600);
    EXPECT_EQ(next_bits(), 0x1c01fffeU) << "an excused block should leave no trace but its time";
}

TEST_F(Eras, AWholePeriodIsTimedFromTheBlockBeforeItExceptTheFirst) {
    network.pow.retarget_period = 20;
    network.pow.whole_period = true;
    start();
    mine(18);
    mine(1, 1'200);
    EXPECT_EQ(next_bits(), start_bits);
    mine(1, 12'600);
    mine(19);
    EXPECT_EQ(next_bits(), 0x1c100000U);
}

TEST_F(Eras, ACheckpointThatClosesAPeriodBringsTheNextHeader) {
    network = easy_network();
    network.pow.whole_period = true;
    const BlockHeader last = solved(network, {4, BlockHash{{7}}, {}, easy_start_time, easy_start_bits, 0});
    const BlockHeader next = solved(network, {4, last.hash(), {}, last.time + 12'600, 0x20020000, 0});
    const auto parse = [&](Height height, const BlockHeader& second) {
        return network.parse_checkpoint(
            fmt::format("{}:{}{}:9", height, to_hex(last.encode()), to_hex(second.encode())));
    };
    EXPECT_THAT(error_of(parse(40, next)), HasSubstr("one below a multiple of 20, such as 39"));
    EXPECT_THAT(error_of(parse(18, next)), HasSubstr("such as 0"));
    EXPECT_THAT(error_of(parse(39, last)), HasSubstr("does not follow the first"));
    EXPECT_THAT(error_of(parse(39, solved(network, next, false))), HasSubstr("its own target"));
    EXPECT_THAT(error_of(network.parse_checkpoint(checkpoint(39, last))), HasSubstr("320 hex digits"));

    cursor = HeaderCursor(network, must(parse(39, next)));
    BlockHeader easier = next;
    ++easier.bits;
    EXPECT_THAT(error_of(step(cursor, solved(network, easier))), HasSubstr("20020000 are required"));
    must(step(cursor, next));
    for (int i = 0; i < 19; ++i) must(step(cursor, solved(network, draft(cursor, 600))));
    EXPECT_EQ(next_bits(), 0x20040000U);

    network.known_blocks = {{40, BlockHash{{9}}}};
    EXPECT_THAT(error_of(parse(39, next)), HasSubstr("contradicts block 40"));
}

TEST_F(Eras, AnAnchorIsUsableExactlyIfItsCursorJudgesAsOneFromGenesisDoes) {
    network.pow.retarget_period = 40;
    network.pow.spacing_seconds = 6'000;
    start({{90, EmergencyRule{}},
           {150, WindowRule{10}},
           {200, AsertRule{start_bits, easy_start_time + 200 * 6'000}}});
    std::mt19937 random(2);
    std::vector<BlockHeader> headers(1);
    std::vector<Anchor> anchors{network.anchors.front()};
    while (headers.size() < 260) {
        const BlockHeader& header =
            headers.emplace_back(draft(cursor, 3'000 + static_cast<int>(random() % 5'000)));
        must(step(cursor, header));
        anchors.push_back({cursor.height(), cursor.hash(), header.time, header.bits, {}});
    }
    Height best = 0;
    for (const Anchor& anchor : std::span(anchors).first(220)) {
        HeaderCursor later(network, anchor);
        const bool follows =
            std::all_of(headers.begin() + anchor.height + 1, headers.end(),
                        [&](const BlockHeader& header) { return step(later, header).has_value(); });
        if (follows) best = anchor.height;
        EXPECT_EQ(check_anchor(network, anchor).has_value(), follows) << anchor.height;
        EXPECT_EQ(usable_anchor_height(network.pow, anchor.height), best);
    }
}

TEST(Checkpoint, OnBitcoinCashIsRefusedWithAUsableHeight) {
    const Network network = named("bch-mainnet");
    const auto refusal = [&](Height height) {
        return error_of(network.parse_checkpoint(checkpoint(height, {})));
    };
    EXPECT_THAT(refusal(477'793), HasSubstr("multiple of 2016, such as 477792"));
    for (const Height height : {478'559, 479'808, 504'000, 604'800, 661'646}) {
        EXPECT_THAT(refusal(height), HasSubstr("usable height below is 477792"));
    }
    EXPECT_EQ(usable_anchor_height(network.pow, 661'647), 661'647);
    EXPECT_EQ(usable_anchor_height(named("bch-testnet4").pow, 16'843), 2'016);

    Anchor mistyped = network.anchors.back();
    mistyped.height += 200;
    EXPECT_THAT(error_of(check_anchor(network, mistyped)), HasSubstr("do not fit that height and time"));
    EXPECT_THAT(error_of(check_anchor(network, named("mainnet").anchors.back())), HasSubstr("do not fit"));
}

struct HeaderRun {
    Height first = 0;
    std::vector<BlockHeader> headers;
};

/// Every file of one chain's headers, lowest first.
std::vector<HeaderRun> real_runs(const std::string& chain) {
    std::vector<HeaderRun> runs;
    for (const auto& file : std::filesystem::directory_iterator(test::data_path("altchains"))) {
        const std::string name = file.path().filename();
        if (!name.starts_with(chain + "-") || !name.ends_with(".bin")) continue;
        runs.push_back({std::stoi(name.substr(chain.size() + 1)), test::read_headers(file.path())});
    }
    std::sort(runs.begin(), runs.end(),
              [](const HeaderRun& a, const HeaderRun& b) { return a.first < b.first; });
    return runs;
}

/// Each line after the first, ready to be read as numbers.
std::vector<std::istringstream> csv_rows(const std::string& name) {
    std::ifstream file(test::data_path("altchains/" + name));
    std::vector<std::istringstream> rows;
    std::string line;
    for (std::getline(file, line); std::getline(file, line); rows.emplace_back(line)) {
        std::replace(line.begin(), line.end(), ',', ' ');
    }
    return rows;
}

TEST(RealBitcoinCash, EveryRunSinceAsertFollowsFromABuiltInAnchor) {
    PETAL_REQUIRE_DATA();
    const Network network = named("bch-mainnet");
    const std::vector<HeaderRun> runs = real_runs("bch");
    ASSERT_EQ(runs.size(), 8U);
    for (const auto& [first, headers] : std::span(runs).subspan(1)) {
        const Anchor& anchor = anchor_before(network, first);
        EXPECT_EQ(must(network.parse_checkpoint(checkpoint(first, headers.front(), anchor.work.hex()))),
                  anchor);
        HeaderCursor cursor(network, anchor);
        for (const BlockHeader& header : std::span(headers).subspan(1))
            ASSERT_EQ(error_of(step(cursor, header)), "no error");
        EXPECT_EQ(cursor.height(), first + 146);
    }
}

TEST(RealBitcoinCash, TheWindowGivesBlock624015ItsBits) {
    PETAL_REQUIRE_DATA();
    const Network network = named("bch-mainnet");
    const std::vector<BlockHeader> headers = real_runs("bch").front().headers;
    ASSERT_EQ(headers.size(), 148U);
    std::vector<PastBlock> past;
    ChainWork work;
    for (const BlockHeader& header : headers) {
        EXPECT_TRUE(meets_target(network, header));
        work = add_work(work, Target(header.bits).work()).value();
        past.push_back({header.time, header.bits, work});
    }
    past.pop_back();
    EXPECT_EQ(era_bits(network.pow, *era_at(network.pow, 624'015), 624'015, headers.back().time, past),
              headers.back().bits);
}

TEST(RealBitcoinCash, TheForkItsEmergenciesAndTheSwitchToTheWindowAreReproduced) {
    PETAL_REQUIRE_DATA();
    const Network network = without_mining(named("bch-mainnet"));
    const Anchor anchor = anchor_before(named("bch-mainnet"), Height{600'000});
    HeaderCursor cursor(network, anchor);
    std::uint32_t last_bits = anchor.bits;
    int emergencies = 0;
    for (std::istringstream& row : csv_rows("bch-times-bits-477792-504999.csv")) {
        Height height = 0;
        BlockHeader header{4, cursor.hash()};
        row >> height >> header.time >> std::hex >> header.bits;
        if (height == anchor.height) {
            EXPECT_EQ(std::pair(header.time, header.bits), std::pair(anchor.time, anchor.bits));
            continue;
        }
        must(step(cursor, header));
        if (std::exchange(last_bits, header.bits) != header.bits && height < 504'032 && height % 2016 != 0)
            ++emergencies;
        // As bitcoincashj's checkpoint has it.
        if (height == 504'000) {
            EXPECT_EQ(cursor.work(), work_of("7ca07545f4bdf5db5cca43"));
        }
    }
    EXPECT_EQ(cursor.height(), 504'999);
    EXPECT_EQ(emergencies, 43);
}

TEST(RealBitcoinCash, EveryAsertVectorIsReproduced) {
    PETAL_REQUIRE_DATA();
    const ProofOfWork pow = named("bch-mainnet").pow;
    int vectors = 0;
    for (int run = 1; run <= 12; ++run) {
        std::ifstream file(test::data_path(fmt::format("altchains/asert/run{:02}", run)));
        AsertRule rule;
        std::uint64_t reference_height = 0;
        for (std::string line; std::getline(file, line);) {
            const auto value = [&] { return std::stoull(line.substr(line.find(':') + 1), nullptr, 0); };
            if (line.starts_with("##   anchor height")) reference_height = value();
            if (line.starts_with("##   anchor parent"))
                rule.reference_parent_time = static_cast<std::uint32_t>(value());
            if (line.starts_with("##   anchor nBits"))
                rule.reference_bits = static_cast<std::uint32_t>(value());
            std::uint64_t index = 0, parent_height = 0, bits = 0;
            std::int64_t parent_time = 0;
            if (!(std::istringstream(line) >> index >> parent_height >> parent_time >> std::hex >> bits))
                continue;
            const auto blocks = static_cast<std::int64_t>(parent_height + 1 - reference_height);
            ASSERT_EQ(asert_bits(pow, rule, blocks, parent_time), bits) << "run " << run << ": " << line;
            ++vectors;
        }
    }
    EXPECT_EQ(vectors, 14'000);
}

TEST(RealLitecoin, EachPairOfHeadersIsACheckpointThatScryptConfirms) {
    PETAL_REQUIRE_DATA();
    const Network network = named("litecoin-mainnet");
    const std::vector<HeaderRun> pairs = real_runs("ltc");
    ASSERT_EQ(pairs.size(), 4U);
    Anchor anchor;
    for (const auto& [first, headers] : pairs) {
        anchor = must(network.parse_checkpoint(fmt::format("{}:{}{}:{}", first, to_hex(headers[0].encode()),
                                                           to_hex(headers[1].encode()),
                                                           network.anchors.back().work.hex())));
        HeaderCursor cursor(network, anchor);
        EXPECT_THAT(error_of(step(cursor, solved(network, headers[1], false))), HasSubstr("proof-of-work"));
        EXPECT_EQ(error_of(step(cursor, headers[1])), "no error");
        EXPECT_FALSE(Target(headers[1].bits).is_met_by(headers[1].hash().bytes));
    }
    EXPECT_EQ(anchor, network.anchors.back());
}

TEST(RealLitecoin, EveryRetargetIsReproducedAndAddsUpToTheAnchors) {
    PETAL_REQUIRE_DATA();
    const Network network = named("litecoin-mainnet");
    const Network unmined = without_mining(network);
    const auto add_period = [](ChainWork work, std::uint32_t bits) {
        const Target target(bits);
        for (int i = 0; i < 2016; ++i) work = add_work(work, target.work()).value();
        return work;
    };
    ChainWork work = add_period({}, network.anchors.front().bits);
    int rows = 0;
    int anchors = 0;
    for (std::istringstream& row : csv_rows("ltc-retargets.csv")) {
        Height height = 0;
        std::uint32_t first_time = 0, last_time = 0, old_bits = 0, new_bits = 0;
        row >> height >> first_time >> last_time >> std::hex >> old_bits >> new_bits;
        ASSERT_EQ(retarget(network.pow, old_bits, first_time, last_time), new_bits) << height;
        ++rows;
        work = add_period(work, old_bits);
        const Anchor& anchor = anchor_before(network, height);
        if (anchor.height != height - 1) continue;
        EXPECT_EQ(std::tuple(anchor.time, anchor.bits, anchor.work), std::tuple(last_time, new_bits, work));
        ++anchors;

        // The cursor too, over a period of which only the two ends are true.
        HeaderCursor cursor(unmined, {height - 2017, BlockHash{{1}}, first_time, old_bits, {}});
        for (int i = 0; i < 2015; ++i) must(step(cursor, draft(cursor, 1)));
        must(step(cursor, draft(cursor, last_time - cursor.time())));
        EXPECT_EQ(cursor.next_bits(last_time), new_bits);
    }
    EXPECT_EQ(rows, 971);
    EXPECT_EQ(anchors, 19);
}

/// Dash's Dark Gravity Wave, written as an app would write it.
std::uint32_t dark_gravity_wave(Height /*height*/, std::uint32_t /*time*/, std::span<const PastBlock> past) {
    uint512_t mean = 0;
    int count = 0;
    for (auto block = past.rbegin(); block != past.rend(); ++block) {
        const uint512_t target = uint512_t(block->bits & 0x7fffff) << 8 * ((block->bits >> 24) - 3);
        ++count;
        mean = count == 1 ? target : (mean * count + target) / (count + 1);
    }
    const std::int64_t taken =
        std::clamp<std::int64_t>(std::int64_t{past.back().time} - past.front().time, 1'200, 10'800);
    const uint512_t target = std::min<uint512_t>(mean * taken / 3'600, uint512_t(0x0fffff) << 216);
    const auto size = static_cast<std::uint32_t>(msb(target) + 1) / 8 + 1;
    return size << 24 | static_cast<std::uint32_t>(target >> 8 * (size - 3));
}

TEST(RealDash, AnOwnRuleFollowsDarkGravityWave) {
    PETAL_REQUIRE_DATA();
    std::size_t checked = 0;
    for (const HeaderRun& run : real_runs("dash")) {
        // An anchor has no past, so a short era lists the bits of the blocks that fill the first window.
        const auto listed = [&](Height height, std::uint32_t, std::span<const PastBlock>) {
            return run.headers.at(height - run.first).bits;
        };
        Network network = without_mining(named("mainnet"));
        network.pow.limit_bits = 0x1e0fffff;
        network.pow.eras = {{run.first + 1, OwnRule{1, listed}},
                            {run.first + 24, OwnRule{24, dark_gravity_wave}}};
        network.anchors.push_back({run.first, run.headers[1].previous, run.headers[0].time,
                                   run.headers[0].bits, network.minimum_work});
        must(network.validate());

        HeaderCursor cursor(network, network.anchors.back());
        for (std::size_t i = 1; i + 1 < run.headers.size(); ++i) {
            // The next header names this one's X11 hash.
            must(cursor.advance(run.headers[i], run.headers[i + 1].previous, far_future));
            checked += i >= 24 ? 1 : 0;
        }
        BlockHeader last = run.headers.back();
        ++last.bits;
        EXPECT_THAT(error_of(step(cursor, last)),
                    HasSubstr(fmt::format("{:08x} are required", last.bits - 1)));
    }
    EXPECT_EQ(checked, 13'900U);
}

}  // namespace
}  // namespace petal::chain
