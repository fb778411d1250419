// Plays the observer against a filter policy, over several synthetic years.
#pragma once

#include <functional>

#include "audit/observer.hpp"

namespace petal::audit {

using PolicyMaker = std::function<std::unique_ptr<Policy>(const Wallet&, SeededRandom&)>;

/// Means over the seeds. A precision is that of the mean counts.
struct Verdict {
    Observation seen;
    /// The scripts of the wallet's that were paid.
    double own_scripts = 0;
    /// Blocks from one peer, by which designs are compared.
    double megabytes_a_day = 0;
    /// What a user pays: both ways, with both witnesses and the headers.
    double megabytes_a_month = 0;
    double mean_rate = 0;
    double filters = 0;
    /// A total, not a mean.
    std::uint32_t missed = 0;

    /// Those set for `balanced`.
    [[nodiscard]] bool meets_targets() const {
        return seen.scripts.precision() <= 0.006 && seen.coins.precision() <= 0.05 && missed == 0;
    }
};

/// The seeds run from 1. Under one seed, every policy serves the same wallet.
[[nodiscard]] Verdict run(const PolicyMaker& make_policy, const Model& model = {}, std::uint32_t seeds = 5);
[[nodiscard]] PolicyMaker petal_at(const Privacy& privacy);

}  // namespace petal::audit
