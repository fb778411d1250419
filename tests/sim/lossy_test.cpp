// Peers and links that lose, repeat or misplace single messages. Every time here is virtual.
#include "base/codec.hpp"
#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Lossy : public testing::Test, public SimFixture {
protected:
    Lossy() {
        chain.mine_empty(150);
        chain.mine({paid});
        chain.mine_empty(49);
    }

    /// A hook that swallows the first message of this kind.
    template <typename Kind>
    static std::function<bool(wire::Message&)> loses_first() {
        return [lost = false](const wire::Message& message) mutable {
            return !std::holds_alternative<Kind>(message) || std::exchange(lost, true);
        };
    }

    const Transaction paid = payment(5000);
};

TEST_F(Lossy, ALostRequestForHeadersIsRepeated) {
    add_node().hears = loses_first<wire::GetHeaders>();
    EXPECT_LT(sync(), 2);
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

TEST_F(Lossy, ALostPongCostsOnlyAMoment) {
    add_node().says = loses_first<wire::Pong>();
    EXPECT_LT(sync(), 5);
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

TEST_F(Lossy, APeerThatClaimsBlocksButShowsNoHeaderNeverCompletesASync) {
    add_node().says = [](wire::Message& message) {
        if (auto* reply = std::get_if<wire::Headers>(&message)) reply->headers.clear();
        return true;
    };
    start();
    EXPECT_THAT(finish().error().message, HasSubstr("sends no headers"));
    EXPECT_FALSE(app.balance().complete);
}

TEST_F(Lossy, AClaimedHeightThatIsTooHighHoldsNothingUp) {
    add_node().says = [](wire::Message& message) {
        if (auto* version = std::get_if<wire::Version>(&message)) version->height = 1'000'000;
        return true;
    };
    EXPECT_LT(sync(), 1);
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

TEST_F(Lossy, AnnouncementsDoNotExcuseBlocksThatAreOwed) {
    loopback::Chain shorter = chain;
    shorter.rewind(100);
    add_node();
    Node& dripping = internet.add_node(std::make_shared<const loopback::Chain>(shorter));
    dripping.hears = [asked = false](const wire::Message& message) mutable {
        return !(asked |= asks_for_proofs(message));
    };
    start();
    for (Height next = 101; next < 110 && app.running(); ++next) {
        app.run_for(4s);
        internet.push(dripping, wire::Headers{{chain.block_at(next)->header}});
    }
    must(finish(0s));
    EXPECT_LT(internet.seconds(), 15);
}

TEST_F(Lossy, AnAttesterThatIsCutOffIsWaitedFor) {
    add_node().options.omit = [&](const Transaction& tx) { return tx == paid; };
    Node& honest = add_node();
    honest.latency = 200ms;
    bool asked = false;
    honest.hears = [&](const wire::Message& message) {
        asked |= asks_for_proofs(message);
        return true;
    };
    start();
    ASSERT_TRUE(app.run_until([&] { return asked; }, 5s));
    internet.cut(honest);
    must(finish());
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

TEST_F(Lossy, HeadersFromAheadOfTheClockKeepTheBalanceIncomplete) {
    const auto ahead = static_cast<std::uint32_t>((internet.now().wall + 3h).time_since_epoch().count());
    chain.mine({payment(1)}, loopback::anyone_script(), ahead);
    add_node();
    start();
    EXPECT_THAT(finish().error().message, HasSubstr("clock"));
    EXPECT_FALSE(app.balance().complete);
}

TEST_F(Lossy, AReorgThatTheLocatorStepsOverNeedsNoNewConnection) {
    chain.mine_empty(6800);
    add_node();
    follow();
    app.run_for(60s);
    chain.rewind(2500);
    chain.mine({payment(1)});
    chain.mine_empty(4509);
    publish();
    app.run_for(30s);
    EXPECT_EQ(app.status().scanned_height, 7010);
    EXPECT_EQ(app.balance(), complete_balance(5001));
    EXPECT_THAT(all<PeerDropped>(), IsEmpty());
}

TEST_F(Lossy, ALostUnconfirmedTransactionIsAskedForAgain) {
    Node& node = add_node();
    follow();
    node.says = loses_first<wire::Tx>();
    chain.mempool().add(payment(40));
    publish();
    app.run_for(20s);
    EXPECT_EQ(app.balance(), complete_balance(5000, 40));
}

TEST_F(Lossy, OneLostLookAtTheMempoolExpiresNothing) {
    chain.mempool().add(payment(40));
    Node& node = add_node();
    follow();
    node.hears = loses_first<wire::Mempool>();
    app.run_for(15min);
    EXPECT_EQ(app.balance(), complete_balance(5000, 40));
}

TEST_F(Lossy, AProofThatRepeatsARelayedTransactionIsRefused) {
    const Transaction relayed = payment(40);
    chain.mempool().add(relayed);
    add_node();
    follow();
    chain.mine({relayed, relayed});
    publish();
    app.run_for(5s);
    ASSERT_THAT(all<PeerDropped>(), testing::SizeIs(1));
    EXPECT_THAT(all<PeerDropped>()[0].reason, HasSubstr("twice"));
}

TEST_F(Lossy, AnAmbiguousProofIsSettledFromTheWholeBlock) {
    const Transaction sixty_four = loopback::spend({loopback::made_up_outpoint(77)}, {{1, Bytes(4, 0x51)}});
    ASSERT_EQ(sixty_four.stripped_size(), 64);
    const Block block = *chain.mine({sixty_four}, own_script());
    add_node().says = [&](wire::Message& message) {
        auto* proof = std::get_if<MerkleBlock>(&message);
        if (proof == nullptr || proof->header != block.header) return true;
        // It descends into the transaction as if that were an inner node, and hides the coinbase.
        const Bytes halves = sixty_four.encode();
        Reader reader(halves);
        *proof = {
            block.header, 4, {block.transactions[0].txid().bytes, reader.hash(), reader.hash()}, {0b01101}};
        return true;
    };
    sync();
    EXPECT_EQ(app.balance().immature, block.transactions[0].outputs()[0].value);
    EXPECT_THAT(all<PeerDropped>(), IsEmpty());
}

/// An honest node and one that gives false hashes for its filters, both serving compact filters.
class Disputes : public Lossy {
protected:
    Disputes() {
        for (Node* node : {&honest, &liar}) node->options.services |= wire::service::compact_filters;
        liar.latency = 300ms;
    }

    /// The whole blocks that a sync takes. It must end right, with the liar alone blamed.
    std::uint64_t blocks_fetched() {
        app.start({.route = {internet.endpoints()}}, ScanMode::compact);
        must(finish(60s));
        EXPECT_EQ(app.balance(), complete_balance(5000));
        EXPECT_FALSE(app.status().cross_checked);
        std::vector<std::string> blamed;
        for (const PeerDropped& dropped : all<PeerDropped>()) {
            if (dropped.misbehaved) blamed.push_back(dropped.peer);
        }
        EXPECT_THAT(blamed, testing::ElementsAre(liar.endpoint.text()));
        return all<Progress>().back().totals.whole_blocks;
    }

    static void falsify_hashes(wire::Message& message) {
        auto* reply = std::get_if<wire::CFHeaders>(&message);
        if (reply == nullptr || reply->filter_hashes.size() == 1) return;
        for (Hash256& hash : reply->filter_hashes) ++hash[0];
    }

    Node& honest = add_node();
    Node& liar = add_node();
};

TEST_F(Disputes, APeerThatRecantsIsCaught) {
    liar.says = [](wire::Message& message) { return falsify_hashes(message), true; };
    EXPECT_LE(blocks_fetched(), 4);
}

TEST_F(Disputes, APeerThatNeverShowsItsFilterIsDropped) {
    liar.says = [](wire::Message& message) {
        falsify_hashes(message);
        return !std::holds_alternative<wire::CFilter>(message);
    };
    EXPECT_LE(blocks_fetched(), 6);
}

TEST_F(Lossy, PrunedBloomPeersGiveWayToAFullOneWithCompactFilters) {
    chain.mine_empty(300);
    add_node().options.services &= ~wire::service::network;
    add_node().options.services = wire::service::network | wire::service::compact_filters;
    app.start({.route = {internet.endpoints()}}, balanced_setting);
    ASSERT_TRUE(app.run_until([&] { return !all<ModeChanged>().empty(); }, 1s));
    EXPECT_EQ(all<ModeChanged>().front().mode, ScanMode::compact);
    EXPECT_THAT(all<ModeChanged>().front().reason, testing::HasSubstr("pruned"));
    EXPECT_FALSE(app.balance().complete);
    must(finish());
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

}  // namespace
}  // namespace petal::sim
