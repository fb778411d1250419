// The lasting ways in which a simulated peer falls short.
#pragma once

#include "sim/internet.hpp"
#include "sim/seeded_random.hpp"

namespace petal::sim {

/// How a node differs from a good one, beyond what `Node` says.
struct PeerFaults {
    /// The chance that it hears of a change to the chain at once.
    int promptness = 100;
    /// The chance that it loses a message.
    int loss_percent = 0;
    bool forges = false;
    /// It claims every block, but says nothing when asked for one.
    bool withholds = false;
    /// Whether it is sure to serve every block, once the faults have stopped.
    bool dependable = true;
};

/// Gives the node these faults, and follows any change to them. They and `rng` must outlive the node's use.
void apply_faults(const PeerFaults& faults, Node& node, SeededRandom& rng);

}  // namespace petal::sim
