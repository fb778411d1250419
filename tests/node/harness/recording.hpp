// A node's answers, filed under what they answer, so that a replay depends on no batching, order or timing.
// testvectors/README.md gives the format.
#pragma once

#include <map>

#include <nlohmann/json.hpp>

#include "node/harness/relay.hpp"
#include "petal/network.hpp"

namespace petal::test {

/// From what a node sent on one connection.
[[nodiscard]] nlohmann::json recorded_answers(const std::vector<Frame>& replies);

/// Plays the node's part. A request that the recording cannot answer fails the test, and so does a filter
/// under which a node would not have sent one of the wallet's transactions.
class RecordedNode {
public:
    explicit RecordedNode(Network network);

    /// Moves on to a recording's next sync. The blocks of earlier ones are still served.
    void load(const nlohmann::json& sync);
    [[nodiscard]] std::string address() const { return relay_.address(); }
    /// The transactions that it has been sent.
    [[nodiscard]] std::vector<Frame> received() const { return relay_.requests("tx"); }

private:
    void answer(const Frame& request);
    void send_headers(const wire::GetHeaders& request);
    void send_block(const BlockHash& hash);

    Network network_;
    Frame version_;
    /// Its answer to being told of a transaction, if that was recorded.
    std::optional<Frame> request_;
    std::map<BlockHash, BlockHeader> headers_;
    BlockHash tip_;
    /// Each `merkleblock`, and the `tx` messages after it.
    std::map<BlockHash, std::vector<Frame>> blocks_;
    nlohmann::json proofs_;
    std::optional<BloomFilter> filter_;
    Relay relay_;
};

}  // namespace petal::test
