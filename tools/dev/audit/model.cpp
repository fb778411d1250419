#include "audit/model.hpp"

#include <algorithm>
#include <cmath>

#include "crypto/hash.hpp"

namespace petal::audit {

std::uint64_t SeededRandom::successes(std::uint64_t trials, double chance) {
    return chance > 0 ? std::binomial_distribution<std::uint64_t>(trials, std::min(chance, 1.0))(engine_) : 0;
}

std::uint64_t SeededRandom::arrivals(double mean) {
    return mean > 0 ? std::poisson_distribution<std::uint64_t>(mean)(engine_) : 0;
}

Bytes SeededRandom::bytes(std::size_t size) {
    Bytes drawn(size);
    for (std::uint8_t& byte : drawn) byte = static_cast<std::uint8_t>(engine_());
    return drawn;
}

Hash256 SeededRandom::hash() {
    return std::bit_cast<Hash256>(std::array{engine_(), engine_(), engine_(), engine_()});
}

Height SeededRandom::spend_height(Height made_at) {
    struct Point {
        double age;
        double unspent;
    };
    // A power law joins each point to the next.
    constexpr std::array<Point, 4> curve{
        {{1, 1}, {blocks_a_day, 0.48}, {7 * blocks_a_day, 0.32}, {blocks_a_year, 0.05}}};
    const double share = unit();
    for (std::size_t i = 1; i < curve.size(); ++i) {
        const Point& young = curve[i - 1];
        const Point& old = curve[i];
        if (share < old.unspent) continue;
        const double along = std::log(share / young.unspent) / std::log(old.unspent / young.unspent);
        return made_at + static_cast<Height>(young.age * std::pow(old.age / young.age, along));
    }
    return made_at + blocks_a_year;
}

Wallet Wallet::draw(SeededRandom& rng) {
    constexpr double chance_of_two_inputs = 0.45;  // Leaves about 31 coins.
    Wallet wallet;
    for (std::vector<Key>& chain : wallet.keys) {
        while (chain.size() < keys_a_chain) {
            const Bytes key = rng.bytes(33);
            const auto hash = crypto::hash160(key);
            chain.push_back({key, {hash.begin(), hash.end()}});
        }
    }

    std::size_t spends_left = spends;
    std::vector<Height> heights(payments + spends);
    for (Height& height : heights) height = rng.height();
    std::sort(heights.begin(), heights.end());

    std::vector<std::size_t> unspent;
    for (const Height height : heights) {
        Coin coin{{{Txid{rng.hash()}, 0}, height}};
        coin.change = !unspent.empty() && rng.below(heights.size() - wallet.coins.size()) < spends_left;
        coin.key = wallet.keys[coin.change][wallet.used(coin.change, blocks_a_year)];
        const std::size_t inputs = !coin.change ? 0 : rng.unit() < chance_of_two_inputs ? 2 : 1;
        while (coin.sources.size() < inputs && !unspent.empty()) {
            std::swap(unspent[rng.below(unspent.size())], unspent.back());
            coin.sources.push_back(unspent.back());
            wallet.coins[unspent.back()].spent_at = height;
            unspent.pop_back();
        }
        spends_left -= coin.change ? 1 : 0;
        unspent.push_back(wallet.coins.size());
        wallet.coins.push_back(std::move(coin));
    }
    return wallet;
}

std::size_t Wallet::used(bool change, Height height) const {
    return std::count_if(coins.begin(), coins.end(),
                         [&](const Coin& coin) { return coin.change == change && coin.made_at < height; });
}

}  // namespace petal::audit
