// What each `MempoolSource` asks of peers, and what `MempoolSync` then fetches and expires.
#include "mempool/filtered_source.hpp"
#include "mempool/mempool_sync.hpp"
#include "mempool/unfiltered_source.hpp"
#include "unit/p2p/far_end.hpp"
#include "unit/wallet/in_memory.hpp"

namespace petal::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

/// Stands for a Bloom scan with one peer.
struct FakeFilters : scan::LoadedFilters {
    [[nodiscard]] std::uint64_t listening(const p2p::Peer&) const override { return filter; }
    [[nodiscard]] bool hears_all(Instant) const override { return filter != 0 && complete; }
    void on_relayed(const p2p::Peer&, const Transaction& tx) override { relayed.push_back(tx.txid()); }
    void add(const std::vector<OutPoint>& outpoints) override {
        added.insert(added.end(), outpoints.begin(), outpoints.end());
    }

    std::uint64_t filter = 1;
    bool complete = true;
    std::vector<Txid> relayed;
    std::vector<OutPoint> added;
};

/// The node holds no filter, so it announces all that it has.
class MempoolSources : public testing::Test {
protected:
    void start(std::unique_ptr<mempool::MempoolSource> source) {
        mempool::MempoolSources sources;
        if (source) sources.push_back(std::move(source));
        sync.emplace(wallet.pool, reports, std::move(sources), false);
        sync->add(link.peer);
    }
    void start_filtered() { start(std::make_unique<mempool::FilteredSource>(wallet.pool, filters)); }

    void exchange() {
        Messages answers;
        do {
            for (const wire::Message& answer : answers) sync->on_message(link.peer, answer, now);
            sync->advance(now, scanned);
            answers = link.answers();
        } while (!answers.empty());
    }

    void run_for(Duration time) {
        for (const Instant end = now.steady + time; now.steady < end; now = now + 5s) exchange();
    }

    void announce(const Transaction& tx) {
        sync->on_message(link.peer, wire::Inv{{{wire::InvType::tx, tx.txid().bytes}}}, now);
    }

    [[nodiscard]] std::size_t times_asked() const { return link.node.received<wire::Mempool>().size(); }
    [[nodiscard]] bool holds(const Transaction& tx) const { return wallet.pool.find(tx.txid()).has_value(); }

    const Transaction payment = loopback::payment(own_script(0), 5'000, 1);
    Chain chain{regtest()};
    InMemory wallet;
    ReadyPeer link{1, chain};
    FakeFilters filters;
    scan::Reports reports;
    std::optional<mempool::MempoolSync> sync;
    Now now = test_start;
    bool scanned = true;
};

TEST_F(MempoolSources, FilteredAsksOnlyOnceAFilterIsLoadedAndTheScanIsAtTheTip) {
    start_filtered();
    filters.filter = 0;
    announce(payment);
    run_for(1min);
    filters.filter = 1;
    scanned = false;
    run_for(1min);
    EXPECT_EQ(times_asked(), 0);
    EXPECT_THAT(link.node.received<wire::GetData>(), IsEmpty());

    scanned = true;
    run_for(9min);
    EXPECT_EQ(times_asked(), 1);
    run_for(2min);
    EXPECT_EQ(times_asked(), 2);
}

TEST_F(MempoolSources, FilteredAsksAgainUnderANewFilterButNotWhileTheLastAnswerIsBeingFetched) {
    mempool::FilteredSource source(wallet.pool, filters);
    const auto asks = [&](bool digested) { return source.poll(link.peer, digested); };
    EXPECT_TRUE(source.can_ask_again(link.peer));
    EXPECT_TRUE(asks(false));
    EXPECT_FALSE(asks(true));
    filters.filter = 2;
    EXPECT_FALSE(asks(false));
    EXPECT_TRUE(asks(true));
    source.ask_again(link.peer);
    EXPECT_TRUE(asks(false));
    source.remove(link.peer.id());
    EXPECT_FALSE(source.listens_to(link.peer));
}

TEST_F(MempoolSources, AllThatIsAnnouncedIsFetchedWhetherOrNotItIsOurs) {
    const Transaction strangers = loopback::payment(loopback::stranger_script(2), 5'000, 2);
    for (const Transaction& tx : {payment, strangers}) chain.mempool().add(tx);
    start_filtered();
    exchange();
    EXPECT_THAT(filters.relayed, testing::UnorderedElementsAre(payment.txid(), strangers.txid()));
    EXPECT_TRUE(holds(payment));
    EXPECT_FALSE(holds(strangers));
    EXPECT_THAT(filters.added, ElementsAre(payment.inputs().at(0).previous));
}

TEST_F(MempoolSources, ATransactionThatWasNotAskedForIsIgnored) {
    start_filtered();
    exchange();
    sync->on_message(link.peer, wire::Tx{payment}, now);
    EXPECT_FALSE(holds(payment));
    EXPECT_THAT(filters.relayed, IsEmpty());
}

TEST_F(MempoolSources, WhereAPeerCanBeAskedAgainSilenceExpiresATransactionAndAgeDoesNot) {
    chain.mempool().add(payment);
    start_filtered();
    run_for(25min);
    sync->on_synced(now + 48h);
    EXPECT_TRUE(holds(payment));

    chain.mempool() = {};
    filters.complete = false;
    run_for(25min);
    EXPECT_TRUE(holds(payment)) << "a filter that lacks coins may not match it";

    filters.complete = true;
    const std::size_t asked_before = times_asked();
    run_for(2min);
    EXPECT_FALSE(holds(payment));
    EXPECT_EQ(times_asked(), asked_before + 2);
}

TEST_F(MempoolSources, WhereNoneCanBeAskedNothingIsSentAndOnlyAgeExpiresATransaction) {
    wallet.pool.add(payment, 1, now.wall);
    start(nullptr);
    announce(loopback::payment(own_script(1), 5'000, 2));
    run_for(1h);
    EXPECT_EQ(times_asked(), 0);
    EXPECT_THAT(link.node.received<wire::GetData>(), IsEmpty());
    EXPECT_EQ(sync->next_deadline(), never);

    sync->on_synced(test_start + 14 * 24h);
    EXPECT_TRUE(holds(payment));
    sync->on_synced(test_start + 14 * 24h + 1s);
    EXPECT_FALSE(holds(payment));
}

TEST_F(MempoolSources, FilteredTakesOnlyAPeerThatMayHoldAFilterAndServesOne) {
    mempool::FilteredSource source(wallet.pool, filters);
    ReadyPeer stranger(2, chain, {}, p2p::Trust::discovered);
    ReadyPeer plain(3, chain, {.services = wire::service::network});
    EXPECT_TRUE(source.add(link.peer));
    EXPECT_FALSE(source.add(stranger.peer));
    EXPECT_FALSE(source.add(plain.peer));
}

TEST_F(MempoolSources, UnfilteredFetchesWhatThePoolHoldsTooAndKeepsNoDecoy) {
    const Transaction decoy = loopback::payment(key_hash_script(0), 5'000, 2);
    wallet.pool.add(payment, 1, now.wall);
    start(std::make_unique<mempool::UnfilteredSource>(wallet.pool, false));
    for (int round = 0; round < 2; ++round) {
        for (const Transaction& tx : {payment, decoy}) {
            chain.mempool().add(tx);
            announce(tx);
        }
        run_for(1min);
        EXPECT_EQ(reports.totals.relayed_transactions, 2);
    }
    run_for(1h);
    EXPECT_EQ(times_asked(), 0);
    EXPECT_TRUE(holds(payment));
    EXPECT_FALSE(holds(decoy));
}

TEST(RecentTransactions, AreForgottenByNumberAndByAge) {
    using mempool::RecentTransactions;
    const auto numbered = [](std::uint64_t number) { return loopback::payment({0x51}, 1, number); };
    RecentTransactions recent;
    const Instant start = test_start.steady;
    const std::uint64_t count = 2 * RecentTransactions::generation_size + 10;
    for (std::uint64_t number = 0; number < count; ++number) recent.add(numbered(number), start);
    EXPECT_FALSE(recent.contains(numbered(0).txid(), start));
    EXPECT_TRUE(recent.contains(numbered(count / 2).txid(), start));
    EXPECT_EQ(recent.find(numbered(count / 2).txid()), nullptr);
    EXPECT_NE(recent.find(numbered(count - 1).txid()), nullptr);
    EXPECT_TRUE(recent.contains(numbered(count - 1).txid(), start + RecentTransactions::generation_age));
    EXPECT_FALSE(recent.contains(numbered(count - 1).txid(), start + 2 * RecentTransactions::generation_age));
}

}  // namespace
}  // namespace petal::test
