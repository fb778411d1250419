// The binomial distribution, summed term by term: bounds such as Chernoff's cost a tenth more cells.
#pragma once

#include <cstdint>
#include <vector>

namespace petal::relay {

/// The number of successes in independent trials. Time and memory grow as its standard deviation.
class Binomial {
public:
    /// `chance` is from 0 to 1.
    Binomial(std::uint64_t trials, double chance);

    /// The chance of more than `count` successes. Tails below 1e-12 count as none.
    [[nodiscard]] double above(std::uint64_t count) const {
        if (count < least_) return 1;
        return count - least_ < tails_.size() ? tails_[count - least_] : 0;
    }

    /// The least count that is exceeded with at most this chance.
    [[nodiscard]] std::uint64_t bound(double risk) const;

private:
    std::uint64_t least_ = 0;
    /// `above` for each count from `least_`.
    std::vector<double> tails_;
};

}  // namespace petal::relay
