#include "loopback/chain.hpp"

#include <set>

#include <gmock/gmock.h>

#include "fixtures.hpp"

namespace petal::loopback {
namespace {

using test::must;
using testing::ElementsAre;
using testing::IsEmpty;

void expect_valid(const Chain& chain) {
    chain::HeaderCursor cursor(chain.network(), chain.start());
    const UnixTime now{std::chrono::seconds(chain.tip_time())};
    for (Height height = chain.start().height + 1; height <= chain.height(); ++height) {
        const Block& block = *chain.block_at(height);
        ASSERT_EQ(test::error_of(cursor.advance(block.header, block.header.hash(), now)), "no error")
            << height;
        ASSERT_EQ(block.header.merkle_root, merkle_root(block.txids()));
        ASSERT_TRUE(block.transactions[0].is_coinbase());
    }
    EXPECT_EQ(cursor.hash(), chain.tip());
}

Transaction child_of(const Transaction& parent) {
    return spend({{parent.txid(), 0}}, {{1, anyone_script()}});
}

TEST(LoopbackChain, MinesValidBlocksOnEasyNetworks) {
    for (const char* name : {"regtest", "litecoin-regtest"}) {
        Chain chain(must(Network::named(name)));
        chain.mine_empty(15);
        const BlockPtr block =
            chain.mine({payment(watched_script(), 5, 1)}, stranger_script(2), 1'700'000'000);
        EXPECT_EQ(block->header.time, 1'700'000'000U);
        EXPECT_EQ(block->transactions.at(0).outputs().at(0).script, stranger_script(2));
        chain.mine();
        expect_valid(chain);
    }
}

TEST(LoopbackChain, MinesThroughRetargetsFromAnAnchor) {
    Network network = must(Network::named("regtest"));
    network.pow = {.limit_bits = 0x1f7fffff, .spacing_seconds = 10, .retarget_period = 8};
    const Anchor anchor{800, BlockHash{{1}}, 1'600'000'000, network.pow.limit_bits, {}};
    Chain chain(network, anchor);
    chain.mine_empty(20);
    chain.rewind(805);
    chain.mine_empty(20);
    EXPECT_EQ(chain.height(), 825);
    EXPECT_NE(chain.block_at(825)->header.bits, anchor.bits);
    expect_valid(chain);
}

TEST(LoopbackChain, ARewindLeavesStaleBlocksAndOtherCopiesAlone) {
    const Chain original = regtest_chain(5);
    EXPECT_EQ(regtest_chain(5).tip(), original.tip());
    Chain fork = original;
    fork.rewind(3);
    fork.mine_empty(2);

    EXPECT_EQ(original.height_of(original.tip()), 5);
    EXPECT_EQ(original.find(fork.tip()), nullptr);
    EXPECT_EQ(fork.height_of(original.tip()), std::nullopt);
    EXPECT_EQ(fork.known_height(original.tip()), 5);
    EXPECT_EQ(fork.fork_height(original.tip()), 3);
    EXPECT_EQ(fork.find(original.tip()), original.block_at(5));
    std::set<Txid> coinbases;
    for (const Height height : {4, 5}) {
        coinbases.insert({original.block_at(height)->txids()[0], fork.block_at(height)->txids()[0]});
    }
    EXPECT_EQ(coinbases.size(), 4U);

    EXPECT_FALSE(fork.add(original.block_at(4)));
    fork.rewind(3);
    for (const Height height : {4, 5}) must(fork.add(original.block_at(height)));
    EXPECT_EQ(fork.tip(), original.tip());
    EXPECT_THROW(fork.rewind(6), std::out_of_range);
}

TEST(LoopbackChain, TakesRealBlocksFromGenesis) {
    PETAL_REQUIRE_DATA();
    Chain chain(must(Network::named("mainnet")));
    for (Block& block : test::read_blocks(test::data_path("blocks/mainnet-0-599.dat")))
        must(chain.add(std::move(block)));
    EXPECT_EQ(chain.height(), 599);
    EXPECT_NE(chain.block_at(0), nullptr);
    expect_valid(chain);
}

TEST(LoopbackMempool, ConflictsEvictDescendantsAndMiningDoesNot) {
    Chain chain = regtest_chain();
    Mempool& mempool = chain.mempool();
    const Transaction parent = payment(watched_script(), 5, 1);
    const Transaction conflict = payment(stranger_script(1), 5, 1);
    const Transaction child = child_of(parent);
    const Transaction grandchild = child_of(child);
    const auto add_family = [&] {
        for (const Transaction& tx : {parent, child, grandchild, parent}) mempool.add(tx);
        EXPECT_THAT(mempool.transactions(), ElementsAre(parent, child, grandchild));
    };

    add_family();
    mempool.add(conflict);
    EXPECT_THAT(mempool.transactions(), ElementsAre(conflict));
    add_family();
    mempool.remove(child.txid());
    EXPECT_THAT(mempool.transactions(), ElementsAre(parent));
    add_family();
    chain.mine({conflict});
    EXPECT_THAT(mempool.transactions(), IsEmpty());
    add_family();
    chain.mine({parent});
    EXPECT_THAT(mempool.transactions(), ElementsAre(child, grandchild));
}

}  // namespace
}  // namespace petal::loopback
