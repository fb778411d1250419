#include "petal/iblt.hpp"

#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "petal/bloom_filter.hpp"
#include "relay/binomial.hpp"
#include "relay/iblt_capacities.hpp"
#include "support/data.hpp"

namespace petal::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Keys = std::vector<std::uint64_t>;

Keys random_keys(std::size_t count, std::mt19937_64& random) {
    Keys keys(count);
    for (std::uint64_t& key : keys) key = random();
    return keys;
}

Keys sorted(Keys keys) {
    std::ranges::sort(keys);
    return keys;
}

/// Whether a difference of this many keys, half of them on each side, comes out exactly.
bool reconciles(IbltShape shape, std::size_t differences, std::mt19937_64& random) {
    Iblt table = must(Iblt::create(shape, static_cast<std::uint32_t>(random())));
    const Keys added = random_keys(differences / 2, random);
    const Keys removed = random_keys(differences - added.size(), random);
    table.insert_all(added);
    table.erase_all(removed);
    const IbltDifference found = table.peel();
    if (found.complete) {
        EXPECT_EQ(sorted(found.added), sorted(added));
        EXPECT_EQ(sorted(found.removed), sorted(removed));
    }
    return found.complete;
}

std::uint64_t count_failures(IbltShape shape, std::size_t differences, int trials) {
    std::mt19937_64 random(differences);
    std::uint64_t failures = 0;
    for (int trial = 0; trial < trials; ++trial) failures += reconciles(shape, differences, random) ? 0 : 1;
    return failures;
}

/// The most failures that a true claim of this rate gives, but for 1 time in 10,000.
std::uint64_t allowed_failures(int trials, double rate) {
    return relay::Binomial(trials, rate).bound(1e-4);
}

/// A table's fields, to be encoded whatever they hold.
struct RawTable {
    struct Cell {
        std::uint64_t keys = 0;
        std::uint64_t checks = 0;
        std::uint64_t count = 0;
        Bytes value;
    };

    std::uint64_t version = 2;
    std::vector<std::uint8_t> seed_indexes{0, 1, 2};
    std::uint8_t functions = 3;
    std::uint32_t mask = 0xffff;
    std::vector<Cell> cells{3};
    std::optional<std::uint64_t> claimed_cells;

    [[nodiscard]] Bytes encode() const {
        Bytes out;
        Writer writer(out);
        writer.compact_size(version);
        writer.compact_size(seed_indexes.size());
        for (const std::uint8_t index : seed_indexes) {
            writer.integer(index);
            writer.integer(std::uint32_t{1000} * index);
        }
        writer.integer(std::uint32_t{0});
        writer.bytes(Bytes{functions, 1});
        writer.integer(mask);
        writer.compact_size(claimed_cells.value_or(cells.size()));
        for (const Cell& cell : cells) {
            writer.integer(cell.keys);
            writer.compact_size(cell.checks);
            writer.compact_size(cell.count);
            writer.sized_bytes(cell.value);
        }
        return out;
    }
};

std::uint32_t hash_of(std::uint32_t seed, std::uint64_t key) {
    return murmur3(seed, std::bit_cast<std::array<std::uint8_t, 8>>(key));
}

TEST(Iblt, FindsWhatEachSideAloneHolds) {
    Iblt ours = must(Iblt::create(must(IbltShape::for_differences(4)), 7));
    Iblt theirs = ours;
    for (std::uint64_t key = 0; key < 1000; ++key) {
        ours.insert(key);
        theirs.insert(key + 2);
    }
    must(ours.subtract(must(Iblt::decode(theirs.encode()))));
    const IbltDifference difference = ours.peel();
    EXPECT_TRUE(difference.complete);
    EXPECT_THAT(difference.added, UnorderedElementsAre(0, 1));
    EXPECT_THAT(difference.removed, UnorderedElementsAre(1000, 1001));
    EXPECT_FALSE(theirs.peel().complete);
}

// What Bitcoin Unlimited 1.9.1's CIblt serialises for the same keys. The second salt wraps its seeds.
TEST(Iblt, EncodesAsBitcoinUnlimitedDoes) {
    Iblt table = must(Iblt::create({18, 6, 10}, 77));
    for (std::uint64_t i = 1; i <= 3; ++i) table.insert(i * 0x0123456789abcdef);
    EXPECT_EQ(to_hex(table.encode()),
              "0206004d000000014e000000024f0000000350000000045100000005520000004d0000000601ff03000012fc3f"
              "ff079e1f0c00fd820103000000000000000000000000000000000000000000000022a4a81451954a02fd740302"
              "000000000000000000000000de9b5713cf8a4602fdf60201000000000000000000000000000000000000000000"
              "0000fc3fff079e1f0c00fd8201030013f2548ef95a2f01eb02000000000000000000000000efcdab8967452301"
              "fd69010100000000000000000000000022a4a81451954a02fd74030200de9b5713cf8a4602fdf60201003156fc"
              "9aa8cf6503fd9f030200cd69039d36d06903fd1d0201000000000000000000000000");

    table = must(Iblt::create({3, 3, 20}, 0xfffffffe));
    table.insert_all(Keys{1, 0x0123456789abcdef, ~std::uint64_t{0}});
    EXPECT_EQ(to_hex(table.encode()),
              "0203000200000001030000000204000000feffffff0301ffff0f00031132547698badcfefec5fd020003001132"
              "547698badcfefec5fd020003001132547698badcfefec5fd02000300");
}

TEST(Iblt, DecodesWhatItEncodes) {
    std::mt19937_64 random(1);
    for (const IbltShape shape : {IbltShape{1, 1, 1}, {64, 32, 32}, {300, 3, 8}, {4000, 4, 28}}) {
        Iblt table = must(Iblt::create(shape, static_cast<std::uint32_t>(random())));
        EXPECT_EQ(must(Iblt::decode(table.encode())), table);
        table.insert_all(random_keys(600, random));
        table.erase_all(random_keys(601, random));
        Bytes bytes = table.encode();
        EXPECT_EQ(must(Iblt::decode(bytes)), table);
        EXPECT_EQ(table.shape(), shape);

        bytes.push_back(9);
        EXPECT_THAT(error_of(Iblt::decode(bytes)), HasSubstr("followed by other bytes"));
        ByteView rest = bytes;
        EXPECT_EQ(must(Iblt::decode_front(rest)), table);
        EXPECT_EQ(to_hex(rest), "09");
    }
}

TEST(Iblt, TakesItsSeedsFromTheWire) {
    constexpr std::uint64_t key = 42;
    RawTable raw{.cells = std::vector<RawTable::Cell>(300)};
    for (std::uint32_t i = 0; i < 3; ++i) {
        raw.cells[100 * i + hash_of(1000 * i, key) % 100] = {key, hash_of(11, key) & raw.mask, 1};
    }
    Iblt table = must(Iblt::decode(raw.encode()));
    EXPECT_THAT(table.peel().added, UnorderedElementsAre(key));
    table.erase(key);
    EXPECT_TRUE(table.peel().complete);
    EXPECT_THAT(table.peel().added, IsEmpty());
}

TEST(Iblt, RefusesMalformedTables) {
    const std::vector<std::pair<RawTable, std::string>> cases{
        {{.version = 1}, "version 1"},
        {{.seed_indexes = {0, 1}}, "one seed for each"},
        {{.seed_indexes = {0, 2, 1}}, "one seed for each"},
        {{.seed_indexes = {}, .functions = 0}, "hash functions, not 0"},
        {{.functions = 33}, "hash functions, not 33"},
        {{.mask = 0}, "check mask"},
        {{.mask = 0xf0}, "check mask"},
        {{.cells = {}}, "cells, not 0"},
        {{.cells = std::vector<RawTable::Cell>(4)}, "do not divide"},
        {{.claimed_cells = 3'000'000}, "cut short"},
        {{.claimed_cells = ~std::uint64_t{0}}, "cut short"},
        {{.cells = {{}, {}, {.checks = 0x1'0000}}}, "wider than its mask"},
        {{.cells = {{}, {}, {.count = 0x8000'0000}}}, "beyond 32 bits"},
        {{.cells = {{}, {}, {.value = {1}}}}, "holds values"},
    };
    for (const auto& [raw, cause] : cases)
        EXPECT_THAT(error_of(Iblt::decode(raw.encode())), HasSubstr(cause));

    const Bytes whole = RawTable{.cells = {{}, {}, {.checks = 0xffff, .count = 300}}}.encode();
    ASSERT_TRUE(Iblt::decode(whole));
    for (std::size_t size = 0; size < whole.size(); ++size) {
        EXPECT_THAT(error_of(Iblt::decode(ByteView(whole).first(size))), HasSubstr("cut short")) << size;
    }
}

TEST(Iblt, RefusesShapesThatItCannotHaveOrCombine) {
    for (const IbltShape shape :
         {IbltShape{}, {0, 1}, {10, 3}, {33, 33}, {Iblt::max_cells + 1, 1}, {3, 3, 0}, {3, 3, 33}}) {
        EXPECT_FALSE(Iblt::create(shape, 0));
    }
    Iblt table = must(Iblt::create({12, 3, 16}, 1));
    for (const Iblt& other : {must(Iblt::create({15, 3, 16}, 1)), must(Iblt::create({12, 4, 16}, 1)),
                              must(Iblt::create({12, 3, 17}, 1)), must(Iblt::create({12, 3, 16}, 2))}) {
        EXPECT_THAT(error_of(table.subtract(other)), HasSubstr("one shape and salt"));
    }
}

// A key that is in only one of its cells comes back, negated, in the others each time that it is peeled.
TEST(Iblt, CraftedCyclesEnd) {
    std::mt19937_64 random(2);
    for (const std::uint32_t part : {1, 2, 1000}) {
        RawTable raw{.cells = std::vector<RawTable::Cell>(std::size_t{3} * part)};
        for (const std::uint64_t key : random_keys(part, random)) {
            raw.cells[hash_of(0, key) % part] = {key, hash_of(11, key) & raw.mask, 1};
        }
        const IbltDifference found = must(Iblt::decode(raw.encode())).peel();
        EXPECT_FALSE(found.complete);
        EXPECT_LE(found.added.size() + found.removed.size(), raw.cells.size());
    }
}

TEST(Iblt, IsIncompleteWhileAnyCellHoldsAnything) {
    for (const RawTable::Cell& cell : {RawTable::Cell{.keys = 1}, {.checks = 1}, {.count = 2}}) {
        EXPECT_FALSE(must(Iblt::decode(RawTable{.cells = {{}, {}, cell}}.encode())).peel().complete);
    }
}

// These two keys' hashes collide under seeds 0 to 3, which a small table with salt 0 uses.
TEST(Iblt, ALargeTableSeparatesKeysThatConsecutiveSeedsConfuse) {
    const Keys twins{0x79490eab526eb523, 0xc81694907f1a355e};
    for (std::uint32_t seed = 0; seed < 4; ++seed)
        ASSERT_EQ(hash_of(seed, twins[0]), hash_of(seed, twins[1]));
    Iblt table = must(Iblt::create({4000, 4}, 0));
    table.insert_all(twins);
    EXPECT_TRUE(table.peel().complete);
}

// MurmurHash3's second word can undo what the first did, whatever the seed.
TEST(Iblt, ReportsTwinsThatNoSaltSeparatesAsIncomplete) {
    for (const std::uint32_t salt : {0U, 77U, 0xdeadbeefU}) {
        Iblt table = must(Iblt::create({4000, 4}, salt));
        table.insert(1);
        table.erase(0x3bb100006c82a159);
        const IbltDifference found = table.peel();
        EXPECT_FALSE(found.complete);
        EXPECT_TRUE(found.added.empty() && found.removed.empty());
    }
}

// The simulation hashes nothing. The real table must fail no more often than it claims, and a few more keys
// must break the claim.
TEST(IbltSizing, TheSimulatedCapacitiesHoldForTheRealTable) {
    const std::span<const relay::IbltCapacity> rows = relay::iblt_capacities();
    ASSERT_EQ(rows.back().hash_functions, 4);
    for (std::size_t i = 0; i < rows.size(); i += 12) {
        const relay::IbltCapacity& row = rows[rows.size() - 1 - i];
        const int trials = std::clamp(40'000 / static_cast<int>(row.cells), 60, 600);
        const IbltShape shape{row.cells, row.hash_functions};
        const std::uint64_t allowed = allowed_failures(trials, relay::level_rate(2));
        EXPECT_LE(count_failures(shape, row.keys[2], trials), allowed) << row.cells;
        EXPECT_GT(count_failures(shape, row.keys[2] + 2 + row.cells / 25, trials), allowed) << row.cells;
    }
}

TEST(IbltSizing, MeetsTheStatedFailureRate) {
    for (const auto& [differences, trials] :
         {std::pair{0, 1}, {1, 100}, {2, 10'000}, {10, 10'000}, {60, 3000}}) {
        const IbltShape shape = must(IbltShape::for_differences(differences));
        EXPECT_LE(count_failures(shape, differences, trials), allowed_failures(trials, 1.0 / 240))
            << differences;
    }
}

TEST(IbltSizing, ExtendsPastTheSimulatedShapes) {
    for (const auto& [differences, trials] : {std::pair{1600, 60}, {5000, 10}, {100'000, 1}}) {
        const IbltShape shape = must(IbltShape::for_differences(differences));
        EXPECT_EQ(count_failures(shape, differences, trials), 0) << differences;
        EXPECT_LT(shape.cells, 1.37 * differences);
        EXPECT_LE(shape.check_bits, 28);
    }
}

TEST(IbltSizing, RefusesWhatItCannotPromise) {
    for (const double rate : {0.0, 1e-5, 1.0, -1.0, std::nan("")}) {
        EXPECT_THAT(error_of(IbltShape::for_differences(10, rate)), HasSubstr("failure rate"));
    }
    EXPECT_TRUE(IbltShape::for_differences(2'000'000, IbltShape::min_failure_rate));
    for (const std::uint64_t differences : {std::uint64_t{4'000'000}, ~std::uint64_t{0}}) {
        EXPECT_THAT(error_of(IbltShape::for_differences(differences)), HasSubstr("limit"));
    }
}

}  // namespace
}  // namespace petal::test
