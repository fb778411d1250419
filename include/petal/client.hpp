// The way in for a wallet app: one client per wallet directory.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "petal/events.hpp"
#include "petal/log.hpp"
#include "petal/options.hpp"
#include "petal/spend.hpp"
#include "petal/transaction.hpp"
#include "petal/version.hpp"
#include "petal/wallet.hpp"

namespace petal {

/// Any thread may call any method, at any time, and so may an event handler. Queries read committed state, so
/// they work offline, during a sync, and while another process syncs the same wallet.
///
/// Destroying, moving or assigning a client must not overlap a call from another thread of the app's. A
/// moved-from client may only be destroyed or assigned.
class Client {
public:
    /// Makes a wallet that its owner alone can read. Never overwrites one, and leaves none behind on failure.
    [[nodiscard]] static Result<Client> create(const std::filesystem::path& directory,
                                               const WalletOptions& options);
    /// Opens a wallet on the built-in network that it names.
    [[nodiscard]] static Result<Client> open(const std::filesystem::path& directory);
    /// Opens a wallet on the app's own network, which must have the stored name and genesis block.
    [[nodiscard]] static Result<Client> open(const std::filesystem::path& directory, const Network& network);

    Client(Client&&) noexcept;
    Client& operator=(Client&&) noexcept;
    /// Stops, and waits for a call of the event handler to return unless that is the caller. Unread events
    /// are dropped; the history holds what they told.
    ~Client();

    /// Starts syncing, on a thread of the client's own or through `SyncOptions::executor`. The run's last
    /// event is `Stopped`. Fails with `ErrorCode::busy` if this or any other client is syncing the wallet.
    [[nodiscard]] Result<void> start(const SyncOptions& options = {});
    /// Commits what has been scanned, closes every connection and queues `Stopped`. It waits for no peer,
    /// hook or reader, and cuts short a check or repair of the file. Does nothing if no sync is running.
    void stop();
    /// For an app that goes to the background. Like `stop`, it leaves everything committed and no connection
    /// or file lock held, but the run does not end: it sleeps, and its timeout does not run.
    void suspend();
    /// Carries on with the same options. Does nothing unless suspended. Fails with `ErrorCode::busy`, and
    /// stays suspended, if another client is syncing the wallet.
    [[nodiscard]] Result<void> resume();

    /// The oldest unread event, or nothing if none came in time. Each event is given once. The sync never
    /// waits for a reader, and wallet events wait until they are read.
    [[nodiscard]] std::optional<Event> next_event(std::chrono::milliseconds wait);
    /// Gives every event to `handler` instead, the unread ones first: one at a time, on a thread of the
    /// client's own, under no lock. It must not throw. An empty one leaves events to `next_event` again. Once
    /// this returns, the old handler is not running, unless it is the caller.
    void set_event_handler(std::function<void(const Event&)> handler);
    /// Starts, and returns when the run ends. Unless an event handler is set, it takes the events meanwhile
    /// and hands them to `on_event` on the calling thread. If that throws, the run is stopped first.
    [[nodiscard]] Result<Status> sync(const SyncOptions& options = {},
                                      const std::function<void(const Event&)>& on_event = {});

    /// There is no log until this is called. A line that is being written still goes to the old sink.
    void set_log(LogOptions options);

    /// Adds to what is watched, and scans for it from its birthday, or else from the wallet's. Like `rescan`,
    /// it keeps the history. This client's sync, if one is running, reconnects and goes on with the change;
    /// another client's makes it fail with `ErrorCode::busy`.
    [[nodiscard]] Result<void> watch(const Watch& watch);
    /// Makes the running or the next sync scan again from this height, or else from the wallet's birthday.
    [[nodiscard]] Result<void> rescan(std::optional<Height> from = {});
    /// Changes the privacy setting; show the user what it returns. The history is always kept. So is the
    /// scan, on going to `max`, between `auto` and `balanced`, or to `auto` if no more scripts must be
    /// watched. Any other change scans again from the birthday. A running sync takes it as it does `watch`,
    /// and sends the new filter at once: stop it first if the user should be able to go back.
    [[nodiscard]] Result<PrivacyChange> set_privacy(const Privacy& setting);

    [[nodiscard]] const Network& network() const;
    [[nodiscard]] Result<Status> status() const;
    [[nodiscard]] Result<Balance> balance() const;
    /// What peers can learn of the wallet, and what its setting costs.
    [[nodiscard]] Result<PrivacyReport> privacy_report() const;
    /// Confirmed transactions in chain order, then the others in the order seen.
    [[nodiscard]] Result<std::vector<HistoryEntry>> history() const;
    /// Up to `limit` entries in the reverse of that order, from the newest or from an earlier page's `next`.
    /// It reads only those entries. However the wallet changes between pages, each entry that keeps its
    /// height, or stays unconfirmed, comes exactly once.
    [[nodiscard]] Result<HistoryPage> history_page(std::size_t limit, std::string_view cursor = {}) const;
    /// Oldest first, immature coinbases included.
    [[nodiscard]] Result<std::vector<Coin>> coins() const;
    /// A confirmed transaction of the wallet's, without witnesses.
    [[nodiscard]] Result<Transaction> transaction(const Txid& txid) const;
    /// Its `merkleblock`: the bytes that Bitcoin Core's `gettxoutproof` gives for it alone.
    [[nodiscard]] Result<Bytes> proof(const Txid& txid) const;

    /// The first receiving address after all that were paid or reserved.
    [[nodiscard]] Result<ReceiveAddress> next_address() const;
    /// The same, recorded on disk before it returns, so that it is never given out twice.
    [[nodiscard]] Result<ReceiveAddress> reserve_address();

    /// Builds an unsigned spend of confirmed, mature coins that no broadcast is spending. It locks nothing:
    /// until one is broadcast, two builds may choose the same coins. Its change address is on disk before it
    /// returns. An unfinished or old scan gives a warning, not an error. docs/sending.md has the rules.
    [[nodiscard]] Result<Spend> build_spend(const SpendRequest& request);
    /// Builds a BIP125 replacement for a pending spend of the wallet's, at this rate or the least that nodes
    /// take. The fee comes out of the change, then more coins, and only then a lone recipient's payment.
    [[nodiscard]] Result<Spend> bump(const Txid& txid, FeeRate fee_rate, bool allow_high_fee = false);

    /// Stores the transaction as `queue_broadcast` does, then blocks until a peer has read it, on connections
    /// that never get a filter. If another peer is connected too, it waits up to 30 seconds more for that one
    /// to announce it. It needs no sync, and disturbs none. Of the options it uses those for connecting, and
    /// the timeout. `stop` and `suspend` end it. If it fails once the transaction is stored, a sync goes on
    /// trying.
    [[nodiscard]] Result<Broadcast> broadcast(const Transaction& tx, const SyncOptions& options = {});
    /// Stores a signed transaction, which a running or later sync sends, again and again until it confirms.
    /// It locks its coins, and replaces any earlier broadcast that spends one of them. Fails for one that no
    /// node would relay, or whose coin is known to be spent. Signatures are not checked.
    [[nodiscard]] Result<Broadcast> queue_broadcast(const Transaction& tx);
    /// Forgets an unconfirmed broadcast and those that spend its outputs: their coins are free, and they are
    /// not sent again. It cannot recall them, and one that is mined anyway confirms.
    [[nodiscard]] Result<void> abandon(const Txid& txid);
    /// Oldest first. One that has confirmed leaves the list 2,016 blocks later.
    [[nodiscard]] Result<std::vector<Broadcast>> broadcasts() const;

private:
    class Impl;
    explicit Client(std::shared_ptr<Impl> impl);
    void close();

    std::shared_ptr<Impl> impl_;
};

}  // namespace petal
