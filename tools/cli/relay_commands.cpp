// `petal relay compare`: what each way of relaying a block costs.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "block_file.hpp"
#include "command.hpp"
#include "json_views.hpp"
#include "relay_trial/trial.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

using namespace relay_trial;

/// A Bitcoin Cash block can have 32 MB, and twice that in hex.
constexpr std::size_t max_relayed_block_file_megabytes = 66;
constexpr std::size_t max_mempool = 1'000'000;
constexpr std::size_t max_trials = 1'000'000;
constexpr std::size_t default_trials = 100;

/// One protocol's sums over all trials.
struct Cost {
    std::size_t bytes = 0;
    std::size_t round_trips = 0;
    std::size_t failures = 0;
    /// Trials whose first answer was the plain block, as that was smaller.
    std::size_t sent_whole = 0;

    void add(const Exchange& exchange) {
        bytes += exchange.bytes();
        round_trips += exchange.round_trips();
        failures += exchange.first_round_failed() ? 1 : 0;
        sent_whole += exchange.messages[1].command == "block" ? 1 : 0;
    }
};

struct Comparison {
    std::size_t mempool = 0;
    std::size_t missing = 0;
    std::size_t trials = default_trials;
    Cost whole;
    Cost compact;
    Cost xthin;
    Cost graphene;
    GrapheneParts parts;

    [[nodiscard]] double mean(std::size_t sum) const {
        return static_cast<double>(sum) / static_cast<double>(trials);
    }
    [[nodiscard]] std::size_t mean_bytes(std::size_t sum) const { return (sum + trials / 2) / trials; }
};

Comparison read_numbers(const Arguments& arguments) {
    Comparison asked{.mempool = arguments.integer<std::size_t>("--mempool", 0, max_mempool)};
    if (arguments.has("--missing"))
        asked.missing = arguments.integer<std::size_t>("--missing", 0, max_mempool);
    if (arguments.has("--trials")) asked.trials = arguments.integer<std::size_t>("--trials", 1, max_trials);
    return asked;
}

/// How many of the mempool's transactions are not in the block.
std::size_t count_others(const Block& block, const Comparison& asked) {
    const std::size_t relayed = block.transactions.size() - 1;
    if (asked.missing > relayed) {
        throw UsageError(fmt::format("--missing: the block has only {} besides its coinbase",
                                     format_count(relayed, "transaction")));
    }
    const std::size_t held = relayed - asked.missing;
    if (asked.mempool < held) {
        throw UsageError(fmt::format(
            "--mempool: it counts the block's own transactions, and the receiver holds {} of those; give "
            "--mempool {} or more, or --missing {} or more",
            format_count(held), held, relayed - asked.mempool));
    }
    return asked.mempool - held;
}

Exchange checked_relay(const Block& block, const relay::Mempool& mempool, const relay::Terms& terms,
                       std::uint64_t seed) {
    Result<Exchange> exchange = relay_block(block, mempool, terms, seed);
    if (!exchange) throw Failure("the block cannot be relayed: " + exchange.error().message);
    if (exchange->rebuilt.transactions != block.transactions) throw Failure("the rebuilt block differs");
    return std::move(*exchange);
}

/// Says once, on standard error, how long a slow run will take.
class Forecast {
public:
    void after(std::size_t done, std::size_t trials) {
        const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
        if (seconds < 1 || std::exchange(made_, true)) return;
        const double left = seconds * static_cast<double>(trials - done) / static_cast<double>(done);
        if (left < 5) return;
        std::fprintf(stderr, "About %s to go. A lower --trials is quicker.\n",
                     format_count(std::llround(left), "second").c_str());
    }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point start_ = Clock::now();
    bool made_ = false;
};

/// Each trial has new salts and lacks other transactions. The seed is fixed, so that a run can be repeated.
void run_trials(const Block& block, Comparison& comparison) {
    std::mt19937_64 random(1);
    const std::vector<Transaction> others = made_up_transactions(count_others(block, comparison), random());
    const relay::Terms xthin_terms = terms_for(block, false);
    const relay::Terms graphene_terms = terms_for(block, true);
    comparison.whole = {whole_block_bytes(block) * comparison.trials, comparison.trials};
    Forecast forecast;
    for (std::size_t trial = 0; trial < comparison.trials; ++trial) {
        const Receiving receiving = draw_receiver(block, comparison.missing, others, random);
        comparison.compact.bytes += compact_block_bytes(block, receiving.lacked);
        comparison.compact.round_trips += receiving.lacked.empty() ? 1 : 2;
        comparison.xthin.add(checked_relay(block, receiving.mempool, xthin_terms, random()));

        const Exchange exchange = checked_relay(block, receiving.mempool, graphene_terms, random());
        comparison.graphene.add(exchange);
        const GrapheneParts parts = parts_of(exchange.messages[1], graphene_terms);
        comparison.parts.filter += parts.filter;
        comparison.parts.table += parts.table;
        comparison.parts.order += parts.order;
        forecast.after(trial + 1, comparison.trials);
    }
}

void print_as_json(const Comparison& comparison) {
    const auto cost = [&](const Cost& sums) {
        return Json::object({{"bytes", comparison.mean_bytes(sums.bytes)},
                             {"failures", sums.failures},
                             {"round_trips", comparison.mean(sums.round_trips)},
                             {"trials", comparison.trials}});
    };
    const Json parts = Json::object({{"filter_bytes", comparison.mean_bytes(comparison.parts.filter)},
                                     {"table_bytes", comparison.mean_bytes(comparison.parts.table)},
                                     {"order_bytes", comparison.mean_bytes(comparison.parts.order)}});
    print_json(Json::object({{"full_block", cost(comparison.whole)},
                             {"compact_blocks", cost(comparison.compact)},
                             {"xthin", cost(comparison.xthin)},
                             {"graphene", joined(cost(comparison.graphene), parts)}}));
}

void print_as_text(const Block& block, const Comparison& comparison) {
    print_line(fmt::format("Block {}, {}", block.header.hash().hex(),
                           format_count(block.transactions.size(), "transaction")));
    print_line(fmt::format("The receiver holds {} and lacks {} of the block's. Means of {}:\n",
                           format_count(comparison.mempool, "transaction"), format_count(comparison.missing),
                           format_count(comparison.trials, "trial")));
    const auto bytes = [&](std::size_t sum) { return format_count(comparison.mean_bytes(sum)); };
    Table table("lrrrr");
    table.add({"Protocol", "Bytes", "Of full", "Round trips", "First-round failures"});
    const auto add_row = [&](const char* name, const Cost& cost, std::string failures) {
        table.add({name, bytes(cost.bytes),
                   fmt::format("{:.2f}%",
                               100 * comparison.mean(cost.bytes) / comparison.mean(comparison.whole.bytes)),
                   fmt::format("{:.2f}", comparison.mean(cost.round_trips)), std::move(failures)});
    };
    add_row("Full block", comparison.whole, "-");
    add_row("Compact Blocks", comparison.compact, "-");
    add_row("Xthin", comparison.xthin, format_count(comparison.xthin.failures));
    add_row("Graphene", comparison.graphene, format_count(comparison.graphene.failures));
    table.print();

    print_line("\nBytes count both directions. Those of Compact Blocks are worked out from BIP152, not run.");
    if (comparison.parts.table > 0) {
        print_line(fmt::format("Graphene's first answer: filter {}, table {}, order {}.",
                               bytes(comparison.parts.filter), bytes(comparison.parts.table),
                               bytes(comparison.parts.order)));
    }
    for (const auto& [name, cost] :
         {std::pair{"Xthin", comparison.xthin}, {"Graphene", comparison.graphene}}) {
        if (cost.sent_whole == 0) continue;
        print_line(fmt::format("{}'s sender sent the full block, which was smaller, in {}.", name,
                               format_count(cost.sent_whole, "trial")));
    }
}

void compare(const Arguments& arguments) {
    Comparison comparison = read_numbers(arguments);
    const Block block = read_block(arguments.text("BLOCKFILE"), max_relayed_block_file_megabytes);
    run_trials(block, comparison);
    if (arguments.json()) return print_as_json(comparison);
    print_as_text(block, comparison);
}

}  // namespace

std::vector<Command> relay_commands() {
    return {
        {"relay", "Try block relay by Xthin and Graphene, with no wallet"},
        {"relay compare",
         "Relay a block between two peers in this process, and show what each protocol costs",
         {{"BLOCKFILE", "", "One block, raw or in hex; - for standard input", Occurs::once},
          {"--mempool", "N", "Transactions that the receiver holds, the block's own included", Occurs::once},
          {"--missing", "N", "Transactions of the block that it lacks (default: 0)"},
          {"--trials", "N", "How many times to relay it (default: 100)"}},
         compare},
    };
}

}  // namespace petal::cli
