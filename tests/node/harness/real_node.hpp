// A real full node on loopback, in regtest: litecoind from PATH, or the Bitcoin Core that BITCOIND names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "petal/endpoint.hpp"
#include "petal/network.hpp"
#include "support/process.hpp"

namespace petal::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using Transactions = std::vector<Transaction>;

struct NodeOptions {
    bool bloom_filters = true;
    bool compact_filters = true;
    Words arguments;
};

/// It dials nobody, so nodes share blocks only through `copy_chain`. Failures throw.
class RealNode {
public:
    [[nodiscard]] static bool is_core();
    [[nodiscard]] static Network network();

    /// The node dies with the calling thread, even if the test is killed.
    explicit RealNode(const NodeOptions& options = {});

    /// Shuts it down in good order, and starts it on other ports.
    void restart(const NodeOptions& options);
    void kill() { process_.reset(); }
    [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
    [[nodiscard]] std::string address() const { return endpoint_.text(); }

    Json call(const std::string& method, const std::vector<Json>& parameters = {}) const;
    /// One request that holds a call for each list of parameters. Gives the results in order.
    std::vector<Json> call_each(const std::string& method, const std::vector<std::vector<Json>>& calls) const;

    [[nodiscard]] Height height() const;
    [[nodiscard]] BlockHash hash_at(Height height) const;
    [[nodiscard]] Block block_at(Height height) const;

    /// Each mines exactly what it is given, whatever is in the mempool, and returns the new height.
    /// By default, no two calls pay the same script, so a block is never mined twice.
    Height mine(const Transactions& transactions = {}, const std::optional<Bytes>& coinbase_script = {});
    Height mine_each(const std::vector<Transactions>& blocks,
                     const std::optional<Bytes>& coinbase_script = {});
    Height mine_empty(Height count);

    /// Into the mempool.
    void submit(const Transaction& tx);
    /// Makes this height the tip, and returns the first block that it left.
    BlockHash rewind(Height height);
    /// Takes the blocks of the other's chain that are not in its own.
    void copy_chain(const RealNode& other);

private:
    [[nodiscard]] bool start(const NodeOptions& options);
    /// Waits for the wallet and the filter index to catch up, and returns the height.
    Height settle() const;

    TempDirectory directory_;
    Endpoint endpoint_;
    Endpoint rpc_;
    std::optional<Process> process_;
};

}  // namespace petal::test
