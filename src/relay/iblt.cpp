#include "petal/iblt.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/format.h>

#include "base/codec.hpp"
#include "filter/murmur3.hpp"

namespace petal {
namespace {

constexpr std::uint64_t wire_version = 2;
constexpr std::uint32_t check_seed = 11;
/// The XOR of keys, and a byte each for the check, the count and the empty value.
constexpr std::size_t min_cell_bytes = 11;
constexpr std::size_t seed_entry_bytes = 5;
constexpr std::uint32_t all_ones = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint32_t minus_one = all_ones;

/// MurmurHash3 of a key's eight bytes, with the work that no seed changes done once.
class KeyHasher {
public:
    explicit KeyHasher(std::uint64_t key)
        : low_(filter::murmur::scramble(static_cast<std::uint32_t>(key))),
          high_(filter::murmur::scramble(static_cast<std::uint32_t>(key >> 32U))) {}

    std::uint32_t operator()(std::uint32_t seed) const {
        using namespace filter::murmur;
        return finish(absorb(absorb(seed, low_), high_) ^ std::uint32_t{sizeof(std::uint64_t)});
    }

private:
    std::uint32_t low_;
    std::uint32_t high_;
};

/// Which cell each hash function picks for a key.
class Layout {
public:
    Layout(std::size_t cells, std::span<const std::uint32_t> seeds)
        : seeds_(seeds), part_(static_cast<std::uint32_t>(cells / seeds.size())) {}

    [[nodiscard]] std::uint32_t cell(const KeyHasher& hash, std::uint32_t function) const {
        return function * part_ + hash(seeds_[function]) % part_;
    }

    [[nodiscard]] bool picks(const KeyHasher& hash, std::uint32_t index) const {
        return cell(hash, index / part_) == index;
    }

    template <typename Visit>
    void for_each_cell(const KeyHasher& hash, Visit visit) const {
        for (std::uint32_t function = 0; function < seeds_.size(); ++function) visit(cell(hash, function));
    }

private:
    std::span<const std::uint32_t> seeds_;
    std::uint32_t part_;
};

/// Bitcoin Unlimited's seeds are consecutive, and then 1 in 140 pairs of keys whose hashes collide under one
/// seed collide under all four. That alone would sink 1 table in 120 at 100,000 keys, and most at a million.
/// Its receiver takes the seeds from the wire, so large tables space theirs as BIP37 does.
std::uint32_t seed_step(std::uint32_t cells) {
    return cells <= 2048 ? 1 : 0xfba4c795;
}

Result<void> check_size(std::uint64_t cells, std::uint64_t functions, ErrorCode code) {
    if (functions == 0 || functions > Iblt::max_hash_functions) {
        return fail(code, fmt::format("an IBLT has 1 to {} hash functions, not {}", Iblt::max_hash_functions,
                                      functions));
    }
    if (cells == 0 || cells > Iblt::max_cells) {
        return fail(code, fmt::format("an IBLT has 1 to {} cells, not {}", Iblt::max_cells, cells));
    }
    if (cells % functions != 0) {
        return fail(code, fmt::format("an IBLT's {} cells do not divide among its {} hash functions", cells,
                                      functions));
    }
    return {};
}

tl::unexpected<Error> malformed(std::string_view fault) {
    return fail(ErrorCode::malformed, fmt::format("the IBLT {}", fault));
}

}  // namespace

Result<Iblt> Iblt::create(IbltShape shape, std::uint32_t salt) {
    if (auto size = check_size(shape.cells, shape.hash_functions, ErrorCode::invalid_argument); !size) {
        return fail(size.error());
    }
    if (shape.check_bits == 0 || shape.check_bits > 32) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("an IBLT has 1 to 32 check bits, not {}", shape.check_bits));
    }
    Iblt table;
    table.cells_.resize(shape.cells);
    for (std::uint32_t i = 0; i < shape.hash_functions; ++i) {
        table.seeds_.push_back(salt % (all_ones - shape.hash_functions) + i * seed_step(shape.cells));
    }
    table.salt_ = salt;
    table.check_mask_ = all_ones >> (32 - shape.check_bits);
    return table;
}

Result<Iblt> Iblt::decode(ByteView bytes) {
    auto table = decode_front(bytes);
    if (table && !bytes.empty()) return malformed("is followed by other bytes");
    return table;
}

Result<Iblt> Iblt::decode_front(ByteView& bytes) {
    constexpr std::string_view unreadable = "is cut short, or has a number in a longer form than it needs";
    Reader reader(bytes);
    if (const auto version = reader.compact_size(); reader.ok() && version != wire_version) {
        return malformed(fmt::format("has version {}, and only {} is known", version, wire_version));
    }

    Iblt table;
    table.seeds_.resize(reader.count(seed_entry_bytes));
    bool seeds_in_order = true;
    for (std::size_t i = 0; i < table.seeds_.size(); ++i) {
        seeds_in_order &= reader.integer<std::uint8_t>() == i;
        table.seeds_[i] = reader.integer<std::uint32_t>();
    }
    table.salt_ = reader.integer<std::uint32_t>();
    const auto functions = reader.integer<std::uint8_t>();
    table.modified_ = reader.integer<std::uint8_t>() != 0;
    table.check_mask_ = reader.integer<std::uint32_t>();
    const std::size_t cells = reader.count(min_cell_bytes);
    if (!reader.ok()) return malformed(unreadable);
    if (auto size = check_size(cells, functions, ErrorCode::malformed); !size) return fail(size.error());
    if (!seeds_in_order || table.seeds_.size() != functions) {
        return malformed("does not list one seed for each hash function, in order");
    }
    if (table.check_mask_ == 0 || (table.check_mask_ & (table.check_mask_ + 1)) != 0) {
        return malformed("has a check mask that is not a run of low bits");
    }

    table.cells_.resize(cells);
    for (Cell& cell : table.cells_) {
        cell.keys = reader.integer<std::uint64_t>();
        const std::uint64_t checks = reader.compact_size();
        const auto count = static_cast<std::int64_t>(reader.compact_size());
        if (checks > table.check_mask_) return malformed("has a check wider than its mask");
        if (count != static_cast<std::int32_t>(count)) return malformed("has a count beyond 32 bits");
        if (reader.compact_size() != 0) return malformed("holds values, and only keys are supported");
        cell.checks = static_cast<std::uint32_t>(checks);
        cell.count = static_cast<std::uint32_t>(count);
    }
    if (!reader.ok()) return malformed(unreadable);
    bytes = reader.rest();
    return table;
}

Bytes Iblt::encode() const {
    Bytes out;
    Writer writer(out);
    writer.compact_size(wire_version);
    writer.compact_size(seeds_.size());
    for (std::size_t i = 0; i < seeds_.size(); ++i) {
        writer.integer(static_cast<std::uint8_t>(i));
        writer.integer(seeds_[i]);
    }
    writer.integer(salt_);
    writer.integer(static_cast<std::uint8_t>(seeds_.size()));
    writer.integer(static_cast<std::uint8_t>(modified_));
    writer.integer(check_mask_);
    writer.compact_size(cells_.size());
    for (const Cell& cell : cells_) {
        writer.integer(cell.keys);
        writer.compact_size(cell.checks);
        // A negative count travels sign-extended to 64 bits.
        writer.compact_size(static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(cell.count)}));
        writer.sized_bytes({});
    }
    return out;
}

void Iblt::insert_all(std::span<const std::uint64_t> keys) {
    add(keys, 1);
}

void Iblt::erase_all(std::span<const std::uint64_t> keys) {
    add(keys, minus_one);
}

void Iblt::add(std::span<const std::uint64_t> keys, std::uint32_t count) {
    const Layout layout(cells_.size(), seeds_);
    for (const std::uint64_t key : keys) {
        const KeyHasher hash(key);
        const Cell change{key, hash(check_seed) & check_mask_, count};
        layout.for_each_cell(hash, [&](std::uint32_t index) { cells_[index].add(change); });
    }
    modified_ |= !keys.empty();
}

Result<void> Iblt::subtract(const Iblt& other) {
    if (shape() != other.shape() || seeds_ != other.seeds_) {
        return fail(ErrorCode::invalid_argument, "only IBLTs of one shape and salt can be subtracted");
    }
    for (std::size_t i = 0; i < cells_.size(); ++i) cells_[i].add(other.cells_[i].negated());
    modified_ |= other.modified_;
    return {};
}

IbltDifference Iblt::peel() const {
    const Layout layout(cells_.size(), seeds_);
    std::vector<Cell> cells = cells_;
    std::vector<std::uint32_t> work;
    const auto is_single = [&](std::uint32_t index) {
        return cells[index].count == 1 || cells[index].count == minus_one;
    };
    for (std::uint32_t index = 0; index < cells.size(); ++index) {
        if (is_single(index)) work.push_back(index);
    }

    IbltDifference difference;
    // A cell that has given up its key is empty for good in an honest table. Taking no second key from it
    // ends the cycles that a crafted one can set up.
    std::vector<bool> spent(cells.size());
    while (!work.empty()) {
        const std::uint32_t index = work.back();
        work.pop_back();
        if (spent[index] || !is_single(index)) continue;
        const Cell cell = cells[index];
        const KeyHasher hash(cell.keys);
        // Keys of both signs can add up to a count of one. That the key belongs here is a second check.
        if ((hash(check_seed) & check_mask_) != cell.checks || !layout.picks(hash, index)) continue;

        spent[index] = true;
        (cell.count == 1 ? difference.added : difference.removed).push_back(cell.keys);
        layout.for_each_cell(hash, [&](std::uint32_t other) {
            cells[other].add(cell.negated());
            if (is_single(other)) work.push_back(other);
        });
    }
    difference.complete = std::ranges::all_of(cells, [](const Cell& cell) { return cell == Cell{}; });
    return difference;
}

IbltShape Iblt::shape() const {
    return {static_cast<std::uint32_t>(cells_.size()), static_cast<std::uint32_t>(seeds_.size()),
            static_cast<std::uint32_t>(std::popcount(check_mask_))};
}

}  // namespace petal
