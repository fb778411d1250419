// PETAL_SIM_SEEDS and PETAL_SIM_FIRST choose the seeds. A single seed is played with a trace.
#include <cstdlib>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/story.hpp"

namespace petal::sim {
namespace {

constexpr std::uint64_t usual_seeds = 300;

std::uint64_t setting(const char* name, std::uint64_t usual) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread.
    return text == nullptr ? usual : std::stoull(text);
}

TEST(Simulation, IsNeverWrongAndNeverStuck) {
    const std::uint64_t first = setting("PETAL_SIM_FIRST", 1);
    const std::uint64_t count = setting("PETAL_SIM_SEEDS", usual_seeds);
    Paths seeds_reaching;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        Paths paths;
        if (const std::optional<std::string> fault = play(seed, paths, {.verbose = count == 1}))
            ADD_FAILURE() << "PETAL_SIM_FIRST=" << seed << " PETAL_SIM_SEEDS=1: " << *fault;
        for (const auto& [path, times] : paths) ++seeds_reaching[path];
    }
    for (const auto& [path, seeds] : seeds_reaching) fmt::print("{:7} seeds: {}\n", seeds, path);
}

/// What the simulation says of a planted fault, in the first of its usual seeds that shows it.
std::string first_catch(const StoryOptions& planted) {
    for (std::uint64_t seed = 1; seed <= usual_seeds; ++seed) {
        Paths paths;
        if (const std::optional<std::string> fault = play(seed, paths, planted)) return *fault;
    }
    return "nothing";
}

const auto wrong_or_against_the_rule = testing::ContainsRegex("a complete wallet's|the rule is broken");

TEST(Simulation, CatchesADroppedCarrySet) {
    // Only the wallet's own coins are lost, as losing decoys is just a trim.
    EXPECT_THAT(
        first_catch({.sabotage = "CREATE TEMP TRIGGER lose AFTER INSERT ON coins WHEN new.value BEGIN "
                                 "UPDATE coins SET carried_until = -1 WHERE value; END"}),
        wrong_or_against_the_rule);
}

TEST(Simulation, CatchesASkippedScanAfterGrowth) {
    EXPECT_THAT(first_catch({.tamper = [](sync::ScanState& state) { state.rescan_due = false; }}),
                wrong_or_against_the_rule);
}

TEST(Simulation, CatchesASkippedPassForSpends) {
    const auto take_spends_as_seen = [](sync::ScanState& state) {
        for (Height height = state.start; height <= state.tip.height; ++height) {
            for (const sync::WitnessId witness : state.coverage.at(height).payments.named())
                state.coverage.add({height, height}, sync::Pass::spends, witness);
        }
    };
    EXPECT_THAT(first_catch({.tamper = take_spends_as_seen}), wrong_or_against_the_rule);
}

}  // namespace
}  // namespace petal::sim
