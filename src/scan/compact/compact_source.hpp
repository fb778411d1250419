// Blocks by BIP157: peers send each block's compact filter, which is matched here, and the wallet sends
// nothing of its own. A filter holds the scripts that a block pays and spends, so any peer can serve any
// range.
//
// Blocks do not commit to their filters. The first attester sends the filter, and the second only its hash.
// Where they differ, the block is read in full, and each filter must hold all that the block shows it should.
#pragma once

#include <map>
#include <set>

#include "scan/block_source.hpp"
#include "scan/compact/compact_request_queue.hpp"
#include "scan/scan_context.hpp"
#include "wallet/block_reader.hpp"

namespace petal::scan {

class CompactSource final : public BlockSource {
public:
    static constexpr std::uint64_t services = wire::service::compact_filters;

    explicit CompactSource(ScanContext& scan) : scan_(scan), reader_(scan.storage, scan.watch_set) {}

    [[nodiscard]] p2p::Requirements requirements() const override {
        return {.services = services, .blocks = true};
    }
    [[nodiscard]] std::uint32_t attesters() const override { return scan_.goal.attesters; }
    [[nodiscard]] bool second_attester_is_slow() const override { return false; }
    [[nodiscard]] std::uint64_t most_bytes_per_block() const override { return 50'000; }

    void begin() override { scan_.state.change_mode(ScanMode::compact); }
    void on_peer_ended(PeerId peer) override { undecided_disputes_.erase(peer); }
    void on_forgotten(Height first) override;
    void on_reorg(Range undone) override;
    [[nodiscard]] std::optional<Job> pick_job(const Needs& needs) const override;
    void prepare(Now now) override;
    void request(PeerDownloadState& download, const Demand& demand, Instant now) override;
    RequestQueue::Step on_answer(PeerDownloadState& download, wire::Message& message) override;

private:
    /// What one peer says a block's filter is.
    struct FilterClaim {
        std::int64_t digest = 0;
        std::optional<CompactFilter> filter;
        /// It opened the dispute, so it has not yet attested the block.
        bool challenge = false;
        /// How often it has been asked to show the filter.
        int filter_requests = 0;
    };

    /// A block that matched or is disputed. Blocks are read in order, so that each spend follows its coin.
    struct PendingBlock {
        std::map<p2p::EndpointId, FilterClaim> claims;
        std::optional<Block> block;
        bool matched = false;
        bool disputed = false;
    };

    [[nodiscard]] static CompactRequestQueue& queue_of(PeerDownloadState& download) {
        return static_cast<CompactRequestQueue&>(*download.queue);
    }

    void forget_from(Height height);
    void on_claim(PeerDownloadState& download, Height height, const Hash256& hash,
                  std::optional<CompactFilter> filter);
    void open_dispute(Height height, p2p::EndpointId challenger, FilterClaim challenge);
    /// Asks those in dispute for their filters. Returns whether any is on its way.
    bool request_filter(Height height, PendingBlock& pending, Instant now);
    void attest(Height height, p2p::EndpointId attester);
    void read_block(Height height, PendingBlock pending);
    struct Ruling {
        /// The digests of filters that hold all that the block shows they should.
        std::set<std::int64_t> upheld;
        /// Those whose claim the block disproves, or who would not stand by it.
        std::set<p2p::EndpointId> discredited;
    };
    Ruling rule_on(Height height, const PendingBlock& pending, const ScriptSet& must_hold);
    void revoke(const std::set<p2p::EndpointId>& liars);
    void note_undecided(Height height, const PendingBlock& pending);
    void fetch_blocks(Instant now);
    [[nodiscard]] bool can_ask(PeerDownloadState& download, Height height, Instant now);
    /// Ascending. Each is asked for alone.
    [[nodiscard]] std::vector<Height> blocks_on_their_way(Instant now) const;

    ScanContext& scan_;
    wallet::BlockReader reader_;
    std::map<Height, PendingBlock> pending_;
    /// The first blocks of a new branch. A transaction that conflicts with an undone payment matches no
    /// filter, so these are read in full: after every reorg, so as not to show whether one was undone.
    Range after_reorg_;
    /// How often each peer has left, or stayed silent, when its filter was disputed.
    std::map<p2p::EndpointId, int> evasions_;
    std::map<PeerId, int> undecided_disputes_;
    /// The bytes of the filters in `pending_`, roughly.
    std::size_t held_bytes_ = 0;
    std::size_t recent_block_bytes_ = 1'000'000;
    /// Blocks come from each peer in turn, so that none sees all that match.
    PeerId last_block_source_{};
};

}  // namespace petal::scan
