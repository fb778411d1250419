// A wallet's records in SQLite. One thread uses a store at a time, and every call may throw `Failure`.
#pragma once

#include <optional>

#include "os/file_lock.hpp"
#include "privacy/match_stats.hpp"
#include "scan/storage.hpp"
#include "store/database.hpp"

namespace petal::store {

/// What ties a wallet to its network.
struct NetworkId {
    std::string name;
    BlockHash genesis;
};

enum class Access {
    /// Sees one committed state until `commit` or destruction.
    read,
    /// Holds the write lock from its first call until `commit`. What is not committed is lost.
    write,
};

class Store final : public scan::Storage {
public:
    /// Beyond this many, the oldest are folded into the two whose peer is empty.
    static constexpr std::size_t max_disclosures = 1000;

    /// Writers pass through the turnstile, if there is one, so that a busy sync cannot starve the others.
    Store(Database database, Access access, const PaymentRules& rules = {},
          std::optional<os::FileLock> turnstile = {});

    /// Lays out an empty database. `WatchSet::create` fills it.
    void initialise(const NetworkId& network, const wallet::Settings& settings, const scan::ScanState& state);
    [[nodiscard]] NetworkId network();
    /// The anchor and the birthday, with no progress.
    [[nodiscard]] scan::ScanState origin();
    [[nodiscard]] std::vector<wallet::Keychain> all_keychains();
    [[nodiscard]] wallet::Keychain keychain(std::int64_t id);
    [[nodiscard]] wallet::FilterRecipe recipe();
    /// Where addresses are handed out from: the first ranged descriptor that is not for change, if there is
    /// one.
    [[nodiscard]] wallet::Keychain receiving_keychain();

    void put_privacy(const Privacy& setting);
    /// Before the base filter is made anew.
    void forget_scripts();
    /// Once it has changed. A peer is held to what the records say that it must send, so they may hold
    /// nothing of the old base's.
    void forget_decoys();
    /// Of every output that the filter has matched.
    [[nodiscard]] privacy::MatchStats match_stats();
    /// The most recent first.
    [[nodiscard]] std::vector<Disclosure> disclosures();

    /// Inside the transaction.
    [[nodiscard]] Database& database();
    void roll_back();
    /// Scripts and coins are looked up by hash, so in no order, and a page is hashed each time that it is
    /// read. This sizes the page cache by the wallet, and never by the chain.
    void fit_cache();

    scan::ScanState scan_state() override;
    void put_scan_state(const scan::ScanState& state) override;
    std::optional<std::int64_t> filter_digest(Height height) override;
    void put_filter_digest(Height height, std::int64_t digest) override;
    void add_disclosure(const Disclosure& told) override;
    Bytes address_book() override;
    void put_address_book(ByteView book) override;
    [[nodiscard]] bool in_transaction() const override { return database_.in_transaction(); }
    void commit() override;

    chain::HeaderPage read_page(std::int32_t index) override;
    void write_page(std::int32_t index, const chain::HeaderPage& page) override;
    void erase_pages_from(std::int32_t index) override;
    std::int32_t page_count() override;

    [[nodiscard]] const PaymentRules& payment_rules() const override { return rules_; }
    wallet::Settings settings() override;
    wallet::FilterRecord filter() override;
    void put_filter(const wallet::FilterRecord& record) override;
    std::optional<std::int64_t> add_keychain(const wallet::Keychain& keychain) override;
    std::vector<wallet::Keychain> ranged_keychains() override;
    void set_range(std::int64_t keychain, std::uint32_t size, std::uint32_t goal) override;
    bool note_used(wallet::ScriptOrigin origin) override;
    void note_offered(wallet::ScriptOrigin origin) override;
    void add_scripts(std::vector<wallet::WatchedScript> scripts) override;
    std::uint32_t script_count() override;
    void for_each_script(const std::function<void(ByteView)>& visit) override;
    std::optional<wallet::ScriptOrigin> find_script(ByteView script) override;

    bool add_coin(const wallet::CoinRecord& coin) override;
    std::optional<wallet::CoinState> find_coin(const OutPoint& outpoint) override;
    void spend_coin(const OutPoint& outpoint, const Txid& by, Height height) override;
    std::vector<privacy::CarriedCoin> carried(Height made_by, Height alive_at) override;
    void drop_coins(std::span<const OutPoint> coins, Height height) override;
    std::vector<Txid> spends_at(Height height) override;
    void add_payment(const wallet::PaymentRecord& payment) override;
    bool has_payment(const Txid& txid) override;
    std::vector<wallet::PaymentRecord> payments_between(Height first, Height last) override;
    std::optional<HistoryEntry> find_confirmed(const Txid& txid) override;
    void put_confirmed(const wallet::ConfirmedRecord& record) override;
    std::vector<wallet::ConfirmedRecord> confirmed_above(Height height) override;
    void add_block(const BlockRef& block) override;
    std::vector<BlockRef> blocks_between(Height first, Height last) override;
    Height highest_block() override;
    void undo_above(Height height) override;

    std::vector<wallet::UnconfirmedRecord> unconfirmed() override;
    void put_unconfirmed(const wallet::UnconfirmedRecord& record) override;
    void erase_unconfirmed(const Txid& txid) override;

    std::vector<wallet::BroadcastRecord> broadcasts() override;
    std::optional<wallet::BroadcastRecord> find_broadcast(const Txid& txid) override;
    void put_broadcast(const wallet::BroadcastRecord& record) override;
    void erase_broadcast(const Txid& txid) override;
    std::optional<Transaction> confirmed_transaction(const Txid& txid) override;
    std::int64_t outside_version() override;

private:
    Database database_;
    Access access_;
    PaymentRules rules_;
    std::optional<os::FileLock> turnstile_;
};

/// A condition on a row of `coins`: that its script field opens with a token's marker. A network with tokens
/// watches no script that does, so there it tells the wallet's coins that carry them.
#define PETAL_TOKEN_MARKED "(script >= x'ef' AND script < x'f0')"

/// Reads the columns `txid, height, time, amount, fee` of `history`.
[[nodiscard]] HistoryEntry read_confirmed(Query& row);
/// Reads the columns `txid, conflicted, time, amount, fee` of `unconfirmed`.
[[nodiscard]] HistoryEntry read_unconfirmed(Query& row);

}  // namespace petal::store
