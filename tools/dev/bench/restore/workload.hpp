// The benchmark's chains. Each is made once, in a Bitcoin Core data directory that later runs use again.
#pragma once

#include <filesystem>
#include <string>

#include "node/harness/real_node.hpp"

namespace petal::bench {

/// Other people's transactions have two inputs and three outputs. The wallet is `wpkh`, is paid at successive
/// addresses at random heights, and spends once per three payments, every second time with no change.
struct ChainShape {
    std::string name;
    Height blocks = 0;
    std::uint32_t transactions_per_block = 0;
    std::uint32_t payments = 0;
};

/// A running node that serves the chain.
class ServedChain {
public:
    ServedChain(const ChainShape& shape, const std::filesystem::path& work, bool serves_filters = true);

    [[nodiscard]] const test::RealNode& node() const { return *node_; }
    /// What Core's own wallet found, in the form of `test::view_of`.
    [[nodiscard]] test::Json expected() const;
    /// From height 0.
    [[nodiscard]] const std::vector<BlockHash>& hashes() const { return hashes_; }

private:
    std::filesystem::path directory_;
    std::optional<test::RealNode> node_;
    std::vector<BlockHash> hashes_;
};

}  // namespace petal::bench
