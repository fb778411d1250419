// PETAL_SIM_SEEDS and PETAL_SIM_FIRST choose the seeds. A single seed is played with a trace, and
// so is every seed if PETAL_SIM_TRACE is 1.
#include <cstdlib>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/scenario.hpp"

namespace petal::sim {
namespace {

constexpr std::uint64_t usual_seeds = 300;

constexpr std::array paths_of_interest{"absent liar exposed",
                                       "change to Bloom filters",
                                       "change to compact filters",
                                       "change to whole blocks",
                                       "compact filters fetched",
                                       "conflicted",
                                       "decoys trimmed",
                                       "descriptor added",
                                       "discovery",
                                       "excused: one attester",
                                       "excused: two liars agree",
                                       "expired",
                                       "false proof or filter",
                                       "inputs watched for conflicts",
                                       "kill with work uncommitted",
                                       "liar hid a payment",
                                       "liar hid a script",
                                       "liar hid a spend",
                                       "long competing branches",
                                       "mempool matched",
                                       "named peers and strangers",
                                       "pass with coins alone",
                                       "payments ahead of spends",
                                       "policy chose Bloom filters",
                                       "policy chose compact filters",
                                       "policy chose whole blocks",
                                       "pruned peer",
                                       "recovery without a restart",
                                       "relay matched",
                                       "reload",
                                       "reorg in mid-scan",
                                       "reorg of a complete wallet",
                                       "rescan",
                                       "rescan from before the anchor",
                                       "right in spite of a liar",
                                       "second scan after growth",
                                       "silent peer dropped",
                                       "stranger guarded",
                                       "third scan after growth",
                                       "unfiltered relay",
                                       "until reached",
                                       "withholding peer dropped"};

std::uint64_t setting(const char* name, std::uint64_t usual) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread.
    return text == nullptr ? usual : std::stoull(text);
}

/// Plays the seeds, and counts those that reach each path.
Paths play_all(std::uint64_t first, std::uint64_t count, const Network& network) {
    Paths seeds_reaching;
    const bool traced = count == 1 || setting("PETAL_SIM_TRACE", 0) != 0;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        if (traced) fmt::print("seed {}\n", seed);
        Paths paths;
        if (const std::optional<std::string> fault =
                play(seed, paths, {.verbose = traced, .network = &network}))
            ADD_FAILURE() << "PETAL_SIM_FIRST=" << seed << " PETAL_SIM_SEEDS=1: " << *fault;
        for (const auto& [path, times] : paths) ++seeds_reaching[path];
    }
    for (const auto& [path, seeds] : seeds_reaching) fmt::print("{:7} seeds: {}\n", seeds, path);
    return seeds_reaching;
}

TEST(Simulation, IsNeverWrongAndNeverStuck) {
    const std::uint64_t first = setting("PETAL_SIM_FIRST", 1);
    const std::uint64_t count = setting("PETAL_SIM_SEEDS", usual_seeds);
    Paths seeds_reaching = play_all(first, count, test_network());
    if (first != 1 || count < usual_seeds) return;
    for (const std::string_view path : paths_of_interest)
        EXPECT_GT(seeds_reaching[path], 0) << "no seed reached: " << path;
}

TEST(Simulation, NorWhereBlocksAreSortedAndAnswersOvertake) {
    play_all(setting("PETAL_SIM_FIRST", 1), setting("PETAL_SIM_SEEDS", usual_seeds / 3), sorted_network());
}

/// Whether one of the usual seeds shows a planted fault as a wrong result or a breach of the scan's rule, or
/// as it says.
bool catches(const ScenarioOptions& planted, const char* verdict = "a complete wallet's|the rule is broken") {
    const auto convicts = testing::Matches(testing::ContainsRegex(verdict));
    for (std::uint64_t seed = 1; seed <= usual_seeds; ++seed) {
        Paths paths;
        if (convicts(play(seed, paths, planted).value_or(""))) return true;
    }
    return false;
}

TEST(Simulation, CatchesADroppedCarrySet) {
    // Only the wallet's own coins are lost, as losing decoys is just a trim.
    EXPECT_TRUE(catches({.sabotage = "CREATE TEMP TRIGGER lose AFTER INSERT ON coins WHEN new.value BEGIN "
                                     "UPDATE coins SET carried_until = -1 WHERE value; END"}));
}

TEST(Simulation, CatchesAFilterThatIsSentToAStranger) {
    EXPECT_TRUE(catches({.mistakes_strangers = true}, "a leak: a stranger was sent filterload"));
}

TEST(Simulation, CatchesASkippedScanAfterGrowth) {
    EXPECT_TRUE(catches({.tamper = [](scan::ScanState& state) { state.rescan_due = false; }}));
}

TEST(Simulation, CatchesASkippedPassForSpends) {
    const auto take_spends_as_seen = [](scan::ScanState& state) {
        for (Height height = state.start; height <= state.tip.height; ++height) {
            for (const p2p::EndpointId attester : state.coverage.at(height).payments.named())
                state.coverage.add({height, height}, scan::RequestKind::spends, attester);
        }
    };
    EXPECT_TRUE(catches({.tamper = take_spends_as_seen}));
}

}  // namespace
}  // namespace petal::sim
