#include "relay/iblt_sizing.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "relay/iblt_capacities.hpp"

namespace petal {
namespace relay {
namespace {

/// The share of the failure rate that is set aside for checks that pass by chance.
constexpr double check_share = 1.0 / 8;
static_assert(IbltShape::min_failure_rate * (1 - check_share) > level_rate(capacity_levels - 1));

/// From 9 to 16 bits, a check takes about three bytes. With 8 it would take one, but Bitcoin Unlimited would
/// then peel a false key about once in a hundred tries for each transaction that it lacks.
constexpr double min_check_bits = 16;
/// Bitcoin Unlimited refuses a CompactSize above 2^28.
constexpr double max_check_bits = 28;

/// An upper bound on the chance that peeling sticks. Each level's rate holds up to its count of keys, and
/// past that count the rate steps up to that of the level before.
double sticking_rate(const IbltCapacity& row, const ExpectedDifference& difference) {
    double rate = level_rate(capacity_levels - 1);
    for (std::size_t level = 0; level < capacity_levels; ++level) {
        const std::uint64_t keys = row.keys[level];
        rate += level_rate(level) *
                (keys < difference.certain ? 1 : difference.chance.above(keys - difference.certain));
    }
    return rate;
}

/// Past the simulated shapes, the last one's keys per cell are kept. That errs on the safe side: as a table
/// grows, its capacity at each of these rates rises towards 0.772 keys a cell.
IbltCapacity enlarged(std::uint32_t part) {
    const IbltCapacity& last = iblt_capacities().back();
    IbltCapacity row = last;
    row.cells = part * last.hash_functions;
    for (std::uint32_t& keys : row.keys) {
        keys = static_cast<std::uint32_t>(std::uint64_t{keys} * row.cells / last.cells);
    }
    return row;
}

/// Only a cell with keys of both sides can count one and hold more, and each key is in one for each function.
IbltShape with_checks(const IbltCapacity& row, std::uint64_t minority, double risk) {
    const double mixed_cells = std::max(1.0, static_cast<double>(minority) * row.hash_functions);
    const double bits = std::clamp(std::ceil(std::log2(mixed_cells / risk)), min_check_bits, max_check_bits);
    return {row.cells, row.hash_functions, static_cast<std::uint32_t>(bits)};
}

}  // namespace

FittedShape fit_shape(const ExpectedDifference& difference, double failure_rate) {
    const double check_risk = failure_rate * check_share;
    const std::uint64_t median = difference.certain + difference.chance.bound(0.5);
    const auto suffices = [&](const IbltCapacity& row) {
        return row.keys[0] >= median && sticking_rate(row, difference) <= failure_rate - check_risk;
    };
    const std::span<const IbltCapacity> rows = iblt_capacities();
    if (const auto row = std::ranges::find_if(rows, suffices); row != rows.end()) {
        return {with_checks(*row, difference.minority, check_risk)};
    }

    std::uint32_t too_small = rows.back().cells / rows.back().hash_functions;
    std::uint32_t part = Iblt::max_cells / rows.back().hash_functions;
    while (part - too_small > 1) {
        const std::uint32_t middle = (too_small + part) / 2;
        (suffices(enlarged(middle)) ? part : too_small) = middle;
    }
    const IbltCapacity row = enlarged(part);
    return {with_checks(row, difference.minority, check_risk), suffices(row)};
}

double expected_bytes(IbltShape shape, std::uint64_t keys) {
    const auto compact_size = [](double value) { return value < 0xfd ? 1 : value < 0x1'0000 ? 3 : 5; };
    const double check = 5 - std::ldexp(2, 16 - static_cast<int>(std::max(16U, shape.check_bits)));
    const double count = compact_size(static_cast<double>(keys) * shape.hash_functions / shape.cells);
    return 12 + 5 * shape.hash_functions + compact_size(shape.cells) + shape.cells * (9 + check + count);
}

}  // namespace relay

Result<IbltShape> IbltShape::for_differences(std::uint64_t differences, double failure_rate) {
    if (std::isnan(failure_rate) || failure_rate < min_failure_rate || failure_rate >= 1) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("an IBLT's failure rate is at least {} and below 1, not {}", min_failure_rate,
                                failure_rate));
    }
    const relay::FittedShape fitted =
        relay::fit_shape({.certain = differences, .minority = differences / 2}, failure_rate);
    if (!fitted.suffices) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("{} differences need more than an IBLT's limit of {} cells", differences,
                                Iblt::max_cells));
    }
    return fitted.shape;
}

}  // namespace petal
