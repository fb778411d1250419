// Times restores from Bitcoin Core beside the floor, in the same run. docs/speed.md explains the figures.
// Usage: restore_bench WORK-DIRECTORY [CASE...]
#include <functional>
#include <list>

#include <fmt/core.h>

#include "floor.hpp"
#include "link.hpp"
#include "restore.hpp"
#include "store/wallet_directory.hpp"

namespace petal::bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

const ChainShape long_chain{"long", 100'000, 3, 200};
const ChainShape heavy_chain{"heavy", 600, 2000, 200};
const ChainShape merchant_chain{"merchant", 100'000, 3, 5000};
const ChainShape crowded_chain{"crowded", 10'000, 3, 50'000};
const ChainShape tenfold_chain{"tenfold", 1'000'000, 3, 50'000};

double floor_for(const fs::path& wallet, const ServedChain& chain, const Endpoint& node, ScanMode mode) {
    if (mode == ScanMode::blocks) return blocks_floor(node, std::span(chain.hashes()).subspan(1));
    store::Store store = store::WalletDirectory(wallet).open(store::Access::read);
    if (mode == ScanMode::bloom) return bloom_floor(node, chain.hashes(), store.filter().base.filter);
    ScriptSet scripts;
    store.for_each_script([&](ByteView script) { scripts.add(script); });
    return compact_floor(node, chain.hashes(), scripts);
}

struct Conditions {
    std::chrono::milliseconds round_trip{};
    ScanMode mode = ScanMode::bloom;
    int runs = 3;
    Owner owner = Owner::payee;
    const char* privacy = "balanced";
    /// The floor has none.
    const char* encryption = "prefer";
};

void against_floor(const std::string& name, const fs::path& work, const ChainShape& shape,
                   const Conditions& conditions) {
    const ServedChain chain(shape, work, conditions.mode != ScanMode::blocks);
    const Link link(chain.node().endpoint(), {conditions.round_trip});
    const Endpoint node = conditions.round_trip > 0ms ? link.endpoint() : chain.node().endpoint();
    const fs::path wallet = work / "wallet";

    std::vector<double> floors;
    std::vector<double> walls;
    std::vector<double> cpus;
    double peak = 0;
    for (int run = 0; run < conditions.runs; ++run) {
        const Cost cost =
            restore(wallet, chain, {"--privacy", conditions.privacy},
                    {"--connect", node.text(), "--encryption", conditions.encryption}, conditions.owner);
        floors.push_back(floor_for(wallet, chain, node, conditions.mode));
        walls.push_back(cost.wall_seconds);
        cpus.push_back(cost.cpu_seconds);
        peak = std::max(peak, cost.peak_megabytes);
    }
    const double floor = median(floors);
    fmt::print(
        "{:<15} floor {:6.2f} s   Petal {:6.2f} s ({:.2f}x)   CPU {:6.2f} s ({:.2f} of the floor)   peak "
        "{:.0f} MB\n",
        name, floor, median(walls), median(walls) / floor, median(cpus), median(cpus) / floor, peak);
}

void many_peers(const fs::path& work) {
    constexpr double rate = 4000;
    const ServedChain chain(long_chain, work);
    const auto seconds_with = [&](const std::vector<double>& rates) {
        std::list<Link> links;
        Words options{"--encryption", "off"};
        for (const double blocks_per_second : rates) {
            const Link& link =
                links.emplace_back(chain.node().endpoint(), Link::Shape{0ms, blocks_per_second});
            options.insert(options.end(), {"--connect", link.endpoint().text()});
        }
        return restore(work / "wallet", chain, {"--privacy", "balanced"}, options).wall_seconds;
    };
    std::vector<double> rates(8, rate);
    const double one = seconds_with({rate});
    const double eight = seconds_with(rates);
    rates.front() = rate / 1000;
    const double one_slow = seconds_with(rates);
    fmt::print(
        "{:<15} one {:.1f} s   eight {:.1f} s ({:.2f}x sooner)   one of them 1,000 times slower {:.1f} s "
        "({:+.0f}%)\n",
        "peers", one, eight, one / eight, one_slow, (one_slow / eight - 1) * 100);
}

void everyday(const fs::path& work) {
    const ServedChain chain(crowded_chain, work);
    restore(work / "wallet", chain, {"--privacy", "balanced"}, {"--connect", chain.node().address()});
    report_everyday_calls(work / "wallet", chain);
}

int run(const fs::path& work, Words names) {
    const auto floor_case = [&](const char* name, const ChainShape& shape, Conditions conditions = {}) {
        return std::pair<std::string, std::function<void()>>(
            name, [=, &work] { against_floor(name, work, shape, conditions); });
    };
    const std::vector<std::pair<std::string, std::function<void()>>> cases{
        floor_case("long", long_chain),
        floor_case("heavy", heavy_chain),
        floor_case("far", long_chain, {.round_trip = 80ms}),
        floor_case("merchant", merchant_chain),
        floor_case("long-max", long_chain, {.mode = ScanMode::compact, .privacy = "max"}),
        floor_case("heavy-max", heavy_chain, {.mode = ScanMode::compact, .privacy = "max"}),
        floor_case("long-auto", long_chain, {.mode = ScanMode::compact, .privacy = "auto"}),
        floor_case("heavy-auto", heavy_chain, {.mode = ScanMode::compact, .privacy = "auto"}),
        floor_case("long-blocks", long_chain, {.mode = ScanMode::blocks, .privacy = "auto"}),
        floor_case("heavy-blocks", heavy_chain, {.mode = ScanMode::blocks, .privacy = "auto"}),
        floor_case("heavy-blocks-v1", heavy_chain,
                   {.mode = ScanMode::blocks, .privacy = "auto", .encryption = "off"}),
        {"peers", [&] { many_peers(work); }},
        floor_case("crowded", crowded_chain, {.runs = 1}),
        {"everyday", [&] { everyday(work); }},
        floor_case("tenfold-unpaid", tenfold_chain, {.runs = 1, .owner = Owner::bystander}),
        floor_case("tenfold", tenfold_chain, {.runs = 1}),
    };
    // The chain of the last two takes a quarter of an hour to make, so they have to be asked for.
    if (names.empty())
        std::transform(cases.begin(), cases.end() - 2, std::back_inserter(names),
                       [](const auto& c) { return c.first; });
    for (const std::string& name : names) {
        const auto found =
            std::find_if(cases.begin(), cases.end(), [&](const auto& c) { return c.first == name; });
        if (found == cases.end()) throw std::runtime_error("there is no case called " + printable(name));
        found->second();
        std::fflush(stdout);
    }
    return 0;
}

}  // namespace
}  // namespace petal::bench

int main(int count, char** arguments) {
    try {
        if (count < 2 || !petal::test::RealNode::is_core()) {
            throw std::runtime_error("usage: BITCOIND=PATH restore_bench WORK-DIRECTORY [CASE...]");
        }
        return petal::bench::run(std::filesystem::absolute(arguments[1]), {arguments + 2, arguments + count});
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
}
