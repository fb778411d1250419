// One way to learn what a block holds for the wallet. It has no socket, clock or thread.
//
// Every source keeps two rules:
//
//   1. It attests a block only if nothing of the wallet's can be missing from what was asked for.
//   2. After a gap or a reorg, it yields nothing from earlier requests.
//
// It works on the `ScanContext` of the `Scanner` that owns it. It alone makes each peer's `RequestQueue`,
// which keeps the second rule for it.
#pragma once

#include "scan/peer_download_state.hpp"

namespace petal::scan {

class BlockSource {
public:
    virtual ~BlockSource() = default;

    /// What a peer must offer.
    [[nodiscard]] virtual p2p::Requirements requirements() const = 0;
    /// How many peers must attest each block.
    [[nodiscard]] virtual std::uint32_t attesters() const = 0;
    /// Whether a second attester costs about as much as the first, so that progress has to count it.
    [[nodiscard]] virtual bool second_attester_is_slow() const = 0;
    /// About the most that one block's answer takes. It keeps what is in flight within a limit on data.
    [[nodiscard]] virtual std::uint64_t most_bytes_per_block() const = 0;
    /// About how many bytes are left to fetch, if it asks for none because that is more than it may.
    [[nodiscard]] virtual std::optional<std::uint64_t> refused_download(Instant /*now*/) const {
        return std::nullopt;
    }

    /// The first peer is ready. Gives up what another source scanned and this one cannot build on.
    virtual void begin() = 0;
    virtual void on_peer_ended(PeerId /*peer*/) {}
    virtual void on_new_blocks(Height /*first*/, Instant /*now*/) {}
    /// The scanner has taken back the coverage of these blocks, and made every queue void.
    virtual void on_forgotten(Height /*first*/) {}
    /// Follows `on_forgotten`, if a reorg was the cause.
    virtual void on_reorg(Range /*undone*/) {}

    /// The most useful job for a peer, as far as the same need runs.
    [[nodiscard]] virtual std::optional<Job> pick_job(const Needs& needs) const = 0;
    /// Acts on what has arrived, before more is asked for.
    virtual void prepare(Now /*now*/) {}
    /// Picks jobs for a serving peer, and turns them into requests. Its queue, if any, is open or drained.
    virtual void request(PeerDownloadState& download, const Demand& demand, Instant now) = 0;
    /// Checks any message but `pong` from a peer that has a queue. It may move from one that it asked for.
    virtual RequestQueue::Step on_answer(PeerDownloadState& download, wire::Message& message) = 0;

    [[nodiscard]] virtual Instant next_deadline(Instant /*now*/) const { return never; }
};

}  // namespace petal::scan
