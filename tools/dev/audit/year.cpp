#include "audit/year.hpp"

#include <algorithm>
#include <cmath>

#include "primitives/script.hpp"
#include "privacy/carry_set.hpp"

namespace petal::audit {
namespace {

/// The `tx` message of one of the wallet's own: about two inputs and two outputs.
constexpr double own_transaction = message_header + 154;

/// The `merkleblock` for matches at random places in a block.
double proof_size(std::size_t matches, SeededRandom& rng) {
    std::vector<std::uint64_t> opened(matches);
    for (std::uint64_t& position : opened) position = rng.below(transactions);
    std::sort(opened.begin(), opened.end());
    // The root and each child of an opened node take a flag; those that are not opened themselves, a hash.
    std::size_t flags = 1;
    std::size_t inner = 0;
    for (std::uint32_t width = transactions; width > 1; width = (width + 1) / 2) {
        for (std::uint64_t& position : opened) position /= 2;
        opened.erase(std::unique(opened.begin(), opened.end()), opened.end());
        for (const std::uint64_t parent : opened) flags += 2 * parent + 1 < width ? 2 : 1;
        inner += opened.size();
    }
    const std::size_t payload = BlockHeader::size + 4 + 1 + 32 * (flags - inner) + 1 + (flags + 7) / 8;
    return message_header + static_cast<double>(payload);
}

/// The reused scripts that match a base, and how often each is paid.
class ReusedMatches {
public:
    ReusedMatches(double base_rate, double skew, SeededRandom& rng) {
        const auto share_below = [&](double index) { return std::pow(index / reused_scripts, 1 / skew); };
        for (std::uint64_t n = rng.successes(reused_scripts, base_rate); n > 0; --n) {
            const auto index = static_cast<double>(rng.below(reused_scripts));
            running_share_.push_back(share() + share_below(index + 1) - share_below(index));
        }
    }

    /// Of all payments to reused scripts.
    [[nodiscard]] double share() const { return running_share_.empty() ? 0 : running_share_.back(); }
    [[nodiscard]] std::uint64_t pick(SeededRandom& rng) const {
        return std::lower_bound(running_share_.begin(), running_share_.end(), rng.unit() * share()) -
               running_share_.begin();
    }

private:
    std::vector<double> running_share_;
};

class Node {
public:
    Node(const Model& model, const Wallet& wallet, Policy& policy, SeededRandom& rng)
        : model_(model),
          wallet_(wallet),
          policy_(policy),
          rng_(rng),
          base_rate_(policy.base() != nullptr ? policy.base()->rate() : 0),
          reused_(base_rate_, model.skew, rng),
          spends_(blocks_a_year) {}

    Year serve() {
        for (Height height = 0; height < blocks_a_year; ++height) {
            if (height % blocks_a_day == 0 || reload_due(height)) load(height);
            matches_ = 0;
            serve_strangers(height);
            for (; next_own_ < wallet_.coins.size() && wallet_.coins[next_own_].made_at == height;
                 ++next_own_)
                serve_own(wallet_.coins[next_own_]);
            year_.bytes += proof_size(matches_, rng_);
            year_.bytes_sent += inventory_item;
        }
        load(blocks_a_year);
        return std::move(year_);
    }

private:
    bool reload_due(Height height) {
        if (matched_outputs_ < privacy::outputs_before_reload) return false;
        matched_outputs_ = 0;
        return policy_.reloads(height, filter_->rate());
    }

    void load(Height height) {
        filter_ = policy_.load(height);
        year_.filters.push_back({height, *filter_});
        year_.bytes_sent += message_header + static_cast<double>(filter_->encode().size());
        matched_outputs_ = 0;
    }

    Output match_output(Height height) {
        const Output output{rng_.outpoint(), height, rng_.spend_height(height)};
        filter_->insert(output.outpoint);
        if (output.spent_at < blocks_a_year) spends_[output.spent_at].push_back(output.outpoint);
        ++matched_outputs_;
        ++matches_;
        return output;
    }

    void serve_strangers(Height height) {
        const double rate = filter_->rate();
        year_.mean_rate += rate / blocks_a_year;
        const auto coins = std::ranges::count_if(
            spends_[height], [&](const OutPoint& coin) { return filter_->contains(coin); });
        // Over time, blocks spend as many coins as they make.
        const double coin_share = static_cast<double>(coins) / (new_outputs + reused_outputs);
        year_.bytes += model_.traffic.matching_bytes(rate, coin_share);

        matches_ += coins + rng_.successes(transactions, rate);
        matches_ += rng_.successes(input_elements, rate);
        if (policy_.base() == nullptr) {
            matches_ += rng_.successes(new_outputs + reused_outputs, rate);
            return;
        }
        for (std::uint64_t n = rng_.successes(new_outputs, base_rate_); n > 0; --n) {
            year_.base_decoys.push_back(match_output(height));
            policy_.on_decoy(year_.base_decoys.back(), reused_scripts + year_.base_decoys.size());
        }
        for (std::uint64_t n = rng_.successes(reused_outputs, reused_.share()); n > 0; --n) {
            const std::uint64_t script = reused_.pick(rng_);
            policy_.on_decoy(match_output(height), script);
        }
        // These match only by the bits that outpoints have set. The node adds them; the wallet does not.
        for (std::uint64_t n = rng_.successes(new_outputs + reused_outputs, rate - base_rate_); n > 0; --n)
            match_output(height);
    }

    void serve_own(const Wallet::Coin& coin) {
        bool seen = coin.sources.empty();
        for (const std::size_t source : coin.sources)
            seen |= filter_->contains(wallet_.coins[source].outpoint);
        if (filter_->matches_script(script::pay_to_witness(0, coin.key.hash))) {
            filter_->insert(coin.outpoint);
        } else {
            seen = false;
        }
        year_.missed += seen ? 0 : 1;
        ++matches_;
        year_.bytes += own_transaction;
    }

    const Model& model_;
    const Wallet& wallet_;
    Policy& policy_;
    SeededRandom& rng_;
    double base_rate_;
    ReusedMatches reused_;
    /// By height: the outputs that once matched and are spent there.
    std::vector<std::vector<OutPoint>> spends_;

    std::optional<BloomFilter> filter_;
    std::uint64_t matched_outputs_ = 0;
    std::size_t matches_ = 0;
    std::size_t next_own_ = 0;
    Year year_;
};

}  // namespace

Year serve_year(const Model& model, const Wallet& wallet, Policy& policy, SeededRandom& rng) {
    return Node(model, wallet, policy, rng).serve();
}

}  // namespace petal::audit
