// Chains like Bitcoin Cash, whose blocks are sorted and whose nodes may answer out of order. Every time here
// is virtual.
#include "base/codec.hpp"
#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Network cash() {
    return Network::named("bch-regtest").value();
}

class Sorted : public testing::Test, public SimFixture {
protected:
    Sorted() : SimFixture(Keyring::singles(), cash()) {}

    /// A node that hangs up on this many greetings, as one does that has no room.
    void add_full_node(int refusals) {
        Node& node = add_node();
        node.hears = [this, &node, refusals](const wire::Message&) mutable {
            if (refusals-- <= 0) return true;
            internet.cut(node);
            return false;
        };
    }
};

TEST_F(Sorted, AnAmbiguousProofIsSettledFromTheWholeBlock) {
    const Transaction sixty_four = loopback::spend({loopback::made_up_outpoint(77)}, {{1, Bytes(4, 0x51)}});
    ASSERT_EQ(sixty_four.stripped_size(), 64);
    const Transaction parent = loopback::spend(
        {loopback::made_up_outpoint(78)}, {{4000, own_script()}, {300, own_script()}, {20, own_script()}});
    const Transaction child = spend_of(parent);
    const Block block = *chain.mine({sixty_four, child, parent});
    chain.mine({loopback::spend({{parent.txid(), 1}}, {{299, loopback::stranger_script(99)}})});

    // It descends into the transaction as if that were an inner node, and hides both of the wallet's.
    const Bytes halves = sixty_four.encode();
    Reader reader(halves);
    const MerkleBlock ambiguous{block.header,
                                8,
                                {block.transactions[0].txid().bytes, reader.hash(), reader.hash(),
                                 merkle_root(std::vector{child.txid(), parent.txid()})},
                                {0b0011011}};
    int whole_blocks = 0;
    add_node().says = [&](wire::Message& message) {
        whole_blocks += std::holds_alternative<Block>(message) ? 1 : 0;
        auto* proof = std::get_if<MerkleBlock>(&message);
        if (proof != nullptr && proof->header == block.header) *proof = ambiguous;
        return true;
    };
    sync();
    EXPECT_EQ(whole_blocks, 1);
    EXPECT_EQ(app.balance(), complete_balance(20));
    EXPECT_THAT(all<PeerDropped>(), IsEmpty());
}

TEST_F(Sorted, ANodeThatWithholdsAnAnswerCannotMakeRequestsPileUp) {
    chain.mine_empty(20);
    Node& node = add_node();
    node.hears = [](const wire::Message& message) { return !asks_for_proofs(message); };
    start();
    app.run_for(1s);
    // Each header that does not connect is met with a request, and one that does clears the tally of them.
    for (int i = 0; i < 10'000; ++i)
        internet.push(node, wire::Headers{{i % 5 == 0 ? chain.block_at(20)->header : BlockHeader{}}});
    app.run_for(1s);
    ASSERT_THAT(all<PeerDropped>(), testing::SizeIs(1));
    EXPECT_THAT(all<PeerDropped>()[0].reason, HasSubstr("too many requests unanswered"));
}

// A simulated node throws at a wrong magic, where a real one would ban the wallet.
TEST_F(Sorted, ANodeWithNoRoomIsNeverGreetedAsAnotherNetworks) {
    chain.mine({payment(5000)});
    add_full_node(4);
    sync();
    EXPECT_EQ(app.balance(), complete_balance(5000));
}

TEST_F(Sorted, ANodeThatAlwaysHangsUpMayBeOnTheNetworkWithTheSamePort) {
    add_full_node(100);
    start();
    EXPECT_THAT(finish().error().message, HasSubstr("another network than bch-regtest, such as regtest)"));
}

TEST(Overtaking, ANodeThatAnswersOutOfOrderServesOnlyAWalletThatWaitsForIt) {
    for (const bool waits : {true, false}) {
        Network network = cash();
        network.protocol.answers_in_order = !waits;
        SimFixture fixture(Keyring::singles(), network);
        fixture.chain.mine_empty(40);
        fixture.chain.mine({fixture.payment(5000)});
        fixture.add_node().overtakes = true;
        int proofs = 0;
        fixture.internet.on_filtering = [&](const auto&...) { ++proofs; };
        fixture.start();
        const bool synced = fixture.finish(30s).has_value();
        EXPECT_EQ(synced && proofs == fixture.chain.height(), waits);
    }
}

}  // namespace
}  // namespace petal::sim
