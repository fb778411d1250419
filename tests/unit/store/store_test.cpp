// A full disk, other users of the same wallet, a newer format, and long use.
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <future>
#include <random>

#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"
#include "unit/store/disk.hpp"

namespace petal::test {
namespace {

namespace fs = std::filesystem;

class Wallet : public testing::Test {
protected:
    [[nodiscard]] fs::path file() const { return directory.path() / "wallet.sqlite"; }

    /// Syncs to the right result, and without a repair.
    void expect_unharmed() {
        must(client.sync(from(server),
                         [](const Event& e) { EXPECT_FALSE(std::holds_alternative<Warning>(e)); }));
        EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    }

    TempDirectory directory;
    Server server = must(Server::start(paying_chain(10)));
    Client client = must(Client::create(directory.path(), small_wallet()));
};

/// Fails every write after this many.
WriteHook::Before failing_after(int writes, int error = ENOSPC) {
    return [writes, error](std::size_t) mutable { return writes-- > 0 ? 0 : error; };
}

TEST_F(Wallet, AFullDiskAtAnyWriteOfASyncLosesNothing) {
    must(client.sync(from(server)));
    const Holdings before = holdings_of(client);
    const Bytes committed = read_file(file());
    server.update([](Chain& chain) { add_payments(chain, 15); });

    int room = 0;
    for (bool full = true; full; room += 2) {
        SCOPED_TRACE(room);
        write_file(file(), committed);
        {
            const WriteHook hook(failing_after(room));
            const Result<Status> synced = client.sync(from(server));
            full = !synced;
            if (full) {
                ASSERT_EQ(code_of(synced), ErrorCode::storage);
                EXPECT_THAT(error_of(synced), HasSubstr("the disk is full"));
            }
        }
        const Holdings kept = holdings_of(client);
        EXPECT_TRUE(std::includes(kept.history.begin(), kept.history.end(), before.history.begin(),
                                  before.history.end()));
        expect_unharmed();
    }
    EXPECT_GT(room, 30);
}

TEST_F(Wallet, AnAddressIsReservedOnlyIfTheDiskTookIt) {
    for (const int error : {ENOSPC, EDQUOT, EIO}) {
        const std::uint32_t next = must(client.next_address()).index;
        for (int room = 0;; ++room) {
            std::optional<WriteHook> hook(std::in_place, failing_after(room, error));
            const Result<ReceiveAddress> address = client.reserve_address();
            hook.reset();
            EXPECT_EQ(must(client.next_address()).index, address ? next + 1 : next);
            if (address) break;
            ASSERT_EQ(code_of(address), ErrorCode::storage);
            EXPECT_THAT(
                error_of(address),
                HasSubstr(error == ENOSPC ? "the disk is full" : std::generic_category().message(error)));
        }
    }
    expect_unharmed();
}

TEST_F(Wallet, ALimitOnFileSizeIsNamed) {
    server.update([](Chain& chain) { chain.mine_empty(1000); });
    rlimit usual{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    for (const rlim_t size :
         {rlim_t{0}, rlim_t{5000}, fs::file_size(file()) - 9000, fs::file_size(file()) + 9000}) {
        const rlimit limit{size, usual.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
        const Result<Status> synced = client.sync(from(server));
        setrlimit(RLIMIT_FSIZE, &usual);
        EXPECT_THAT(error_of(synced), HasSubstr("File too large")) << size;
    }
    std::signal(SIGXFSZ, handler);
    expect_unharmed();
}

TEST(NewWallet, AFullDiskLeavesNoneBehind) {
    const TempDirectory directory;
    for (int room = 0;; room += 3) {
        const WriteHook hook(failing_after(room));
        const Result<Client> made = Client::create(directory.path(), small_wallet());
        if (made) break;
        ASSERT_THAT(error_of(made), HasSubstr("the disk is full"));
        EXPECT_EQ(code_of(Client::open(directory.path())), ErrorCode::not_found);
    }
    EXPECT_EQ(code_of(Client::create(directory.path(), small_wallet())), ErrorCode::already_exists);
    EXPECT_EQ(fs::status(directory.path() / "wallet.sqlite").permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Wallet, AFullDiskDuringARepairLeavesItToBeRepairedLater) {
    EXPECT_EQ(must(client.reserve_address()).index, 0U);
    fs::resize_file(file(), fs::file_size(file()) - 1);
    for (const std::int64_t pages : {0, 5, 25}) {
        const WriteHook hook([room = pages * 4096](std::size_t size) mutable {
            room -= static_cast<std::int64_t>(size);
            return room < 0 ? ENOSPC : 0;
        });
        EXPECT_THAT(error_of(client.rescan()), HasSubstr("the disk is full"));
    }
    must(client.rescan());
    EXPECT_EQ(must(client.next_address()).index, 1U);
}

TEST_F(Wallet, ASecondClientMayDoAllButSync) {
    must(client.start(from(server, true)));
    await<Synced>(client);
    Client second = must(Client::open(directory.path()));
    EXPECT_EQ(code_of(second.sync(from(server))), ErrorCode::busy);
    EXPECT_EQ(code_of(second.rescan()), ErrorCode::busy);
    EXPECT_EQ(code_of(second.watch({{descriptor(1)}})), ErrorCode::busy);
    EXPECT_EQ(holdings_of(second), holdings_on(server.chain()));
    EXPECT_EQ(must(second.reserve_address()).index, 10U);
    client.stop();
    must(second.sync(from(server)));
}

/// Runs `meanwhile` again and again while three clients reserve addresses, each of which must be new.
void reserve_during(const fs::path& path, const std::function<void()>& meanwhile) {
    const auto reserve = [&] {
        Client client = must(Client::open(path));
        std::vector<std::uint32_t> indexes;
        while (indexes.size() < 30) {
            const Result<ReceiveAddress> address = client.reserve_address();
            if (code_of(address) != ErrorCode::damaged) indexes.push_back(must(address).index);
        }
        return indexes;
    };
    std::vector<std::future<std::vector<std::uint32_t>>> reservers(3);
    for (auto& reserver : reservers) reserver = std::async(std::launch::async, reserve);
    std::set<std::uint32_t> given;
    for (auto& reserver : reservers) {
        while (reserver.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready) meanwhile();
        for (const std::uint32_t index : reserver.get()) EXPECT_TRUE(given.insert(index).second) << index;
    }
    EXPECT_GT(must(must(Client::open(path)).next_address()).index, *given.rbegin());
}

TEST_F(Wallet, NoAddressIsGivenTwiceDuringASync) {
    must(client.start(from(server, true)));
    reserve_during(directory.path(), [&] {
        server.update([](Chain& chain) { add_payments(chain, 1); });
        must(client.balance());
    });
    await_height(client, server.chain().height());
    client.stop();
    expect_unharmed();
}

TEST_F(Wallet, NoAddressIsGivenTwiceDuringRepairs) {
    const store::WalletDirectory wallet(directory.path());
    reserve_during(directory.path(), [&] { must(wallet.repair(regtest())); });
    expect_unharmed();
}

TEST_F(Wallet, ANewerFormatIsRefusedUntouched) {
    sqlite3* plain = nullptr;
    ASSERT_EQ(sqlite3_open(file().c_str(), &plain), SQLITE_OK);
    EXPECT_EQ(sqlite3_exec(plain, "PRAGMA user_version = 1000", nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(plain);
    const Bytes written = read_file(file());

    const Result<Client> reopened = Client::open(directory.path());
    EXPECT_THAT(error_of(reopened), HasSubstr("use a newer Petal"));
    for (const auto code : {code_of(reopened), code_of(client.balance()), code_of(client.sync(from(server))),
                            code_of(client.rescan()), code_of(client.reserve_address())}) {
        EXPECT_EQ(code, ErrorCode::newer_format);
    }
    EXPECT_EQ(read_file(file()), written);
    EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 2) << "the wallet and its lock";
}

TEST_F(Wallet, ChurnIsNoDamage) {
    const store::WalletDirectory wallet(directory.path());
    store::Store store = wallet.open(store::Access::write);
    std::mt19937 random(1);
    std::set<std::uintmax_t> sizes;
    for (int round = 0; round < 150; ++round) {
        for (auto changes = random() % 30; changes > 0; --changes) {
            const Txid txid = loopback::made_up_outpoint(random() % 60).txid;
            store.erase_unconfirmed(txid);
            if (random() % 2 == 0) continue;
            store.put_unconfirmed(
                {.entry = {txid},
                 .sequence = static_cast<std::int64_t>(random()),
                 .transaction = Bytes(random() % 40'000, static_cast<std::uint8_t>(round))});
        }
        if (round % 5 == 3) {
            store.roll_back();
        } else if (round % 5 == 4) {
            // One write fails, so the same connection undoes half a commit and goes on.
            const WriteHook hook(
                [left = random() % 200](std::size_t) mutable { return left-- == 0 ? EIO : 0; });
            (void)store::guarded([&]() -> Result<void> { return store.commit(), Result<void>{}; });
            store.roll_back();
        } else {
            store.commit();
        }
        ASSERT_NO_THROW(wallet.verify()) << round;
        sizes.insert(fs::file_size(file()));
    }
    EXPECT_GT(sizes.size(), 20U);
    EXPECT_EQ(store.database().query("PRAGMA integrity_check").row().next<std::string>(), "ok");
}

TEST_F(Wallet, OneMorePaymentWritesLittleHoweverLongTheHistory) {
    const auto bytes_for_a_payment = [&] {
        must(client.sync(from(server)));
        server.update([](Chain& chain) { add_payments(chain, 1); });
        std::atomic<std::size_t> written = 0;
        const WriteHook hook([&](std::size_t size) { return written += size, 0; });
        must(client.sync(from(server)));
        return written.load();
    };
    const std::size_t at_first = bytes_for_a_payment();
    server.update([script = own_script(0), seed = std::uint64_t{1'000'000}](Chain& chain) mutable {
        for (int block = 0; block < 50; ++block) {
            std::vector<Transaction> payments;
            while (payments.size() < 100) payments.push_back(loopback::payment(script, 1000, ++seed));
            chain.mine(std::move(payments));
        }
    });
    const std::size_t later = bytes_for_a_payment();
    RecordProperty("bytes", std::to_string(at_first) + " then " + std::to_string(later));
    EXPECT_GT(at_first, 0U);
    EXPECT_LT(later, 2 * at_first);
    EXPECT_GT(fs::file_size(file()), 10 * later);
}

}  // namespace
}  // namespace petal::test
