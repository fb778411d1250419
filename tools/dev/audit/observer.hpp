// One who has the whole chain, knows the wallet's birthday and its policy, and keeps every filter.
#pragma once

#include "audit/year.hpp"

namespace petal::audit {

/// What the observer is left with, or picks.
struct Candidates {
    double own = 0;
    double decoys = 0;

    /// Lower is better for the wallet. Zero if nothing is left.
    [[nodiscard]] double precision() const { return own > 0 ? own / (own + decoys) : 0; }
};

struct Observation {
    /// The scripts first paid in the year, and their unspent coins, that pass every test which the wallet's
    /// own must pass: against the last filter alone, and against them all.
    Candidates scripts_one_filter;
    Candidates scripts;
    Candidates coins_one_filter;
    Candidates coins;
    /// Of `scripts`, those that transactions link into groups of at least two, and of at least three.
    Candidates pairs;
    Candidates groups;
};

[[nodiscard]] Observation observe(const Year& year, const Wallet& wallet, const Policy& policy,
                                  SeededRandom& rng);

}  // namespace petal::audit
