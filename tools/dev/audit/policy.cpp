#include "audit/policy.hpp"

#include <map>

#include "base/codec.hpp"
#include "primitives/script.hpp"
#include "privacy/base_filter.hpp"
#include "privacy/carry_set.hpp"

namespace petal::audit {
namespace {

class Petal final : public Policy {
public:
    Petal(const Wallet& wallet, SeededRandom& rng, const Privacy& privacy)
        : wallet_(wallet),
          coin_cap_(privacy.coin_cap),
          secret_(rng.hash()),
          base_(privacy::BaseFilter::empty(secret_.tweak(0))) {
        for (const std::vector<Key>& chain : wallet.keys) {
            for (const Key& key : chain) base_.add(script::pay_to_witness(0, key.hash));
        }
        // It sets bits just as a longer lookahead would, with no key to derive.
        base_.pad_to(privacy.filter_rate(), secret_);
    }

    BloomFilter load(Height height) override {
        const privacy::Trimmed coins = carry_set(height);
        for (const OutPoint& coin : coins.dropped) decoys_.erase(coin);
        return filter_with(coins.kept);
    }

    [[nodiscard]] const BloomFilter* base() const override { return &base_.filter; }

    void on_decoy(const Output& output, std::uint64_t script) override {
        decoys_[output.outpoint] = {output.spent_at,
                                    secret_.rank(std::bit_cast<std::array<std::uint8_t, 8>>(script))};
    }

    bool reloads(Height height, double rate) override {
        return privacy::worth_reloading(rate, filter_with(carry_set(height).kept).rate());
    }

private:
    struct Decoy {
        Height spent_at = 0;
        std::int64_t rank = 0;
    };

    privacy::Trimmed carry_set(Height height) {
        std::erase_if(decoys_, [&](const auto& decoy) { return decoy.second.spent_at < height; });
        std::vector<privacy::CarriedCoin> coins;
        coins.reserve(decoys_.size() + wallet_.coins.size());
        for (const auto& [outpoint, decoy] : decoys_) coins.push_back({outpoint, decoy.rank, false});
        for (const Wallet::Coin& coin : wallet_.coins) {
            if (coin.unspent(height)) coins.push_back({coin.outpoint, 0, true});
        }
        return privacy::trim(std::move(coins), coin_cap_);
    }

    [[nodiscard]] BloomFilter filter_with(const std::vector<OutPoint>& coins) const {
        BloomFilter filter = base_.filter;
        for (const OutPoint& coin : coins) filter.insert(coin);
        return filter;
    }

    const Wallet& wallet_;
    std::uint32_t coin_cap_;
    privacy::Secret secret_;
    privacy::BaseFilter base_;
    std::map<OutPoint, Decoy> decoys_;
};

/// A wallet that sizes a filter for its elements and 100 more, with a new tweak each time.
class Conventional final : public Policy {
public:
    struct Habits {
        double rate = 0;
        /// Unused keys on the receiving chain and on the change chain.
        std::array<std::size_t, 2> lookahead{};
        /// For how many blocks a spent outpoint stays in.
        Height memory = 0;
        ExtraElements tells;
    };

    Conventional(const Wallet& wallet, SeededRandom& rng, const Habits& habits,
                 std::optional<double> true_rate)
        : wallet_(wallet), rng_(rng), habits_(habits), true_rate_(true_rate) {}

    BloomFilter load(Height height) override {
        std::vector<Bytes> elements;
        for (const bool change : {false, true}) {
            const std::size_t count = wallet_.used(change, height) + habits_.lookahead[change];
            for (const Key& key : std::span(wallet_.keys[change]).first(count)) {
                elements.push_back(key.hash);
                if (habits_.tells.public_key) elements.push_back(key.public_key);
            }
        }
        for (const Wallet::Coin& coin : wallet_.coins) {
            if (coin.made_at < height && height <= coin.spent_at + habits_.memory)
                elements.push_back(to_bytes(coin.outpoint.bytes()));
        }
        BloomFilter filter =
            BloomFilter::create(size_for(elements.size()), rng_.tweak(), BloomUpdate::all).value();
        for (const Bytes& element : elements) filter.insert(element);
        return filter;
    }

    [[nodiscard]] ExtraElements tells() const override { return habits_.tells; }

private:
    [[nodiscard]] BloomSize size_for(std::size_t elements) const {
        const auto size_at = [&](double rate) {
            return BloomSize::for_elements(elements + 100, rate).value();
        };
        double rate = habits_.rate;
        while (true_rate_ && size_at(rate).expected_rate(elements) < *true_rate_) rate *= 1.02;
        return size_at(rate);
    }

    const Wallet& wallet_;
    SeededRandom& rng_;
    Habits habits_;
    std::optional<double> true_rate_;
};

}  // namespace

std::unique_ptr<Policy> petal_policy(const Wallet& wallet, SeededRandom& rng, const Privacy& privacy) {
    return std::make_unique<Petal>(wallet, rng, privacy);
}

std::unique_ptr<Policy> bitcoinj_policy(const Wallet& wallet, SeededRandom& rng,
                                        std::optional<double> true_rate) {
    // PeerGroup.DEFAULT_BLOOM_FILTER_FP_RATE, DeterministicKeyChain's lookahead and threshold, and
    // Wallet.calcBloomOutPointsLocked.
    const Conventional::Habits habits{1e-5, {133, 133}, blocks_a_year, {true, true}};
    return std::make_unique<Conventional>(wallet, rng, habits, true_rate);
}

std::unique_ptr<Policy> breadwallet_policy(const Wallet& wallet, SeededRandom& rng,
                                           std::optional<double> true_rate) {
    // _BRPeerManagerLoadBloomFilter, whose tweak comes from the peer's address.
    const Conventional::Habits habits{5e-5, {110, 105}, 100, {}};
    return std::make_unique<Conventional>(wallet, rng, habits, true_rate);
}

}  // namespace petal::audit
