// What a sync has to tell. News of the wallet is held back until the commit that makes it true.
#pragma once

#include <vector>

#include "petal/events.hpp"

namespace petal::scan {

struct Reports {
    std::vector<Event> ready;
    std::vector<Event> after_commit;
    ScanTotals totals;
    /// What is about to be sent must be on record first.
    bool commit_before_sending = false;
};

}  // namespace petal::scan
