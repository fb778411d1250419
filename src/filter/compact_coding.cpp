#include "filter/compact_coding.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace petal::filter::golomb {
namespace {

constexpr std::uint64_t remainder_mask = (1U << remainder_bits) - 1;

/// What eight bytes hold, wherever in the first of them a reader stands.
constexpr unsigned window_bits = 57;

/// The bits from `position` on, at the top of a word. Past the end they are zeros.
inline std::uint64_t window_at(ByteView coding, std::size_t position) {
    const std::size_t first = position / 8;
    std::uint64_t word = 0;
    if (first + sizeof word <= coding.size()) [[likely]] {
        std::memcpy(&word, coding.data() + first, sizeof word);
        word = __builtin_bswap64(word);
    } else {
        for (std::size_t i = first; i < first + sizeof word; ++i)
            word = word << 8 | (i < coding.size() ? coding[i] : 0);
    }
    return word << position % 8;
}

/// Reads a gap of any length.
std::uint64_t read_gap(ByteView coding, std::size_t& position) {
    std::uint64_t quotient = 0;
    for (unsigned ones = window_bits; ones == window_bits; position += ones, quotient += ones) {
        ones = std::min<unsigned>(std::countl_one(window_at(coding, position)), window_bits);
    }
    const std::uint64_t remainder = window_at(coding, position) >> (64 - min_code_bits);
    position += min_code_bits;
    return quotient << remainder_bits | remainder;
}

/// The gap at the top of a window, given its quotient.
std::uint64_t gap_in(std::uint64_t window, unsigned quotient) {
    return std::uint64_t{quotient} << remainder_bits | window << quotient >> (64 - min_code_bits);
}

/// A quotient, if the result is small. The low bit is cleared to keep it a valid shift.
unsigned leading_ones(std::uint64_t window) {
    return std::countl_one(window & ~std::uint64_t{1});
}

}  // namespace

void append(Bytes& out, std::span<const std::uint64_t> sorted_values) {
    std::uint64_t pending = 0;
    unsigned pending_bits = 0;
    const auto put = [&](std::uint64_t bits, unsigned count) {
        pending = pending << count | bits;
        for (pending_bits += count; pending_bits >= 8; pending_bits -= 8) {
            out.push_back(static_cast<std::uint8_t>(pending >> (pending_bits - 8)));
        }
    };
    std::uint64_t previous = 0;
    for (const std::uint64_t value : sorted_values) {
        const std::uint64_t gap = value - previous;
        for (std::uint64_t quotient = gap >> remainder_bits; quotient > 0; --quotient) put(1, 1);
        put(gap & remainder_mask, min_code_bits);
        previous = value;
    }
    put(0, 7);
}

Result<std::vector<std::uint64_t>> decode(ByteView coding, std::size_t count) {
    std::vector<std::uint64_t> values(count);
    std::size_t position = 0;
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < count;) {
        // Each load waits for the codes before it, and a window nearly always holds two.
        const std::uint64_t first = window_at(coding, position);
        const unsigned first_quotient = leading_ones(first);
        const std::uint64_t second = first << min_code_bits << first_quotient;
        const unsigned second_quotient = leading_ones(second);
        const unsigned length = first_quotient + second_quotient + 2 * min_code_bits;
        if (length <= window_bits && i + 2 <= count) [[likely]] {
            values[i++] = value += gap_in(first, first_quotient);
            values[i++] = value += gap_in(second, second_quotient);
            position += length;
        } else {
            values[i++] = value += read_gap(coding, position);
        }
    }
    const std::size_t used = (position + 7) / 8;
    if (used > coding.size()) return fail(ErrorCode::malformed, "a compact filter is cut short");
    if (used < coding.size()) return fail(ErrorCode::malformed, "bytes follow the end of a compact filter");
    return values;
}

}  // namespace petal::filter::golomb
