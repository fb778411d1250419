// Blocks served under a Bloom filter. It checks each proof, waits for every transaction that the proof names,
// and yields a block only whole and in the order asked. What the filter must hold is the subclass's concern.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "p2p/filter_channel.hpp"
#include "scan/request_queue.hpp"
#include "wallet/ledger.hpp"

namespace petal::scan {

class FilteredRequestQueue : public RequestQueue {
public:
    struct Response {
        Step step;
        std::optional<wallet::MatchedBlock> block;
        std::uint64_t matched_outputs = 0;
    };

    /// It sends nothing: the peer is given the filter before the first request.
    FilteredRequestQueue(p2p::FilterChannel channel, const chain::HeaderChain& chain, BloomFilter filter)
        : RequestQueue(channel.peer(), chain), channel_(channel), mirror_(std::move(filter)) {}

    /// Takes any message, and passes on those of the three kinds below.
    Response on_answer(const wire::Message& message);
    Response on_merkle_block(const MerkleBlock& proof);
    Response on_transaction(const Transaction& tx);
    Response on_block(const Block& block);

    /// The block whose proof ended this queue by being ambiguous. Anyone who pays the wallet can make a
    /// block's honest proof so, with enough work; then only the whole block will do.
    [[nodiscard]] std::optional<Height> ambiguous_block() const { return ambiguous_block_; }
    /// Makes this a queue of one whole block, which is filtered here.
    void take_whole_block() { whole_block_ = true; }
    [[nodiscard]] bool takes_whole_block() const { return whole_block_; }

    /// Adds to the peer's filter, in clear.
    void add(const OutPoint& outpoint);
    /// Follows what the peer's filter does with a transaction that it relayed, or with a block's matches.
    void mirror(const Transaction& tx) { mirror({&tx, 1}); }
    void mirror(std::span<const Transaction> sent);
    /// Matches that the mirror explains, and those that it cannot.
    [[nodiscard]] std::uint64_t explained() const { return explained_; }
    [[nodiscard]] std::uint64_t surplus() const { return surplus_; }

protected:
    void ask_for(Range blocks);
    /// A transaction that need not arrive again.
    [[nodiscard]] virtual std::optional<Transaction> already_held(const Txid&) const { return std::nullopt; }
    [[nodiscard]] std::uint64_t matched_outputs() const { return matched_outputs_; }

    p2p::FilterChannel channel_;
    /// A lower bound of the peer's filter: relay that we never fetched sets bits too.
    BloomFilter mirror_;

private:
    struct Assembly {
        wallet::MatchedBlock block;
        /// The place in the block of each transaction that has yet to arrive.
        std::map<Txid, std::size_t> awaited;
        std::vector<std::optional<Transaction>> arrived;
        std::size_t bytes = 0;
    };

    [[nodiscard]] p2p::DropCause withheld() const override;
    Response deliver_if_whole();

    std::optional<Assembly> assembly_;
    std::optional<Height> ambiguous_block_;
    bool whole_block_ = false;

    std::uint64_t matched_outputs_ = 0;
    std::uint64_t explained_ = 0;
    std::uint64_t surplus_ = 0;
};

}  // namespace petal::scan
