#include "petal/bloom_filter.hpp"

#include <cmath>
#include <random>

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "support/data.hpp"
#include "unit/filter/random_bytes.hpp"
#include "unit/filter/reference.hpp"

namespace petal {
namespace {

using test::error_of;
using test::hex;
using test::must;
using testing::HasSubstr;

BloomFilter make_filter(BloomSize size, BloomUpdate update = BloomUpdate::all, std::uint32_t tweak = 7) {
    return must(BloomFilter::create(size, tweak, update));
}

/// Runs of one size, long and short, so that a batch takes each of its paths.
std::vector<Bytes> random_elements(std::mt19937& random) {
    constexpr std::array<std::size_t, 8> run_lengths{1, 2, 31, 32, 65, 256, 257, 300};
    std::vector<Bytes> elements;
    for (int run = 0; run < 3; ++run) {
        const std::size_t size = random() % 16 == 0 ? 520 : random() % 80;
        const std::size_t length = size == 520 ? 2 : run_lengths.at(random() % run_lengths.size());
        for (std::size_t i = 0; i < length; ++i) elements.push_back(random_bytes(random, size));
    }
    return elements;
}

/// Filters made in these tests use one instruction set.
class EachTarget : public testing::TestWithParam<std::int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Bloom, EachTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(EachTarget, AgreesWithTheReference) {
    std::mt19937 random(1);
    constexpr std::array<std::uint32_t, 6> edges{1, 2, 3, 1'024, 35'999, 36'000};
    for (std::uint32_t round = 0; round < 153; ++round) {
        const auto bytes = static_cast<std::uint32_t>(round % 2 == 0 ? edges.at(random() % edges.size())
                                                                     : 1 + random() % 3'000);
        const BloomSize size{bytes, round % 51};
        const auto tweak = static_cast<std::uint32_t>(random());
        SCOPED_TRACE(testing::Message() << "round " << round);
        reference::Filter expected(size, tweak);
        BloomFilter single = make_filter(size, BloomUpdate::all, tweak);
        BloomFilter batch = single;

        // All, half or few of the elements go in.
        const std::vector<Bytes> elements = random_elements(random);
        const std::uint32_t one_in = std::array{1U, 2U, 50U}.at(random() % 3);
        std::vector<ByteView> inserted;
        for (const Bytes& element : elements) {
            if (random() % one_in != 0) continue;
            inserted.emplace_back(element);
            expected.insert(element);
            single.insert(element);
        }
        batch.insert_all(inserted);
        ASSERT_EQ(to_bytes(single.bits()), expected.bits);
        ASSERT_EQ(batch, single);

        const std::vector<std::uint8_t> found =
            single.contains_each(std::vector<ByteView>(elements.begin(), elements.end()));
        ASSERT_EQ(found.size(), elements.size());
        for (std::size_t i = 0; i < elements.size(); ++i) {
            const bool contained = expected.contains(elements[i]);
            ASSERT_EQ(single.contains(elements[i]), contained) << i;
            ASSERT_EQ(found[i], contained ? 1 : 0) << i;
        }

        std::uint32_t bits_set = 0;
        for (const std::uint8_t byte : expected.bits) bits_set += std::popcount(byte);
        ASSERT_EQ(single.bits_set(), bits_set);
    }
}

TEST_P(EachTarget, ConsultsEveryHashFunction) {
    const Bytes element(20, 0xab);
    for (std::uint32_t functions = 1; functions <= BloomFilter::max_hash_functions; ++functions) {
        BloomFilter filter = make_filter({1'000, functions});
        filter.insert(element);
        const std::vector<std::uint32_t> positions = filter.bit_positions(element);
        ASSERT_EQ(positions.size(), functions);
        for (std::uint32_t function = 0; function < functions; ++function) {
            const std::uint32_t bit = positions[function];
            ASSERT_EQ(bit, reference::Filter(filter.size(), filter.tweak()).position(function, element));
            Bytes payload = filter.encode();
            payload[3 + bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
            const BloomFilter lacking = must(BloomFilter::decode(payload));
            ASSERT_FALSE(lacking.contains(element)) << function << " of " << functions;
            ASSERT_EQ(lacking.contains_each(std::vector<ByteView>(32, element)), Bytes(32, 0));
        }
    }
}

TEST(BloomSizing, RoundsAndClampsAsBitcoinCore) {
    EXPECT_EQ(must(BloomSize::for_elements(3, 0.01)), (BloomSize{3, 5}));
    EXPECT_EQ(must(BloomSize::for_elements(1'000, 0.0001)), (BloomSize{2'396, 13}));
    EXPECT_EQ(must(BloomSize::for_elements(100'000, 0.0001)), (BloomSize{36'000, 1}));
    EXPECT_EQ(must(BloomSize::for_elements(200'000, 0.0001)), (BloomSize{36'000, 0}));
    EXPECT_EQ(must(BloomSize::for_elements(1, 0.5)), (BloomSize{0, 0}));
    EXPECT_EQ(must(BloomSize::for_elements(1, 1e-300)), (BloomSize{179, 50}));
    EXPECT_EQ(must(BloomSize::for_elements(UINT64_MAX, 1e-300)), (BloomSize{36'000, 0}));
}

TEST(BloomSizing, RefusesWhatHasNoSize) {
    EXPECT_THAT(error_of(BloomSize::for_elements(0, 0.01)), HasSubstr("at least one element"));
    for (const double rate : {0.0, -0.0, -1.0, 1.0, 2.0, std::nan(""), HUGE_VAL}) {
        EXPECT_THAT(error_of(BloomSize::for_elements(1, rate)), HasSubstr("above 0 and below 1")) << rate;
    }
}

TEST(BloomFilter, RatesPredictTheShareOfFalsePositives) {
    std::mt19937 random(2);
    BloomFilter filter = make_filter(must(BloomSize::for_elements(5'000, 0.02)));
    EXPECT_EQ(filter.rate(), 0);
    EXPECT_EQ(filter.size().expected_rate(0), 0);
    for (int i = 0; i < 5'000; ++i) filter.insert(random_bytes(random, 20));
    int matches = 0;
    for (int i = 0; i < 100'000; ++i) matches += filter.contains(random_bytes(random, 20)) ? 1 : 0;
    EXPECT_NEAR(filter.rate(), matches / 100'000.0, 0.0015);
    EXPECT_NEAR(filter.size().expected_rate(5'000), filter.rate(), 0.0015);
}

TEST(BloomFilter, WithoutBytesOrFunctionsMatchesEverything) {
    const Bytes element{1, 2, 3};
    const std::vector<ByteView> batch(40, element);
    for (const BloomSize size : {BloomSize{0, 0}, BloomSize{0, 5}, BloomSize{5, 0}}) {
        BloomFilter filter = make_filter(size);
        filter.insert(element);
        filter.insert_all(batch);
        EXPECT_TRUE(filter.match_and_update(Transaction({TxInput{}}, {{1, hex("0101")}})));
        EXPECT_EQ(filter, make_filter(size));
        EXPECT_TRUE(filter.contains(Bytes{9}));
        EXPECT_EQ(filter.contains_each(batch), Bytes(40, 1));
        EXPECT_TRUE(filter.bit_positions(element).empty());
        EXPECT_EQ(filter.rate(), 1);
        EXPECT_EQ(size.expected_rate(1), 1);
        EXPECT_EQ(filter.tweak(), 7U);
        EXPECT_EQ(must(BloomFilter::decode(filter.encode())), filter);
    }
}

TEST(BloomFilter, KeepsToTheProtocolsLimits) {
    const BloomFilter largest = make_filter({36'000, 50});
    EXPECT_EQ(must(BloomFilter::decode(largest.encode())), largest);
    EXPECT_THAT(error_of(BloomFilter::create({36'001, 1}, 0, BloomUpdate::none)), HasSubstr("36000 bytes"));
    EXPECT_THAT(error_of(BloomFilter::create({1, 51}, 0, BloomUpdate::none)), HasSubstr("50 hash functions"));

    Bytes too_long = hex("fda18c");
    too_long.resize(3 + 36'001 + 9);
    EXPECT_THAT(error_of(BloomFilter::decode(too_long)), HasSubstr("36000 bytes, not 36001"));
    EXPECT_THAT(error_of(BloomFilter::decode(hex("0100330000000000000000"))), HasSubstr("50 hash functions"));
}

TEST(BloomFilter, DecodesExactlyOnePayload) {
    Bytes payload = make_filter({3, 5}).encode();
    for (std::size_t size = 0; size < payload.size(); ++size) {
        EXPECT_THAT(error_of(BloomFilter::decode(ByteView(payload).first(size))), HasSubstr("cut short"));
    }
    payload.push_back(0);
    EXPECT_THAT(error_of(BloomFilter::decode(payload)), HasSubstr("bytes follow"));
    EXPECT_THAT(error_of(BloomFilter::decode(hex("ffffffffffffffffff00"))), HasSubstr("bad length"));
}

TEST(BloomFilter, KeepsAnyFlagsByteAndReadsItsLowBits) {
    constexpr std::array modes{BloomUpdate::none, BloomUpdate::all, BloomUpdate::p2pubkey_only,
                               BloomUpdate::none};
    Bytes payload = make_filter({3, 5}).encode();
    for (unsigned flags = 0; flags < 256; ++flags) {
        payload.back() = static_cast<std::uint8_t>(flags);
        const BloomFilter filter = must(BloomFilter::decode(payload));
        EXPECT_EQ(filter.update(), modes.at(flags % 4));
        EXPECT_EQ(filter.encode(), payload);
    }
}

TEST(Matching, SeesNonEmptyPushesUpToABrokenOne) {
    BloomFilter filter = make_filter({1'000, 10});
    filter.insert(hex("aabb"));
    filter.insert(Bytes{});
    for (const char* script : {"02aabb", "764c02aabb", "4d0200aabb", "4e02000000aabb", "02aabb4c"}) {
        EXPECT_TRUE(filter.matches_script(hex(script))) << script;
    }
    for (const char* script : {"", "00", "4c00", "aabb", "03aabb", "0302aabb", "0902aabb"}) {
        EXPECT_FALSE(filter.matches_script(hex(script))) << script;
    }
}

TEST(Matching, AddsOutpointsForOutputsAlone) {
    const OutPoint spent{Txid{{1}}, 3};
    const Transaction tx({{spent, hex("0111"), 0, hex("010122")}},
                         {{1, hex("0133")}, {1, hex("0144")}, {1, hex("0133")}});
    const auto holding = [](ByteView element) {
        BloomFilter filter = make_filter({1'000, 10});
        filter.insert(element);
        return filter;
    };
    for (const Bytes& element : {to_bytes(tx.txid().bytes), to_bytes(spent.bytes()), hex("11")}) {
        BloomFilter filter = holding(element);
        EXPECT_TRUE(filter.match_and_update(tx));
        EXPECT_EQ(filter, holding(element));
    }
    EXPECT_FALSE(holding(hex("22")).match_and_update(tx)) << "a witness item";
    EXPECT_FALSE(holding(hex("0133")).match_and_update(tx)) << "a whole script";

    BloomFilter filter = holding(hex("33"));
    filter.insert(tx.txid().bytes);
    EXPECT_TRUE(filter.match_and_update(tx));
    EXPECT_TRUE(filter.contains(OutPoint{tx.txid(), 0}));
    EXPECT_FALSE(filter.contains(OutPoint{tx.txid(), 1}));
    EXPECT_TRUE(filter.contains(OutPoint{tx.txid(), 2}));
}

TEST(Matching, ABlockFindsEachKindOfElementAndFollowsASpend) {
    Block block;
    for (std::uint32_t i = 0; i < 300; ++i) {
        const Hash256 unique = crypto::sha256(bytes_of(std::to_string(i)));
        const OutPoint spent =
            i == 140 ? OutPoint{block.transactions[130].txid(), 0} : OutPoint{Txid{unique}, i};
        Bytes input;
        script::append_push(input, Bytes(70 + i, unique[0]));
        block.transactions.emplace_back(std::vector<TxInput>{{spent, input}},
                                        std::vector<TxOutput>{{1, script::pay_to_witness(0, unique)}});
    }
    const auto positions = [&block](ByteView element, BloomUpdate update) {
        BloomFilter filter = make_filter({1'000, 10}, update);
        filter.insert(element);
        return filter_block(block, filter).positions;
    };
    const Transaction& tx = block.transactions[130];
    const ByteView program = ByteView(tx.outputs()[0].script).subspan(2);
    EXPECT_THAT(positions(program, BloomUpdate::all), testing::ElementsAre(130, 140));
    for (const Bytes& element :
         {to_bytes(program), to_bytes(tx.txid().bytes), to_bytes(tx.inputs()[0].previous.bytes()),
          to_bytes(ByteView(tx.inputs()[0].script).subspan(2))}) {
        EXPECT_THAT(positions(element, BloomUpdate::none), testing::ElementsAre(130));
    }
}

TEST(Matching, PubkeyOnlyKnowsBareKeysAndBareMultisig) {
    const std::string x(64, '5');
    const std::string key = "2102" + x;
    const auto keys = [&key](int count) {
        std::string pushes;
        for (int i = 0; i < count; ++i) pushes += key;
        return pushes;
    };
    const std::vector<std::pair<std::string, bool>> cases{
        {key + "ac", true},
        {"2103" + x + "ac", true},
        {"4104" + x + x + "ac", true},
        {"4106" + x + x + "ac", true},
        {"4107" + x + x + "ac", true},
        {"2104" + x + "ac", false},
        {"4105" + x + x + "ac", false},
        {"4c" + key + "ac", false},
        {key + "ad", false},
        {key + "acac", false},
        {"5120" + x, false},
        {"51" + key + "51ae", true},
        {"514c" + key + "51ae", true},
        {"52" + keys(3) + "53ae", true},
        {"0111" + keys(20) + "0114ae", true},
        {"51" + keys(21) + "0115ae", false},
        {"51" + keys(17) + "4c0111ae", false},
        {"51" + keys(17) + "021100ae", false},
        {"0101" + key + "51ae", false},
        {"00" + key + "51ae", false},
        {"52" + key + "51ae", false},
        {"51" + keys(2) + "51ae", false},
        {"512105" + x + "51ae", false},
        {"51" + key + "5161ae", false},
        {"51" + key + "51af", false},
        {"51" + key + "ae", false},
    };
    for (const auto& [digits, adds] : cases) {
        const Transaction tx({TxInput{}}, {{1, hex(digits)}});
        BloomFilter filter = make_filter({1'000, 10}, BloomUpdate::p2pubkey_only);
        ASSERT_TRUE(script::any_push(tx.outputs()[0].script, [&filter](ByteView data) {
            filter.insert(data);
            return true;
        }));
        EXPECT_TRUE(filter.match_and_update(tx)) << digits;
        EXPECT_EQ(filter.contains(OutPoint{tx.txid(), 0}), adds) << digits;
    }
}

}  // namespace
}  // namespace petal
