// A replacement for a pending spend, under BIP125.
#include <fmt/core.h>

#include "spend/builder.hpp"
#include "spend/tx_builder.hpp"
#include "wallet/tx_graph.hpp"

namespace petal::spend {
namespace {

/// BIP125: a transaction can be replaced if some input's sequence is below this.
constexpr std::uint32_t first_final_sequence = 0xfffffffe;
/// Sizes are upper bounds, so a node may see the old rate as higher, by less than the rate divided by this.
constexpr Amount size_margin_divisor = 30;

class Bumper {
public:
    Bumper(SpendContext& context, const Pending& original, FeeRate rate)
        : context_(context),
          original_(original),
          builder_(context, {rate, 0, {context.network.relay.incremental_rate}}) {
        for (const OwnCoin& coin : context.coins) unspent_.emplace(coin.outpoint, &coin);
    }

    Result<Spend> bump(bool allow_high_fee) {
        return take_inputs()
            .and_then([&] { return outbid(); })
            .and_then([&] { return check_rate(builder_.rule.rate, allow_high_fee); })
            .and_then([&] {
                separate_change();
                return fund();
            })
            .and_then([&] { return builder_.finish(allow_high_fee); });
    }

private:
    /// A confirmed coin of the wallet's, or any output of a pending transaction.
    [[nodiscard]] std::optional<TxOutput> output_at(const OutPoint& outpoint) const {
        if (const auto coin = unspent_.find(outpoint); coin != unspent_.end()) return coin->second->output;
        const Pending* parent = context_.find_pending(outpoint.txid);
        if (parent == nullptr || outpoint.index >= parent->tx.outputs().size()) return std::nullopt;
        return parent->tx.outputs()[outpoint.index];
    }

    /// Nothing unless every input's value is known, and they are enough.
    [[nodiscard]] std::optional<Amount> fee_of(const Transaction& tx) const {
        Amount fee = 0;
        for (const TxInput& input : tx.inputs()) {
            const std::optional<TxOutput> coin = output_at(input.previous);
            if (!coin || coin->value > context_.network.max_money - fee) return std::nullopt;
            fee += coin->value;
        }
        if (!tx.amounts_within(fee)) return std::nullopt;
        for (const TxOutput& output : tx.outputs()) fee -= output.value;
        return fee;
    }

    Result<void> take_inputs() {
        const Transaction& tx = original_.tx;
        bool signals = false;
        for (const TxInput& input : tx.inputs()) {
            const std::optional<TxOutput> output = output_at(input.previous);
            const auto origin = output ? context_.view.find_script(output->script) : std::nullopt;
            if (!origin)
                return refuse(
                    "it spends coins that are not this wallet's, so only its sender can replace it");
            builder_.inputs.push_back({input.previous, *output, *origin});
            if (!context_.input_size(builder_.inputs.back()))
                return refuse("the wallet lacks the descriptor of one of its coins");
            signals = signals || input.sequence < first_final_sequence;
        }
        if (!fee_of(tx) || tx.outputs().empty()) return refuse("it is not a valid transaction");
        builder_.payments = tx.outputs();
        builder_.version = std::max(tx.version(), builder_.version);
        if (!signals)
            builder_.warnings.emplace_back(
                "the transaction does not signal replacement, so older nodes will keep it");
        if (!original_.broadcast) {
            builder_.warnings.emplace_back(
                "the transaction is known only from a peer, which could have made it up; check whom it pays "
                "before signing");
        }
        return {};
    }

    /// The original, then all that spend its outputs, directly or not.
    [[nodiscard]] std::vector<const Transaction*> evicted() const {
        wallet::TxGraph graph;
        std::map<Txid, const Transaction*> by_txid;
        for (const Pending& other : context_.pending) {
            graph.add(other.tx);
            by_txid.emplace(other.tx.txid(), &other.tx);
        }
        std::set<Txid> found;
        std::vector<const Transaction*> transactions;
        for (const Txid& txid : graph.collect_descendants(original_.tx.txid(), found))
            transactions.push_back(by_txid.at(txid));
        return transactions;
    }

    Result<void> outbid() {
        const std::int64_t old_size = builder_.bundle().size.virtual_size();
        const Amount old_fee = builder_.bundle().value;
        const auto rate_of = [](Amount fee, std::int64_t size) {
            return FeeRate{fee / size * 1000 + fee % size * 1000 / size};
        };
        const FeeRate old_rate = rate_of(old_fee, old_size);
        FeeRule& rule = builder_.rule;
        if (rule.rate <= old_rate)
            return refuse(fmt::format("it pays {} already; give a higher rate", describe_rate(old_rate)));

        const std::vector<const Transaction*> replaced = evicted();
        std::int64_t replaced_size = old_size;
        for (const Transaction* tx : replaced) {
            const std::optional<Amount> fee = fee_of(*tx);
            rule.evicted = std::min(rule.evicted + fee.value_or(0), context_.network.max_money);
            if (tx == &original_.tx) continue;
            replaced_size += static_cast<std::int64_t>(tx->stripped_size());
            builder_.warnings.push_back(
                fmt::format("it also cancels {}, which spends from the original; {}", tx->txid().hex(),
                            fee ? fmt::format("its fee of {} sat is paid again", *fee)
                                : "its fee is unknown, so nodes may want a higher rate"));
        }
        // With coins added, a replacement can pay more than what it evicts and still have a lower rate.
        const Amount to_beat = std::max(old_rate, rate_of(rule.evicted, replaced_size)).sat_per_kvb;
        const FeeRate least{to_beat + std::max(rule.increment.sat_per_kvb, to_beat / size_margin_divisor)};
        if (least > rule.rate) {
            builder_.warnings.push_back(
                fmt::format("nodes take no replacement below {}, so it pays that", describe_rate(least)));
            rule.rate = least;
        }
        return {};
    }

    /// The change is the largest output to where the inputs' change goes. A lone output is a payment.
    void separate_change() {
        std::set<std::int64_t> sources, keychains;
        for (const OwnCoin& input : builder_.inputs) {
            if (sources.insert(input.origin.keychain).second)
                keychains.insert(context_.change_keychain(input).id);
        }
        std::vector<TxOutput>& outputs = builder_.payments;
        auto change = outputs.end();
        for (auto output = outputs.begin(); output != outputs.end() && outputs.size() > 1; ++output) {
            const std::optional<wallet::ScriptOrigin> origin = context_.view.find_script(output->script);
            if (!origin || !keychains.contains(origin->keychain)) continue;
            if (change != outputs.end() && output->value <= change->value) continue;
            change = output;
            builder_.change = Change{output->script, *origin};
        }
        if (change != outputs.end()) outputs.erase(change);
    }

    Result<void> fund() {
        // BIP125 lets a replacement add only confirmed coins.
        std::vector<const OwnCoin*> coins;
        for (const OwnCoin& coin : context_.coins) {
            if (context_.status(coin) == CoinStatus::spendable) coins.push_back(&coin);
        }
        if (builder_.fund(coins)) return {};

        // A sweep leaves nothing else to pay with.
        TxOutput& only = builder_.payments.front();
        const Amount missing = -builder_.surplus();
        if (original_.tx.outputs().size() > 1 || missing <= 0 ||
            only.value - missing < dust_limit(only.script, context_.network.relay)) {
            return fail(builder_.shortfall(coins));
        }
        only.value -= missing;
        builder_.warnings.push_back(
            fmt::format("no other coin can pay the fee, so the recipient gets {} sat less", missing));
        return {};
    }

    [[nodiscard]] tl::unexpected<Error> refuse(std::string_view why) const {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("cannot bump {}: {}", original_.tx.txid().hex(), why));
    }

    SpendContext& context_;
    const Pending& original_;
    TxBuilder builder_;
    std::map<OutPoint, const OwnCoin*> unspent_;
};

}  // namespace

Result<Spend> bump(WalletView& view, const Network& network, const Random& random, const Txid& txid,
                   FeeRate rate, bool allow_high_fee) {
    if (const Result<void> valid = check_rate(rate, allow_high_fee); !valid) return fail(valid.error());
    if (!network.relay.replace_by_fee) {
        return fail(
            ErrorCode::unsupported,
            fmt::format("cannot bump {}: {} has no replace-by-fee, as its nodes keep the first spend of a "
                        "coin that they see; wait for it to confirm, or abandon it if no node took it",
                        txid.hex(), printable(network.name)));
    }
    SpendContext context(view, network, random);
    if (const Pending* original = context.find_pending(txid))
        return Bumper(context, *original, rate).bump(allow_high_fee);
    if (view.confirmed(txid))
        return fail(ErrorCode::invalid_argument, fmt::format("cannot bump {}: it is confirmed", txid.hex()));
    return fail(
        ErrorCode::not_found,
        fmt::format(
            "{} is not a pending transaction of this wallet; if it was replaced, bump its replacement",
            txid.hex()));
}

}  // namespace petal::spend
