#include "relay/sizing.hpp"

#include <algorithm>
#include <cmath>

namespace petal::relay {
namespace {

FilterPlan filter_for(std::uint64_t elements, double rate) {
    const double n = static_cast<double>(std::clamp<std::uint64_t>(elements, 1, 1U << 24U));
    const double bytes = std::max(1.0, std::ceil(-n * std::log(std::clamp(rate, 1e-6, 0.999)) / 3.84));
    const double probes = std::clamp(std::round(bytes * 8 / n * 0.693), 1.0, 15.0);
    return {static_cast<std::uint32_t>(bytes), static_cast<std::uint32_t>(probes),
            std::pow(1 - std::exp(-probes * n / (bytes * 8 - 1)), probes)};
}

IbltShape table_for(double keys) {
    return {5 * static_cast<std::uint32_t>(std::min(keys, 1e6) * 0.35 + 8), 5, 16};
}

double upper(double mean) {
    return mean + 4 * std::sqrt(mean) + 3;
}

}  // namespace

FirstRoundPlan plan_first_round(std::uint64_t n, std::uint64_t m, FilterKind /*kind*/) {
    const auto excess = static_cast<double>(m > n ? m - n : 1);
    const FilterPlan filter = filter_for(n, static_cast<double>(n) / 80 / excess);
    return {filter, table_for(upper(excess * filter.rate))};
}

CandidateBounds bound_candidates(const FailedRound& round) {
    const double mean = static_cast<double>(round.m) * (round.f > 0 && round.f < 1 ? round.f : 1);
    const auto false_positives = std::min(round.z, static_cast<std::uint64_t>(std::min(upper(mean), 1e9)));
    return {std::min(round.n, round.z - false_positives), false_positives};
}

FilterPlan plan_recovery_filter(const FailedRound& round) {
    return filter_for(round.z, 0.01);
}

IbltShape plan_recovery_table(const FailedRound& round, std::uint64_t unmatched, double filter_rate) {
    return table_for(static_cast<double>(bound_candidates(round).false_positives) +
                     upper(static_cast<double>(unmatched) * filter_rate / std::max(0.01, 1 - filter_rate)));
}

}  // namespace petal::relay
