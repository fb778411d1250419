#include "petal/compact_filter.hpp"

#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <nlohmann/json.hpp>

#include "filter/compact_coding.hpp"
#include "filter/siphash.hpp"
#include "support/data.hpp"
#include "unit/filter/compact_reference.hpp"
#include "unit/filter/random_bytes.hpp"

namespace petal {
namespace {

namespace golomb = filter::golomb;
namespace siphash = filter::siphash;
using Json = nlohmann::json;
using Scripts = std::vector<Bytes>;
using Values = std::vector<std::uint64_t>;
using test::error_of;
using test::hex;
using test::must;
using testing::HasSubstr;

/// Mostly of the standard sizes, with some of every other, past 255 too.
Scripts random_scripts(std::mt19937& random, std::size_t count) {
    Scripts scripts;
    while (scripts.size() < count) {
        const std::array<std::size_t, 6> sizes{22, 23, 25, 34, random() % 18, random() % 300};
        scripts.push_back(random_bytes(random, sizes.at(random() % sizes.size())));
    }
    return scripts;
}

ScriptSet set_of(const Scripts& scripts) {
    ScriptSet set;
    for (const Bytes& script : scripts) set.add(script);
    return set;
}

Json vectors(const std::string& name) {
    return Json::parse(test::read_file(test::data_path("vectors/" + name)));
}

class CompactOnEachTarget : public testing::TestWithParam<std::int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Bip158, CompactOnEachTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(CompactOnEachTarget, PassesTheSipHashVectors) {
    PETAL_REQUIRE_DATA();
    const auto number = [](const Json& digits) -> std::uint64_t {
        return std::stoull(digits.get<std::string>(), nullptr, 16);
    };
    std::size_t count = 0;
    for (const Json& item : vectors("siphash.json")) {
        std::string digits;
        for (const Json& part : item.at("input")) digits += part.get<std::string>();
        const Bytes message = hex(digits);
        const siphash::Key key{number(item.at("key").at(0)), number(item.at("key").at(1))};
        const std::uint64_t expected = number(item.at("expected").at("siphash24"));

        const std::size_t rows = siphash::word_count(message.size());
        const std::size_t column = count++ % siphash::batch_width;
        Values batch(rows * siphash::batch_width);
        Values hashes(siphash::batch_width);
        siphash::place(message, batch, column);
        siphash::hash_batches(key, batch, rows, hashes.data());
        EXPECT_EQ(hashes[column], expected) << item;
        EXPECT_EQ(reference::siphash(key[0], key[1], message), expected) << item;
    }
    EXPECT_GT(count, 100U);
}

TEST_P(CompactOnEachTarget, AgreesWithTheReference) {
    std::mt19937 random(1);
    for (const std::size_t count : {0, 1, 2, 3, 10, 16, 17, 100, 252, 400, 2'000}) {
        SCOPED_TRACE(count);
        const BlockHash block{Reader(random_bytes(random, 32)).hash()};
        const Scripts elements = random_scripts(random, count);
        const Bytes expected = reference::compact_filter(block, elements);
        ASSERT_EQ(CompactFilter::of(block, elements).encoded(), expected);

        const CompactFilter filter = must(CompactFilter::decode(block, expected));
        EXPECT_EQ(filter.size(), std::set(elements.begin(), elements.end()).size());
        EXPECT_TRUE(must(filter.contains_all(set_of(elements))));
        for (const std::size_t strangers : {0, 1, 15, 16, 600}) {
            Scripts queries = random_scripts(random, strangers);
            std::erase_if(queries, [](const Bytes& script) { return script.size() < 4; });
            EXPECT_EQ(must(filter.matches_any(set_of(queries))),
                      reference::matches_any(block, expected, queries));
            EXPECT_EQ(must(filter.contains_all(set_of(queries))), queries.empty());
            if (elements.empty()) continue;
            queries.insert(queries.begin() + random() % (queries.size() + 1), elements[random() % count]);
            EXPECT_TRUE(must(filter.matches_any(set_of(queries))));
            EXPECT_EQ(must(filter.contains_all(set_of(queries))), queries.size() == 1);
        }
    }
}

TEST_P(CompactOnEachTarget, FindsAScriptAtEveryPlaceInASet) {
    std::mt19937 random(2);
    Scripts scripts;
    ScriptSet set;
    while (set.size() < 530) set.add(scripts.emplace_back(random_bytes(random, 22)));
    for (const Bytes& script : scripts) {
        ASSERT_TRUE(must(CompactFilter::of({}, Scripts{script}).matches_any(set)));
    }
}

TEST(CompactFilter, TheUnusedColumnsOfABatchMatchNothing) {
    // The empty script hashes as a column of zeros does.
    EXPECT_FALSE(must(CompactFilter::of({}, Scripts{{}}).matches_any(set_of({{0x51}}))));
}

TEST(CompactFilter, StrangersMatchJustWhenTheReferenceSaysSo) {
    std::mt19937 random(3);
    Scripts strangers(20'000);
    for (Bytes& script : strangers) script = random_bytes(random, 7);
    const ScriptSet set = set_of(strangers);
    int false_positives = 0;
    for (std::uint8_t round = 0; round < 120; ++round) {
        const BlockHash block{{round}};
        const CompactFilter filter = CompactFilter::of(block, Scripts{Bytes(22, 1), Bytes(22, 2)});
        const bool expected = reference::matches_any(block, filter.encoded(), strangers).value();
        ASSERT_EQ(must(filter.matches_any(set)), expected);
        false_positives += expected ? 1 : 0;
    }
    EXPECT_GT(false_positives, 0) << "about three are due";
}

TEST(CompactFilter, GapsOfEveryLengthRoundTrip) {
    for (std::uint64_t first = 0; first < 130; ++first) {
        for (std::uint64_t second = 0; second < 70; ++second) {
            Values values{0};
            for (const std::uint64_t quotient : {first % 8, first, second, first, std::uint64_t{0}}) {
                values.push_back(values.back() + (quotient << 19 | (second % 2 == 0 ? 0x7ffff : 0x2aaab)));
            }
            Bytes coding;
            golomb::append(coding, values);
            ASSERT_EQ(must(golomb::decode(coding, values.size())), values);
        }
    }
}

std::string refusal_of(const Bytes& encoded, const Scripts& scripts = {}) {
    const Result<CompactFilter> filter = CompactFilter::decode({}, encoded);
    if (!filter) return error_of(filter);
    EXPECT_EQ(error_of(filter->contains_all(set_of(scripts))),
              error_of(filter->matches_any(set_of(scripts))));
    return error_of(filter->matches_any(set_of(scripts)));
}

TEST(CompactFilter, MissingAndSurplusBytesAreRefusedEvenAfterAMatch) {
    std::mt19937 random(4);
    for (const std::size_t count : {0, 1, 2, 7, 40}) {
        const Scripts elements = random_scripts(random, count);
        Bytes encoded = CompactFilter::of({}, elements).encoded();
        EXPECT_EQ(refusal_of(encoded, elements), "no error");
        for (std::size_t size = 0; size < encoded.size(); ++size) {
            EXPECT_THAT(refusal_of(to_bytes(ByteView(encoded).first(size)), elements),
                        HasSubstr("cut short"));
        }
        encoded.push_back(0);
        EXPECT_THAT(refusal_of(encoded, elements), HasSubstr("bytes follow"));
    }
}

TEST(CompactFilter, BadCountsAndSizesAreRefused) {
    for (const char* digits :
         {"", "fd0100000000", "02000000", "feffffffff000000", "ff0000000000000080000000"}) {
        EXPECT_THAT(error_of(CompactFilter::decode({}, hex(digits))), HasSubstr("bad count")) << digits;
    }
    Bytes endless(CompactFilter::max_size, 0xff);
    endless[0] = 1;
    EXPECT_THAT(refusal_of(endless), HasSubstr("cut short"));
    std::fill(endless.end() - 3, endless.end(), 0);
    EXPECT_EQ(refusal_of(endless, {{0x51}}), "no error") << "a value far past the range is well formed";
    endless.push_back(0);
    EXPECT_THAT(refusal_of(endless), HasSubstr("the limit is 270000"));
}

TEST(CompactFilter, DamagedFiltersAreJudgedAsByTheReference) {
    std::mt19937 random(5);
    std::map<std::optional<bool>, int> verdicts;
    for (int round = 0; round < 3'000; ++round) {
        const Scripts elements = random_scripts(random, 1 + random() % 12);
        const Scripts query{elements[0]};
        Bytes encoded = CompactFilter::of({}, elements).encoded();
        encoded[random() % encoded.size()] = static_cast<std::uint8_t>(round % 2 == 0 ? 0xff : random());
        const Result<bool> match =
            CompactFilter::decode({}, encoded).and_then([&](const CompactFilter& filter) {
                return filter.matches_any(set_of(query));
            });
        const std::optional<bool> verdict = match ? std::optional(*match) : std::nullopt;
        ASSERT_EQ(verdict, reference::matches_any({}, encoded, query)) << to_hex(encoded);
        ++verdicts[verdict];
    }
    EXPECT_EQ(verdicts.size(), 3U);
}

TEST(CompactFilter, TheFullestBlocksFilterFits) {
    // Distinct scripts, as short as can be, and no bytes spent on anything but outputs.
    Scripts scripts;
    for (std::size_t size = 1, block_size = 0; block_size < 1'000'000; ++size) {
        for (std::uint32_t i = 0; i < 1U << 8 * size && block_size < 1'000'000; ++i, block_size += 9 + size) {
            scripts.push_back(to_bytes(ByteView(std::bit_cast<std::array<std::uint8_t, 4>>(i)).first(size)));
        }
    }
    const CompactFilter filter = must(CompactFilter::decode({}, CompactFilter::of({}, scripts).encoded()));
    EXPECT_GT(filter.size(), 88'000U);
    EXPECT_TRUE(must(filter.contains_all(set_of(scripts))));
}

TEST(CompactFilter, LeavesOutEmptyScriptsAndOpReturnOutputs) {
    const Block block{{},
                      {Transaction({TxInput{}}, {{0, {}}, {0, {0x6a, 1}}, {0, {0x51, 0x6a}}, {0, {0x52}}})}};
    EXPECT_EQ(CompactFilter::build(block, Scripts{{}, {0x52}, {0x53}}).encoded(),
              reference::compact_filter(block.header.hash(), {{0x51, 0x6a}, {0x52}, {0x53}}));
}

TEST(CompactFilter, PassesTheBip158Vectors) {
    PETAL_REQUIRE_DATA();
    const Json rows = vectors("bip158-testnet-19.json");
    ASSERT_GT(rows.size(), 5U);
    for (std::size_t i = 1; i < rows.size(); ++i) {
        const auto text = [&](std::size_t column) { return rows[i].at(column).get<std::string>(); };
        SCOPED_TRACE(text(1));
        const Block block = must(Block::decode(hex(text(2))));
        Scripts spent;
        for (const Json& script : rows[i].at(3)) spent.push_back(hex(script.get<std::string>()));
        EXPECT_EQ(to_hex(CompactFilter::build(block, spent).encoded()), text(5));

        const CompactFilter filter = must(CompactFilter::decode(block.header.hash(), hex(text(5))));
        EXPECT_EQ(to_display_hex(filter.header(must(from_display_hex(text(4))))), text(6));
        std::erase(spent, Bytes{});
        EXPECT_TRUE(must(filter.contains_all(set_of(spent))));
        EXPECT_EQ(must(filter.matches_any(set_of(spent))), !spent.empty());
    }
}

TEST(CompactFilter, RebuildsMainnetsFirstFilterHeaders) {
    PETAL_REQUIRE_DATA();
    const Bytes file = test::read_file(test::data_path("vectors/bip157-filter-headers-mainnet-0-599.bin"));
    Reader expected(file);
    std::map<Txid, std::vector<TxOutput>> outputs;
    Hash256 header{};
    for (const Block& block : test::read_blocks(test::data_path("blocks/mainnet-0-599.dat"))) {
        Scripts spent;
        for (const Transaction& tx : block.transactions) {
            outputs[tx.txid()] = tx.outputs();
            if (tx.is_coinbase()) continue;
            for (const TxInput& input : tx.inputs()) {
                spent.push_back(outputs.at(input.previous.txid).at(input.previous.index).script);
            }
        }
        header = CompactFilter::build(block, spent).header(header);
        ASSERT_EQ(header, expected.hash()) << block.header.hash().hex();
    }
    EXPECT_TRUE(expected.finished());
}

}  // namespace
}  // namespace petal
