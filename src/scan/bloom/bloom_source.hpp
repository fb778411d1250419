// The scan by BIP37: peers match blocks against the wallet's Bloom filter, and prove what they find.
#pragma once

#include "scan/bloom/bloom_request_queue.hpp"
#include "scan/scanner.hpp"

namespace petal::scan {

class BloomSource final : public Scanner {
public:
    explicit BloomSource(const ScanContext& context) : Scanner(context, ScanMode::bloom) {}

    void on_new_blocks(Height first, Instant now) override;
    [[nodiscard]] Instant next_deadline(Instant now) const override;

    // For following relay. A peer listens while it holds the base filter and the carry set.
    /// Differs for each filter that the peer listens with; 0 while it does not.
    [[nodiscard]] std::uint64_t listening(const p2p::Peer& peer) const;
    /// Whether some peer listens with every coin up to the tip. One whose queue stopped lower lacks the rest.
    [[nodiscard]] bool hears_all(Instant now) const;
    void on_relayed(const p2p::Peer& peer, const Transaction& tx);
    void watch_for_conflicts(const std::vector<OutPoint>& inputs);

private:
    [[nodiscard]] static BloomRequestQueue* queue_of(const PeerDownloadState& download) {
        return static_cast<BloomRequestQueue*>(download.queue.get());
    }

    Served on_answer(PeerDownloadState& download, wire::Message& message, Now now) override;
    void plan(PeerDownloadState& download, const Demand& demand, Instant now) override;
    [[nodiscard]] Range job_share(const PeerDownloadState& download, const Demand& demand, Range range) const;
    void work_on(PeerDownloadState& download, Range range, const Demand& demand, Instant now);
    void load(PeerDownloadState& download, const Job& job, const Demand& demand);
    void check_surplus(PeerDownloadState& download);

    /// New blocks from `fresh_from_` are left, until `fresh_until_`, to the peers that can serve them with
    /// the filter that they have.
    Height fresh_from_ = -1;
    Instant fresh_until_;
};

}  // namespace petal::scan
