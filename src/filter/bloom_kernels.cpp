// Highway compiles this file once for each instruction set, and picks among them at run time.
//
// A single call puts one hash function in each lane; a batch puts one element in each lane. Either way the
// vectors yield bit positions, and plain loads and stores visit them.
#include "filter/bloom_kernels.hpp"

#include <algorithm>

#include "filter/murmur3.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/bloom_kernels.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace petal::filter::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;
using std::uint32_t;
using std::uint8_t;

constexpr size_t max_lanes = 16;
using Tag = hn::CappedTag<uint32_t, max_lanes>;
using Vector = hn::Vec<Tag>;

HWY_INLINE Vector splat(uint32_t value) {
    return hn::Set(Tag(), value);
}

// MurmurHash3, in every lane at once.

HWY_INLINE Vector scramble(Vector words) {
    const Vector turned =
        hn::RotateRight<32 - murmur::word_rotation>(hn::Mul(words, splat(murmur::word_factor_1)));
    return hn::Mul(turned, splat(murmur::word_factor_2));
}

HWY_INLINE Vector absorb(Vector state, Vector scrambled) {
    const Vector turned = hn::RotateRight<32 - murmur::state_rotation>(hn::Xor(state, scrambled));
    return hn::Add(hn::ShiftLeft<2>(turned), hn::Add(turned, splat(murmur::state_addend)));
}

/// `ending` is the scrambled tail, exclusive-or the size.
HWY_INLINE Vector finish(Vector state, Vector ending) {
    state = hn::Xor(state, ending);
    state = hn::Mul(hn::Xor(state, hn::ShiftRight<16>(state)), splat(murmur::final_factor_1));
    state = hn::Mul(hn::Xor(state, hn::ShiftRight<13>(state)), splat(murmur::final_factor_2));
    return hn::Xor(state, hn::ShiftRight<16>(state));
}

/// The upper halves of the 64-bit products. Highway has no such operation for 32-bit lanes before 1.1.
HWY_INLINE Vector multiply_high(Vector values, uint32_t factor) {
#if HWY_TARGET == HWY_SCALAR
    return splat(static_cast<uint32_t>(std::uint64_t{hn::GetLane(values)} * factor >> 32));
#else
    const Tag tag;
    const hn::RepartitionToWide<Tag> wide;
    const Vector odd_values = hn::BitCast(tag, hn::ShiftRight<32>(hn::BitCast(wide, values)));
    return hn::OddEven(hn::BitCast(tag, hn::MulEven(odd_values, splat(factor))),
                       hn::BitCast(tag, hn::ShiftRight<32>(hn::MulEven(values, splat(factor)))));
#endif
}

/// `hashes % bit_count`, by Barrett's method: the estimated quotient is exact or one short.
HWY_INLINE Vector reduce(Vector hashes, Hashing hashing) {
    const Vector bit_count = splat(hashing.bit_count);
    const Vector rest = hn::Sub(hashes, hn::Mul(multiply_high(hashes, hashing.reciprocal), bit_count));
    return hn::Min(rest, hn::Sub(rest, bit_count));
}

/// Bit positions, each split into the byte that holds it and its mask in that byte.
template <size_t Capacity>
class Picks {
public:
    HWY_INLINE void store(size_t at, Vector positions) {
        hn::Store(hn::ShiftRight<3>(positions), Tag(), bytes_ + at);
        hn::Store(hn::Shl(splat(1), hn::And(positions, splat(7))), Tag(), masks_ + at);
    }

    HWY_INLINE void set(size_t at, uint8_t* bits) const {
        bits[bytes_[at]] |= static_cast<uint8_t>(masks_[at]);
    }

    /// Zero if the bit is set.
    HWY_INLINE uint32_t missing(size_t at, const uint8_t* bits) const {
        return masks_[at] & ~uint32_t{bits[bytes_[at]]};
    }

private:
    HWY_ALIGN uint32_t bytes_[Capacity];
    HWY_ALIGN uint32_t masks_[Capacity];
};

// One element: a hash function in each lane.

/// The positions that the functions from `first` on pick, as many as there are lanes.
HWY_INLINE Vector positions_of(ByteView element, uint32_t first, Hashing hashing) {
    Vector state =
        hn::Add(hn::Mul(hn::Iota(Tag(), 0), splat(seed_step)), splat(first * seed_step + hashing.tweak));
    for (size_t i = 0; i < element.size() / 4; ++i) {
        state = absorb(state, splat(murmur::scramble(murmur::word(element.data(), i))));
    }
    const uint32_t ending = murmur::scramble(murmur::tail(element)) ^ static_cast<uint32_t>(element.size());
    return reduce(finish(state, splat(ending)), hashing);
}

void insert_one(Hashing hashing, uint8_t* bits, ByteView element) {
    const auto lanes = static_cast<uint32_t>(hn::Lanes(Tag()));
    Picks<max_lanes> picks;
    for (uint32_t first = 0; first < hashing.functions; first += lanes) {
        picks.store(0, positions_of(element, first, hashing));
        const uint32_t count = std::min(lanes, hashing.functions - first);
        for (uint32_t i = 0; i < count; ++i) picks.set(i, bits);
    }
}

bool contains_one(Hashing hashing, const uint8_t* bits, ByteView element) {
    const auto lanes = static_cast<uint32_t>(hn::Lanes(Tag()));
    Picks<max_lanes> picks;
    for (uint32_t first = 0; first < hashing.functions; first += lanes) {
        picks.store(0, positions_of(element, first, hashing));
        const uint32_t count = std::min(lanes, hashing.functions - first);
        // A branch on each bit would be mispredicted half of the time, which costs more than the loads.
        uint32_t missing = 0;
        for (uint32_t i = 0; i < count; ++i) missing |= picks.missing(i, bits);
        if (missing != 0) return false;
    }
    return true;
}

// A batch: an element in each lane.

/// Neighbouring elements of one size, scrambled once and laid out with a row for each word.
class Group {
public:
    static constexpr size_t capacity = 64;

    /// How many of the leading elements make a group; none if they would leave most lanes idle.
    static size_t leading(std::span<const ByteView> elements) {
        const size_t size = elements.front().size();
        if (size / 4 > max_words) return 0;
        const size_t limit = std::min(capacity, elements.size());
        size_t count = 1;
        while (count < limit && elements[count].size() == size) ++count;
        return count < min_count ? 0 : count;
    }

    explicit Group(std::span<const ByteView> elements)
        : count_(elements.size()), words_(elements[0].size() / 4) {
        const size_t words = words_;
        const size_t padded = hwy::RoundUpTo(count_, hn::Lanes(Tag()));
        for (size_t i = 0; i < padded; ++i) {
            const ByteView element = elements[std::min(i, elements.size() - 1)];
            for (size_t row = 0; row < words; ++row) rows_[row][i] = murmur::word(element.data(), row);
            rows_[words][i] = murmur::tail(element);
        }
        const Vector size = splat(static_cast<uint32_t>(elements[0].size()));
        for (size_t at = 0; at < padded; at += hn::Lanes(Tag())) {
            for (size_t row = 0; row < words; ++row)
                hn::Store(scramble(load(row, at)), Tag(), rows_[row] + at);
            hn::Store(hn::Xor(scramble(load(words, at)), size), Tag(), rows_[words] + at);
        }
    }

    /// The bit that one hash function picks for each element.
    HWY_INLINE void pick(uint32_t function, Hashing hashing, Picks<capacity>& picks) const {
        for (size_t at = 0; at < count_; at += hn::Lanes(Tag())) {
            Vector state = splat(function * seed_step + hashing.tweak);
            for (size_t row = 0; row < words_; ++row) state = absorb(state, load(row, at));
            picks.store(at, reduce(finish(state, load(words_, at)), hashing));
        }
    }

private:
    /// Enough for any key or signature.
    static constexpr size_t max_words = 18;
    static constexpr size_t min_count = 8;

    HWY_INLINE Vector load(size_t row, size_t at) const { return hn::Load(Tag(), rows_[row] + at); }

    /// The row after the words holds the endings.
    HWY_ALIGN uint32_t rows_[max_words + 1][capacity];
    size_t count_;
    size_t words_;
};

void insert_group(Hashing hashing, uint8_t* bits, std::span<const ByteView> elements) {
    const Group group(elements);
    Picks<Group::capacity> picks;
    for (uint32_t function = 0; function < hashing.functions; ++function) {
        group.pick(function, hashing, picks);
        for (size_t i = 0; i < elements.size(); ++i) picks.set(i, bits);
    }
}

void contains_group(Hashing hashing, const uint8_t* bits, std::span<const ByteView> elements,
                    uint8_t* found) {
    const Group group(elements);
    Picks<Group::capacity> picks;
    // The elements that no function has ruled out yet. The list shrinks without a branch.
    uint8_t candidates[Group::capacity];
    size_t count = elements.size();
    for (size_t i = 0; i < Group::capacity; ++i) candidates[i] = static_cast<uint8_t>(i);
    for (uint32_t function = 0; function < hashing.functions && count != 0; ++function) {
        group.pick(function, hashing, picks);
        size_t kept = 0;
        for (size_t i = 0; i < count; ++i) {
            const uint8_t candidate = candidates[i];
            candidates[kept] = candidate;
            kept += picks.missing(candidate, bits) == 0 ? 1 : 0;
        }
        count = kept;
    }
    std::fill_n(found, elements.size(), 0);
    for (size_t i = 0; i < count; ++i) found[candidates[i]] = 1;
}

void insert_many(Hashing hashing, uint8_t* bits, std::span<const ByteView> elements) {
    for (size_t at = 0; at < elements.size();) {
        if (const size_t count = Group::leading(elements.subspan(at)); count != 0) {
            insert_group(hashing, bits, elements.subspan(at, count));
            at += count;
        } else {
            insert_one(hashing, bits, elements[at]);
            ++at;
        }
    }
}

void contains_many(Hashing hashing, const uint8_t* bits, std::span<const ByteView> elements, uint8_t* found) {
    for (size_t at = 0; at < elements.size();) {
        if (const size_t count = Group::leading(elements.subspan(at)); count != 0) {
            contains_group(hashing, bits, elements.subspan(at, count), found + at);
            at += count;
        } else {
            found[at] = contains_one(hashing, bits, elements[at]) ? 1 : 0;
            ++at;
        }
    }
}

uint32_t count_set(ByteView bits) {
    const hn::ScalableTag<uint8_t> bytes;
    const hn::ScalableTag<std::uint64_t> sums;
    auto total = hn::Zero(sums);
    size_t at = 0;
    for (; at + hn::Lanes(bytes) <= bits.size(); at += hn::Lanes(bytes)) {
        total = hn::Add(total, hn::SumsOf8(hn::PopulationCount(hn::LoadU(bytes, bits.data() + at))));
    }
    auto count = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(sums, total)));
    for (; at < bits.size(); ++at) count += std::popcount(bits[at]);
    return count;
}

}  // namespace
}  // namespace petal::filter::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace petal::filter {

HWY_EXPORT(insert_one);
HWY_EXPORT(contains_one);
HWY_EXPORT(insert_many);
HWY_EXPORT(contains_many);
HWY_EXPORT(count_set);

void insert(Hashing hashing, std::uint8_t* bits, ByteView element) {
    HWY_DYNAMIC_DISPATCH(insert_one)(hashing, bits, element);
}

bool contains(Hashing hashing, const std::uint8_t* bits, ByteView element) {
    return HWY_DYNAMIC_DISPATCH(contains_one)(hashing, bits, element);
}

void insert_all(Hashing hashing, std::uint8_t* bits, std::span<const ByteView> elements) {
    HWY_DYNAMIC_DISPATCH(insert_many)(hashing, bits, elements);
}

void contains_each(Hashing hashing, const std::uint8_t* bits, std::span<const ByteView> elements,
                   std::uint8_t* found) {
    HWY_DYNAMIC_DISPATCH(contains_many)(hashing, bits, elements, found);
}

std::uint32_t count_bits(ByteView bits) {
    return HWY_DYNAMIC_DISPATCH(count_set)(bits);
}

}  // namespace petal::filter
#endif
