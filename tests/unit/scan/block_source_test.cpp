// The rules that every `BlockSource` keeps, under a real `Scanner` and with no engine.
#include <list>

#include "scan/blocks/whole_block_source.hpp"
#include "scan/bloom/bloom_source.hpp"
#include "scan/compact/compact_source.hpp"
#include "scan/scanner.hpp"
#include "unit/p2p/far_end.hpp"
#include "unit/wallet/in_memory.hpp"

namespace petal::test {
namespace {

using namespace std::chrono_literals;
using Served = scan::Scanner::Served;
using testing::Contains;
using testing::Each;
using testing::Ne;

template <typename Source>
class BlockSources : public testing::Test {
protected:
    ReadyPeer& add_peer(std::function<bool(const Transaction&)> omit = {}) {
        const std::uint64_t services = wire::service::network | Source::services;
        ReadyPeer& added =
            peers.emplace_back(static_cast<std::uint16_t>(peers.size() + 1), chain,
                               loopback::Session::Options{.services = services, .omit = std::move(omit)});
        headers.add(added.peer, now);
        scanner.add(added.peer);
        take_headers(added);
        return added;
    }

    void take_headers(ReadyPeer& from) {
        for (Messages answers = from.answers(); !answers.empty(); answers = from.answers()) {
            for (const wire::Message& answer : answers) headers.on_message(from.peer, answer, now);
        }
    }

    /// The first turn only checks the watched range.
    void advance() {
        do {
            must(scanner.advance(now, true));
        } while (scanner.growing());
    }

    std::vector<Served> deliver(ReadyPeer& from, Messages answers) {
        std::vector<Served> served;
        for (wire::Message& answer : answers) {
            if (from.peer.ready()) served.push_back(scanner.on_message(from.peer, answer, now));
        }
        return served;
    }

    /// Until no peer has anything to say. `meddle` may change each peer's answers.
    void run(const std::function<void(Messages&)>& meddle = {}) {
        for (int quiet_turns = 0; quiet_turns < 2; ++quiet_turns) {
            now = now + 1s;
            advance();
            for (ReadyPeer& from : peers) {
                Messages answers = from.answers();
                if (!answers.empty()) quiet_turns = 0;
                if (meddle) meddle(answers);
                deliver(from, std::move(answers));
            }
        }
    }

    /// Each source's answers about one block start with a message of one of these kinds.
    [[nodiscard]] static bool starts_block(const wire::Message& message) {
        return std::holds_alternative<MerkleBlock>(message) ||
               std::holds_alternative<wire::CFilter>(message) || std::holds_alternative<Block>(message);
    }

    Chain chain = paying_chain(6);
    InMemory wallet;
    scan::ScanState state = wallet.store.scan_state();
    chain::HeaderChain header_chain{wallet.network, state.anchor, wallet.store};
    scan::Reports reports;
    scan::ScanContext context{wallet.network, wallet.store, header_chain, wallet.watch_set,
                              wallet.ledger,  wallet.pool,  state,        reports};
    scan::Scanner scanner{context, std::make_unique<Source>(context)};
    p2p::HeaderSync headers{header_chain, scanner};
    std::list<ReadyPeer> peers;
    Now now = test_start;
};

template <typename Source>
using FilterSources = BlockSources<Source>;

struct SourceNames {
    template <typename Source>
    static std::string GetName(int) {
        return std::is_same_v<Source, scan::BloomSource>     ? "bloom"
               : std::is_same_v<Source, scan::CompactSource> ? "compact"
                                                             : "blocks";
    }
};
using AllSources = testing::Types<scan::BloomSource, scan::CompactSource, scan::WholeBlockSource>;
using SourcesThatCanHide = testing::Types<scan::BloomSource, scan::CompactSource>;
TYPED_TEST_SUITE(BlockSources, AllSources, SourceNames);
TYPED_TEST_SUITE(FilterSources, SourcesThatCanHide, SourceNames);

TYPED_TEST(BlockSources, NeedOnlyTheServicesThatTheyRequire) {
    const p2p::Requirements required = this->scanner.source().requirements();
    EXPECT_EQ(required.services, TypeParam::services);
    EXPECT_TRUE(required.blocks);
    EXPECT_FALSE(required.relay);

    const ReadyPeer& peer = this->add_peer();
    this->run();
    EXPECT_FALSE(peer.node.session.closed());
    EXPECT_TRUE(this->scanner.scanned());
    EXPECT_EQ(this->wallet.holdings(), holdings_on(this->chain));
}

TYPED_TEST(FilterSources, HaveEachBlockAttestedByAsManyPeersAsTheySay) {
    ASSERT_EQ(this->scanner.source().attesters(), 2);
    this->add_peer();
    this->run();
    EXPECT_FALSE(this->state.cross_checked());
    EXPECT_FALSE(this->scanner.has_work(this->now.steady));

    this->add_peer();
    EXPECT_TRUE(this->scanner.has_work(this->now.steady));
    this->run();
    EXPECT_TRUE(this->state.cross_checked());

    const ReadyPeer& third = this->add_peer();
    this->run();
    EXPECT_EQ(third.node.received<wire::GetData>().size() + third.node.received<wire::GetCFHeaders>().size(),
              0);
}

TYPED_TEST(BlockSources, AttestNoBlockWhoseTransactionsHaveNotArrived) {
    this->chain = Chain(regtest());
    this->chain.mine_empty(3);
    add_payments(this->chain, 2);
    const ReadyPeer& peer = this->add_peer();
    this->run([](Messages& answers) {
        std::erase_if(answers, [](const wire::Message& answer) {
            const auto* block = std::get_if<Block>(&answer);
            return std::holds_alternative<wire::Tx>(answer) ||
                   (block != nullptr && block->transactions.size() > 1);
        });
    });
    EXPECT_EQ(this->state.scanned_height(), 3);
    EXPECT_EQ(this->wallet.holdings(), Holdings{});
    EXPECT_FALSE(peer.peer.ready());
}

TYPED_TEST(BlockSources, YieldNothingFromEarlierRequestsAfterAGap) {
    this->chain = Chain(regtest());
    this->chain.mine_empty(8);
    add_payments(this->chain, 1);
    ReadyPeer& peer = this->add_peer();
    this->advance();
    Messages answers = peer.answers();
    answers.erase(std::find_if(answers.begin(), answers.end(), this->starts_block));
    ASSERT_EQ(std::count_if(answers.begin(), answers.end(), this->starts_block), 8);

    const std::vector<Served> served = this->deliver(peer, std::move(answers));
    EXPECT_THAT(served, Contains(Served::gap));
    EXPECT_THAT(served, Each(Ne(Served::block)));
    EXPECT_EQ(this->state.coverage, scan::Coverage{});

    this->run();
    EXPECT_EQ(this->wallet.holdings(), holdings_on(this->chain));
}

TYPED_TEST(BlockSources, YieldNothingFromEarlierRequestsAfterAReorg) {
    ReadyPeer& peer = this->add_peer();
    this->advance();
    Messages stale = peer.answers();
    ASSERT_EQ(std::count_if(stale.begin(), stale.end(), this->starts_block), this->chain.height());

    this->chain.rewind(2);
    this->chain.mine_empty(10);
    this->headers.refresh(peer.peer, this->now);
    this->take_headers(peer);
    ASSERT_EQ(this->header_chain.tip().hash(), this->chain.tip());
    EXPECT_THAT(this->deliver(peer, std::move(stale)), Each(Ne(Served::block)));
    EXPECT_EQ(this->state.coverage, scan::Coverage{});

    this->run();
    EXPECT_TRUE(this->scanner.scanned());
    EXPECT_EQ(this->wallet.holdings(), holdings_on(this->chain));
    EXPECT_EQ(this->wallet.holdings().history.size(), 2);
}

TYPED_TEST(BlockSources, IgnoreBlocksThatWereNotAskedFor) {
    ReadyPeer& asked = this->add_peer();
    this->advance();
    ReadyPeer& other = this->add_peer();
    EXPECT_THAT(this->deliver(other, asked.answers()), Each(Served::nothing));
    EXPECT_EQ(this->state.coverage, scan::Coverage{});
}

TYPED_TEST(FilterSources, CatchAPeerThatHidesAPaymentWhicheverAnswersFirst) {
    const Txid hidden = this->chain.block_at(5)->transactions.at(1).txid();
    const auto omit = [&](const Transaction& tx) { return tx.txid() == hidden; };
    const ReadyPeer& early_liar = this->add_peer(omit);
    this->run();
    ASSERT_FALSE(this->wallet.holdings().history.contains(hidden));

    const ReadyPeer& honest = this->add_peer();
    this->run();
    EXPECT_EQ(this->wallet.holdings(), holdings_on(this->chain));
    const ReadyPeer& late_liar = this->add_peer(omit);
    this->run();

    EXPECT_TRUE(honest.peer.ready());
    for (const ReadyPeer* liar : {&early_liar, &late_liar})
        EXPECT_EQ(p2p::outcome_of(liar->peer.drop_reason().value().cause), p2p::Outcome::misbehaved);
    EXPECT_FALSE(this->state.cross_checked());
    EXPECT_EQ(this->wallet.holdings(), holdings_on(this->chain));
}

TYPED_TEST(BlockSources, ScanAgainWhenTheWatchedRangeGrows) {
    const std::uint32_t watched = this->wallet.store.script_count();
    this->chain.mine({loopback::payment(own_script(watched + 1), 700, 700)});
    for (std::uint32_t index = 15; index < watched + 15; index += 15)
        this->chain.mine({loopback::payment(own_script(index), 800, 800 + index)});
    this->add_peer();
    this->run();
    EXPECT_GT(this->scanner.pass(), 1);
    EXPECT_EQ(this->wallet.holdings(), holdings_on(this->chain, own_scripts(watched + 15)));
}

using BloomBlocks = BlockSources<scan::BloomSource>;
using CompactBlocks = BlockSources<scan::CompactSource>;

TEST_F(BloomBlocks, LendTheirFilterToRelayOnlyWhileItHoldsEveryCoin) {
    const scan::LoadedFilters& filters = dynamic_cast<const scan::BloomSource&>(scanner.source());
    context.goal.follow = true;
    const ReadyPeer& peer = add_peer();
    EXPECT_EQ(filters.listening(peer.peer), 0);
    run();
    const std::uint64_t first = filters.listening(peer.peer);
    EXPECT_NE(first, 0);
    EXPECT_TRUE(filters.hears_all(now.steady));

    context.void_all_queues();
    EXPECT_EQ(filters.listening(peer.peer), 0);
    EXPECT_FALSE(filters.hears_all(now.steady));
    run();
    EXPECT_THAT(filters.listening(peer.peer), testing::AllOf(Ne(0), Ne(first)));
}

TEST_F(BloomBlocks, ALiarIsCaughtHidingTheSpendOfADecoyThatIsTrimmedOnlyLater) {
    // It pushes the same key hash as a script of the wallet's, so it matches the filter.
    const Transaction decoy = loopback::payment(key_hash_script(0), 5'000, 1);
    const Transaction spend = loopback::spend({{decoy.txid(), 0}}, {{4'000, loopback::stranger_script(1)}});
    chain = Chain(regtest());
    chain.mine({decoy});
    chain.mine({spend});
    chain.mine_empty(2);
    context.goal.follow = true;
    const ReadyPeer& liar = add_peer([&](const Transaction& tx) { return tx.txid() == spend.txid(); });
    run();
    // The wallet has no room for decoys, so the next filter trims the coin.
    context.void_all_queues();
    run();
    const wallet::CoinState coin = wallet.store.find_coin({decoy.txid(), 0}).value();
    ASSERT_EQ(coin.own_value, std::nullopt);
    ASSERT_EQ(coin.spent_by, std::nullopt);
    ASSERT_THAT(coin.dropped_at, testing::Optional(testing::Gt(2)));
    ASSERT_TRUE(liar.peer.ready());

    const ReadyPeer& honest = add_peer();
    run();
    ASSERT_FALSE(liar.peer.ready());
    EXPECT_EQ(liar.peer.drop_reason().value().cause, p2p::DropCause::omitted_spend);
    EXPECT_EQ(liar.peer.drop_reason().value().height, 2);
    EXPECT_TRUE(honest.peer.ready());
    EXPECT_TRUE(scanner.scanned());
    EXPECT_EQ(wallet.holdings(), Holdings{});
}

using WholeBlocks = BlockSources<scan::WholeBlockSource>;

TEST_F(WholeBlocks, NeedOnePeerAndNoPeerCanLeaveAnythingOut) {
    const ReadyPeer& forger = add_peer();
    run([](Messages& answers) {
        for (wire::Message& answer : answers) {
            if (auto* block = std::get_if<Block>(&answer)) block->transactions.pop_back();
        }
    });
    EXPECT_EQ(forger.peer.drop_reason().value().cause, p2p::DropCause::invalid_block);
    EXPECT_EQ(state.coverage, scan::Coverage{});

    add_peer();
    run();
    EXPECT_TRUE(state.cross_checked());
    EXPECT_EQ(wallet.holdings(), holdings_on(chain));
}

TEST_F(WholeBlocks, ThatComeEarlyWaitWithinTheLimitEvenWhenTheyAreSuddenlyLarge) {
    const auto& source = dynamic_cast<const scan::WholeBlockSource&>(scanner.source());
    context.tuning.waiting_block_bytes = 200'000;
    chain = Chain(regtest());
    chain.mine_empty(300);
    for (std::uint64_t i = 0; i < 200; ++i) {
        const Transaction paid = loopback::payment(own_script(0), 1'000, i);
        chain.mine({paid, loopback::payment(Bytes(30'000, 0x6a), 0, 100 + i)});
        chain.mine({loopback::spend({{paid.txid(), 0}}, {{900, loopback::stranger_script(i)}})});
    }
    add_peer();
    add_peer();
    std::size_t most = 0;
    while (!scanner.scanned()) {
        advance();
        for (auto from = peers.rbegin(); from != peers.rend(); ++from) {
            deliver(*from, from->answers());
            most = std::max(most, source.waiting_bytes());
        }
    }
    EXPECT_THAT(most, testing::AllOf(testing::Gt(170'000), testing::Le(200'000)));
    EXPECT_EQ(source.waiting_bytes(), 0);
    EXPECT_EQ(wallet.holdings(), holdings_on(chain));
}

TEST_F(CompactBlocks, FetchEachFilterOnceAndOnlyTheBlocksThatMatch) {
    chain = Chain(regtest());
    const std::uint64_t matching = 8;
    for (std::uint64_t i = 0; i < matching; ++i) {
        chain.mine({loopback::payment(own_script(0), 1'000, i)});
        chain.mine_empty(3);
    }
    const ReadyPeer& first = add_peer();
    const ReadyPeer& second = add_peer();
    run();
    EXPECT_TRUE(state.cross_checked());
    EXPECT_EQ(reports.totals.blocks, scanner.pass() * chain.height());
    EXPECT_EQ(reports.totals.whole_blocks, scanner.pass() * matching);
    for (const ReadyPeer* peer : {&first, &second}) {
        EXPECT_THAT(peer->node.received<wire::FilterLoad>(), testing::IsEmpty());
        EXPECT_LT(peer->node.received<wire::GetData>().size(), reports.totals.whole_blocks);
    }
}

}  // namespace
}  // namespace petal::test
