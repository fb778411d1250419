#include "relay/sizing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "petal/bloom_filter.hpp"
#include "relay/binomial.hpp"
#include "relay/iblt_sizing.hpp"

namespace petal::relay {
namespace {

constexpr double first_round_failure_rate = 1.0 / 240;
/// For recovery's table, and again for its bound on what the receiver lacks.
constexpr double recovery_risk = 1.0 / 1000;
/// Far smaller, since recovery runs in just those rounds in which the false positives were unusually many.
constexpr double candidate_risk = 1e-6;

/// No block or mempool comes near this. It bounds the work that a peer's numbers can cause.
constexpr std::uint64_t max_count = 1U << 25U;
constexpr std::uint32_t max_planned_fast_probes = 15;
constexpr double min_rate = 1e-12;

/// Bytes of Bloom filter for each element and each factor of e in the rate.
constexpr double filter_bytes_per_nat = 1 / (8 * std::numbers::ln2 * std::numbers::ln2);
/// Bytes of table for each further key of the difference: 1.4 cells of 13 bytes.
constexpr double table_bytes_per_key = 18;
/// What recovery will spend to spare a round trip: the bytes that a 1 Mbit/s link carries in 32 ms.
constexpr double round_trip_bytes = 4000;

double as_double(std::uint64_t count) {
    return static_cast<double>(count);
}

std::uint64_t minus(std::uint64_t from, std::uint64_t amount) {
    return from - std::min(from, amount);
}

/// A rate that makes no sense is taken for the worst.
double sane_rate(double rate) {
    return rate >= 0 && rate <= 1 ? rate : 1;
}

/// The smallest filter with this rate, or a lower one. It may have no fewer probes than one, nor a part of
/// one.
FilterPlan filter_for(std::uint64_t elements, double rate, FilterKind kind) {
    const double n = as_double(std::max<std::uint64_t>(elements, 1));
    const double unused_bits = kind == FilterKind::fast ? 1 : 0;
    const double max_probes =
        kind == FilterKind::fast ? max_planned_fast_probes : BloomFilter::max_hash_functions;
    const auto with_probes = [&](double wanted) {
        const double probes = std::clamp(wanted, 1.0, max_probes);
        // A bit stays clear with chance (1 - 1/bits)^(n probes), and the rate is the fill to the power
        // probes.
        const double bits = -1 / std::expm1(std::log1p(-std::pow(rate, 1 / probes)) / (n * probes));
        const double bytes = std::ceil((bits + unused_bits) / 8);
        const double fill = -std::expm1(n * probes * std::log1p(-1 / (8 * bytes - unused_bits)));
        return FilterPlan{static_cast<std::uint32_t>(bytes), static_cast<std::uint32_t>(probes),
                          std::pow(fill, probes)};
    };
    const double fewer_probes = std::floor(-std::log2(rate));
    const FilterPlan fewer = with_probes(fewer_probes);
    const FilterPlan more = with_probes(fewer_probes + 1);
    return more.bytes < fewer.bytes ? more : fewer;
}

/// What protocol 1 makes room for. The sender knows only the mempool's size, so it supposes that the mempool
/// holds as much of the block as it can, but for a few transactions that have not reached it yet.
struct Supposed {
    /// Transactions of the block that the receiver lacks, apart from the coinbase, which is sent.
    std::uint64_t lacked = 0;
    /// Transactions of the mempool that are not in the block.
    std::uint64_t foreign = 0;

    Supposed(std::uint64_t n, std::uint64_t m) {
        const std::uint64_t relayed = minus(std::min(n, max_count), 1);
        const std::uint64_t pool = std::min(m, max_count);
        const std::uint64_t held =
            minus(std::min(relayed, pool), tolerated_shortfall(std::min(n, max_count)));
        lacked = relayed - held;
        foreign = pool - held;
    }

    [[nodiscard]] IbltShape table(double f) const {
        ExpectedDifference difference{lacked, Binomial(foreign, f)};
        difference.minority = std::min(lacked, difference.chance.bound(first_round_failure_rate));
        return fit_shape(difference, first_round_failure_rate).shape;
    }
};

FailedRound sane(const FailedRound& round) {
    // The candidates may include the coinbase, and transactions that came after m was sent.
    const std::uint64_t z = std::min(round.z, max_count);
    return {std::min(round.n, max_count), std::clamp(round.m, z, max_count), z, sane_rate(round.f)};
}

/// The greatest count from `least` to `most` that is `plausible`, which holds up to some count and no
/// further.
template <typename Plausible>
std::uint64_t greatest(std::uint64_t least, std::uint64_t most, Plausible plausible) {
    while (least < most) {
        const std::uint64_t middle = (least + most + 1) / 2;
        if (plausible(middle)) {
            least = middle;
        } else {
            most = middle - 1;
        }
    }
    return least;
}

}  // namespace

FilterPlan plan_first_filter(std::uint64_t n, std::uint64_t m, FilterKind kind) {
    n = std::clamp<std::uint64_t>(n, 1, max_count);
    const Supposed supposed(n, m);
    const auto bytes_with = [&](const FilterPlan& filter) {
        return filter.bytes + expected_bytes(supposed.table(filter.rate), n);
    };

    // Were cells priced by the mean, this many false positives would cost least. Their spread, and the steps
    // between shapes, put the true best somewhat lower.
    const double ideal = as_double(n) * filter_bytes_per_nat / table_bytes_per_key;
    const double foreign = as_double(supposed.foreign);
    FilterPlan best;
    double best_bytes =
        foreign < 16 * (ideal + 1) ? bytes_with(best) : std::numeric_limits<double>::infinity();
    double rate = std::min(1.0, ideal / std::max(foreign, 1.0));
    for (int candidate = 0; candidate < 40; ++candidate) {
        rate *= candidate < 32 ? 0.98 : 0.75;
        const FilterPlan filter = filter_for(n, std::max(rate, min_rate), kind);
        if (const double bytes = bytes_with(filter); bytes < best_bytes) {
            best = filter;
            best_bytes = bytes;
        }
    }
    return best;
}

IbltShape plan_first_table(std::uint64_t n, std::uint64_t m, const FilterPlan& planned, double f) {
    // The plan leaves the table no slack, so following every stray would buy a larger shape half of the time.
    // A large filter strays both ways, by an eighth of the spread of its false positives, and that evens out.
    return Supposed(n, m).table(f <= 1.1 * planned.rate ? planned.rate : sane_rate(f));
}

CandidateBounds bound_candidates(const FailedRound& failed) {
    const FailedRound round = sane(failed);
    // If y candidates are false, they came from the m - z + y transactions that are not in the block.
    const std::uint64_t false_positives = greatest(minus(round.z, round.n), round.z, [&](std::uint64_t y) {
        return Binomial(round.m - round.z + y, round.f).above(y - 1) > candidate_risk;
    });
    return {round.z - false_positives, false_positives};
}

FilterPlan plan_recovery_filter(const FailedRound& failed) {
    const FailedRound round = sane(failed);
    const double lacked = as_double(round.n - bound_candidates(round).true_positives);
    FilterPlan best;
    double best_cost = std::numeric_limits<double>::infinity();
    for (int probes = 1; probes <= static_cast<int>(max_planned_fast_probes); ++probes) {
        const FilterPlan filter = filter_for(round.z, std::ldexp(1, -probes), FilterKind::fast);
        // A lacked transaction that passes the filter counts twice in the table, as it also hides a false
        // candidate from the sender's count. Any at all cost one more round trip.
        const double b = lacked * filter.rate;
        const double cost = filter.bytes + 2 * b * table_bytes_per_key - std::expm1(-b) * round_trip_bytes;
        if (cost < best_cost) {
            best = filter;
            best_cost = cost;
        }
    }
    return best;
}

IbltShape plan_recovery_table(const FailedRound& failed, std::uint64_t unmatched, double filter_rate) {
    const FailedRound round = sane(failed);
    // Room for a receiver that leaves the coinbase out of z, or whose mempool has moved since.
    constexpr std::uint64_t drift = 3;
    unmatched = std::min(unmatched, round.n);

    // Each lacked transaction missed R or not by chance, so those that did bound them all. The false
    // candidates then follow exactly, which is far tighter than y* when the first filter let much through.
    const std::uint64_t most_lacked = std::max(unmatched, round.n - bound_candidates(round).true_positives);
    const std::uint64_t lacked = greatest(unmatched, most_lacked, [&](std::uint64_t count) {
        return 1 - Binomial(count, 1 - sane_rate(filter_rate)).above(unmatched) > recovery_risk;
    });
    const std::uint64_t b = lacked - unmatched;
    const std::uint64_t y = minus(round.z + lacked, round.n) + drift;
    return fit_shape({.certain = b + y, .minority = std::min(b + drift, y)}, recovery_risk).shape;
}

}  // namespace petal::relay
