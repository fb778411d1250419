#include <random>

#include "unit/chain/miner.hpp"

namespace petal::chain {
namespace {

using test::must;
using testing::HasSubstr;

class Rules : public testing::Test {
protected:
    void mine(int blocks, std::int64_t seconds_apart = 600) {
        for (int i = 0; i < blocks; ++i) must(step(cursor, solved(network, draft(cursor, seconds_apart))));
    }

    /// Why the header is refused as it stands. The cursor stays where it is.
    std::string refusal_of(const BlockHeader& header) {
        HeaderCursor copy = cursor;
        const Result<void> result = step(copy, header);
        if (!result) {
            const bool other_chain = result.error().message.find("known block") != std::string::npos;
            EXPECT_EQ(result.error().code,
                      other_chain ? ErrorCode::wrong_network : ErrorCode::invalid_header);
            EXPECT_EQ(std::tuple(copy.height(), copy.hash(), copy.time(), copy.work(), copy.next_bits(0)),
                      std::tuple(cursor.height(), cursor.hash(), cursor.time(), cursor.work(),
                                 cursor.next_bits(0)));
        }
        return test::error_of(result);
    }

    std::string refusal(const BlockHeader& unsolved) { return refusal_of(solved(network, unsolved)); }

    void start_at(Height height, std::uint32_t bits = easy_start_bits, std::string_view work = "1") {
        cursor = HeaderCursor(network, {height, BlockHash{{1}}, easy_start_time, bits, work_of(work)});
    }

    /// Ends the first period `span` seconds after it began, and gives the next one's bits.
    std::uint32_t bits_after(std::int64_t span, std::uint32_t first_bits = easy_start_bits) {
        start_at(0, first_bits);
        mine(18, 1);
        mine(1, span - 18);
        const std::uint32_t bits = draft(cursor, 1).bits;
        mine(1);
        return bits;
    }

    Network network = easy_network();
    HeaderCursor cursor{network, network.anchors.front()};
};

TEST(Target, ReadsBitsAsBitcoinCoreDoes) {
    for (const std::uint32_t bits : {0x00000000U, 0x00123456U, 0x01003456U, 0x1d000000U, 0x04923456U,
                                     0x21010000U, 0x22000100U, 0x23000001U, 0xff123456U}) {
        EXPECT_FALSE(Target(bits).valid()) << std::hex << bits;
        EXPECT_FALSE(Target(bits).is_met_by({}));
    }
    EXPECT_EQ(Target(0x1d00ffff).work(), work_of("100010001"));
    EXPECT_EQ(Target(0x220000ff).work(), work_of("1"));
    EXPECT_EQ(Target(0x01010000).work(), work_of("8" + std::string(63, '0')));
    EXPECT_TRUE(Target(0x02123456).is_met_by({0x34, 0x12}));
    EXPECT_FALSE(Target(0x02123456).is_met_by({0x35, 0x12}));
}

TEST_F(Rules, AHeaderMustLinkAndMeetItsTarget) {
    BlockHeader header = draft(cursor, 600);
    EXPECT_EQ(refusal(header), "no error");
    EXPECT_THAT(refusal_of(solved(network, header, false)), HasSubstr("proof-of-work"));
    header.previous.bytes[31] ^= 1;
    EXPECT_THAT(refusal(header), HasSubstr("does not follow"));
}

TEST_F(Rules, BitsMustBeExactlyThoseRequired) {
    for (const int blocks : {3, 16}) {  // Within a period, then at its end.
        mine(blocks);
        for (const int change : {-1, 1}) {
            BlockHeader header = draft(cursor, 600);
            header.bits += change;
            EXPECT_THAT(refusal(header), HasSubstr("are required"));
        }
    }
}

TEST_F(Rules, RetargetsScaleClampAndTruncate) {
    EXPECT_EQ(bits_after(12'000), 0x20040000U);
    EXPECT_EQ(bits_after(24'000), 0x20080000U);
    EXPECT_EQ(bits_after(11'400), 0x2003ccccU);
    EXPECT_EQ(bits_after(3'001), 0x20010015U);
    EXPECT_EQ(bits_after(2'999), 0x20010000U);
    EXPECT_EQ(bits_after(47'999), 0x200fffeaU);
    EXPECT_EQ(bits_after(48'001), 0x20100000U);
    EXPECT_EQ(bits_after(48'000, 0x20400000), easy_limit);
    // The mantissa's top bit is the sign, so it stays clear.
    EXPECT_EQ(bits_after(3'000, 0x20020000), 0x20008000U);
    // A period that ends before it began is short, not very long.
    EXPECT_EQ(retarget(network.pow, easy_start_bits, 5'000, 4'999), 0x20010000U);
}

TEST_F(Rules, ALateBlockCarriesTheLimitOnlyUnderTheMinimumDifficultyRule) {
    EXPECT_EQ(draft(cursor, 1'201).bits, easy_start_bits);
    network.pow.minimum_difficulty_rule = true;
    EXPECT_EQ(draft(cursor, 1'200).bits, easy_start_bits);
    BlockHeader late = draft(cursor, 1'201);
    EXPECT_EQ(late.bits, easy_limit);
    late.bits = easy_start_bits;
    EXPECT_THAT(refusal(late), HasSubstr("207fffff are required"));

    mine(5, 1'201);
    EXPECT_EQ(cursor.work(), work_of("49"));  // 0x3f, and 2 for each easy block
    EXPECT_EQ(draft(cursor, -1).bits, easy_start_bits);
    mine(14, 100);
    EXPECT_EQ(draft(cursor, 5'000).bits, draft(cursor, 1).bits);  // Not on a boundary.
}

TEST_F(Rules, AnEasyLastBlockResetsTheDifficultyExceptUnderBip94) {
    network.pow.minimum_difficulty_rule = true;
    EXPECT_EQ(bits_after(12'000), easy_limit);
    network.pow.bip94 = true;
    EXPECT_EQ(bits_after(12'000), easy_start_bits);
}

TEST_F(Rules, Bip94LimitsTheTimeWarpOnBoundariesOnly) {
    mine(19);
    EXPECT_EQ(refusal(draft(cursor, -601)), "no error");
    network.pow.bip94 = true;
    EXPECT_THAT(refusal(draft(cursor, -601)), HasSubstr("BIP94"));
    EXPECT_EQ(refusal(draft(cursor, -600)), "no error");
    mine(1);
    EXPECT_EQ(refusal(draft(cursor, -601)), "no error");
}

TEST_F(Rules, TimeMustPassTheSortedMedianFromGenesisOn) {
    network.pow.retarget_period = 0;
    std::mt19937 random(1);
    std::vector<std::int64_t> times{cursor.time()};
    while (times.size() < 100) {
        std::vector<std::int64_t> last(times.end() - std::min<std::ptrdiff_t>(std::ssize(times), 11),
                                       times.end());
        std::sort(last.begin(), last.end());
        const std::int64_t to_median = last[last.size() / 2] - cursor.time();
        EXPECT_THAT(refusal(draft(cursor, to_median)), HasSubstr("median"));
        EXPECT_EQ(refusal(draft(cursor, to_median + 1)), "no error");
        mine(1, to_median + 1 + static_cast<int>(random() % 5));
        times.push_back(cursor.time());
    }
}

TEST_F(Rules, AboveAnAnchorTheMedianWaitsForElevenTimes) {
    start_at(40);
    mine(9);
    EXPECT_EQ(refusal(draft(cursor, -100'000)), "no error");
    mine(1);
    EXPECT_THAT(refusal(draft(cursor, -3'000)), HasSubstr("median"));
    EXPECT_EQ(refusal(draft(cursor, -2'999)), "no error");
}

TEST_F(Rules, AHeaderFromTheFutureIsExcusedOnlyIfOtherwiseValid) {
    BlockHeader header = solved(network, draft(cursor, 7'201));
    const UnixTime now{std::chrono::seconds(easy_start_time)};
    const Error early = step(cursor, header, now).error();
    EXPECT_EQ(early.code, ErrorCode::timed_out);
    EXPECT_THAT(early.message, HasSubstr("121 minutes ahead of the local clock"));
    EXPECT_EQ(step(cursor, solved(network, header, false), now).error().code, ErrorCode::invalid_header);
    EXPECT_TRUE(step(cursor, header, now + std::chrono::seconds(1)));
}

TEST_F(Rules, VersionsAreSignedAndFloorsStartAtTheirHeight) {
    network.version_floors = {{2, 3}};
    const auto with_version = [&](std::int32_t version) {
        BlockHeader header = draft(cursor, 600);
        header.version = version;
        return refusal(header);
    };
    EXPECT_EQ(with_version(1), "no error");
    mine(1);
    EXPECT_EQ(with_version(3), "no error");
    EXPECT_THAT(with_version(2), HasSubstr("at least 3"));
    EXPECT_THAT(with_version(static_cast<std::int32_t>(0xa0000000)), HasSubstr("version -1610612736"));
}

TEST_F(Rules, AChainMustPassThroughEveryAnchorAndKnownBlock) {
    mine(3);
    network.known_blocks = {{25, BlockHash{{9}}}, {3, cursor.hash()}};
    mine(17);
    network.anchors.push_back({20, cursor.hash(), cursor.time(), 0, cursor.work()});

    start_at(0);
    for (const int blocks : {2, 16, 4}) {
        mine(blocks);
        EXPECT_THAT(refusal(draft(cursor, 601)), HasSubstr("is not the known block"));
        if (cursor.height() < 24) mine(1);
    }
}

TEST_F(Rules, WorkCarriesPast96BitsAndNeverWraps) {
    const auto after_one_block = [&](const std::string& work) {
        start_at(20, easy_limit, work);
        mine(1);
        return cursor.work();
    };
    EXPECT_EQ(after_one_block("7" + std::string(23, 'f')), work_of("8" + std::string(22, '0') + "1"));
    EXPECT_EQ(after_one_block(std::string(24, 'f')), work_of("1" + std::string(23, '0') + "1"));
    EXPECT_GT(cursor.work(), work_of(std::string(24, 'f')));
    EXPECT_EQ(after_one_block(std::string(63, 'f') + "d"), work_of(std::string(64, 'f')));
    EXPECT_THAT(refusal(draft(cursor, 600)), HasSubstr("past 256 bits"));
}

}  // namespace
}  // namespace petal::chain
