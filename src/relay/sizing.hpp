// How large Graphene's filters and tables are. In the paper's letters: the block has n transactions, the
// receiver's mempool has m, and z of those pass the sender's filter, whose false-positive rate is f.
// Any numbers may be given, a peer's too: every result is a shape that can be built.
#pragma once

#include <cstdint>

#include "petal/iblt.hpp"

namespace petal::relay {

enum class FilterKind : std::uint8_t {
    regular,  ///< BIP37's, without the cap on its size.
    fast,     ///< Probes with words of the txid, modulo one less than its bits.
};

struct FilterPlan {
    /// At least 1.
    std::uint32_t bytes = 1;
    /// At least 1; at most 15 in a fast filter and 50 in a regular one.
    std::uint32_t probes = 1;
    /// The false-positive rate once it is filled: above 0, and at most 1.
    double rate = 1;
};

struct FirstRoundPlan {
    FilterPlan filter;
    IbltShape table;
};

/// Protocol 1: the fewest bytes with which peeling fails at most 1 time in 240. `n` counts the coinbase.
[[nodiscard]] FirstRoundPlan plan_first_round(std::uint64_t n, std::uint64_t m, FilterKind kind);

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

/// Protocol 2, the sender: a table with room for y*, and for the b transactions that the receiver lacks and
/// that passed R all the same. `unmatched` transactions of the block missed R, and go with the table.
/// `filter_rate` is R's false-positive rate, by the bits set in it.
[[nodiscard]] IbltShape plan_recovery_table(const FailedRound& round, std::uint64_t unmatched,
                                            double filter_rate);

}  // namespace petal::relay
