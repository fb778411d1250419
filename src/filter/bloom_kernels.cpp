// Highway compiles this file once for each instruction set, and picks among them at run time.
//
// A single call puts one hash function in each lane; a batch puts one element in each lane. Either way the
// vectors yield bit positions, and plain loads and stores visit them.
#include "filter/bloom_kernels.hpp"

#include <algorithm>
#include <numeric>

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
HWY_INLINE Vector reduce(Vector hashes, const Hashing& hashing) {
    const Vector bit_count = splat(hashing.bit_count);
    const Vector quotient = multiply_high(hashes, hashing.reciprocal);
    const Vector rest = hn::Sub(hashes, hn::Mul(quotient, bit_count));
    return hn::Min(rest, hn::Sub(rest, bit_count));
}

/// Bit positions, each split into the byte that holds it and its mask in that byte.
template <size_t Capacity>
class Picks {
public:
    HWY_INLINE void store(size_t at, Vector positions) {
        hn::Store(hn::ShiftRight<3>(positions), Tag(), bytes_ + at);
        hn::Store(hn::Shl(splat(1), hn::And(positions, splat(7))), Tag(), masks_ + at);
        // Else GCC takes each lane out of the register, which is slower than a load.
        asm("" : "+m"(bytes_), "+m"(masks_));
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
HWY_INLINE Vector positions_of(ByteView element, uint32_t first, const Hashing& hashing) {
    Vector state = hn::LoadU(Tag(), hashing.seeds.data() + first);
    HWY_UNROLL(9)
    for (size_t i = 0; i < element.size() / 4; ++i) {
        state = absorb(state, splat(murmur::scramble(murmur::word(element.data(), i))));
    }
    return reduce(finish(state, splat(murmur::ending(element))), hashing);
}

/// Sets the bits of one vector of functions.
HWY_INLINE void set_round(const Hashing& hashing, ByteView element, uint8_t* bits, uint32_t first) {
    Picks<max_lanes> picks;
    picks.store(0, positions_of(element, first, hashing));
    const size_t count = std::min<size_t>(hn::Lanes(Tag()), hashing.functions - first);
    HWY_UNROLL(16)
    for (size_t i = 0; i < max_lanes; ++i) {
        if (i == count) break;
        picks.set(i, bits);
    }
}

/// Tests the bits of one vector of functions.
HWY_INLINE bool test_round(const Hashing& hashing, ByteView element, const uint8_t* bits, uint32_t first) {
    Picks<max_lanes> picks;
    picks.store(0, positions_of(element, first, hashing));
    // A branch on each bit would often be mispredicted. Five bits turn away 31 strangers in 32 from a filter
    // that is half full, so one branch after them seldom is.
    constexpr size_t screen = std::min<size_t>(5, hn::MaxLanes(Tag()));
    uint32_t missing = 0;
    HWY_UNROLL(5)
    for (size_t i = 0; i < screen; ++i) missing |= picks.missing(i, bits);
    if (missing != 0) return false;

    const size_t count = std::min<size_t>(hn::Lanes(Tag()), hashing.functions - first);
    HWY_UNROLL(16)
    for (size_t i = screen; i < max_lanes; ++i) {
        if (i >= count) break;
        missing |= picks.missing(i, bits);
    }
    return missing == 0;
}

// Most calls end in the first round. With the later ones out of line, it has no registers to save.

HWY_NOINLINE void set_later_rounds(const Hashing& hashing, ByteView element, uint8_t* bits) {
    const auto lanes = static_cast<uint32_t>(hn::Lanes(Tag()));
    for (uint32_t first = lanes; first < hashing.functions; first += lanes)
        set_round(hashing, element, bits, first);
}

HWY_NOINLINE bool test_later_rounds(const Hashing& hashing, ByteView element, const uint8_t* bits) {
    const auto lanes = static_cast<uint32_t>(hn::Lanes(Tag()));
    for (uint32_t first = lanes; first < hashing.functions; first += lanes) {
        if (!test_round(hashing, element, bits, first)) return false;
    }
    return true;
}

/// Gives the compiler a constant size to unroll for: those of a key hash, a txid and an outpoint.
template <typename Round>
HWY_INLINE auto by_size(ByteView element, const Round& round) {
    switch (element.size()) {
        case 20:
            return round(element.first<20>());
        case 32:
            return round(element.first<32>());
        case 36:
            return round(element.first<36>());
        default:
            return round(element);
    }
}

void insert_one(const Hashing& hashing, ByteView element, uint8_t* bits) {
    by_size(element, [&](auto sized) HWY_ATTR { set_round(hashing, sized, bits, 0); });
    if (hashing.functions > hn::Lanes(Tag())) set_later_rounds(hashing, element, bits);
}

bool contains_one(const Hashing& hashing, ByteView element, const uint8_t* bits) {
    return by_size(element, [&](auto sized) HWY_ATTR { return test_round(hashing, sized, bits, 0); }) &&
           (hashing.functions <= hn::Lanes(Tag()) || test_later_rounds(hashing, element, bits));
}

// A batch: an element in each lane.

/// Neighbouring elements of one size, scrambled once and laid out with a row for each word.
class Group {
public:
    static constexpr size_t capacity = 256;

    /// How many of the leading elements share a size, up to the capacity.
    static size_t run_length(std::span<const ByteView> elements) {
        const size_t limit = std::min(capacity, elements.size());
        size_t count = 1;
        while (count < limit && elements[count].size() == elements[0].size()) ++count;
        return count;
    }

    /// Whether a run fits the rows, and fills enough lanes to beat single calls.
    static bool suits(std::span<const ByteView> run) {
        return run.size() >= 32 && run[0].size() / 4 <= max_words;
    }

    explicit Group(std::span<const ByteView> run)
        : padded_(hwy::RoundUpTo(run.size(), 4 * hn::Lanes(Tag()))), words_(run[0].size() / 4) {
        const auto size = static_cast<uint32_t>(run[0].size());
        const bool has_tail = size % 4 != 0;
        size_t row = 0;
        for (; row + 4 <= words_; row += 4) copy_four_words(run, row);
        for (; row < words_; ++row) copy_word(run, row);
        if (has_tail) std::transform(run.begin(), run.end(), rows_[words_], murmur::tail);
        for (row = 0; row <= words_; ++row) std::fill(rows_[row] + run.size(), rows_[row] + padded_, 0);

        for (size_t at = 0; at < padded_; at += hn::Lanes(Tag())) {
            for (row = 0; row < words_; ++row) hn::Store(scramble(load(row, at)), Tag(), rows_[row] + at);
            const Vector tails = has_tail ? scramble(load(words_, at)) : splat(0);
            hn::Store(hn::Xor(tails, splat(size)), Tag(), rows_[words_] + at);
        }
    }

    /// The bit that one hash function picks for each element.
    HWY_INLINE void pick(uint32_t function, const Hashing& hashing, Picks<capacity>& picks) const {
        const size_t lanes = hn::Lanes(Tag());
        // Each step of a hash waits for the one before, so four vectors go side by side.
        for (size_t at = 0; at < padded_; at += 4 * lanes) {
            Vector a = splat(hashing.seeds[function]);
            Vector b = a;
            Vector c = a;
            Vector d = a;
            for (size_t row = 0; row < words_; ++row) {
                a = absorb(a, load(row, at));
                b = absorb(b, load(row, at + lanes));
                c = absorb(c, load(row, at + 2 * lanes));
                d = absorb(d, load(row, at + 3 * lanes));
            }
            close(a, at, hashing, picks);
            close(b, at + lanes, hashing, picks);
            close(c, at + 2 * lanes, hashing, picks);
            close(d, at + 3 * lanes, hashing, picks);
        }
    }

private:
    /// Enough for any key or signature.
    static constexpr size_t max_words = 18;

    HWY_INLINE void copy_word(std::span<const ByteView> run, size_t row, size_t from = 0) {
        HWY_UNROLL(4)
        for (size_t i = from; i < run.size(); ++i) rows_[row][i] = murmur::word(run[i].data(), row);
    }

    /// Four words of four elements are a square, which vectors transpose.
    HWY_INLINE void copy_four_words(std::span<const ByteView> run, size_t first) {
        size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
        const hn::FixedTag<uint32_t, 4> four;
        const hn::Repartition<uint8_t, decltype(four)> bytes;
        const auto words_of = [&](size_t element) HWY_ATTR {
            return hn::BitCast(four, hn::LoadU(bytes, run[element].data() + 4 * first));
        };
        for (; i + 4 <= run.size(); i += 4) {
            const auto a = words_of(i), b = words_of(i + 1), c = words_of(i + 2), d = words_of(i + 3);
            const auto ac_low = hn::InterleaveLower(four, a, c), ac_high = hn::InterleaveUpper(four, a, c);
            const auto bd_low = hn::InterleaveLower(four, b, d), bd_high = hn::InterleaveUpper(four, b, d);
            hn::Store(hn::InterleaveLower(four, ac_low, bd_low), four, rows_[first] + i);
            hn::Store(hn::InterleaveUpper(four, ac_low, bd_low), four, rows_[first + 1] + i);
            hn::Store(hn::InterleaveLower(four, ac_high, bd_high), four, rows_[first + 2] + i);
            hn::Store(hn::InterleaveUpper(four, ac_high, bd_high), four, rows_[first + 3] + i);
        }
#endif
        for (size_t row = first; row < first + 4; ++row) copy_word(run, row, i);
    }

    HWY_INLINE Vector load(size_t row, size_t at) const {
        return hn::Load(Tag(), rows_[row] + at);
    }

    HWY_INLINE void close(Vector state, size_t at, const Hashing& hashing, Picks<capacity>& picks) const {
        picks.store(at, reduce(finish(state, load(words_, at)), hashing));
    }

    /// The row after the words holds the endings.
    HWY_ALIGN uint32_t rows_[max_words + 1][capacity];
    /// The number of elements, rounded up to what `pick` takes at a time.
    size_t padded_;
    size_t words_;
};

void insert_group(const Hashing& hashing, std::span<const ByteView> run, uint8_t* bits) {
    const Group group(run);
    const size_t count = run.size();
    Picks<Group::capacity> picks;
    for (uint32_t function = 0; function < hashing.functions; ++function) {
        group.pick(function, hashing, picks);
        HWY_UNROLL(4)
        for (size_t i = 0; i < count; ++i) picks.set(i, bits);
    }
}

void contains_group(const Hashing& hashing, std::span<const ByteView> run, const uint8_t* bits,
                    uint8_t* found) {
    const Group group(run);
    Picks<Group::capacity> picks;
    // The elements that no function has ruled out yet. The list shrinks without a branch.
    std::array<uint32_t, Group::capacity> candidates;
    std::iota(candidates.begin(), candidates.end(), 0);
    size_t count = run.size();
    // A round hashes the whole group, which does not pay for the last few candidates.
    uint32_t function = 0;
    for (; function < hashing.functions && count > run.size() / 32; ++function) {
        group.pick(function, hashing, picks);
        size_t kept = 0;
        HWY_UNROLL(4)
        for (size_t i = 0; i < count; ++i) {
            const uint32_t candidate = candidates[i];
            candidates[kept] = candidate;
            kept += picks.missing(candidate, bits) == 0 ? 1 : 0;
        }
        count = kept;
    }
    std::fill_n(found, run.size(), 0);
    for (const uint32_t candidate : std::span(candidates).first(count)) {
        found[candidate] =
            function == hashing.functions || contains_one(hashing, run[candidate], bits) ? 1 : 0;
    }
}

void insert_all(const Hashing& hashing, std::span<const ByteView> elements, uint8_t* bits) {
    while (!elements.empty()) {
        const std::span<const ByteView> run = elements.first(Group::run_length(elements));
        if (Group::suits(run)) {
            insert_group(hashing, run, bits);
        } else {
            for (const ByteView element : run) insert_one(hashing, element, bits);
        }
        elements = elements.subspan(run.size());
    }
}

void contains_each(const Hashing& hashing, std::span<const ByteView> elements, const uint8_t* bits,
                   uint8_t* found) {
    while (!elements.empty()) {
        const std::span<const ByteView> run = elements.first(Group::run_length(elements));
        if (Group::suits(run)) {
            contains_group(hashing, run, bits, found);
        } else {
            for (size_t i = 0; i < run.size(); ++i) found[i] = contains_one(hashing, run[i], bits) ? 1 : 0;
        }
        elements = elements.subspan(run.size());
        found += run.size();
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

const Kernels* kernels() {
    static constexpr Kernels table{insert_one, contains_one, insert_all, contains_each, count_set};
    return &table;
}

}  // namespace
}  // namespace petal::filter::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace petal::filter {

HWY_EXPORT(kernels);

const Kernels* best_kernels() {
    return HWY_DYNAMIC_DISPATCH(kernels)();
}

}  // namespace petal::filter
#endif
