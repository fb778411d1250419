// What the wallet keeps, and the interface through which it is kept. The wallet decides; the store only
// files. Changes become durable together, at the next commit. A store that fails throws.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "petal/network.hpp"
#include "petal/privacy.hpp"
#include "petal/spend.hpp"
#include "petal/wallet.hpp"
#include "privacy/base_filter.hpp"
#include "privacy/carry_set.hpp"

namespace petal::wallet {

struct Settings {
    std::uint32_t gap_limit = 0;
    Privacy privacy;
    privacy::Secret secret;
};

/// One descriptor, and how far along it the wallet has gone. Each count is of indexes from 0.
struct Keychain {
    std::int64_t id = 0;
    Hash256 identity{};
    std::string descriptor;
    bool ranged = false;
    bool change = false;
    /// Watched, and to be watched once the growth under way is done.
    std::uint32_t size = 0;
    std::uint32_t goal = 0;
    /// Up to the last index that was paid in a block, or handed out.
    std::uint32_t used = 0;
    /// Up to the last index paid on a peer's word. It moves the next address on, but forces no growth.
    std::uint32_t offered = 0;
};

struct ScriptOrigin {
    std::int64_t keychain = 0;
    std::uint32_t index = 0;
};

struct WatchedScript {
    Bytes script;
    ScriptOrigin origin;
};

struct FilterRecord {
    privacy::BaseFilter base;
    /// The rate to pad to once the growth under way is done.
    double goal_rate = 0;
    /// The keychains with ids up to this made the first base. Later ones were added to it.
    std::int64_t founders = 0;
    /// The bits that every base sent so far has had. Empty if none is on record.
    Bytes sent;
};

/// With the settings and the keychains, all that it takes to make the very same base again.
struct FilterRecipe {
    std::uint32_t tweak = 0;
    std::uint64_t padding = 0;
    double goal_rate = 0;
    std::int64_t founders = 0;
};

/// What made a coin. All but a payment belong to their block: they must mature, and a reorg ends them. The
/// numbers are stored.
enum class CoinSource { payment = 0, coinbase = 1, peg_out = 2 };

/// A confirmed output whose script matches the base filter.
struct CoinRecord {
    OutPoint outpoint;
    Height height = 0;
    std::int64_t rank = 0;
    /// Set for the wallet's own, with any token prefix. Of a decoy, nothing but its rank is kept.
    std::optional<TxOutput> own;
    CoinSource source = CoinSource::payment;
};

struct CoinState {
    /// Set for the wallet's own.
    std::optional<Amount> own_value;
    Bytes own_script;
    std::optional<Txid> spent_by;
    /// Trimmed from the carry set above this height, so no peer can be expected to report a later spend.
    std::optional<Height> dropped_at;
};

/// A confirmed transaction that pays the base filter, ours or not.
struct PaymentRecord {
    Txid txid;
    Height height = 0;
    /// Its first few, to watch for a conflicting transaction should a reorg undo it.
    std::vector<OutPoint> inputs;
};

/// A confirmed transaction of the wallet's.
struct ConfirmedRecord {
    HistoryEntry entry;
    /// Orders a block's transactions, each after those that it spends.
    std::int64_t position = 0;
    Bytes transaction;
    Bytes proof;
};

/// A match that is in no block, ours or not.
struct UnconfirmedRecord {
    HistoryEntry entry;
    bool ours = false;
    /// Orders conflicting transactions: the later replaces the earlier.
    std::int64_t sequence = 0;
    /// Who offered it first; 0 for a reorg.
    std::uint64_t source = 0;
    UnixTime last_offered;
    /// Empty for a decoy that a reorg undid, of which only `inputs` is known.
    Bytes transaction;
    std::vector<OutPoint> inputs;
    /// The height at which a conflicting transaction confirmed.
    std::optional<Height> beaten_at;
    /// Conflicted and no longer offered: kept only as history.
    bool retired = false;
};

/// A transaction that the app has given to be broadcast.
struct BroadcastRecord {
    /// With its witnesses, which no copy from a block or a peer has.
    Transaction transaction;
    UnixTime time;
    /// How far it has come among peers: `queued`, `delivered` or `seen`.
    BroadcastState reach = BroadcastState::queued;
    std::string note;
    /// A later broadcast spends one of its coins.
    bool replaced = false;
    /// A transaction of the wallet's that was confirmed with one of its inputs.
    std::optional<Txid> conflict;
    /// How often a sync has been asked to send it.
    std::uint32_t requests = 0;
    /// The nodes that have been told of it, whose announcements therefore show nothing.
    std::set<std::uint64_t> handed_to;
};

class WalletStorage {
public:
    virtual ~WalletStorage() = default;

    /// Of the wallet's network. They say how an output's script field is read.
    [[nodiscard]] virtual const PaymentRules& payment_rules() const = 0;
    [[nodiscard]] virtual Settings settings() = 0;
    [[nodiscard]] virtual FilterRecord filter() = 0;
    virtual void put_filter(const FilterRecord& record) = 0;

    /// Returns the id, or nothing if the descriptor is already there, in which case only `used` may rise.
    virtual std::optional<std::int64_t> add_keychain(const Keychain& keychain) = 0;
    [[nodiscard]] virtual std::vector<Keychain> ranged_keychains() = 0;
    virtual void set_range(std::int64_t keychain, std::uint32_t size, std::uint32_t goal) = 0;
    /// Raise `used` or `offered` past this index. The first returns whether `used` rose.
    virtual bool note_used(ScriptOrigin origin) = 0;
    virtual void note_offered(ScriptOrigin origin) = 0;
    /// A script that is already there keeps its origin, unless only the new one is ranged.
    virtual void add_scripts(std::vector<WatchedScript> scripts) = 0;
    [[nodiscard]] virtual std::uint32_t script_count() = 0;
    virtual void for_each_script(const std::function<void(ByteView)>& visit) = 0;
    [[nodiscard]] virtual std::optional<ScriptOrigin> find_script(ByteView script) = 0;
    /// Where the script that an output pays is watched, whether or not tokens come with it.
    [[nodiscard]] std::optional<ScriptOrigin> find_payee(const TxOutput& output) {
        return find_script(locking_script(output.script, payment_rules()));
    }

    /// Returns whether the coin is new. A decoy that turns out to be ours is made so, and carried again.
    virtual bool add_coin(const CoinRecord& coin) = 0;
    [[nodiscard]] virtual std::optional<CoinState> find_coin(const OutPoint& outpoint) = 0;
    virtual void spend_coin(const OutPoint& outpoint, const Txid& by, Height height) = 0;
    /// Coins made at or below `made_by` that were neither spent nor dropped below `alive_at`.
    [[nodiscard]] virtual std::vector<privacy::CarriedCoin> carried(Height made_by, Height alive_at) = 0;
    /// They are not carried above `height`.
    virtual void drop_coins(std::span<const OutPoint> coins, Height height) = 0;
    /// The transactions at this height that spend a coin which was still carried.
    [[nodiscard]] virtual std::vector<Txid> spends_at(Height height) = 0;

    virtual void add_payment(const PaymentRecord& payment) = 0;
    [[nodiscard]] virtual bool has_payment(const Txid& txid) = 0;
    [[nodiscard]] virtual std::vector<PaymentRecord> payments_between(Height first, Height last) = 0;

    [[nodiscard]] virtual std::optional<HistoryEntry> find_confirmed(const Txid& txid) = 0;
    /// Of one that is there already, only the amount and the fee change, and the position may rise.
    virtual void put_confirmed(const ConfirmedRecord& record) = 0;
    /// In chain order.
    [[nodiscard]] virtual std::vector<ConfirmedRecord> confirmed_above(Height height) = 0;

    /// The blocks in which anything above was found, so that they can be checked against a new header chain.
    virtual void add_block(const BlockRef& block) = 0;
    [[nodiscard]] virtual std::vector<BlockRef> blocks_between(Height first, Height last) = 0;
    /// -1 if there is none.
    [[nodiscard]] virtual Height highest_block() = 0;
    /// Forgets every block, coin, spend, drop, payment and confirmed transaction above this height.
    virtual void undo_above(Height height) = 0;

    /// In order of sequence.
    [[nodiscard]] virtual std::vector<UnconfirmedRecord> unconfirmed() = 0;
    virtual void put_unconfirmed(const UnconfirmedRecord& record) = 0;
    virtual void erase_unconfirmed(const Txid& txid) = 0;

    /// Oldest first.
    [[nodiscard]] virtual std::vector<BroadcastRecord> broadcasts() = 0;
    [[nodiscard]] virtual std::optional<BroadcastRecord> find_broadcast(const Txid& txid) = 0;
    virtual void put_broadcast(const BroadcastRecord& record) = 0;
    virtual void erase_broadcast(const Txid& txid) = 0;
    [[nodiscard]] virtual std::optional<Transaction> confirmed_transaction(const Txid& txid) = 0;
};

}  // namespace petal::wallet
