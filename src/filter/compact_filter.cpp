#include "petal/compact_filter.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>
#include <hwy/base.h>

#include "crypto/hash.hpp"
#include "filter/compact_coding.hpp"
#include "filter/siphash.hpp"
#include "primitives/script.hpp"

namespace petal {
namespace {

namespace golomb = filter::golomb;
namespace siphash = filter::siphash;

/// The basic filter's M: a filter of N elements holds values below N times this.
constexpr std::uint64_t range_per_element = 784'931;

std::uint64_t scale(std::uint64_t hash, std::uint64_t range) {
    std::uint64_t upper = 0;
    hwy::Mul128(hash, range, &upper);
    return upper;
}

/// A filter's values behind a coarse bitmap, which turns most queries away with one load. So the queries need
/// no sorting.
class ValueTable {
public:
    ValueTable(std::vector<std::uint64_t> sorted_values, std::uint64_t range, std::size_t queries)
        : values_(std::move(sorted_values)),
          shift_(std::bit_width(range / (bits_per_item * (values_.size() + queries)))),
          bitmap_((range >> shift_) / 64 + 1) {
        for (const std::uint64_t value : values_) {
            // The coding allows values past the range, which no script can have.
            if (value >= range) break;
            const std::uint64_t bit = value >> shift_;
            bitmap_[bit / 64] |= std::uint64_t{1} << bit % 64;
        }
    }

    /// The value is within the range.
    [[nodiscard]] bool contains(std::uint64_t value) const {
        const std::uint64_t bit = value >> shift_;
        return (bitmap_[bit / 64] >> bit % 64 & 1) != 0 &&
               std::binary_search(values_.begin(), values_.end(), value);
    }

private:
    /// The bitmap's size at most, for each value and each query: more bits to clear, or more searches.
    static constexpr std::size_t bits_per_item = 64;

    std::vector<std::uint64_t> values_;
    std::uint64_t shift_;
    std::vector<std::uint64_t> bitmap_;
};

}  // namespace

void ScriptSet::add(ByteView script) {
    const std::size_t rows = siphash::word_count(script.size());
    auto group = std::partition_point(groups_.begin(), groups_.end(),
                                      [&](const Group& other) { return other.words_each < rows; });
    if (group == groups_.end() || group->words_each != rows) group = groups_.insert(group, Group{rows});

    const std::size_t batch_size = rows * siphash::batch_width;
    const std::size_t column = group->count % siphash::batch_width;
    if (column == 0) group->words.resize(group->words.size() + batch_size);
    siphash::place(script, std::span(group->words).last(batch_size), column);
    ++group->count;
    ++size_;
}

template <typename Visit>
void ScriptSet::for_each_hash(const BlockHash& block, Visit visit) const {
    const auto key = std::bit_cast<siphash::Key>(Reader(block.bytes).array<sizeof(siphash::Key)>());
    std::array<std::uint64_t, 16 * siphash::batch_width> hashes;
    for (const Group& group : groups_) {
        for (std::size_t first = 0; first < group.count; first += hashes.size()) {
            const auto words = std::span(group.words).subspan(first * group.words_each);
            siphash::hash_batches(key, words.first(std::min(words.size(), hashes.size() * group.words_each)),
                                  group.words_each, hashes.data());
            for (const std::uint64_t hash :
                 std::span(hashes).first(std::min(hashes.size(), group.count - first))) {
                visit(hash);
            }
        }
    }
}

CompactFilter::CompactFilter(const BlockHash& block, std::size_t size, Bytes encoded)
    : block_(block), size_(size), encoded_(std::move(encoded)) {}

Result<CompactFilter> CompactFilter::decode(const BlockHash& block, Bytes encoded) {
    if (encoded.size() > max_size) {
        return fail(ErrorCode::malformed, fmt::format("a compact filter has {} bytes, and the limit is {}",
                                                      encoded.size(), max_size));
    }
    Reader reader(encoded);
    const std::uint64_t count = reader.compact_size();
    if (!reader.ok() || count > reader.rest().size() * 8 / golomb::min_code_bits) {
        return fail(ErrorCode::malformed, "a compact filter is cut short, or has a bad count");
    }
    return CompactFilter(block, static_cast<std::size_t>(count), std::move(encoded));
}

bool CompactFilter::includes(ByteView output_script) {
    return !output_script.empty() && output_script.front() != script::op_return;
}

CompactFilter CompactFilter::build(const Block& block, std::span<const Bytes> spent_scripts) {
    std::vector<ByteView> elements;
    for (const Transaction& tx : block.transactions) {
        for (const TxOutput& output : tx.outputs()) {
            if (includes(output.script)) elements.emplace_back(output.script);
        }
    }
    for (const Bytes& script : spent_scripts) {
        if (!script.empty()) elements.emplace_back(script);
    }
    return of_views(block.header.hash(), std::move(elements));
}

CompactFilter CompactFilter::of(const BlockHash& block, std::span<const Bytes> elements) {
    return of_views(block, {elements.begin(), elements.end()});
}

CompactFilter CompactFilter::of_views(const BlockHash& block, std::vector<ByteView> elements) {
    const auto before = [](ByteView a, ByteView b) {
        return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
    };
    std::sort(elements.begin(), elements.end(), before);
    ScriptSet distinct;
    for (std::size_t i = 0; i < elements.size(); ++i) {
        if (i == 0 || before(elements[i - 1], elements[i])) distinct.add(elements[i]);
    }

    const std::uint64_t range = distinct.size() * range_per_element;
    std::vector<std::uint64_t> values;
    values.reserve(distinct.size());
    distinct.for_each_hash(block, [&](std::uint64_t hash) { values.push_back(scale(hash, range)); });
    std::sort(values.begin(), values.end());

    Bytes encoded;
    Writer(encoded).compact_size(values.size());
    golomb::append(encoded, values);
    return {block, values.size(), std::move(encoded)};
}

Hash256 CompactFilter::hash() const {
    return crypto::sha256d(encoded_);
}

Hash256 CompactFilter::header(const Hash256& previous) const {
    return header_of(hash(), previous);
}

Hash256 CompactFilter::header_of(const Hash256& filter_hash, const Hash256& previous) {
    return crypto::sha256d({filter_hash, previous});
}

Result<std::size_t> CompactFilter::count_matches(const ScriptSet& scripts) const {
    Reader reader(encoded_);
    reader.compact_size();
    Result<std::vector<std::uint64_t>> values = golomb::decode(reader.rest(), size_);
    if (!values) return fail(std::move(values.error()));
    if (size_ == 0) return 0;

    const std::uint64_t range = size_ * range_per_element;
    const ValueTable table(std::move(*values), range, scripts.size());
    std::size_t matches = 0;
    scripts.for_each_hash(block_, [&](std::uint64_t hash) {
        if (table.contains(scale(hash, range))) ++matches;
    });
    return matches;
}

Result<bool> CompactFilter::matches_any(const ScriptSet& scripts) const {
    return count_matches(scripts).map([](std::size_t matches) { return matches > 0; });
}

Result<bool> CompactFilter::contains_all(const ScriptSet& scripts) const {
    return count_matches(scripts).map([&](std::size_t matches) { return matches == scripts.size(); });
}

}  // namespace petal
