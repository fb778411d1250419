// Watches what the peers that must learn nothing are sent, and throws `Violation` at the first message that
// could depend on the wallet's scripts. Requests for blocks are allowed to.
#pragma once

#include "sim/audit.hpp"

namespace petal::sim {

class LeakAudit {
public:
    /// It listens beside whatever already does.
    LeakAudit(Internet& internet, Paths& paths);

    /// For the run that is about to start.
    void guard(std::set<const Node*> nodes) { guarded_ = std::move(nodes); }
    /// Those peers have been asked for each of these equally often, whether or not it is the wallet's.
    /// Returns how often.
    [[nodiscard]] int times_fetched(const std::vector<Transaction>& transactions);

private:
    void on_request(const wire::Message& message);

    Paths& paths_;
    std::set<const Node*> guarded_;
    std::map<Txid, int> fetched_;
};

}  // namespace petal::sim
