// The lower layer alone, for an app with its own wallet: one peer, the app's own Bloom filter, and verified
// matches. It has no database and no thread. Link `petal::peer_scan`.
//
// Verified: the headers follow the network's rules from an anchor and reach its minimum work, each proof
// holds, and each transaction that a proof names has arrived. Not verifiable with one peer: that it left out
// no match, and that no better chain exists. The peer sees the filter, so its privacy is the app's concern.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "petal/merkle_block.hpp"
#include "petal/options.hpp"
#include "petal/version.hpp"

namespace petal {

struct PeerScanOptions {
    Network network;
    /// `HOST` or `HOST:PORT`.
    std::string peer;
    /// The lowest block that will be asked for. Headers are kept in memory from the anchor before it, at 80
    /// bytes each.
    Height birthday = 0;
    /// Replaces the built-in anchors.
    std::optional<Anchor> checkpoint;
    /// These are as in `SyncOptions`.
    Resolver resolver;
    Dialer dialer;
    Encryption encryption = Encryption::prefer;
    std::optional<std::string> proxy;
};

/// Comes for each block asked for, in order, whether anything matched or not.
struct ScannedBlock {
    BlockRef block;
    UnixTime time;
    /// What matched, false positives included, in block order and without witnesses.
    std::vector<Transaction> transactions;
    /// Of those transactions. Empty if there are none.
    MerkleBlock proof;
};

/// The blocks that were given above this height have left the best chain. Their replacements follow.
struct BlocksUndone {
    Height fork_height = 0;
};

/// While following: every block up to the peer's tip has been given.
struct ReachedTip {
    BlockRef tip;
};

using ScanEvent = std::variant<ScannedBlock, BlocksUndone, ReachedTip>;

/// One `scan` or `follow` runs at a time. Any thread, and the handler, may call `load`, `add` and `stop`.
/// It may be moved or destroyed only while no call is running.
class PeerScan {
public:
    /// Runs on the thread of `scan` or `follow`, under no lock. The download waits for it, and a peer is
    /// given up after a minute without progress. If it throws, the connection is closed and the exception
    /// passed on.
    using Handler = std::function<void(const ScanEvent&)>;

    /// Checks the options, and connects to nothing yet.
    [[nodiscard]] static Result<PeerScan> create(PeerScanOptions options, BloomFilter filter);

    PeerScan(PeerScan&&) noexcept;
    PeerScan& operator=(PeerScan&&) noexcept;
    ~PeerScan();

    /// Connects, gives the blocks from `first` to `last` or else to the tip, and disconnects. Fails with
    /// `ErrorCode::network` if the peer goes, stalls, lies or lacks a block. The headers and the filter are
    /// kept, so another call can go on from the block after the last one given.
    [[nodiscard]] Result<void> scan(Height first, std::optional<Height> last, const Handler& handler);
    /// The same, but it stays at the tip and gives each new block, until `stop`.
    [[nodiscard]] Result<void> follow(Height first, const Handler& handler);

    /// Replaces the filter, and with it the outpoints that `BloomUpdate` had added. Like `add`, it holds for
    /// every block after the one being given: those already on their way are fetched again.
    void load(BloomFilter filter);
    /// Adds an element of up to 520 bytes. During a scan, the peer is sent it in clear.
    [[nodiscard]] Result<void> add(ByteView element);
    /// Makes the running `scan` or `follow`, and any later one, return at once with no error.
    void stop();

private:
    class Impl;
    explicit PeerScan(std::unique_ptr<Impl> impl);

    std::unique_ptr<Impl> impl_;
};

}  // namespace petal
