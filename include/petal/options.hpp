// How a wallet is made, and how a sync runs.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "petal/endpoint.hpp"
#include "petal/network.hpp"
#include "petal/privacy.hpp"
#include "petal/watch.hpp"

namespace petal {

struct WalletOptions {
    Network network;
    /// With no birthday, the scan starts at the checkpoint, or else at genesis.
    Watch watch;
    /// How many unused addresses in a row a restore can step over; 1 to 1,000,000.
    std::uint32_t gap_limit = 1000;
    Privacy privacy;
    /// Replaces the built-in anchors as the start of the header chain.
    std::optional<Anchor> checkpoint;
};

/// Whether connections use BIP324, which hides the filter from those who watch the path.
enum class Encryption {
    prefer,   ///< Falls back to none for a peer that does not answer the handshake.
    require,  ///< Uses no peer that lacks it.
    off,
};

/// False only in a build with `PETAL_ENCRYPTION=OFF`. `prefer` then means `off`, and `require` fails.
[[nodiscard]] bool encryption_available();

/// Lends a thread: it arranges for `job` to be called on one, or calls it itself. The job returns when the
/// run ends, so it holds the thread through a suspension. One that is called after the run was stopped, even
/// after the client was destroyed, returns at once.
using Executor = std::function<void(std::function<void()> job)>;

/// When a sync looks for transactions that are in no block yet.
enum class Unconfirmed {
    while_following,
    /// Also fetches what is already in the peers' mempools, and does not end before it has. Where no filter
    /// may be sent, that is the whole mempool.
    fetch,
    off,
};

struct SyncOptions {
    /// `HOST` or `HOST:PORT`: use these peers and no others. If empty, peers are found through DNS seeds,
    /// gossip and the stored address book.
    std::vector<std::string> peers;
    /// Stay connected at the tip, see new blocks and unconfirmed payments, and never give up on peers.
    bool follow = false;
    /// Scan no further than this height, and succeed there whatever the chain's age or work.
    std::optional<Height> until;
    /// Ends the run with `ErrorCode::timed_out`.
    std::optional<std::chrono::milliseconds> timeout;
    /// How many peers must attest each block while that many are serving: 2, or 1 to halve the data.
    std::uint32_t witnesses = 2;
    /// Empty means the system's resolver, and plain TCP.
    Resolver resolver;
    Dialer dialer;
    Encryption encryption = Encryption::prefer;
    /// A SOCKS5 proxy such as Tor, as `IP:PORT` or `localhost:PORT`. If it is set, nothing is dialled or
    /// looked up directly, the resolver is not called, and there must be no dialer.
    std::optional<std::string> proxy;
    /// Called once, inside `Client::start`. Empty means a thread of the client's own.
    Executor executor;
    /// `HOST` or `HOST:PORT`: peers to try first, even on a private address. They are strangers, like those
    /// that are discovered, and they leave discovery on.
    std::vector<std::string> added_peers;
    Unconfirmed unconfirmed = Unconfirmed::while_following;
    /// Ends the run with `ErrorCode::data_limit`, and its progress kept, before it has sent and received this
    /// many bytes. Without it, a run stops before it fetches over 1 GB of whole blocks from strangers.
    std::optional<std::uint64_t> max_data;
};

/// A size such as `200MB` or `1.5 GB`, in bytes. The units are B, kB, MB, GB and TB, or KiB to TiB.
[[nodiscard]] Result<std::uint64_t> parse_data_size(std::string_view text);

}  // namespace petal
