// The node programs that the tests can run, and how each is kept to loopback and regtest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "petal/network.hpp"

namespace petal::test {

using Words = std::vector<std::string>;

struct NodeProgram {
    enum class Make { litecoin, core, cash_node, unlimited };

    Make make = Make::litecoin;
    std::string path;

    /// The Bitcoin Core that BITCOIND names, or else litecoind from PATH.
    [[nodiscard]] static NodeProgram usual();
    /// The Bitcoin Cash Node or Bitcoin Unlimited that this environment variable names, if it is set.
    [[nodiscard]] static std::optional<NodeProgram> bitcoin_cash(const char* variable = "BCH_NODE");

    [[nodiscard]] bool is_bitcoin_cash() const { return make == Make::cash_node || make == Make::unlimited; }
    [[nodiscard]] const Network& network() const;
    /// Those that only this make takes. With them, it dials nobody and binds nothing but `spare`.
    [[nodiscard]] Words own_arguments(const std::string& spare) const;
};

}  // namespace petal::test
