#include "scan/bloom/bloom_request_queue.hpp"

#include <algorithm>
#include <cassert>

#include "scan/loaded_filters.hpp"

namespace petal::scan {

BloomRequestQueue::BloomRequestQueue(p2p::FilterChannel channel, const chain::HeaderChain& chain,
                                     const wallet::WatchSet& watch_set, wallet::Ledger& ledger,
                                     const wallet::UnconfirmedPool& pool, const Job& job,
                                     [[maybe_unused]] Height frontier)
    : FilteredRequestQueue(channel, chain, watch_set.base()),
      watch_set_(watch_set),
      ledger_(ledger),
      pool_(pool),
      kind_(job.kind),
      loaded_for_(job.range),
      next_(job.range.first) {
    if (kind_ == RequestKind::full) {
        assert(job.range.first <= frontier);
        const privacy::Trimmed coins = ledger_.carry_set(next_);
        ledger_.drop(coins, next_);
        mirror_ = full_filter(watch_set_, pool_, coins.kept);
    } else if (kind_ == RequestKind::spends) {
        assert(job.range.last < frontier);
        mirror_ = BloomFilter::create(mirror_.size(), mirror_.tweak(), BloomUpdate::none).value();
        for (const OutPoint& coin : ledger_.coins_during(job.range.first, job.range.last))
            mirror_.insert(coin);
    }
    channel_.load(mirror_);
}

Range BloomRequestQueue::within_filter(Range range) const {
    if (!open()) return {};
    if (takes_whole_block())
        return range.first == loaded_for_.first && next_ == range.first
                   ? Range{next_, std::min(next_, range.last)}
                   : Range{};
    if (kind_ == RequestKind::payments) return range;
    // The node adds each new coin itself, but only if it is shown every block.
    if (kind_ == RequestKind::full) return range.first == next_ ? range : Range{};
    if (range.first < loaded_for_.first) return {};
    return {range.first, std::min(range.last, loaded_for_.last)};
}

void BloomRequestQueue::send_request([[maybe_unused]] RequestKind kind, Range blocks) {
    assert(kind == kind_ && !blocks.empty() && within_filter(blocks).size() == blocks.size());
    ask_for(blocks);
    next_ = blocks.last + 1;
    if (takes_whole_block()) retire();
}

std::optional<Transaction> BloomRequestQueue::already_held(const Txid& txid) const {
    return pool_.find(txid);
}

void BloomRequestQueue::review(std::uint64_t reload_after) {
    const bool due = matched_outputs() >= reviewed_at_ + std::max(reload_after, review_cost_);
    if (!due || !open() || kind_ == RequestKind::spends) return;
    reviewed_at_ = matched_outputs();
    double fresh_rate = watch_set_.base().rate();
    if (kind_ == RequestKind::full) {
        const std::vector<OutPoint> coins = ledger_.carry_set(drained() ? next_ : next_due()).kept;
        fresh_rate = full_filter(watch_set_, pool_, coins).rate();
        review_cost_ = coins.size() / 4;  // Keeps the time spent here linear in a wallet of any size.
    }
    if (privacy::worth_reloading(mirror_.rate(), fresh_rate)) retire();
}

}  // namespace petal::scan
