// Threads, handlers, pausing, stopping, paging and the log.
#include <atomic>
#include <fstream>
#include <future>
#include <mutex>
#include <thread>

#include "base/interruption.hpp"
#include "client/log.hpp"
#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

using namespace std::chrono_literals;

class Lifecycle : public testing::Test {
protected:
    /// Adds entries that only the history knows of, three to a block.
    void invent_history(Height first, Height last) const {
        store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
        for (Height i = first; i <= last; ++i) {
            store.database().run("INSERT INTO history VALUES (?, ?, ?, 0, 1, NULL, 0)", 1000 + i / 3, i % 3,
                                 loopback::made_up_outpoint(i).txid);
        }
        store.commit();
    }

    TempDirectory directory;
    Server server = must(Server::start(paying_chain(12)));
    Client client = must(Client::create(directory.path(), small_wallet()));
};

/// Reads what is queued, and counts the events of one kind.
template <typename Kind>
std::size_t count_queued(Client& client) {
    std::size_t count = 0;
    while (const std::optional<Event> event = client.next_event(0ms))
        count += std::holds_alternative<Kind>(*event) ? 1 : 0;
    return count;
}

TEST_F(Lifecycle, TheSyncRunsOnALentThread) {
    std::set<std::thread::id> workers;
    client.set_log({[&](LogLevel, std::string_view) { workers.insert(std::this_thread::get_id()); }});
    SyncOptions options = from(server);
    options.executor = [](const std::function<void()>& job) { job(); };
    must(client.start(options));
    client.set_log({});
    EXPECT_EQ(workers, std::set{std::this_thread::get_id()});
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    EXPECT_EQ(count_queued<Stopped>(client), 1U);
}

TEST_F(Lifecycle, AJobThatComesLateDoesNothing) {
    std::function<void()> late;
    SyncOptions options = from(server);
    options.executor = [&](std::function<void()> job) { late = std::move(job); };
    must(client.start(options));
    client.stop();
    EXPECT_EQ(count_queued<Stopped>(client), 1U);
    const std::function<void()> first = late;

    must(client.start(options));
    first();
    client = must(Client::open(directory.path()));
    late();
    EXPECT_EQ(must(client.status()).header_height, 0);
    must(client.sync(from(server)));
}

TEST_F(Lifecycle, ABlockedHandlerNeitherHoldsUpStoppingNorLosesEvents) {
    std::promise<void> release;
    std::promise<void> ended;
    std::size_t told = 0;
    client.set_event_handler([&, released = release.get_future().share()](const Event& event) {
        released.wait();
        told += std::holds_alternative<TransactionChanged>(event) ? 1 : 0;
        if (std::holds_alternative<Stopped>(event)) ended.set_value();
    });
    must(client.start(from(server, true)));
    while (!must(client.balance()).complete) std::this_thread::sleep_for(5ms);
    client.stop();
    EXPECT_FALSE(client.next_event(0ms));
    release.set_value();
    ended.get_future().wait();
    client.set_event_handler({});
    EXPECT_EQ(told, holdings_on(server.chain()).history.size());
}

TEST_F(Lifecycle, AHandlerMayCallAnythingAndDestroyTheClient) {
    for (const bool by_sync : {false, true}) {
        auto own = std::make_unique<Client>(must(Client::open(directory.path())));
        const auto done = std::make_shared<std::promise<void>>();
        std::promise<void> started;
        const auto handler = [&, done](const Event& event) {
            if (!std::holds_alternative<Synced>(event)) return;
            if (!by_sync) started.get_future().wait();
            EXPECT_EQ(code_of(own->rescan()), std::nullopt);
            own->suspend();
            EXPECT_EQ(code_of(own->watch({{descriptor(1)}})), std::nullopt);
            EXPECT_EQ(code_of(own->resume()), std::nullopt);
            own->stop();
            if (!by_sync) {
                EXPECT_EQ(code_of(own->sync(from(server))), std::nullopt);
            }
            EXPECT_EQ(code_of(own->start(from(server, true))), std::nullopt);
            own.reset();
            done->set_value();
        };
        if (by_sync) {
            must(own->sync(from(server, true), handler));
        } else {
            own->set_event_handler(handler);
            must(own->start(from(server, true)));
            started.set_value();
        }
        done->get_future().wait();
        must(client.sync(from(server)));
        EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    }
}

TEST_F(Lifecycle, SuspendingHoldsNothingAndResumingCarriesOn) {
    const auto descriptors = [] {
        return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    };
    const auto idle = descriptors();
    must(client.start(from(server, true)));
    await<Synced>(client);
    client.suspend();
    // The node closes its end in its own time.
    while (descriptors() > idle) std::this_thread::sleep_for(1ms);
    EXPECT_THAT(error_of(client.start(from(server))), HasSubstr("suspended"));

    Client other = must(Client::open(directory.path()));
    must(other.start(from(server, true)));
    EXPECT_EQ(code_of(client.resume()), ErrorCode::busy);
    other.stop();

    server.update([](Chain& chain) { add_payments(chain, 4); });
    must(client.resume());
    await_height(client, server.chain().height());
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
    client.suspend();
    client.stop();
    EXPECT_EQ(count_queued<Stopped>(client), 1U);
}

TEST_F(Lifecycle, ChangesTakeEffectInARunningSync) {
    server.update([](Chain& chain) { add_payments(chain, 7, 1); });
    std::set<Bytes> both = own_scripts();
    both.merge(own_scripts(100, 1));
    const Holdings expected = holdings_on(server.chain(), both);
    must(client.start(from(server, true)));
    await<Synced>(client);

    must(client.watch({{descriptor(1)}}));
    EXPECT_TRUE(must(client.set_privacy({1e-6, 100})).changed);
    EXPECT_EQ(code_of(client.rescan(-1)), ErrorCode::invalid_argument);
    must(client.rescan());
    await<Synced>(client, [&](const Synced&) { return must(client.balance()).complete; });
    EXPECT_EQ(holdings_of(client), expected);
}

TEST_F(Lifecycle, CallsFromManyThreadsEndEachRunOnce) {
    std::atomic<std::size_t> runs = 0;
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
        threads.emplace_back([&, thread] {
            for (int step = thread; step < 120; ++step) {
                if (step % 5 == 0) runs += client.start(from(server, true)) ? 1 : 0;
                if (step % 5 == 1) client.suspend();
                if (step % 5 == 2) {
                    EXPECT_EQ(error_of(client.rescan()), "no error");
                }
                if (step % 5 == 3) {
                    EXPECT_EQ(error_of(client.resume()), "no error");
                }
                if (step % 15 == 4) client.stop();
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
    client.stop();
    EXPECT_EQ(count_queued<Stopped>(client), runs);
    must(client.sync(from(server)));
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
}

TEST_F(Lifecycle, StoppingWaitsForNoOtherHolderOfTheFile) {
    const auto expect_stops = [&] {
        must(client.start(from(server, true)));
        std::this_thread::sleep_for(50ms);
        client.stop();
        EXPECT_FALSE(await<Stopped>(client).error);
    };
    {
        os::FileLock turnstile = must(os::FileLock::open(directory.path()));
        turnstile.lock();
        expect_stops();
    }
    store::Database other(directory.path() / "wallet.sqlite");
    other.run("BEGIN EXCLUSIVE");
    expect_stops();
}

TEST_F(Lifecycle, TheCheckAndTheRepairCanBeCutShort) {
    must(client.sync(from(server)));
    const store::WalletDirectory files(directory.path());
    const store::WalletDefinition definition = [&] {
        store::Store old = files.open(store::Access::read);
        return store::WalletDefinition{old.network(), old.settings(), old.origin(),
                                       must(keys::parse_watch_list(small_wallet().watch, regtest())),
                                       wallet::WatchSet::Remains{old.recipe(), old.all_keychains()}};
    }();
    {
        const std::atomic<bool> requested = true;
        const Interruption interruption(requested);
        EXPECT_THROW(files.verify(), Interrupted);
        EXPECT_THROW((void)store::WalletDirectory(directory.path()).open(store::Access::read), Interrupted);
        EXPECT_EQ(code_of(files.repair(regtest())), ErrorCode::busy);

        // Deriving the scripts again is the long part of a repair.
        store::Store fresh(store::Database::in_memory(), store::Access::write);
        EXPECT_THROW((void)store::build(fresh, definition), Interrupted);
    }
    EXPECT_EQ(holdings_of(client), holdings_on(server.chain()));
}

TEST_F(Lifecycle, PagesGiveTheHistoryNewestFirstWhileItGrows) {
    server.update([](Chain& chain) {
        for (std::uint32_t i = 0; i < 4; ++i)
            chain.mempool().add(loopback::payment(own_script(i), 900, 500 + i));
    });
    must(client.start(from(server, true)));
    while (must(client.balance()).pending < 3600 || !must(client.balance()).complete)
        std::this_thread::sleep_for(5ms);
    client.stop();
    invent_history(0, 10);

    const auto pages = [&](std::size_t limit, const std::function<void(const HistoryPage&)>& between) {
        std::vector<HistoryEntry> all;
        HistoryPage page;
        do {
            page = must(client.history_page(limit, page.next));
            EXPECT_TRUE(page.entries.size() == limit || (page.next.empty() && !page.entries.empty()));
            all.insert(all.begin(), page.entries.rbegin(), page.entries.rend());
            between(page);
        } while (!page.next.empty());
        return all;
    };
    const std::vector<HistoryEntry> history = must(client.history());
    for (const std::size_t limit : {1UL, 2UL, 4UL, 5UL, history.size(), SIZE_MAX})
        EXPECT_EQ(pages(limit, [](const HistoryPage&) {}), history) << limit;
    Height next = 100;
    EXPECT_EQ(pages(5, [&](const HistoryPage&) { invent_history(next, next), ++next; }), history);

    EXPECT_EQ(code_of(client.history_page(0)), ErrorCode::invalid_argument);
    for (const char* cursor : {"zz", "00"})
        EXPECT_EQ(code_of(client.history_page(1, cursor)), ErrorCode::invalid_argument);
}

TEST_F(Lifecycle, APageReadsNoMoreOfALargeWallet) {
    const auto bytes_read = [] {
        std::string label;
        std::uint64_t count = 0;
        std::ifstream("/proc/self/io") >> label >> count;
        return count;
    };
    if (bytes_read() == 0) GTEST_SKIP() << "this kernel does not count reads";
    const auto cost_of_a_middle_page = [&](std::size_t entries) {
        const std::string cursor = must(client.history_page(entries / 2)).next;
        const std::uint64_t before = bytes_read();
        EXPECT_EQ(must(client.history_page(20, cursor)).entries.size(), 20U);
        return bytes_read() - before;
    };
    invent_history(0, 199);
    const std::uint64_t small = cost_of_a_middle_page(200);
    invent_history(200, 49'999);
    EXPECT_LT(cost_of_a_middle_page(50'000), 2 * small);
}

TEST_F(Lifecycle, TheLogHoldsNothingOfTheWalletsUnlessAsked) {
    const std::string address = must(client.next_address()).address;
    const std::string txid = holdings_on(server.chain()).history.begin()->first.hex();
    // A peer can put anything in its name, and so into a line.
    const auto echo = [&](wire::Message message) {
        if (auto* version = std::get_if<wire::Version>(&message))
            version->user_agent = address + "/" + account_key;
        return loopback::Messages{std::move(message)};
    };
    const Server telling = must(Server::start(server.chain(), {.rewrite = echo}));
    int wallets = 0;
    const auto log_of = [&](LogLevel level, bool sensitive) {
        std::string log;
        Client fresh = must(Client::create(directory.path() / std::to_string(++wallets), small_wallet()));
        const auto sink = [&](LogLevel its, std::string_view line) {
            log.append(to_string(its)).append(": ").append(line).append("\n");
        };
        fresh.set_log({sink, level, sensitive});
        must(fresh.sync(from(telling)));
        return log;
    };
    const auto secrets = {HasSubstr(address), HasSubstr(txid), HasSubstr(account_key), HasSubstr("satoshis")};
    EXPECT_THAT(log_of(LogLevel::debug, true), testing::AllOfArray(secrets));
    EXPECT_THAT(log_of(LogLevel::debug, false),
                testing::AllOf(HasSubstr("debug: "), HasSubstr("info: a transaction is confirmed"),
                               testing::Not(testing::AnyOfArray(secrets))));
    EXPECT_EQ(log_of(LogLevel::warning, false), "");
    EXPECT_EQ(client::redact("to 1111111111111111111114oLvT2, at block 7"), "to [hidden], at block 7");
}

}  // namespace
}  // namespace petal::test
