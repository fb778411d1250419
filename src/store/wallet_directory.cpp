#include "store/wallet_directory.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "store/schema.hpp"

namespace petal::store {
namespace {

namespace fs = std::filesystem;

fs::path with_suffix(fs::path path, std::string_view suffix) {
    return path += suffix;
}

/// A database and its journal go together: a stray journal would be played into the next file of that name.
void remove_database(const fs::path& file) {
    fs::remove(with_suffix(file, "-journal"));
    fs::remove(file);
}

os::FileLock open_lock(const fs::path& path) {
    Result<os::FileLock> lock = os::FileLock::open(path);
    if (!lock) throw Failure(lock.error().code, lock.error().message);
    return std::move(*lock);
}

Failure beyond_repair(const fs::path& file) {
    return {
        ErrorCode::damaged,
        fmt::format(
            "{} is too damaged to repair, since what it watches cannot be read; put back a copy, or make a "
            "new wallet from the same descriptors. No money is at risk, as it holds no keys",
            printable(file.string()))};
}

/// The list and the origin each record that a filter was sent, so either makes up for the loss of the other.
void salvage_disclosures(Store& damaged, WalletDefinition& salvaged) {
    using Disclosures = std::vector<Disclosure>;
    Disclosures& list = salvaged.disclosures;
    list = guarded([&]() -> Result<Disclosures> { return damaged.disclosures(); }).value_or(Disclosures{});
    std::optional<double> listed;
    for (const Disclosure& told : list) {
        if (told.filter_rate) listed = std::min(*told.filter_rate, listed.value_or(1));
    }
    std::optional<double>& lowest = salvaged.origin.exposure.lowest_rate_sent;
    if (lowest && !listed) list.push_back({.filter_rate = lowest});
    if (!lowest) lowest = listed;
}

}  // namespace

Result<void> build(Store& store, const WalletDefinition& definition) {
    store.initialise(definition.network, definition.settings, definition.origin);
    Result<void> built;
    if (definition.remains) {
        wallet::WatchSet::recreate(store, definition.entries, *definition.remains);
    } else {
        built = wallet::WatchSet::create(store, definition.entries);
    }
    for (const wallet::BroadcastRecord& record : definition.broadcasts) store.put_broadcast(record);
    for (const Disclosure& told : definition.disclosures) store.add_disclosure(told);
    if (built) store.commit();
    return built;
}

Result<void> WalletDirectory::install(const WalletDefinition& definition) const {
    const fs::path draft = with_suffix(file(), ".new");
    remove_database(draft);
    Result<void> built = guarded([&] {
        open_lock(draft);  // Makes it, for its owner alone.
        Store store(Database(draft), Access::write, rules_);
        return build(store, definition);
    });
    if (!built) {
        remove_database(draft);
        return built;
    }
    fs::remove(with_suffix(file(), "-journal"));
    fs::rename(draft, file());
    open_lock(path_).sync();
    return {};
}

Result<void> WalletDirectory::create(const WalletDefinition& definition) const {
    const auto exists = [&] {
        return fail(ErrorCode::already_exists,
                    fmt::format("a wallet already exists in {}; choose another directory",
                                printable(path_.string())));
    };
    if (fs::exists(file())) return exists();
    fs::create_directories(path_);
    if (fs::is_empty(path_)) fs::permissions(path_, fs::perms::owner_all);
    const os::FileLock claimed = claim();
    return fs::exists(file()) ? exists() : install(definition);
}

void WalletDirectory::require_wallet() const {
    if (fs::exists(file())) return;
    throw Failure(ErrorCode::not_found,
                  fmt::format("there is no wallet in {}; make one first", printable(path_.string())));
}

os::FileLock WalletDirectory::enter_turnstile() const {
    require_wallet();
    os::FileLock turnstile = open_lock(path_);
    turnstile.lock();
    return turnstile;
}

Database WalletDirectory::open_database() const {
    require_wallet();
    Database database(file());
    check_format(database);
    return database;
}

Store WalletDirectory::open(Access access) const {
    if (Store store = open_sealed(access); format_of(store.database()) == format_version) return store;

    // The file is opened afresh each time, as another process may migrate or replace it in between.
    const Result<void> migrated = guarded([&]() -> Result<void> {
        Store store = open_sealed(Access::write);
        migrate(store.database());
        store.commit();
        return {};
    });
    if (!migrated && access == Access::write) throw Failure(migrated.error().code, migrated.error().message);
    Store store = open_sealed(access);
    if (access == Access::read) imitate_migration(store.database(), Extent::everything);
    return store;
}

Store WalletDirectory::open_sealed(Access access) const {
    // A writer opens the file only when it has its turn, so that it never writes to one that a repair
    // replaced.
    std::optional<os::FileLock> turnstile;
    if (access == Access::write) turnstile.emplace(enter_turnstile());
    Store store(open_database(), access, rules_, std::move(turnstile));

    // The seal takes a read for each page, so it is checked once for each state of the file.
    const std::uint64_t commits = store.database().commit_count();
    const std::uint64_t state = commits << 32 ^ fs::last_write_time(file()).time_since_epoch().count();
    if (*sealed_state_ != state) store.database().verify(Depth::seal);
    *sealed_state_ = state;
    if (access == Access::write) store.fit_cache();
    return store;
}

Store WalletDirectory::open_for_salvage(Access access) const {
    Database database = open_database();
    // It is SQLite's switch for reading a file that is shorter than its header says. Nothing is written.
    database.execute("PRAGMA writable_schema = ON");
    if (access == Access::write) database.run("BEGIN IMMEDIATE");
    return {std::move(database), Access::read, rules_};
}

NetworkId WalletDirectory::network() const {
    try {
        return open_for_salvage(Access::read).network();
    } catch (const Failure& failure) {
        if (failure.error().code == ErrorCode::damaged) throw beyond_repair(file());
        throw;
    }
}

os::FileLock WalletDirectory::claim() const {
    os::FileLock lock = open_lock(path_ / "lock");
    if (!lock.try_lock()) {
        throw Failure(ErrorCode::busy,
                      fmt::format("the wallet in {} is in use by another sync; stop that one first",
                                  printable(path_.string())));
    }
    return lock;
}

void WalletDirectory::verify() const {
    Store(open_database(), Access::read).database().verify(Depth::pages);
}

Result<void> WalletDirectory::repair(const Network& network) const {
    // Writers are kept out until the new file is in place: an address reserved meanwhile would be lost.
    const os::FileLock turn = enter_turnstile();
    const Result<WalletDefinition> definition = guarded([&]() -> Result<WalletDefinition> {
        Store damaged = open_for_salvage(Access::write);
        imitate_migration(damaged.database(), Extent::for_repair);
        WalletDefinition salvaged{damaged.network(), damaged.settings(), damaged.origin(), {}};
        salvaged.remains = {damaged.recipe(), damaged.all_keychains()};
        for (const wallet::Keychain& keychain : salvaged.remains->keychains) {
            Interruption::throw_if_requested();
            salvaged.entries.push_back(
                {wallet::descriptor_of(keychain, network.addresses), keychain.change, keychain.used});
        }
        if (salvaged.entries.empty()) throw damage("it has no descriptor");
        // If these cannot be read, the wallet is still worth repairing.
        salvage_disclosures(damaged, salvaged);
        using Broadcasts = std::vector<wallet::BroadcastRecord>;
        salvaged.broadcasts =
            guarded([&]() -> Result<Broadcasts> { return damaged.broadcasts(); }).value_or(Broadcasts{});
        return salvaged;
    });
    if (!definition) {
        return fail(definition.error().code == ErrorCode::damaged ? beyond_repair(file()).error()
                                                                  : definition.error());
    }
    const fs::path kept = with_suffix(file(), ".damaged");
    fs::remove(kept);
    std::error_code no_links;  // On such a file system the old file is simply not kept.
    fs::create_hard_link(file(), kept, no_links);
    return install(*definition);
}

}  // namespace petal::store
