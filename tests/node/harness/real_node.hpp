// A real full node on loopback, in regtest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "node/harness/node_program.hpp"
#include "petal/endpoint.hpp"
#include "petal/network.hpp"
#include "support/process.hpp"

namespace petal::test {

using Json = nlohmann::json;
using Transactions = std::vector<Transaction>;

struct NodeOptions {
    bool bloom_filters = true;
    /// Where the chain has them.
    bool compact_filters = true;
    Words arguments;
    NodeProgram program = NodeProgram::usual();
    /// Litecoin's extension blocks, which are then active from height 432.
    bool mweb = false;
};

/// It dials nobody, so nodes share blocks only through `copy_chain`. Failures throw.
class RealNode {
public:
    /// Both are of the usual program.
    [[nodiscard]] static bool is_core();
    [[nodiscard]] static Network network();

    /// The node dies with the calling thread, even if the test is killed.
    explicit RealNode(const NodeOptions& options = {});

    /// Shuts it down in good order, and starts it on other ports.
    void restart(const NodeOptions& options);
    void kill() { process_.reset(); }
    [[nodiscard]] const NodeProgram& program() const { return program_; }
    [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
    [[nodiscard]] std::string address() const { return endpoint_.text(); }

    Json call(const std::string& method, const std::vector<Json>& parameters = {}) const;
    /// One request that holds a call for each list of parameters. Gives the results in order.
    std::vector<Json> call_each(const std::string& method, const std::vector<std::vector<Json>>& calls) const;

    [[nodiscard]] Height height() const;
    [[nodiscard]] BlockHash hash_at(Height height) const;
    [[nodiscard]] Block block_at(Height height) const;

    /// Stops its clock at this time.
    void set_time(std::int64_t seconds);

    /// Each mines exactly what it is given, whatever is in the mempool, and returns the new height.
    /// By default, no two calls pay the same script, so a block is never mined twice. Where the chain
    /// sorts its blocks, they do.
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
    /// For a node that has no `generateblock`.
    void build_and_submit(const std::vector<Transactions>& blocks,
                          const std::optional<Bytes>& coinbase_script);

    NodeProgram program_;
    std::optional<std::int64_t> stopped_clock_;
    TempDirectory directory_;
    Endpoint endpoint_;
    Endpoint rpc_;
    std::optional<Process> process_;
};

}  // namespace petal::test
