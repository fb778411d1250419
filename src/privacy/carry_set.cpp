#include "privacy/carry_set.hpp"

#include <algorithm>

namespace petal::privacy {

Trimmed trim(std::vector<CarriedCoin> coins, std::size_t cap) {
    const auto decoys =
        std::partition(coins.begin(), coins.end(), [](const CarriedCoin& coin) { return coin.ours; });
    std::sort(decoys, coins.end(),
              [](const CarriedCoin& a, const CarriedCoin& b) { return a.rank < b.rank; });

    Trimmed result;
    const auto put = [](auto first, auto last, std::vector<OutPoint>& into) {
        for (; first != last; ++first) into.push_back(first->outpoint);
    };
    put(coins.begin(), decoys, result.kept);

    bool full = false;
    for (auto script = decoys; script != coins.end();) {
        const auto next = std::find_if(script, coins.end(),
                                       [&](const CarriedCoin& coin) { return coin.rank != script->rank; });
        const auto count = static_cast<std::size_t>(next - script);
        const bool busy = count > max_coins_per_decoy;
        full = full || (!busy && result.kept.size() + count > cap);
        put(script, next, busy || full ? result.dropped : result.kept);
        script = next;
    }
    return result;
}

}  // namespace petal::privacy
