// The lasting ways in which a simulated peer falls short.
#pragma once

#include "sim/dice.hpp"
#include "sim/internet.hpp"

namespace petal::sim {

/// How a node differs from a good one, beyond what `Node` says.
struct Character {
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

/// Makes the node behave so, as the character changes. Both it and the dice must outlive the node's use.
void act_out(const Character& character, Node& node, Dice& dice);

}  // namespace petal::sim
