// A year of blocks, served by one node under a policy's filters.
//
// The year holds over a billion tested elements, and almost none matches. So the number that do is drawn for
// each block from the true rate of the node's filter, and only those are made.
#pragma once

#include "audit/policy.hpp"

namespace petal::audit {

struct SentFilter {
    Height height = 0;
    BloomFilter filter;
};

struct Year {
    /// The last is sent after the last block.
    std::vector<SentFilter> filters;
    /// The one output of each new script that matches the policy's base.
    std::vector<Output> base_decoys;
    /// Proofs and transactions from the node, and filters and requests to it.
    double bytes = 0;
    double bytes_sent = 0;
    double mean_rate = 0;
    /// Payments that did not match, and spends that would not have matched without their change.
    std::uint32_t missed = 0;
};

[[nodiscard]] Year serve_year(const Model& model, const Wallet& wallet, Policy& policy, SeededRandom& rng);

}  // namespace petal::audit
