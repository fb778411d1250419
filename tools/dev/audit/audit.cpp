#include "audit/audit.hpp"

namespace petal::audit {

Verdict run(const PolicyMaker& make_policy, const Model& model, std::uint32_t seeds) {
    Verdict verdict;
    for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
        SeededRandom rng(seed);
        const Wallet wallet = Wallet::draw(rng);
        const std::unique_ptr<Policy> policy = make_policy(wallet, rng);
        const Year year = serve_year(model, wallet, *policy, rng);
        const Observation seen = observe(year, wallet, *policy, rng);

        for (Candidates Observation::*const candidates :
             {&Observation::scripts_one_filter, &Observation::scripts, &Observation::coins_one_filter,
              &Observation::coins, &Observation::pairs, &Observation::groups}) {
            (verdict.seen.*candidates).own += (seen.*candidates).own / seeds;
            (verdict.seen.*candidates).decoys += (seen.*candidates).decoys / seeds;
        }
        verdict.own_scripts += static_cast<double>(wallet.coins.size()) / seeds;
        verdict.megabytes_a_day += year.bytes / 1e6 * blocks_a_day / blocks_a_year / seeds;
        const double bytes_a_block =
            witnesses * (year.bytes + year.bytes_sent) / blocks_a_year + listed_header;
        verdict.megabytes_a_month += bytes_a_block / 1e6 * blocks_a_month / seeds;
        verdict.mean_rate += year.mean_rate / seeds;
        verdict.filters += static_cast<double>(year.filters.size()) / seeds;
        verdict.missed += year.missed;
    }
    return verdict;
}

PolicyMaker petal_at(const Privacy& privacy) {
    return [privacy](const Wallet& wallet, SeededRandom& rng) { return petal_policy(wallet, rng, privacy); };
}

}  // namespace petal::audit
