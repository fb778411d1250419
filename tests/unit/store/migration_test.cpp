// A format 1 wallet becomes format 2 whole or not at all, and the records that format 2 adds.
#include <sys/wait.h>

#include <csignal>

#include "store/queries.hpp"
#include "store/schema.hpp"
#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"
#include "unit/store/disk.hpp"

namespace petal::test {
namespace {

using store::Access;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Privacy former_default{1e-4, 2000};

UnixTime second(std::int64_t count) {
    return UnixTime(std::chrono::seconds(count));
}

/// Runs `work` in a process of its own, which exits with 0 if it returns true.
pid_t in_child(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child != 0) return child;
    try {
        _exit(work() ? 0 : 1);
    } catch (...) {
        _exit(2);
    }
}

int status_of_child(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

/// The released wallet, which has synced, spent and sent a filter, with the setting `balanced`.
class Migration : public testing::Test {
protected:
    /// What a migration keeps.
    struct Kept {
        std::vector<HistoryEntry> history;
        BloomFilter base;
        std::set<Bytes> scripts;
        std::size_t broadcasts = 0;
        std::optional<double> lowest_rate_sent;

        bool operator==(const Kept&) const = default;
    };

    Migration() {
        write_file(file(), read_file(source_path("testvectors/wallet-format-1.sqlite")));
        edit([](store::Store& store) { store.put_privacy(former_default); });
        old_file = read_file(file());
        store::Store store = unmigrated(Access::read);
        store::imitate_migration(store.database(), store::Extent::everything);
        kept = kept_in(store);
    }

    [[nodiscard]] std::filesystem::path file() const { return directory.path() / "wallet.sqlite"; }
    [[nodiscard]] store::WalletDirectory wallet() const { return store::WalletDirectory(directory.path()); }
    [[nodiscard]] store::Store unmigrated(Access access) const { return {store::Database(file()), access}; }
    [[nodiscard]] std::uint32_t format() const {
        return store::format_of(unmigrated(Access::read).database());
    }

    void edit(const std::function<void(store::Store&)>& change) const {
        store::Store store = unmigrated(Access::write);
        change(store);
        store.commit();
    }

    void put_back(const Bytes& contents) const {
        std::filesystem::remove(directory.path() / "wallet.sqlite-journal");
        write_file(file(), contents);
    }

    void damage(const std::string& table) const {
        const auto root = unmigrated(Access::read)
                              .database()
                              .query("SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
                              .row()
                              .next<std::size_t>();
        Bytes contents = read_file(file());
        contents[(root - 1) * store::page_size + 200] ^= 1;
        write_file(file(), contents);
    }

    static Kept kept_in(store::Store& store) {
        Kept now{store::history(store),
                 store.filter().base.filter,
                 {},
                 store.broadcasts().size(),
                 store.scan_state().exposure.lowest_rate_sent};
        store.for_each_script([&](ByteView script) { now.scripts.insert(to_bytes(script)); });
        return now;
    }

    [[nodiscard]] Disclosure unrecorded() const { return {.filter_rate = kept.lowest_rate_sent.value()}; }

    [[nodiscard]] bool reads_as_migrated() const {
        store::Store store = wallet().open(Access::read);
        return store.settings().privacy == Privacy{} && kept_in(store) == kept &&
               store.scan_state().scanned_height() == 107 && store.disclosures() == std::vector{unrecorded()};
    }

    void expect_migrates() const {
        EXPECT_TRUE(reads_as_migrated());
        EXPECT_EQ(format(), 2U);
        EXPECT_NO_THROW(wallet().verify());
    }

    TempDirectory directory;
    Bytes old_file;
    Kept kept{{}, privacy::BaseFilter::empty(0).filter};
};

TEST_F(Migration, GivesTheSchemaOfANewWallet) {
    ASSERT_EQ(format(), 1U);
    ASSERT_EQ(kept.broadcasts, 2U);
    expect_migrates();
    const auto schema_in = [](const TempDirectory& where) {
        store::Store store = store::WalletDirectory(where.path()).open(Access::read);
        EXPECT_EQ(store.database().query("PRAGMA integrity_check").row().next<std::string>(), "ok");
        return store.database()
            .query("SELECT group_concat(name || rootpage || ifnull(sql, '')) FROM sqlite_schema")
            .row()
            .next<std::string>();
    };
    const TempDirectory fresh;
    must(Client::create(fresh.path(), small_wallet()));
    EXPECT_EQ(schema_in(directory), schema_in(fresh));

    const Bytes migrated = read_file(file());
    expect_migrates();
    EXPECT_EQ(read_file(file()), migrated);
}

TEST_F(Migration, KeepsEveryOtherSetting) {
    for (const Privacy& setting : {Privacy{0, 0}, Privacy{2e-5, 1000}, Privacy{5e-4, 4000},
                                   Privacy{0, 0, true}, Privacy{1e-4, 1999}, Privacy{1.0001e-4, 2000}}) {
        put_back(old_file);
        edit([&](store::Store& store) { store.put_privacy(setting); });
        EXPECT_EQ(wallet().open(Access::write).settings().privacy, setting);
    }
}

TEST_F(Migration, TellsTheModeAndClaimsNoFilterThatWasNotSent) {
    EXPECT_EQ(wallet().open(Access::read).scan_state().mode, ScanMode::bloom);
    put_back(old_file);
    edit([](store::Store& store) {
        store.database().execute(
            "UPDATE scan SET compact_from = 5; UPDATE origin SET lowest_rate_sent = NULL");
    });
    store::Store store = wallet().open(Access::read);
    EXPECT_EQ(store.scan_state().mode, ScanMode::compact);
    EXPECT_EQ(store.scan_state().unfiltered_from, 5);
    EXPECT_EQ(store.scan_state().last_synced, std::nullopt);
    EXPECT_THAT(store.disclosures(), IsEmpty());
}

TEST_F(Migration, SurvivesAKillAtAnyWrite) {
    int misleading_headers = 0;
    for (int writes = 0;; ++writes) {
        SCOPED_TRACE(writes);
        put_back(old_file);
        const int status = status_of_child(in_child([&] {
            const WriteHook hook(
                [left = writes](std::size_t) mutable { return left-- == 0 ? raise(SIGKILL) : 0; });
            return reads_as_migrated();
        }));
        if (status == 0) break;
        ASSERT_TRUE(WIFSIGNALED(status));
        misleading_headers += store::big_endian_at(read_file(file()), 60) == 2 ? 1 : 0;
        must(Client::open(directory.path()));
        expect_migrates();
    }
    EXPECT_GT(misleading_headers, 5);
}

TEST_F(Migration, AFailureAtAnyWriteLeavesFormat1WhichQueriesStillRead) {
    int writes = 0;
    for (;; ++writes) {
        SCOPED_TRACE(writes);
        put_back(old_file);
        {
            const WriteHook hook([left = writes](std::size_t) mutable { return left-- == 0 ? ENOSPC : 0; });
            EXPECT_TRUE(reads_as_migrated());
        }
        if (format() == 2) break;
        expect_migrates();
    }
    EXPECT_GT(writes, 30);
}

TEST_F(Migration, AFullDiskStopsOnlyWriters) {
    const WriteHook hook([](std::size_t) { return ENOSPC; });
    Client client = must(Client::open(directory.path()));
    EXPECT_EQ(must(client.balance()).confirmed, 57'499'718);
    EXPECT_EQ(must(client.privacy_report()).setting, Privacy{});
    EXPECT_THAT(error_of(client.reserve_address()), HasSubstr("the disk is full"));
    EXPECT_EQ(read_file(file()), old_file);
}

TEST_F(Migration, AReadOnlyWalletAnswersQueries) {
    using std::filesystem::perms;
    std::filesystem::permissions(file(), perms(0444));
    std::filesystem::permissions(directory.path(), perms(0555));
    // Permissions do not bind the superuser.
    constexpr uid_t nobody = 65534;
    EXPECT_EQ(status_of_child(
                  in_child([&] { return (geteuid() != 0 || setuid(nobody) == 0) && reads_as_migrated(); })),
              0);
    std::filesystem::permissions(directory.path(), perms::owner_all);
    EXPECT_EQ(read_file(file()), old_file);
}

TEST_F(Migration, ProcessesThatOpenAtOnceMigrateOnce) {
    for (int round = 0; round < 10; ++round) {
        put_back(old_file);
        const std::uint32_t commits = unmigrated(Access::read).database().commit_count();
        std::vector<pid_t> children;
        for (int i = 0; i < 2; ++i) {
            children.push_back(in_child([&] { return reads_as_migrated(); }));
            children.push_back(
                in_child([&] { return wallet().open(Access::write).disclosures().size() == 1; }));
        }
        for (const pid_t child : children) EXPECT_EQ(status_of_child(child), 0);
        EXPECT_EQ(unmigrated(Access::read).database().commit_count(), commits + 1);
        expect_migrates();
    }
}

TEST_F(Migration, ADamagedWalletIsRepairedIntoFormat2) {
    for (const char* table : {"scan", "filter", "scripts", "history", "broadcasts"}) {
        SCOPED_TRACE(table);
        put_back(old_file);
        damage(table);
        must(must(Client::open(directory.path())).rescan());
        store::Store store = wallet().open(Access::read);
        EXPECT_EQ(store.settings().privacy, Privacy{});
        EXPECT_EQ(store.filter().base.filter, kept.base);
        EXPECT_THAT(store.disclosures(), ElementsAre(unrecorded()));
    }
}

TEST_F(Migration, LeavesWhatARepairNeedsAtTheStartOfTheFile) {
    edit([](store::Store& store) { store.put_address_book(Bytes(200'000, 1)); });
    expect_migrates();
    std::filesystem::resize_file(file(), std::size_t{34} * store::page_size);
    must(must(Client::open(directory.path())).rescan());
    EXPECT_EQ(wallet().open(Access::read).filter().base.filter, kept.base);
}

TEST_F(Migration, ARepairKeepsDisclosuresOrAtLeastThatAFilterWasSent) {
    expect_migrates();
    const Disclosure told{"127.0.0.1:1", true, 1e-4, 3, second(5)};
    edit([&](store::Store& store) { store.add_disclosure(told); });
    damage("history");
    must(wallet().repair(regtest()));
    EXPECT_THAT(wallet().open(Access::read).disclosures(), ElementsAre(told, unrecorded()));
    damage("disclosures");
    must(wallet().repair(regtest()));
    store::Store store = wallet().open(Access::read);
    EXPECT_THAT(store.disclosures(), ElementsAre(unrecorded()));
    EXPECT_EQ(store.broadcasts().size(), 2U);
}

TEST_F(Migration, TheLastRunIsKept) {
    store::Store store = wallet().open(Access::write);
    scan::ScanState state = store.scan_state();
    state.change_mode(ScanMode::blocks);
    state.last_synced = second(1'800'000'000);
    state.traffic = {5'000'000'000, 7};
    store.put_scan_state(state);
    store.commit();
    EXPECT_EQ(wallet().open(Access::read).scan_state(), state);
}

TEST_F(Migration, UnconfirmedEntriesTellWhenTheyWereLastSeen) {
    store::Store store = wallet().open(Access::write);
    const Txid own = store.broadcasts().back().transaction.txid();
    const Txid incoming{{1}};
    const auto last_seen = [&] {
        std::map<Txid, UnixTime> times;
        for (const HistoryEntry& entry : must(store::history_page(store, 100, "")).entries) {
            if (entry.last_seen) times[entry.txid] = *entry.last_seen;
        }
        return times;
    };
    EXPECT_THAT(last_seen(), IsEmpty());
    store.put_unconfirmed({{incoming, TxState::pending}, true, 100, 1, second(10)});
    store.put_unconfirmed({{own, TxState::pending}, true, 101, 1, second(20)});
    EXPECT_EQ(last_seen(), (std::map<Txid, UnixTime>{{incoming, second(10)}, {own, second(20)}}));
}

TEST(Disclosures, AddUpForEachPeerAndTheOldestAreFolded) {
    const TempDirectory directory;
    must(Client::create(directory.path(), small_wallet()));
    store::Store store = store::WalletDirectory(directory.path()).open(Access::write);
    store.add_disclosure({"a:1", true, {}, 1, second(1)});
    store.add_disclosure({"a:1", true, 1e-4, 0, second(4)});
    store.add_disclosure({"a:1", true, 1e-3, 2, second(3)});
    store.add_disclosure({"a:1", true, {}, 4, second(2)});
    store.add_disclosure({"a:1", false, {}, 1, second(5)});
    EXPECT_THAT(store.disclosures(), ElementsAre(Disclosure{"a:1", false, {}, 1, second(5)},
                                                 Disclosure{"a:1", true, 1e-4, 7, second(4)}));

    for (int i = 0; i < 1100; ++i)
        store.add_disclosure({"b:" + std::to_string(i), false, {}, 1, second(10 + i)});
    const std::vector<Disclosure> all = store.disclosures();
    ASSERT_EQ(all.size(), store::Store::max_disclosures);
    EXPECT_EQ(all.front().peer, "b:1099");
    EXPECT_EQ(all[998], (Disclosure{"", false, {}, 103, second(111)}));
    EXPECT_EQ(all[999], (Disclosure{"", true, 1e-4, 7, second(4)}));
}

}  // namespace
}  // namespace petal::test
