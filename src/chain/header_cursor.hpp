// The header rules. They are Bitcoin Core's (pow.cpp, and ContextualCheckBlockHeader in validation.cpp), with
// every parameter taken from the network, and those of difficulty.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "chain/work.hpp"
#include "petal/network.hpp"

namespace petal::chain {

/// Stands on one block, and holds just what is needed to judge the next header. It is a small value: copy it
/// to follow a branch. The network must be valid, and outlive it.
class HeaderCursor {
public:
    /// From an anchor that `check_anchor` refuses, it may refuse true headers.
    HeaderCursor(const Network& network, const Anchor& anchor);

    [[nodiscard]] Height height() const { return height_; }
    [[nodiscard]] const BlockHash& hash() const { return hash_; }
    [[nodiscard]] std::uint32_t time() const { return times_[height_ % median_span]; }
    /// From genesis, this block included.
    [[nodiscard]] ChainWork work() const { return work_; }

    /// Steps onto the header if it breaks no rule, and else stays unchanged. `its_hash` is taken on trust.
    ///
    /// A header that is only too far ahead of `now` gives `timed_out`: it may become valid, and the fault may
    /// be the local clock's. One that is sound but not the known block of its height gives `wrong_network`.
    /// Every other refusal is `invalid_header`.
    ///
    /// An anchor has no past, and real headers fail a partial median, so above any anchor but genesis the
    /// median-time rule waits until 11 times are known.
    [[nodiscard]] Result<void> advance(const BlockHeader& header, const BlockHash& its_hash, UnixTime now);

    /// The bits that the next header must carry if it has this time.
    [[nodiscard]] std::uint32_t next_bits(std::uint32_t next_time) const;

private:
    friend class HeaderChain;  // It rebuilds cursors from stored headers.

    void stand_on(Height height, const BlockHash& hash, const ChainWork& work);
    /// Notes the next block for the rules that look back. Blocks must come in order.
    void remember(Height height, const PastBlock& block);
    [[nodiscard]] bool after_median_time(std::uint32_t next_time) const;
    /// What is wrong with the next header's time or version, if anything.
    [[nodiscard]] std::optional<std::string> context_fault(const BlockHeader& header) const;

    const Network* network_;
    Height anchor_height_;
    Height height_ = 0;
    BlockHash hash_;
    ChainWork work_;
    Target target_;
    /// The latest times, each at its height modulo the span.
    std::array<std::uint32_t, median_span> times_{};

    /// The time from which this period is measured.
    std::uint32_t period_start_time_;
    /// Those of this period's first block. Outside an era, every other block carries these or the limit.
    std::uint32_t period_bits_;

    /// How far back any era's rule reads: 0 on a network without eras.
    Height past_needed_;
    /// At least that many of the latest blocks, or all from the anchor. The oldest is first.
    std::vector<PastBlock> past_;

    /// The lowest anchor or known block above this one.
    std::optional<BlockRef> next_trusted_;
};

}  // namespace petal::chain
