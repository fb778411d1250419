#include "audit/observer.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace petal::audit {
namespace {

/// A script that was paid once.
struct Candidate : Output {
    /// Into the observer's keys.
    std::size_t key = 0;
    /// Its place among the wallet's coins, if it is the wallet's.
    std::optional<std::size_t> own;
};

/// Real hashes that match one filter and not the other, found by trying them in batches. To find one for each
/// decoy would mean testing the whole year, so decoys share a sample.
std::vector<Bytes> sample_matches(const BloomFilter& filter, const BloomFilter* except, std::size_t wanted,
                                  SeededRandom& rng) {
    constexpr std::size_t hash_size = 20;
    constexpr std::size_t batch = 1024;
    constexpr std::uint32_t enough_batches = 4096;
    Bytes hashes = rng.bytes(batch * hash_size);
    std::vector<ByteView> views;
    for (std::size_t i = 0; i < batch; ++i)
        views.push_back(ByteView(hashes).subspan(i * hash_size, hash_size));

    std::vector<Bytes> found;
    for (std::uint32_t round = 0; found.size() < wanted && (found.empty() || round < enough_batches);
         ++round) {
        for (std::size_t i = 0; i < batch; ++i) std::memcpy(&hashes[i * hash_size], &round, sizeof round);
        const std::vector<std::uint8_t> matched = filter.contains_each(views);
        for (std::size_t i = 0; i < batch; ++i) {
            if (matched[i] != 0 && (except == nullptr || !except->contains(views[i])))
                found.emplace_back(views[i].begin(), views[i].end());
        }
    }
    return found;
}

class Groups {
public:
    explicit Groups(std::size_t members) : leader_(members), size_(members, 1) {
        std::iota(leader_.begin(), leader_.end(), 0);
    }

    void link(std::size_t a, std::size_t b) {
        a = leader_of(a);
        b = leader_of(b);
        if (a == b) return;
        leader_[b] = a;
        size_[a] += size_[b];
    }
    [[nodiscard]] std::size_t size_around(std::size_t member) const { return size_[leader_of(member)]; }

private:
    [[nodiscard]] std::size_t leader_of(std::size_t member) const {
        while (leader_[member] != member) member = leader_[member];
        return member;
    }

    std::vector<std::size_t> leader_;
    std::vector<std::size_t> size_;
};

class Observer {
public:
    Observer(const Wallet& wallet, ExtraElements tells, SeededRandom& rng)
        : wallet_(wallet), tells_(tells), rng_(rng) {
        for (const Wallet::Coin& coin : wallet.coins) {
            candidates_.push_back({coin, keys_.size(), keys_.size()});
            keys_.push_back(coin.key);
        }
    }

    /// These are outputs to scripts that match `filter` and not `except`.
    void add_decoys(std::span<const Output> outputs, const BloomFilter& filter, const BloomFilter* except) {
        constexpr std::size_t sample_size = 500;
        const std::size_t first = keys_.size();
        for (Bytes& hash : sample_matches(filter, except, std::min(outputs.size(), sample_size), rng_))
            keys_.push_back({rng_.bytes(33), std::move(hash)});
        for (std::size_t i = 0; i < outputs.size(); ++i)
            candidates_.push_back({outputs[i], first + i % (keys_.size() - first)});
    }

    /// The wallet's own scripts take the same tests, so a test that is unfair shows as one of them lost.
    void test_against(const SentFilter& sent) {
        std::vector<std::uint8_t> hash_matches;
        hash_matches.reserve(keys_.size());
        for (const Key& key : keys_) hash_matches.push_back(sent.filter.contains(key.hash) ? 1 : 0);
        std::erase_if(candidates_, [&](const Candidate& candidate) {
            if (hash_matches[candidate.key] == 0) return true;
            const bool outpoint_due =
                tells_.spent_outpoint ? candidate.made_at < sent.height : candidate.unspent(sent.height);
            if (outpoint_due && !sent.filter.contains(candidate.outpoint)) return true;
            const bool key_revealed = candidate.spent_at < blocks_a_year;
            return tells_.public_key && key_revealed &&
                   !sent.filter.contains(keys_[candidate.key].public_key);
        });
    }

    [[nodiscard]] Candidates scripts() const {
        return count([](std::size_t) { return true; });
    }
    [[nodiscard]] Candidates coins() const {
        return count([&](std::size_t i) { return candidates_[i].unspent(blocks_a_year); });
    }
    [[nodiscard]] Candidates in_groups_of(std::size_t least, const Groups& groups) const {
        return count([&](std::size_t i) { return groups.size_around(i) >= least; });
    }

    /// Joins the candidates that meet in a transaction, as inputs or as input and change.
    [[nodiscard]] Groups link() {
        Groups groups(candidates_.size());
        std::vector<std::optional<std::size_t>> place(wallet_.coins.size());
        const double candidate_share = scripts().decoys / static_cast<double>(new_scripts_a_year);
        for (std::size_t i = 0; i < candidates_.size(); ++i) {
            const Candidate& candidate = candidates_[i];
            if (candidate.own) {
                place[*candidate.own] = i;
                for (const std::size_t source : wallet_.coins[*candidate.own].sources)
                    groups.link(i, place[source].value_or(i));
            } else if (candidate.spent_at < blocks_a_year) {
                constexpr std::uint64_t scripts_met = 2;
                for (std::uint64_t n = rng_.successes(scripts_met, candidate_share); n > 0; --n)
                    groups.link(i, rng_.below(candidates_.size()));
            }
        }
        return groups;
    }

private:
    template <typename Test>
    [[nodiscard]] Candidates count(Test test) const {
        Candidates candidates;
        for (std::size_t i = 0; i < candidates_.size(); ++i) {
            if (test(i)) ++(candidates_[i].own ? candidates.own : candidates.decoys);
        }
        return candidates;
    }

    const Wallet& wallet_;
    ExtraElements tells_;
    SeededRandom& rng_;
    std::vector<Key> keys_;
    std::vector<Candidate> candidates_;
};

}  // namespace

Observation observe(const Year& year, const Wallet& wallet, const Policy& policy, SeededRandom& rng) {
    Observer observer(wallet, policy.tells(), rng);
    const SentFilter& last = year.filters.back();
    const BloomFilter* const base = policy.base();
    if (base != nullptr) observer.add_decoys(year.base_decoys, *base, nullptr);

    // Other scripts match the last filter too, but the wallet never took note of them.
    const double base_rate = base != nullptr ? base->rate() : 0;
    std::vector<Output> unnoticed(rng.successes(new_scripts_a_year, last.filter.rate() - base_rate));
    for (Output& output : unnoticed) {
        output = {rng.outpoint(), rng.height()};
        output.spent_at = rng.spend_height(output.made_at);
    }
    observer.add_decoys(unnoticed, last.filter, base);

    observer.test_against(last);
    Observation seen{.scripts_one_filter = observer.scripts(), .coins_one_filter = observer.coins()};
    for (const SentFilter& sent : year.filters) observer.test_against(sent);
    seen.scripts = observer.scripts();
    seen.coins = observer.coins();

    const Groups groups = observer.link();
    seen.pairs = observer.in_groups_of(2, groups);
    seen.groups = observer.in_groups_of(3, groups);
    return seen;
}

}  // namespace petal::audit
