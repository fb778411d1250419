// Blocks by BIP37: peers match them against the wallet's Bloom filter, and prove what they find.
#pragma once

#include "scan/block_source.hpp"
#include "scan/bloom/bloom_request_queue.hpp"
#include "scan/loaded_filters.hpp"
#include "scan/scan_context.hpp"

namespace petal::scan {

class BloomSource final : public BlockSource, public LoadedFilters {
public:
    static constexpr std::uint64_t services = wire::service::bloom;

    /// With `needs_decoys`, it scans again any blocks that another source scanned, since those gave none.
    explicit BloomSource(ScanContext& scan, bool needs_decoys = true);

    [[nodiscard]] p2p::Requirements requirements() const override {
        return {.services = services, .blocks = true};
    }
    [[nodiscard]] std::uint32_t attesters() const override { return scan_.goal.attesters; }
    [[nodiscard]] bool second_attester_is_slow() const override { return true; }
    [[nodiscard]] std::uint64_t most_bytes_per_block() const override { return 50'000; }

    void begin() override;
    void on_peer_ended(PeerId peer) override { peers_.erase(peer); }
    void on_new_blocks(Height first, Instant now) override;
    [[nodiscard]] std::optional<Job> pick_job(const Needs& needs) const override;
    void request(PeerDownloadState& download, const Demand& demand, Instant now) override;
    RequestQueue::Step on_answer(PeerDownloadState& download, wire::Message& message) override;
    [[nodiscard]] Instant next_deadline(Instant now) const override;

    [[nodiscard]] std::uint64_t listening(const p2p::Peer& peer) const override;
    [[nodiscard]] bool hears_all(Instant now) const override;
    void on_relayed(const p2p::Peer& peer, const Transaction& tx) override;
    void add(const std::vector<OutPoint>& outpoints) override;

private:
    struct PeerState {
        std::uint64_t filters_loaded = 0;
        /// How many transactions that the filter does not match bring on a reload.
        std::uint64_t surplus_limit = 50;
        bool warned_of_surplus = false;
    };

    [[nodiscard]] static BloomRequestQueue* queue_of(const PeerDownloadState& download) {
        return static_cast<BloomRequestQueue*>(download.queue.get());
    }

    [[nodiscard]] Range job_share(const PeerDownloadState& download, const Demand& demand, Range range) const;
    void work_on(PeerDownloadState& download, Range range, const Demand& demand, Instant now);
    void load(PeerDownloadState& download, const Job& job, const Demand& demand);
    void check_surplus(PeerDownloadState& download);

    ScanContext& scan_;
    bool needs_decoys_;
    /// Those that have been sent a filter.
    std::map<PeerId, PeerState> peers_;
    /// New blocks from `fresh_from_` are left, until `fresh_until_`, to the peers that can serve them with
    /// the filter that they have.
    Height fresh_from_ = -1;
    Instant fresh_until_;
};

}  // namespace petal::scan
