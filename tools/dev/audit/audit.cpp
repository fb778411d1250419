#include "audit/audit.hpp"

namespace petal::audit {

Verdict run(const PolicyMaker& make_policy, const Model& model, std::uint32_t seeds) {
    Verdict verdict;
    for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
        Dice dice(seed);
        const Wallet wallet = Wallet::draw(dice);
        const std::unique_ptr<Policy> policy = make_policy(wallet, dice);
        const Year year = serve_year(model, wallet, *policy, dice);
        const Observation seen = observe(year, wallet, *policy, dice);

        for (Haul Observation::*const haul :
             {&Observation::scripts_one_filter, &Observation::scripts, &Observation::coins_one_filter,
              &Observation::coins, &Observation::pairs, &Observation::groups}) {
            (verdict.seen.*haul).own += (seen.*haul).own / seeds;
            (verdict.seen.*haul).decoys += (seen.*haul).decoys / seeds;
        }
        verdict.own_scripts += static_cast<double>(wallet.coins.size()) / seeds;
        verdict.megabytes_a_day += year.bytes / 1e6 * blocks_a_day / blocks_a_year / seeds;
        verdict.mean_rate += year.mean_rate / seeds;
        verdict.filters += static_cast<double>(year.filters.size()) / seeds;
        verdict.missed += year.missed;
    }
    return verdict;
}

PolicyMaker petal_at(const Privacy& privacy) {
    return [privacy](const Wallet& wallet, Dice& dice) { return petal_policy(wallet, dice, privacy); };
}

}  // namespace petal::audit
