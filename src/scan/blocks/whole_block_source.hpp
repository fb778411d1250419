// Whole blocks, without their witnesses. Any full node serves them, and learns only the birthday. The Merkle
// root shows that nothing was left out, so each block comes from one peer.
//
// Blocks are read in order, so that each spend follows its coin. One that comes early waits, within a limit
// on memory, and peers are asked for no more than would fit.
//
// The download can be very large, so strangers are asked for none of it until its size is known to be
// allowed.
#pragma once

#include <map>

#include "scan/block_source.hpp"
#include "scan/blocks/download_estimate.hpp"
#include "scan/scan_context.hpp"
#include "wallet/block_reader.hpp"

namespace petal::scan {

class WholeBlockSource final : public BlockSource {
public:
    static constexpr std::uint64_t services = 0;

    explicit WholeBlockSource(ScanContext& scan) : scan_(scan), reader_(scan.storage, scan.watch_set) {}

    [[nodiscard]] p2p::Requirements requirements() const override { return {.blocks = true}; }
    [[nodiscard]] std::uint32_t attesters() const override { return 1; }
    [[nodiscard]] bool second_attester_is_slow() const override { return false; }
    [[nodiscard]] std::uint64_t most_bytes_per_block() const override {
        return wire::Dialect{scan_.network.protocol}.held_bytes();
    }
    [[nodiscard]] std::optional<std::uint64_t> refused_download(Instant now) const override;

    void begin() override;
    void on_forgotten(Height first) override;
    [[nodiscard]] std::optional<Job> pick_job(const Needs& needs) const override;
    void prepare(Now now) override;
    void request(PeerDownloadState& download, const Demand& demand, Instant now) override;
    RequestQueue::Step on_answer(PeerDownloadState& download, wire::Message& message) override;
    [[nodiscard]] Instant next_deadline(Instant now) const override;

    /// The bytes of the blocks that wait for earlier ones.
    [[nodiscard]] std::size_t waiting_bytes() const { return waiting_bytes_; }

private:
    [[nodiscard]] Height frontier() const { return scan_.state.coverage.payments_end(scan_.state.start); }
    /// Those of a further pass included, if one is due.
    [[nodiscard]] std::uint64_t blocks_left() const;
    [[nodiscard]] std::uint64_t download_limit() const;
    /// Nothing until it is known whether they are within the limit.
    [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;
    [[nodiscard]] bool over_limit(std::uint64_t bytes_left) const;
    /// Returns whether a stranger may be asked for the blocks themselves.
    [[nodiscard]] bool clear_with_limit(PeerDownloadState& download, const Demand& demand, Instant now);

    /// Whether what it was asked for can still be expected in good time.
    [[nodiscard]] bool delivering(const PeerDownloadState& download, Instant now) const;
    void on_block(Height height, Block block);
    void read(Height height, const Block& block);

    ScanContext& scan_;
    wallet::BlockReader reader_;

    std::map<Height, Block> waiting_;
    /// The same heights, as runs.
    Coverage waiting_heights_;
    std::size_t waiting_bytes_ = 0;
    /// Rises at once, and falls slowly.
    std::size_t recent_block_bytes_ = 1'000'000;

    bool tip_known_ = false;
    std::optional<DownloadEstimate> estimate_;
    /// Since the scan was last at the tip.
    std::uint64_t strangers_bytes_ = 0;
    std::uint64_t strangers_blocks_ = 0;
};

}  // namespace petal::scan
