#include "spend/selection.hpp"

#include <limits>

namespace petal::spend {
namespace {

constexpr std::size_t max_group_coins = 100;
constexpr int max_search_steps = 100'000;
/// A set with no change may overpay by its fee divided by this.
constexpr Amount overpayment_divisor = 50;
/// Spending whole addresses may double the fee, or else add the payment divided by this.
constexpr Amount privacy_divisor = 200;
/// `FeeRule::cost` leaves out counts, witness framing and rounding, which come to less than this.
constexpr std::int64_t framing_virtual_size = 4;

/// A coin that is worth spending.
struct Ranked {
    /// Its value less its cost.
    Amount worth = 0;
    std::uint64_t address = 0;
    std::size_t index = 0;
};

/// A run of ranked coins that go together.
struct Group {
    Amount worth = 0;
    Bundle bundle;
    std::span<const Ranked> coins;
};

struct Choice {
    std::vector<const Group*> groups;
    /// The fee now, and that of spending the change later.
    Amount cost = 0;
};

bool is_standard(const Bundle& bundle) {
    return bundle.size.total_weight() <= max_weight;
}

bool pays(const Goal& goal, const Bundle& bundle) {
    return goal.surplus(bundle) >= 0 && is_standard(bundle);
}

/// Takes the largest groups until one more can finish, and then the smallest that can.
std::optional<std::vector<const Group*>> cover(std::span<const Group> groups, const Goal& goal, Bundle sum) {
    std::vector<const Group*> taken;
    for (auto next = groups.begin(); next != groups.end() && is_standard(sum); ++next) {
        if (goal.surplus(sum + next->bundle) >= 0) {
            for (auto last = groups.end(); last != next;) {
                if (!pays(goal, sum + (--last)->bundle)) continue;
                taken.push_back(&*last);
                return taken;
            }
            break;
        }
        taken.push_back(&*next);
        sum = sum + next->bundle;
    }
    return std::nullopt;
}

/// With change that is worth spending, or else with any, or else with the rest left to the miner.
std::optional<Choice> cover(std::span<const Group> groups, const Goal& goal) {
    const Bundle ample_change{std::min(goal.change.value, -2 * goal.cost_to_spend_change), goal.change.size};
    for (const Bundle& change : {ample_change, goal.change, Bundle{}}) {
        std::optional<std::vector<const Group*>> taken = cover(groups, goal, goal.fixed + change);
        if (!taken) continue;
        Bundle sum = goal.fixed;
        for (const Group* group : *taken) sum = sum + group->bundle;
        const Amount cost = change.size.outputs == 0
                                ? sum.value
                                : goal.rule.fee(sum.size + change.size) + goal.cost_to_spend_change;
        return Choice{std::move(*taken), cost};
    }
    return std::nullopt;
}

/// Branch and bound, for a set that needs no change and costs less than the best known.
class ExactSearch {
public:
    ExactSearch(std::span<const Group> groups, const Goal& goal, Choice& best)
        : groups_(groups), goal_(goal), best_(best), worth_from_(groups.size() + 1) {
        for (std::size_t i = groups.size(); i-- > 0;) {
            worth_from_[i] = worth_from_[i + 1] + groups[i].worth;
            least_cost_ =
                std::min(least_cost_, std::max<Amount>(1, groups[i].bundle.value - groups[i].worth));
        }
    }

    void run() { extend(0, goal_.fixed); }

private:
    void extend(std::size_t from, const Bundle& sum) {
        const Amount missing = -goal_.surplus(sum);
        const Amount fee_so_far = goal_.rule.fee(sum.size);
        const Amount slack = fee_at(goal_.rule.rate, framing_virtual_size);
        const Amount most = missing + slack + best_.cost / overpayment_divisor;
        const auto first =
            std::partition_point(groups_.begin() + static_cast<std::ptrdiff_t>(from), groups_.end(),
                                 [&](const Group& group) { return group.worth > most; });
        for (auto group = first; group != groups_.end() && steps_ < max_search_steps; ++group) {
            const std::size_t place = group - groups_.begin();
            const Amount affordable = (best_.cost - fee_so_far + slack) / least_cost_;
            if (worth_from_[place] < missing - slack ||
                affordable < std::max<Amount>(1, (missing - slack) / group->worth))
                return;
            ++steps_;
            if (group != first && group->bundle == (group - 1)->bundle) continue;

            const Bundle next = sum + group->bundle;
            const Amount fee = goal_.rule.fee(next.size);
            if (fee >= best_.cost || !is_standard(next)) continue;
            taken_.push_back(&*group);
            if (next.value < fee) {
                extend(place + 1, next);
            } else if (next.value - fee <= fee / overpayment_divisor && next.value < best_.cost) {
                best_ = {taken_, next.value};
            }
            taken_.pop_back();
        }
    }

    std::span<const Group> groups_;
    const Goal& goal_;
    Choice& best_;
    std::vector<Amount> worth_from_;
    Amount least_cost_ = std::numeric_limits<Amount>::max();
    std::vector<const Group*> taken_;
    int steps_ = 0;
};

struct Selection {
    std::vector<std::size_t> indexes;
    Amount cost = 0;
};

/// Runs of one address's coins, at most `limit` long, go together.
std::optional<Selection> select(std::span<const Candidate> candidates, std::span<const Ranked> ranked,
                                std::size_t limit, const Goal& goal) {
    std::vector<Group> groups;
    groups.reserve(ranked.size());
    for (const Ranked& coin : ranked) {
        if (groups.empty() || groups.back().coins.size() == limit ||
            groups.back().coins[0].address != coin.address) {
            groups.push_back({0, {}, std::span(&coin, 0)});
        }
        Group& group = groups.back();
        group = {group.worth + coin.worth, group.bundle + candidates[coin.index].coin,
                 std::span(group.coins.data(), group.coins.size() + 1)};
    }
    // Of equal coins, `cover` takes the last, which is then the oldest.
    std::sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) {
        return a.worth != b.worth ? a.worth > b.worth : a.coins[0].index > b.coins[0].index;
    });

    std::optional<Choice> best = cover(groups, goal);
    if (!best) return std::nullopt;
    ExactSearch(groups, goal, *best).run();
    Selection selection{{}, best->cost};
    for (const Group* group : best->groups) {
        for (const Ranked& coin : group->coins) selection.indexes.push_back(coin.index);
    }
    return selection;
}

}  // namespace

std::optional<std::vector<std::size_t>> select_coins(std::span<const Candidate> candidates,
                                                     const Goal& goal) {
    const bool paid_already = pays(goal, goal.fixed);
    if (paid_already && (pays(goal, goal.fixed + goal.change) ||
                         goal.surplus(goal.fixed) <= goal.fixed.value / overpayment_divisor)) {
        return std::vector<std::size_t>();
    }
    std::vector<Ranked> ranked;
    ranked.reserve(candidates.size());
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        const Amount worth = candidates[i].coin.value - goal.rule.cost(candidates[i].coin.size);
        if (worth > 0) ranked.push_back({worth, candidates[i].address, i});
    }
    std::sort(ranked.begin(), ranked.end(), [](const Ranked& a, const Ranked& b) {
        return a.address != b.address ? a.address < b.address : a.index < b.index;
    });

    std::optional<Selection> chosen = select(candidates, ranked, 1, goal);
    if (paid_already && (!chosen || chosen->cost >= goal.fixed.value)) return std::vector<std::size_t>();
    if (!chosen) return std::nullopt;
    const auto same_address = [](const Ranked& a, const Ranked& b) { return a.address == b.address; };
    if (std::adjacent_find(ranked.begin(), ranked.end(), same_address) != ranked.end()) {
        std::optional<Selection> whole = select(candidates, ranked, max_group_coins, goal);
        const Amount allowance = std::max(chosen->cost, -goal.fixed.value / privacy_divisor);
        if (whole && whole->cost <= chosen->cost + allowance) chosen = std::move(whole);
    }
    return std::move(chosen->indexes);
}

}  // namespace petal::spend
