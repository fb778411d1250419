// privacy_audit: prints the audit's tables in Markdown, and exits 1 if `balanced` misses its targets.
#include <fstream>

#include <fmt/core.h>

#include "audit/audit.hpp"
#include "base/text.hpp"

namespace petal::audit {
namespace {

constexpr std::string_view usage =
    "usage: privacy_audit [--seeds N] [--skew S] [--only NAME] [BLOCKFILE...]\n"
    "  --seeds N    years to take the mean of, 1 to 1000 (default: 5)\n"
    "  --skew S     how unevenly reused scripts are paid, 1 to 100 (default: 3)\n"
    "  --only NAME  the designs whose names start so, such as balanced or bitcoinj\n"
    "  BLOCKFILE    raw blocks from which to take the costs (default: four of 2024)\n";

struct Design {
    std::string name;
    PolicyMaker policy;
    Verdict verdict;
};

std::vector<Design> designs() {
    std::vector<Design> all;
    // The second rate is about that of `balanced` on the wire.
    for (const std::optional<double> rate : {std::optional<double>(), std::optional(2e-4)}) {
        const std::string setting = rate ? ", raised to 2e-4" : ", defaults";
        all.push_back({"bitcoinj" + setting, [rate](const Wallet& wallet, SeededRandom& rng) {
                           return bitcoinj_policy(wallet, rng, rate);
                       }});
        all.push_back({"breadwallet" + setting, [rate](const Wallet& wallet, SeededRandom& rng) {
                           return breadwallet_policy(wallet, rng, rate);
                       }});
    }
    for (const PrivacyPreset& preset : privacy_presets()) {
        if (preset.privacy.compact_only || preset.privacy.automatic()) continue;
        all.push_back({std::string(preset.name), petal_at(preset.privacy)});
    }
    return all;
}

struct Options {
    Model model;
    std::uint32_t seeds = 5;
    std::string only;
};

Block read_block(const std::string& path) {
    constexpr std::size_t max_block_size = 4'000'000;
    Bytes bytes(max_block_size + 1);
    std::ifstream file(path, std::ios::binary);
    file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
    Result<Block> block = Block::decode(ByteView(bytes).first(file.gcount()));
    if (!block) throw std::invalid_argument(fmt::format("'{}' is not a readable raw block", printable(path)));
    return std::move(*block);
}

template <typename T>
T number_up_to(T most, const std::string& text) {
    const T value = parse_number<T>(text).value_or(0);
    if (value >= 1 && value <= most) return value;
    throw std::invalid_argument(fmt::format("'{}' is not a number from 1 to {}", printable(text), most));
}

Options parse(const std::vector<std::string>& words) {
    Options options;
    std::vector<Block> blocks;
    for (auto word = words.begin(); word != words.end(); ++word) {
        const auto takes_value = [&](std::string_view name) {
            return *word == name && word + 1 != words.end();
        };
        if (takes_value("--seeds")) {
            options.seeds = number_up_to<std::uint32_t>(1000, *++word);
        } else if (takes_value("--skew")) {
            options.model.skew = number_up_to(100.0, *++word);
        } else if (takes_value("--only")) {
            options.only = *++word;
        } else if (word->starts_with('-')) {
            throw std::invalid_argument(fmt::format("'{}' is unknown, or lacks its value", printable(*word)));
        } else {
            blocks.push_back(read_block(*word));
        }
    }
    if (!blocks.empty()) options.model.traffic = Traffic::of(blocks);
    return options;
}

std::string percent(double share) {
    return fmt::format("{:.{}f}%", 100 * share, share < 0.01 ? 2 : share < 0.9995 ? 1 : 0);
}

template <typename Row>
void print_table(std::string_view title, const std::vector<std::string_view>& columns,
                 const std::vector<Design>& rows, Row cells) {
    fmt::print("\n{}\n\n| Design |", title);
    for (const std::string_view column : columns) fmt::print(" {} |", column);
    fmt::print("\n|---|");
    for (std::size_t i = 0; i < columns.size(); ++i) fmt::print("--:|");
    for (const Design& design : rows) fmt::print("\n| {} | {} |", design.name, cells(design.verdict));
    fmt::print("\n");
}

void print_tables(const std::vector<Design>& rows) {
    print_table("Precision: the wallet's share of the observer's candidates. Lower is better.",
                {"MB a day", "Scripts, last filter", "Scripts, all filters", "Coins, last filter",
                 "Coins, all filters", "Missed"},
                rows, [](const Verdict& v) {
                    return fmt::format("{:.2f} | {} | {} | {} | {} | {}", v.megabytes_a_day,
                                       percent(v.seen.scripts_one_filter.precision()),
                                       percent(v.seen.scripts.precision()),
                                       percent(v.seen.coins_one_filter.precision()),
                                       percent(v.seen.coins.precision()), v.missed);
                });
    print_table(
        "The transaction graph: the share of the wallet's scripts found by picking linked candidates.",
        {"Found in groups of 3 or more", "Precision", "Found in groups of 2 or more", "Precision"}, rows,
        [](const Verdict& v) {
            return fmt::format("{} | {} | {} | {}", percent(v.seen.groups.own / v.own_scripts),
                               percent(v.seen.groups.precision()), percent(v.seen.pairs.own / v.own_scripts),
                               percent(v.seen.pairs.precision()));
        });
    print_table("Cost with both witnesses, and cover given all filters.",
                {"Filters", "Mean rate on the wire", "MB a month", "Decoy scripts", "Decoy coins"}, rows,
                [](const Verdict& v) {
                    return fmt::format("{:.0f} | {:.1e} | {:.1f} | {:.0f} | {:.0f}", v.filters, v.mean_rate,
                                       v.megabytes_a_month, v.seen.scripts.decoys, v.seen.coins.decoys);
                });
}

void print_traffic(const Traffic& traffic) {
    fmt::print("\nWith no Bloom filter.\n\n| Data | MB |\n|---|--:|\n");
    const auto row = [](std::string_view what, double cost) { fmt::print("| {} | {:.4g} |\n", what, cost); };
    row("Compact filters, a month", traffic.compact_filters_a_month());
    row("Each block that matches", traffic.whole_block());
    for (const PrivacyPreset& preset : privacy_presets()) {
        if (!preset.privacy.compact_only && !preset.privacy.automatic()) continue;
        const double scripts = watched_scripts(preset.privacy);
        row(fmt::format("{}: false positives of {} scripts, a month", preset.name, scripts),
            traffic.false_blocks_a_month(scripts));
        row(fmt::format("{}: in all, a month", preset.name), traffic.compact_wallet_a_month(preset.privacy));
    }
    row("Whole blocks, a month", traffic.whole_blocks_a_month());
    row("Unfiltered relay, an hour", traffic.relay_an_hour());

    fmt::print(
        "\nThe mean block has {:.0f} transactions in {:.0f} bytes, and a compact filter of {:.0f}.\n\n",
        traffic.transactions, traffic.block_bytes, traffic.filter_bytes);
    fmt::print("| Bytes in a size class | Elements in each transaction | Inputs |\n|--:|--:|--:|\n");
    for (const Traffic::SizeClass& size : traffic.classes)
        fmt::print("| {:.0f} | {:.4g} | {:.4g} |\n", size.bytes, size.elements, size.inputs);
}

bool audit(const Options& options) {
    std::vector<Design> rows = designs();
    std::erase_if(rows, [&](const Design& design) { return !design.name.starts_with(options.only); });
    if (rows.empty())
        throw std::invalid_argument(fmt::format("no design is named '{}'", printable(options.only)));
    for (Design& design : rows) design.verdict = run(design.policy, options.model, options.seeds);

    fmt::print("Means of {} synthetic years.\n", options.seeds);
    print_tables(rows);
    print_traffic(options.model.traffic);
    for (const Design& design : rows) {
        if (design.name != "balanced") continue;
        const bool met = design.verdict.meets_targets();
        fmt::print("\nbalanced {} its targets: scripts 0.6%, coins 5%, nothing missed.\n",
                   met ? "meets" : "MISSES");
        return met;
    }
    return true;
}

}  // namespace
}  // namespace petal::audit

int main(int argc, char** argv) {
    using namespace petal::audit;
    try {
        return audit(parse({argv + std::min(argc, 1), argv + argc})) ? 0 : 1;
    } catch (const std::invalid_argument& error) {
        fmt::print(stderr, "privacy_audit: {}\n{}", error.what(), usage);
        return 2;
    }
}
