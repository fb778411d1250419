#include "relay/binomial.hpp"

#include <algorithm>
#include <utility>

namespace petal::relay {

Binomial::Binomial(std::uint64_t trials, double chance) {
    if (chance >= 1) {
        least_ = trials;
        return;
    }
    // Each term follows from its neighbour. Starting from 1 at the mode, none can underflow or overflow.
    constexpr double negligible = 1e-14;
    const auto n = static_cast<double>(trials);
    const double odds = chance / (1 - chance);
    const auto step_up = [&](std::uint64_t from) {
        return odds * (n - static_cast<double>(from)) / static_cast<double>(from + 1);
    };
    double term = 1;
    least_ = std::min(trials, static_cast<std::uint64_t>((n + 1) * chance));
    while (least_ > 0 && term > negligible) term /= step_up(--least_);
    const double first = term;
    for (std::uint64_t count = least_; term >= std::min(first, negligible); term *= step_up(count++)) {
        tails_.push_back(term);
    }

    double sum = 0;
    for (auto tail = tails_.rbegin(); tail != tails_.rend(); ++tail) sum += std::exchange(*tail, sum);
    for (double& tail : tails_) tail /= sum;
}

std::uint64_t Binomial::bound(double risk) const {
    const auto found = std::ranges::partition_point(tails_, [&](double tail) { return tail > risk; });
    return least_ + static_cast<std::uint64_t>(found - tails_.begin());
}

}  // namespace petal::relay
