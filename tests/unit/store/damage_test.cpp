// Whatever happens to the files, a query is right or refused, and a sync repairs or says why it cannot.
#include <algorithm>
#include <random>

#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"
#include "unit/store/disk.hpp"

namespace petal::test {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t page = store::page_size;
constexpr std::uint32_t reserved = 40;

struct Files {
    Bytes database;
    Bytes journal;
};

/// A wallet that has been synced twice, with its files as they were at each write of the second sync.
class Damage : public testing::Test {
protected:
    void SetUp() override {
        Client client = must(Client::create(path(), small_wallet()));
        while (must(client.reserve_address()).index + 1 < reserved) {
        }
        must(client.sync(from(server)));
        older = files();
        before = holdings_of(client);

        // A reorg frees pages and takes new ones.
        server.update([](Chain& chain) {
            chain.rewind(20);
            chain.mine_empty(300);
            add_payments(chain, 25);
        });
        {
            const WriteHook hook([&](std::size_t) {
                if (Files now = files(); !now.journal.empty() && now.database != older.database)
                    crashes.push_back(std::move(now));
                return 0;
            });
            must(client.sync(from(server)));
        }
        newer = files();
        after = holdings_on(server.chain());
        ASSERT_EQ(holdings_of(client), after);
        ASSERT_NE(before, after);
        ASSERT_GT(crashes.size(), 10U);
    }

    [[nodiscard]] fs::path path() const { return directory.path(); }
    [[nodiscard]] fs::path file() const { return path() / "wallet.sqlite"; }
    [[nodiscard]] fs::path journal() const { return path() / "wallet.sqlite-journal"; }

    [[nodiscard]] Files files() const {
        return {read_file(file()), fs::exists(journal()) ? read_file(journal()) : Bytes{}};
    }

    void put(const Files& contents) const {
        write_file(file(), contents.database);
        fs::remove(journal());
        if (!contents.journal.empty()) write_file(journal(), contents.journal);
    }

    /// The figures must be those of the height that the wallet says it has scanned.
    void expect_right_or_refused(const Client& client) const {
        const Result<Status> status = client.status();
        const Result<Balance> balance = client.balance();
        const Result<std::vector<Coin>> coins = client.coins();
        const Result<std::vector<HistoryEntry>> history = client.history();
        for (const auto code : {code_of(status), code_of(balance), code_of(coins), code_of(history)})
            EXPECT_EQ(code.value_or(ErrorCode::damaged), ErrorCode::damaged);
        if (status && !status->complete) return;
        const Holdings& expected = status && status->header_hash != server.chain().tip() ? before : after;
        if (balance) {
            EXPECT_EQ(balance->confirmed, expected.balance());
        }
        if (coins) {
            EXPECT_EQ(holdings_in(*coins, {}).coins, expected.coins);
        }
        if (history) {
            EXPECT_EQ(holdings_in({}, *history).history, expected.history);
        }
    }

    enum class Outcome { whole, repaired, refused };

    Outcome survive(const Files& contents) {
        put(contents);
        Result<Client> client = Client::open(path());
        if (client) expect_right_or_refused(*client);
        bool warned = false;
        const Result<Status> synced = client.and_then([&](Client& opened) {
            return opened.sync(from(server),
                               [&](const Event& event) { warned |= std::holds_alternative<Warning>(event); });
        });
        if (!synced) {
            EXPECT_EQ(code_of(synced), ErrorCode::damaged) << error_of(synced);
            EXPECT_THAT(error_of(synced), HasSubstr("make a new wallet from the same descriptors"));
            return Outcome::refused;
        }
        EXPECT_TRUE(synced->complete);
        EXPECT_EQ(holdings_of(*client), after);
        EXPECT_EQ(must(client->next_address()).index, reserved);
        return warned ? Outcome::repaired : Outcome::whole;
    }

    TempDirectory directory;
    Server server = must(Server::start(paying_chain(30)));
    Files older;
    Files newer;
    std::vector<Files> crashes;
    Holdings before;
    Holdings after;
    std::mt19937 random{1};
};

TEST_F(Damage, ALostTailIsRepairedUnlessItReachesTheDescriptors) {
    constexpr std::size_t vital = 34 * page;
    ASSERT_GT(newer.database.size(), vital + 10 * page);
    for (std::size_t kept = 0; kept < newer.database.size() - page; kept += kept % 3 == 0 ? 2 * page : 7001) {
        SCOPED_TRACE(kept);
        Files cut = newer;
        cut.database.resize(kept);
        Files zeroed = cut;
        zeroed.database.resize(newer.database.size());
        for (const Outcome fate : {survive(cut), survive(zeroed)})
            EXPECT_TRUE(fate == Outcome::repaired || (fate == Outcome::refused && kept < vital));
    }
}

TEST_F(Damage, AFlippedBitInAnyPageIsNoticed) {
    int refused = 0;
    for (std::size_t start = 0; start < newer.database.size(); start += page) {
        Files flipped = newer;
        const std::size_t at = start + 100 + random() % (page - 108);
        SCOPED_TRACE(at);
        flipped.database[at] ^= static_cast<std::uint8_t>(1 << random() % 8);
        const Outcome fate = survive(flipped);
        EXPECT_NE(fate, Outcome::whole);
        refused += fate == Outcome::refused ? 1 : 0;
    }
    // The schema, the settings, the birthday and the descriptors.
    EXPECT_LE(refused, 7);
}

TEST_F(Damage, AFlippedBitInTheFilesHeaderIsRefused) {
    for (std::size_t bit = 0; bit < 800; ++bit) {
        Files flipped = newer;
        flipped.database[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
        put(flipped);
        const bool in_version = bit / 8 >= 60 && bit / 8 < 64;
        const auto code = code_of(Client::open(path()).and_then([](const Client& c) { return c.balance(); }));
        EXPECT_TRUE(code == ErrorCode::damaged || (in_version && code == ErrorCode::newer_format)) << bit;
    }
}

TEST_F(Damage, SwappedPagesAreNoticed) {
    const std::size_t pages = newer.database.size() / page;
    for (int i = 0; i < 20; ++i) {
        const std::size_t first = random() % pages;
        const std::size_t second = (first + 1 + random() % (pages - 1)) % pages;
        SCOPED_TRACE(testing::Message() << first << " and " << second);
        Files swapped = newer;
        std::uint8_t* const bytes = swapped.database.data();
        std::swap_ranges(bytes + first * page, bytes + (first + 1) * page, bytes + second * page);
        EXPECT_NE(survive(swapped), Outcome::whole);
    }
}

TEST_F(Damage, APageFromAnEarlierCommitIsNoticed) {
    for (std::size_t start = 0; start < std::min(older.database.size(), newer.database.size());
         start += page) {
        SCOPED_TRACE(start / page);
        Files stale = newer;
        std::copy_n(&older.database[start], page, &stale.database[start]);
        if (stale.database != newer.database) {
            EXPECT_NE(survive(stale), Outcome::whole);
        }
    }
}

TEST_F(Damage, ACrashAtAnyWriteIsNoDamage) {
    for (const Files& crash : crashes) EXPECT_EQ(survive(crash), Outcome::whole);
}

TEST_F(Damage, HalfACommitIsNoticedWhenItsJournalIsLostOrDamaged) {
    std::map<Outcome, int> fates;
    for (std::size_t i = 0; i < crashes.size(); i += 2) {
        SCOPED_TRACE(i);
        const auto& [database, whole] = crashes[i];
        Bytes flipped = whole;
        flipped[random() % whole.size()] ^= 0x10;
        ++fates[survive({database, {}})];
        ++fates[survive({database, flipped})];
        ++fates[survive({database, Bytes(whole.begin(), whole.begin() + random() % std::ssize(whole))})];
    }
    EXPECT_GT(fates[Outcome::repaired], 20);
    EXPECT_LT(fates[Outcome::refused], fates[Outcome::repaired] / 5);
}

TEST_F(Damage, AJournalWithAFalseHeaderOrPageNumberGivesNoWrongResult) {
    constexpr std::size_t first_record = 512;
    constexpr std::size_t record = 4 + page + 4;
    for (const std::size_t at : {std::size_t{0}, 11UL, 15UL, 16UL, 18UL, 19UL, 22UL, 26UL, first_record + 3,
                                 first_record + record + 3, first_record + 2 * record + 3}) {
        for (const int bit : {0, 2, 4}) {
            SCOPED_TRACE(testing::Message() << at << ", bit " << bit);
            Files crash = crashes[crashes.size() / 2];
            crash.journal[at] ^= static_cast<std::uint8_t>(1 << bit);
            survive(crash);
        }
    }
}

TEST_F(Damage, AnOlderFilePutBackCatchesUp) {
    EXPECT_EQ(survive(older), Outcome::whole);
    // Beside the journal of a crash that it had no part in.
    EXPECT_NE(survive({older.database, crashes.back().journal}), Outcome::refused);
    survive({newer.database, crashes.back().journal});
}

TEST_F(Damage, HeadersThatPassTheirChecksumsButMakeNoSenseAreRepaired) {
    {
        store::Store store = store::WalletDirectory(path()).open(store::Access::write);
        store.write_page(0, {});
        store.commit();
    }
    EXPECT_EQ(survive(files()), Outcome::repaired);
}

TEST_F(Damage, ARescanRepairsWithoutAPeerAndKeepsTheOldFile) {
    const auto filter = [&] {
        return store::WalletDirectory(path()).open(store::Access::read).filter().base.filter;
    };
    const BloomFilter seen_by_peers = filter();
    Files cut = newer;
    cut.database.resize(cut.database.size() - page);
    put(cut);
    Client client = must(Client::open(path()));
    EXPECT_THAT(error_of(client.balance()), HasSubstr("a sync or a rescan repairs it"));
    must(client.rescan());
    EXPECT_EQ(must(client.balance()), Balance{});
    EXPECT_EQ(filter(), seen_by_peers);
    EXPECT_EQ(must(client.reserve_address()).index, reserved);
    EXPECT_EQ(read_file(path() / "wallet.sqlite.damaged"), cut.database);
}

}  // namespace
}  // namespace petal::test
