// A new spend: which coins may go into it, and what the user is told of the others.
#include <fmt/core.h>

#include "spend/builder.hpp"
#include "spend/recipients.hpp"
#include "spend/tx_builder.hpp"

namespace petal::spend {
namespace {

using Coins = std::vector<const OwnCoin*>;

std::string_view why_unspendable(CoinStatus status, const RelayPolicy& relay) {
    switch (status) {
        case CoinStatus::locked:
            return relay.replace_by_fee ? "being spent by a broadcast, which can be bumped or abandoned"
                                        : "being spent by a broadcast, which can be abandoned";
        case CoinStatus::carries_tokens:
            return "carrying tokens, which spending would destroy; a wallet that handles tokens can move "
                   "them";
        case CoinStatus::immature:
            return "mined too recently to be spent";
        case CoinStatus::unknown_script:
            return "watched by address, where spending needs the descriptor";
        case CoinStatus::spendable:
        case CoinStatus::contested:
            break;
    }
    return {};
}

class Builder {
public:
    Builder(SpendContext& context, FeeRate rate, Payees payees)
        : context_(context), builder_(context, {rate}), rest_(payees.rest) {
        builder_.payments = std::move(payees.payments);
        builder_.warnings = std::move(payees.warnings);
    }

    Result<Spend> build(const SpendRequest& request) {
        const Result<void> funded = request.coins.empty() ? choose_coins() : take_named(request.coins);
        if (!funded) return fail(funded.error());
        if (rest_) builder_.payments[*rest_].value += builder_.surplus();
        warn_of_inputs();
        return builder_.finish(request.allow_high_fee);
    }

private:
    Result<void> take_named(const std::vector<OutPoint>& outpoints) {
        std::set<OutPoint> wanted(outpoints.begin(), outpoints.end());
        const auto refuse = [](ErrorCode code, const OutPoint& coin, std::string_view why) {
            return fail(code, fmt::format("the coin {}:{} is {}", coin.txid.hex(), coin.index, why));
        };
        for (const OwnCoin& coin : context_.coins) {
            if (wanted.erase(coin.outpoint) == 0) continue;
            const std::string_view why = why_unspendable(context_.status(coin), context_.network.relay);
            if (!why.empty()) return refuse(ErrorCode::invalid_argument, coin.outpoint, why);
            builder_.inputs.push_back(coin);
        }
        if (!wanted.empty())
            return refuse(ErrorCode::not_found, *wanted.begin(),
                          "not among this wallet's confirmed, unspent coins");
        if (builder_.surplus() < 0) return fail(builder_.shortfall({}));
        return {};
    }

    Result<void> choose_coins() {
        std::map<CoinStatus, Coins> coins;
        for (const OwnCoin& coin : context_.coins) coins[context_.status(coin)].push_back(&coin);
        Coins usable = coins[CoinStatus::spendable];
        if (!rest_ && builder_.fund(usable)) return {};

        const Coins& contested = coins[CoinStatus::contested];
        usable.insert(usable.end(), contested.begin(), contested.end());
        std::vector<std::string> left_out;
        for (const auto& [status, some] : coins) {
            const std::string_view why = why_unspendable(status, context_.network.relay);
            if (!why.empty()) left_out.push_back(fmt::format("left out: {}, {}", describe_coins(some), why));
        }
        if (rest_ && sweep(usable)) {
            builder_.warnings.insert(builder_.warnings.end(), left_out.begin(), left_out.end());
            return {};
        }
        if (!rest_ && !contested.empty() && builder_.fund(usable)) return {};

        Error error = builder_.shortfall(usable);
        for (const std::string& note : left_out) error.message += "; " + note;
        if (!context_.pending.empty())
            error.message += "; pending payments and change can be spent once they confirm";
        if (!context_.current_tip) error.message += "; the scan has not reached a recent tip, so sync first";
        return fail(error);
    }

    /// Takes every coin, unless that would be too large or leave too little, in which case it takes the best.
    bool sweep(Coins coins) {
        const auto worth = [&](const OwnCoin* coin) {
            return coin->output.value - builder_.rule.cost(context_.bundle(*coin).size);
        };
        std::stable_sort(coins.begin(), coins.end(),
                         [&](const OwnCoin* a, const OwnCoin* b) { return worth(a) > worth(b); });
        Bundle sum = builder_.bundle();
        auto end = coins.begin();
        for (; end != coins.end() && (sum + context_.bundle(**end)).size.total_weight() <= max_weight; ++end)
            sum = sum + context_.bundle(**end);
        const bool full = end != coins.end();
        const bool thrifty = sum.value < builder_.rule.fee(sum.size);
        if (thrifty)
            end = std::partition_point(coins.begin(), end,
                                       [&](const OwnCoin* coin) { return worth(coin) > 0; });

        for (auto coin = coins.begin(); coin != end; ++coin) builder_.inputs.push_back(**coin);
        if (builder_.surplus() < 0) {
            builder_.inputs.clear();
            return false;
        }
        if (end != coins.end()) {
            builder_.warnings.push_back(
                fmt::format("left out: {}, {}", describe_coins({end, coins.end()}),
                            full && worth(*end) > 0
                                ? "which one transaction has no room for; broadcast this one, then send again"
                                : "not worth spending at this rate"));
        }
        return true;
    }

    void warn_of_inputs() {
        Coins contested, losing;
        for (const OwnCoin& coin : builder_.inputs) {
            if (context_.status(coin) == CoinStatus::contested) contested.push_back(&coin);
            if (coin.output.value <= builder_.rule.cost(context_.bundle(coin).size)) losing.push_back(&coin);
        }
        if (!contested.empty()) {
            builder_.warnings.push_back(fmt::format(
                "included: {}, which a peer says a pending transaction spends; {}", describe_coins(contested),
                context_.network.relay.replace_by_fee ? "this one may replace it, or fail"
                                                      : "nodes that hold that one will refuse this one"));
        }
        if (!losing.empty()) {
            builder_.warnings.push_back(fmt::format("included: {}, less than the fee for spending {}",
                                                    describe_coins(losing),
                                                    losing.size() == 1 ? "it" : "them"));
        }
    }

    SpendContext& context_;
    TxBuilder builder_;
    std::optional<std::size_t> rest_;
};

}  // namespace

Result<Spend> build(WalletView& view, const Network& network, const Random& random,
                    const SpendRequest& request) {
    return check_rate(request.fee_rate, request.allow_high_fee)
        .and_then([&] { return read_recipients(request.recipients, network); })
        .and_then([&](Payees payees) {
            SpendContext context(view, network, random);
            return Builder(context, request.fee_rate, std::move(payees)).build(request);
        });
}

}  // namespace petal::spend
