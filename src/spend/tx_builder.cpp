#include "spend/tx_builder.hpp"

#include <fmt/core.h>

#include "base/remedies.hpp"
#include "primitives/script.hpp"
#include "psbt/sighash.hpp"
#include "psbt/updater.hpp"

namespace petal::spend {
namespace {

using psbt::In;

/// The lowest that all nodes relay by default.
constexpr FeeRate low_rate{1'000};
/// A rate above this is more likely a rate per 1,000 bytes, or a whole fee.
constexpr FeeRate high_rate{1'000'000};
/// Keeps every fee far from overflow.
constexpr FeeRate max_rate{1'000'000'000};
/// Bitcoin Core's -maxtxfee.
constexpr Amount high_fee = satoshis_per_coin / 10;
/// A fee up to this may exceed the payment.
constexpr Amount small_fee = 10'000;
/// BIP125's signal, which also lets the lock time count.
constexpr std::uint32_t replaceable_sequence = 0xfffffffd;
/// Signals nothing, and still lets the lock time count.
constexpr std::uint32_t lasting_sequence = 0xfffffffe;

tl::unexpected<Error> too_high(std::string_view why) {
    return fail(ErrorCode::fee_too_high, fmt::format("{}; {}", why, remedy::allow_high_fee));
}

Error too_heavy() {
    return {ErrorCode::invalid_argument,
            "the transaction would be larger than nodes relay (100,000 vB); pay less or to fewer at a time, "
            "or first gather small coins by sending all to an address of this wallet"};
}

template <typename T>
void shuffle(std::vector<T>& items, const Random& random) {
    for (std::size_t left = items.size(); left > 1; --left)
        std::swap(items[left - 1], items[random() % left]);
}

bool is_taproot(const OwnCoin& coin) {
    return script::witness_version(coin.output.script) == 1U;
}

}  // namespace

Bundle TxBuilder::bundle() const {
    Bundle sum;
    for (const OwnCoin& input : inputs) sum = sum + context_.bundle(input);
    for (const TxOutput& payment : payments)
        sum = sum + Bundle{-payment.value, output_size(payment.script, context_.network.relay)};
    return sum;
}

Amount TxBuilder::surplus() const {
    const Bundle sum = bundle();
    return sum.value - rule.fee(sum.size);
}

/// Change takes the type of an input, which is not chosen yet, so this allows for the dearest type.
Goal TxBuilder::goal_for(const std::vector<const OwnCoin*>& coins) const {
    Goal goal{bundle(), rule, {0, {.outputs = 1}}};
    std::set<std::size_t> lengths_seen;
    const auto allow_for = [&](const Bytes& script) {
        if (!lengths_seen.insert(script.size()).second) return;
        const Size size = output_size(script, context_.network.relay);
        goal.change.value = std::min(goal.change.value, -dust_limit(script, context_.network.relay));
        goal.change.size.weight = std::max(goal.change.size.weight, size.weight);
        goal.change.size.sigop_cost = std::max(goal.change.size.sigop_cost, size.sigop_cost);
    };
    const auto allow_for_coin = [&](const OwnCoin& coin) {
        if (!change) allow_for(coin.output.script);
        goal.cost_to_spend_change =
            std::max(goal.cost_to_spend_change, rule.cost(context_.bundle(coin).size));
    };
    if (change) allow_for(change->script);
    for (const OwnCoin& input : inputs) allow_for_coin(input);
    for (const OwnCoin* coin : coins) allow_for_coin(*coin);
    return goal;
}

bool TxBuilder::fund(const std::vector<const OwnCoin*>& coins) {
    std::vector<Candidate> candidates;
    candidates.reserve(coins.size());
    for (const OwnCoin* coin : coins) {
        const std::uint64_t address =
            static_cast<std::uint64_t>(coin->origin.keychain) << 32 | coin->origin.index;
        candidates.push_back({context_.bundle(*coin), address});
    }
    const std::optional<std::vector<std::size_t>> chosen = select_coins(candidates, goal_for(coins));
    if (!chosen) return false;
    for (const std::size_t index : *chosen) inputs.push_back(*coins[index]);
    return true;
}

Error TxBuilder::shortfall(const std::vector<const OwnCoin*>& coins) const {
    Bundle sum = bundle();
    std::vector<const OwnCoin*> too_small;
    for (const OwnCoin* coin : coins) {
        const Bundle added = context_.bundle(*coin);
        if (added.value > rule.cost(added.size)) {
            sum = sum + added;
        } else {
            too_small.push_back(coin);
        }
    }
    const Amount fee = rule.fee(sum.size);
    if (sum.value >= fee) return too_heavy();
    Amount paid = 0;
    for (const TxOutput& payment : payments) paid += payment.value;
    std::string message =
        fmt::format("insufficient funds: {} sat are missing, as {} sat must pay {} sat and a fee of {} sat",
                    fee - sum.value, sum.value + paid, paid, fee);
    if (!too_small.empty())
        message += fmt::format("; not worth spending at this rate: {}", describe_coins(too_small));
    return {ErrorCode::insufficient_funds, message};
}

Result<void> TxBuilder::check_fee(Amount fee) const {
    Amount paid = 0;
    for (const TxOutput& payment : payments) paid += payment.value;
    if (fee > high_fee)
        return too_high(fmt::format("the fee of {} sat passes the limit of {} sat", fee, high_fee));
    if (fee > small_fee && fee > paid)
        return too_high(fmt::format("the fee of {} sat is more than the {} sat paid", fee, paid));
    return {};
}

/// As Bitcoin Core chooses it, so that a miner gains nothing by mining the tip again.
std::uint32_t TxBuilder::lock_time() const {
    // An old height would show when this wallet last synced.
    if (!context_.current_tip) return 0;
    // A few are set back, to hide those that were slow to be sent.
    const auto back = static_cast<Height>(context_.random() % 10 == 0 ? context_.random() % 100 : 0);
    return std::max(*context_.current_tip - back, 0);
}

Result<std::string> TxBuilder::write_psbt(Amount change_value) {
    std::vector<TxOutput> outputs = payments;
    if (change) outputs.push_back({change_value, change->script});
    shuffle(outputs, context_.random);
    shuffle(inputs, context_.random);
    std::vector<TxInput> tx_inputs;
    tx_inputs.reserve(inputs.size());
    const std::uint32_t sequence =
        context_.network.relay.replace_by_fee ? replaceable_sequence : lasting_sequence;
    for (const OwnCoin& coin : inputs) tx_inputs.push_back({coin.outpoint, {}, sequence});
    psbt::Psbt made = psbt::Psbt::of(Transaction(std::move(tx_inputs), outputs, version, lock_time()));

    // Only taproot signatures cover every amount. For the others, a signer must check the fee for itself.
    const bool needs_previous = !std::all_of(inputs.begin(), inputs.end(), is_taproot);
    std::size_t previous_bytes = 0;
    std::set<std::int64_t> keychains;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const OwnCoin& coin = inputs[i];
        psbt::Input& input = made.inputs[i];
        psbt::describe(input, context_.descriptor(coin.origin.keychain), coin.origin.index,
                       coin.output.script);
        keychains.insert(coin.origin.keychain);
        // This is all that tells a signer, who knows no wallet, which kind of signature the network takes.
        if (const std::optional<std::uint32_t> fork_id = context_.network.payments.fork_id)
            input.put_number(In::sighash_type, psbt::sighash_all_with(*fork_id));
        if (context_.bundle(coin).size.witness_inputs > 0)
            input.put(In::witness_utxo, psbt::encode_output(coin.output));
        if (!needs_previous) continue;
        const std::optional<Transaction> previous = context_.find_transaction(coin.outpoint.txid);
        if (!previous) {
            return fail(ErrorCode::damaged,
                        fmt::format("the wallet lacks transaction {}; rescan it", coin.outpoint.txid.hex()));
        }
        previous_bytes += previous->stripped_size();
        if (previous_bytes > psbt::max_bytes / 10 * 9) {
            return fail(
                ErrorCode::invalid_argument,
                fmt::format(
                    "the coins' transactions would take the PSBT past {} MB; spend fewer coins at a time",
                    psbt::max_bytes / 1'000'000));
        }
        input.put(In::previous_tx, previous->encode(Witness::strip));
    }
    for (const std::int64_t keychain : keychains)
        psbt::describe_cosigners(made.globals, context_.descriptor(keychain));
    if (change) {
        const auto place = std::find(outputs.begin(), outputs.end(), TxOutput{change_value, change->script});
        psbt::describe(made.outputs[place - outputs.begin()], context_.descriptor(change->origin.keychain),
                       change->origin.index, change->script);
    }
    return made.text();
}

Result<Spend> TxBuilder::finish(bool allow_high_fee) {
    const auto by_value = [](const OwnCoin& a, const OwnCoin& b) { return a.output.value < b.output.value; };
    if (!change) change = context_.fresh_change(*std::max_element(inputs.begin(), inputs.end(), by_value));
    const Bundle sum = bundle();
    Size size = sum.size + output_size(change->script, context_.network.relay);
    Amount change_value = sum.value - rule.fee(size);
    if (change_value < dust_limit(change->script, context_.network.relay)) {
        change.reset();
        change_value = 0;
        size = sum.size;
    }
    if (size.total_weight() > max_weight) return fail(too_heavy());

    const Amount fee = sum.value - change_value;
    if (const Result<void> sane = allow_high_fee ? Result<void>() : check_fee(fee); !sane)
        return fail(sane.error());
    if (const Amount extra = fee - rule.fee(size); extra > fee / 50) {
        warnings.push_back(fmt::format("{} sat are too little for change, and go to the fee", extra));
    }
    if (rule.rate < low_rate)
        warnings.push_back(fmt::format("many nodes relay nothing below {}", describe_rate(low_rate)));
    const Height unshared = context_.network.payments.first_unshared_height;
    if (std::all_of(inputs.begin(), inputs.end(),
                    [&](const OwnCoin& coin) { return coin.height < unshared; })) {
        warnings.push_back(fmt::format(
            "every coin is from before block {}, where another chain split off that takes the same "
            "signatures, so anyone can repeat this payment there; to prevent that, {}",
            unshared, remedy::name_newer_coin));
    }
    if (!context_.current_tip) {
        warnings.emplace_back(
            "the scan has not reached a recent tip, so some coins may be spent or missing; sync first");
    }
    return write_psbt(change_value).map([&](std::string text) {
        if (change) context_.view.note_change(change->origin);
        return Spend{std::move(text), fee, static_cast<std::uint32_t>(size.virtual_size()), change_value,
                     std::move(warnings)};
    });
}

Result<void> check_rate(FeeRate rate, bool allow_high_fee) {
    if (rate.sat_per_kvb <= 0 || rate > max_rate) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("the fee rate must be above 0 and at most {}", describe_rate(max_rate)));
    }
    if (rate <= high_rate || allow_high_fee) return {};
    return too_high(fmt::format("the fee rate of {} passes the limit of {}", describe_rate(rate),
                                describe_rate(high_rate)));
}

std::string describe_coins(const std::vector<const OwnCoin*>& coins) {
    Amount total = 0;
    for (const OwnCoin* coin : coins) total += coin->output.value;
    return fmt::format("{} coin{} worth {} sat", coins.size(), coins.size() == 1 ? "" : "s", total);
}

std::string describe_rate(FeeRate rate) {
    return fmt::format("{} sat/vB", static_cast<double>(rate.sat_per_kvb) / 1000);
}

}  // namespace petal::spend
