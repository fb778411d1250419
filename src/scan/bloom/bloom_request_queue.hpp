// One `filterload` and the blocks served under it. This type keeps the rule on which every balance rests:
//
//   A block counts as scanned only when the filter that the peer held as it served that block contained every
//   script that the wallet watches and every coin that was unspent before that block, and every transaction
//   in its proof arrived.
//
// A queue builds its own filter, requests only blocks for which that filter is enough, and yields a block
// only whole and in the order asked. A node reads messages in order, so a filter always applies to later
// requests and never to earlier ones.
#pragma once

#include <optional>
#include <vector>

#include "scan/bloom/filtered_request_queue.hpp"
#include "scan/scan_plan.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::scan {

class BloomRequestQueue final : public FilteredRequestQueue {
public:
    /// Sends the filter for this job. Unless it seeks payments alone, every coin made before it must be
    /// known; and if it seeks spends alone, every coin made in it.
    BloomRequestQueue(p2p::FilterChannel channel, const chain::HeaderChain& chain,
                      const wallet::WatchSet& watch_set, wallet::Ledger& ledger,
                      const wallet::UnconfirmedPool& pool, const Job& job, Height frontier);

    [[nodiscard]] RequestKind kind() const { return kind_; }
    /// The block after the last one asked for.
    [[nodiscard]] Height next() const { return next_; }
    /// As much of the start of this range as the filter is enough for.
    [[nodiscard]] Range within_filter(Range range) const;

    /// Retires the queue once enough has matched and a fresh filter would lower the rate by a tenth.
    void review(std::uint64_t reload_after);

private:
    void send_request(RequestKind kind, Range blocks) override;
    [[nodiscard]] std::optional<Transaction> already_held(const Txid& txid) const override;

    const wallet::WatchSet& watch_set_;
    wallet::Ledger& ledger_;
    const wallet::UnconfirmedPool& pool_;
    RequestKind kind_;
    Range loaded_for_;
    Height next_;
    std::uint64_t reviewed_at_ = 0;
    std::uint64_t review_cost_ = 0;
};

}  // namespace petal::scan
