// One seed's scenario: a wallet, a chain and some peers go through a few troubled runs, and then the trouble
// stops and the wallet has to come right. All of it is drawn from the seed, and audited throughout.
#pragma once

#include "sim/audit.hpp"

namespace petal::sim {

struct ScenarioOptions {
    /// SQL that is run on the new wallet's database, to plant a fault for the audit to find.
    std::string sabotage;
    /// Changes the stored progress between runs, to the same end.
    std::function<void(scan::ScanState&)> tamper;
    /// Makes the policy take added peers for named ones, to the same end.
    bool mistakes_strangers = false;
    bool verbose = false;
    const Network* network = &test_network();
};

/// What went wrong, if anything did.
[[nodiscard]] std::optional<std::string> play(std::uint64_t seed, Paths& paths,
                                              const ScenarioOptions& options = {});

}  // namespace petal::sim
