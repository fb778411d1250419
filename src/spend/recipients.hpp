// Reads whom a request pays.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "petal/spend.hpp"

namespace petal::spend {

struct Payees {
    /// In the order given. None is dust, and their sum is within the network's money.
    std::vector<TxOutput> payments;
    /// Which of them takes all that is left. It holds the least that it may.
    std::optional<std::size_t> rest;
    std::vector<std::string> warnings;
};

[[nodiscard]] Result<Payees> read_recipients(const std::vector<Recipient>& recipients,
                                             const Network& network);

}  // namespace petal::spend
