// Matching on a chain with tokens and sorted blocks.
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "petal/merkle_block.hpp"
#include "petal/token.hpp"
#include "primitives/script.hpp"
#include "support/data.hpp"

namespace petal {
namespace {

using test::must;
using testing::ElementsAre;

constexpr PaymentRules cash_rules{.tokens = true, .sorted_blocks = true};
const Bytes watched_hash(20, 7);

BloomFilter filter_of(ByteView element, BloomUpdate update = BloomUpdate::all) {
    BloomFilter filter = must(BloomFilter::create({2'000, 10}, 0, update));
    filter.insert(element);
    return filter;
}

/// The category and the commitment both read as pushes of `watched_hash`, if the prefix is taken for script.
Bytes with_token(const Bytes& script) {
    Token token{{}, 5, Nft{NftCapability::none, watched_hash}};
    token.category.bytes[0] = 20;
    std::copy(watched_hash.begin(), watched_hash.end(), token.category.bytes.begin() + 1);
    Bytes field = token.prefix();
    Writer(field).bytes(script);
    return field;
}

Transaction paying(Bytes field, const OutPoint& coin) {
    return {{{coin}}, {{1'000, std::move(field)}}};
}

TEST(TokenMatching, SeesTheScriptAndNeverThePrefix) {
    const Transaction to_stranger = paying(with_token(script::pay_to_key_hash(Bytes(20, 1))), {});
    EXPECT_FALSE(filter_of(watched_hash).match_and_update(to_stranger, cash_rules));
    EXPECT_TRUE(filter_of(watched_hash).match_and_update(to_stranger));

    Bytes key(33, 2), bare_key;
    script::append_push(bare_key, key);
    bare_key.push_back(script::op_checksig);
    const Transaction to_key = paying(with_token(bare_key), {});
    BloomFilter filter = filter_of(key, BloomUpdate::p2pubkey_only);
    EXPECT_TRUE(filter.match_and_update(to_key, cash_rules));
    EXPECT_TRUE(filter.contains(OutPoint{to_key.txid(), 0}));
}

TEST(SortedMatching, FindsASpendThatComesBeforeItsParent) {
    const Transaction parent = paying(script::pay_to_key_hash(watched_hash), {});
    const Block block{{}, {paying({}, {parent.txid(), 0}), paying({}, {}), parent}};
    BloomFilter sorted = filter_of(watched_hash), plain = sorted;
    EXPECT_THAT(filter_block(block, sorted, cash_rules).positions, ElementsAre(0, 2));
    EXPECT_THAT(filter_block(block, plain).positions, ElementsAre(2));
}

TEST(SortedMatching, ScreeningALargeBlockChangesNothing) {
    std::mt19937_64 random(3);
    std::vector<Transaction> block;
    std::set<Txid> expected;
    for (std::uint32_t i = 0; i < 1'500; ++i) {
        const bool ours = i % 200 == 0;
        const Bytes script = script::pay_to_key_hash(ours ? watched_hash : Bytes(20, 1));
        const Txid txid =
            block.emplace_back(paying(i % 3 == 0 ? script : with_token(script), {{}, i})).txid();
        if (ours) expected.insert({txid, block.emplace_back(paying({}, {txid, 0})).txid()});
    }
    std::shuffle(block.begin(), block.end(), random);
    BloomFilter filter = filter_of(watched_hash);
    std::set<Txid> found;
    const std::vector<std::uint32_t> positions = filter.match_block(block, cash_rules);
    for (const std::uint32_t position : positions) found.insert(block[position].txid());
    EXPECT_EQ(found, expected);
    EXPECT_EQ(positions.size(), expected.size());
    EXPECT_TRUE(std::is_sorted(positions.begin(), positions.end()));
}

}  // namespace
}  // namespace petal
