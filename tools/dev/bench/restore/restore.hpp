// Runs the `petal` command as a user would, and measures it.
#pragma once

#include <algorithm>

#include "support/data.hpp"
#include "workload.hpp"

namespace petal::bench {

using test::Words;

struct Cost {
    double wall_seconds = 0;
    double cpu_seconds = 0;
    double peak_megabytes = 0;
};

/// Throws unless the command succeeds.
Cost run_petal(const std::filesystem::path& wallet, const Words& arguments);

/// The wallet that the chain pays, or one that it never does.
enum class Owner { payee, bystander };

/// From `init` to the end of `sync`. Throws unless the wallet then equals Core's, or for a bystander is
/// empty.
Cost restore(const std::filesystem::path& wallet, const ServedChain& chain, const Words& init_options,
             const Words& sync_options, Owner owner = Owner::payee);

[[nodiscard]] inline double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values.at(values.size() / 2);
}

/// Times all else that users wait for, on a wallet that has been restored from this chain.
void report_everyday_calls(const std::filesystem::path& wallet, const ServedChain& chain);

}  // namespace petal::bench
