// A new spend: which coins may go into it, and what the user is told of the others.
#include <fmt/core.h>

#include "spend/builder.hpp"
#include "spend/draft.hpp"
#include "spend/recipients.hpp"

namespace petal::spend {
namespace {

using Coins = std::vector<const OwnCoin*>;

std::string_view why_unspendable(Standing standing, const RelayPolicy& relay) {
    switch (standing) {
        case Standing::locked:
            return relay.replace_by_fee ? "being spent by a broadcast, which can be bumped or abandoned"
                                        : "being spent by a broadcast, which can be abandoned";
        case Standing::carries_tokens:
            return "carrying tokens, which spending would destroy; a wallet that handles tokens can move "
                   "them";
        case Standing::immature:
            return "mined too recently to be spent";
        case Standing::unknown_script:
            return "watched by address, where spending needs the descriptor";
        case Standing::spendable:
        case Standing::contested:
            break;
    }
    return {};
}

class Builder {
public:
    Builder(Purse& purse, FeeRate rate, Payees payees)
        : purse_(purse), draft_(purse, {rate}), rest_(payees.rest) {
        draft_.payments = std::move(payees.payments);
        draft_.warnings = std::move(payees.warnings);
    }

    Result<Spend> build(const SpendRequest& request) {
        const Result<void> funded = request.coins.empty() ? choose_coins() : take_named(request.coins);
        if (!funded) return fail(funded.error());
        if (rest_) draft_.payments[*rest_].value += draft_.surplus();
        warn_of_inputs();
        return draft_.finish(request.allow_high_fee);
    }

private:
    Result<void> take_named(const std::vector<OutPoint>& outpoints) {
        std::set<OutPoint> wanted(outpoints.begin(), outpoints.end());
        const auto refuse = [](ErrorCode code, const OutPoint& coin, std::string_view why) {
            return fail(code, fmt::format("the coin {}:{} is {}", coin.txid.hex(), coin.index, why));
        };
        for (const OwnCoin& coin : purse_.coins) {
            if (wanted.erase(coin.outpoint) == 0) continue;
            const std::string_view why = why_unspendable(purse_.standing(coin), purse_.network.relay);
            if (!why.empty()) return refuse(ErrorCode::invalid_argument, coin.outpoint, why);
            draft_.inputs.push_back(coin);
        }
        if (!wanted.empty())
            return refuse(ErrorCode::not_found, *wanted.begin(),
                          "not among this wallet's confirmed, unspent coins");
        if (draft_.surplus() < 0) return fail(draft_.shortfall({}));
        return {};
    }

    Result<void> choose_coins() {
        std::map<Standing, Coins> coins;
        for (const OwnCoin& coin : purse_.coins) coins[purse_.standing(coin)].push_back(&coin);
        Coins usable = coins[Standing::spendable];
        if (!rest_ && draft_.fund(usable)) return {};

        const Coins& contested = coins[Standing::contested];
        usable.insert(usable.end(), contested.begin(), contested.end());
        std::vector<std::string> left_out;
        for (const auto& [standing, some] : coins) {
            const std::string_view why = why_unspendable(standing, purse_.network.relay);
            if (!why.empty()) left_out.push_back(fmt::format("left out: {}, {}", describe_coins(some), why));
        }
        if (rest_ && sweep(usable)) {
            draft_.warnings.insert(draft_.warnings.end(), left_out.begin(), left_out.end());
            return {};
        }
        if (!rest_ && !contested.empty() && draft_.fund(usable)) return {};

        Error error = draft_.shortfall(usable);
        for (const std::string& note : left_out) error.message += "; " + note;
        if (!purse_.pending.empty())
            error.message += "; pending payments and change can be spent once they confirm";
        if (!purse_.current_tip) error.message += "; the scan has not reached a recent tip, so sync first";
        return fail(error);
    }

    /// Takes every coin, unless that would be too large or leave too little, in which case it takes the best.
    bool sweep(Coins coins) {
        const auto worth = [&](const OwnCoin* coin) {
            return coin->output.value - draft_.rule.cost(purse_.bundle(*coin).size);
        };
        std::stable_sort(coins.begin(), coins.end(),
                         [&](const OwnCoin* a, const OwnCoin* b) { return worth(a) > worth(b); });
        Bundle sum = draft_.bundle();
        auto end = coins.begin();
        for (; end != coins.end() && (sum + purse_.bundle(**end)).size.total_weight() <= max_weight; ++end)
            sum = sum + purse_.bundle(**end);
        const bool full = end != coins.end();
        const bool thrifty = sum.value < draft_.rule.fee(sum.size);
        if (thrifty)
            end = std::partition_point(coins.begin(), end,
                                       [&](const OwnCoin* coin) { return worth(coin) > 0; });

        for (auto coin = coins.begin(); coin != end; ++coin) draft_.inputs.push_back(**coin);
        if (draft_.surplus() < 0) {
            draft_.inputs.clear();
            return false;
        }
        if (end != coins.end()) {
            draft_.warnings.push_back(
                fmt::format("left out: {}, {}", describe_coins({end, coins.end()}),
                            full && worth(*end) > 0
                                ? "which one transaction has no room for; broadcast this one, then send again"
                                : "not worth spending at this rate"));
        }
        return true;
    }

    void warn_of_inputs() {
        Coins contested, losing;
        for (const OwnCoin& coin : draft_.inputs) {
            if (purse_.standing(coin) == Standing::contested) contested.push_back(&coin);
            if (coin.output.value <= draft_.rule.cost(purse_.bundle(coin).size)) losing.push_back(&coin);
        }
        if (!contested.empty()) {
            draft_.warnings.push_back(fmt::format(
                "included: {}, which a peer says a pending transaction spends; {}", describe_coins(contested),
                purse_.network.relay.replace_by_fee ? "this one may replace it, or fail"
                                                    : "nodes that hold that one will refuse this one"));
        }
        if (!losing.empty()) {
            draft_.warnings.push_back(fmt::format("included: {}, less than the fee for spending {}",
                                                  describe_coins(losing),
                                                  losing.size() == 1 ? "it" : "them"));
        }
    }

    Purse& purse_;
    Draft draft_;
    std::optional<std::size_t> rest_;
};

}  // namespace

Result<Spend> build(Books& books, const Network& network, const Random& random, const SpendRequest& request) {
    return check_rate(request.fee_rate, request.allow_high_fee)
        .and_then([&] { return read_recipients(request.recipients, network); })
        .and_then([&](Payees payees) {
            Purse purse(books, network, random);
            return Builder(purse, request.fee_rate, std::move(payees)).build(request);
        });
}

}  // namespace petal::spend
