// How large Graphene's filters and tables are. In the paper's letters: the block has n transactions, the
// receiver's mempool has m, and z of those pass the sender's filter, whose false-positive rate is f.
// Any numbers may be given, a peer's too: every result is a shape that can be built.
#pragma once

#include <algorithm>
#include <cstdint>

#include "petal/iblt.hpp"
#include "petal/relay.hpp"

namespace petal::relay {

struct FilterPlan {
    /// At least 1.
    std::uint32_t bytes = 1;
    /// At least 1; at most 15 in a fast filter and 50 in a regular one.
    std::uint32_t probes = 1;
    /// The false-positive rate to expect once it is filled: above 0, and at most 1.
    double rate = 1;
};

/// How many of the block's transactions a receiver may lack, beyond those that its mempool is too small to
/// hold, before protocol 1 fails more than 1 time in 240. A 700th of ten minutes' transactions is about a
/// second's.
[[nodiscard]] constexpr std::uint64_t tolerated_shortfall(std::uint64_t n) {
    return std::max<std::uint64_t>(1, n / 700);
}

/// Protocol 1: the filter with which filter and table together take the fewest bytes. `n` counts the
/// coinbase.
[[nodiscard]] FilterPlan plan_first_filter(std::uint64_t n, std::uint64_t m, FilterKind kind);

/// Protocol 1: the smallest table that fails at most 1 time in 240. `f` comes from the bits that are set in
/// the filter as built, since a small filter's rate can stray far from its plan.
[[nodiscard]] IbltShape plan_first_table(std::uint64_t n, std::uint64_t m, const FilterPlan& planned,
                                         double f);

/// What both sides know once protocol 1 has failed.
struct FailedRound {
    std::uint64_t n = 0;
    std::uint64_t m = 0;
    std::uint64_t z = 0;
    double f = 1;
};

struct CandidateBounds {
    /// x*: so many of the z candidates, at least, are in the block.
    std::uint64_t true_positives = 0;
    /// y*: so many, at most, are not.
    std::uint64_t false_positives = 0;
};

[[nodiscard]] CandidateBounds bound_candidates(const FailedRound& round);

/// Protocol 2, the receiver: the fast filter R of its z candidates.
[[nodiscard]] FilterPlan plan_recovery_filter(const FailedRound& round);

/// Protocol 2, the sender: a table with room for the false candidates, and for the b transactions that the
/// receiver lacks and that passed R all the same. `unmatched` transactions of the block missed R, and go with
/// the table. `filter_rate` is R's false-positive rate, by the bits set in it.
[[nodiscard]] IbltShape plan_recovery_table(const FailedRound& round, std::uint64_t unmatched,
                                            double filter_rate);

}  // namespace petal::relay
