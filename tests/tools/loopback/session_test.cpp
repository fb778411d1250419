#include "loopback/session.hpp"

#include <gmock/gmock.h>

#include "fixtures.hpp"

namespace petal::loopback {
namespace {

using test::must;
using testing::ElementsAre;
using wire::InvType;
namespace service = wire::service;

class LoopbackSession : public testing::Test {
protected:
    LoopbackSession() { connect(); }

    void connect(Session::Options options = {}) {
        session = Session(std::move(options));
        for (const wire::Message& message : Messages{wire::Version{}, wire::SendAddrV2{}, wire::Verack{}})
            ask(message);
    }

    /// Keeps the answer, and gives its commands.
    std::string ask(const wire::Message& message) { return keep(session.handle(chain, message)); }
    std::string keep(Messages messages) {
        answer = std::move(messages);
        return session.closed() ? "closed" : commands(answer);
    }

    const std::vector<BlockHeader>& headers() const { return std::get<wire::Headers>(answer.at(0)).headers; }
    std::vector<Txid> proven() const {
        std::vector<Txid> txids;
        for (const MerkleBlock::Match& match : must(std::get<MerkleBlock>(answer.at(0)).verify()))
            txids.push_back(match.txid);
        return txids;
    }

    Chain chain = regtest_chain(3);
    Session session;
    Messages answer;
    const Transaction paid{{TxInput{made_up_outpoint(1), {}, 0, {1, 1, 0xaa}}}, {{5, watched_script()}}};
    const Transaction swept = spend({{paid.txid(), 0}}, {{4, stranger_script(1)}});
    const Transaction other = payment(stranger_script(2), 3, 2);
};

TEST_F(LoopbackSession, ShakesHandsAndDiscardsWhatComesEarly) {
    session = Session();
    EXPECT_EQ(ask(wire::Ping{1}), "");
    EXPECT_EQ(ask(wire::Version{}), "version wtxidrelay sendaddrv2 verack");
    EXPECT_EQ(std::get<wire::Version>(answer[0]).height, 3);
    EXPECT_EQ(ask(load_filter()), "");
    EXPECT_EQ(ask(wire::Verack{}), "ping feefilter");
    EXPECT_FALSE(session.filter());
    EXPECT_EQ(ask(wire::Version{}), "");
    EXPECT_EQ(ask(wire::Ping{7}), "pong");
    EXPECT_EQ(std::get<wire::Pong>(answer[0]).nonce, 7U);
    EXPECT_EQ(ask(wire::SendAddrV2{}), "closed");
    EXPECT_TRUE(session.handle(chain, wire::Ping{}).empty());
}

TEST_F(LoopbackSession, ServesProofsThenStrippedMatchesAndUpdatesItsFilter) {
    chain.mine({other, paid});
    chain.mine({swept});
    EXPECT_EQ(ask(get_blocks(chain, 4, 5)), "") << "no filter is loaded";
    ask(load_filter());
    EXPECT_EQ(ask(get_blocks(chain, 5, 5)), "merkleblock") << "the coin is not in the filter yet";
    EXPECT_EQ(ask(get_blocks(chain, 4, 5)), "merkleblock tx merkleblock tx");
    EXPECT_THAT(proven(), ElementsAre(paid.txid()));
    EXPECT_EQ(std::get<wire::Tx>(answer[1]).tx.encode(), paid.encode(Witness::strip));
    EXPECT_EQ(ask(wire::GetData{{{InvType::filtered_block, {1}}}}), "") << "an unknown block";

    ask(load_filter());
    EXPECT_EQ(ask(get_blocks(chain, 5, 5)), "merkleblock") << "a reload forgets the coin";
    const auto coin = OutPoint{paid.txid(), 0}.bytes();
    ask(wire::FilterAdd{{coin.begin(), coin.end()}});
    EXPECT_EQ(ask(get_blocks(chain, 5, 5)), "merkleblock tx");
    ask(wire::FilterClear{});
    EXPECT_EQ(ask(get_blocks(chain, 5, 5)), "");
    EXPECT_EQ(ask(wire::FilterAdd{{1}}), "closed");
}

TEST_F(LoopbackSession, ServesStaleBlocksForThirtyDays) {
    ask(load_filter());
    const wire::GetData request = get_blocks(chain, 3, 3);
    chain.rewind(2);
    chain.mine_empty(2);
    EXPECT_EQ(ask(request), "merkleblock");
    chain.mine({}, anyone_script(), chain.tip_time() + 30 * 24 * 3600);
    EXPECT_EQ(ask(request), "");
}

TEST_F(LoopbackSession, ALiarsProofsStillVerify) {
    chain.mine({paid, other, swept});
    connect({.omit = [&](const Transaction& tx) { return tx.txid() == paid.txid(); }});
    ask(load_filter());
    EXPECT_EQ(ask(get_blocks(chain, 4, 4)), "merkleblock tx");
    EXPECT_THAT(proven(), ElementsAre(swept.txid()));
}

TEST_F(LoopbackSession, WithoutBloomItHangsUpOnBip37) {
    for (const wire::Message& message : Messages{load_filter(), wire::FilterAdd{}, wire::FilterClear{},
                                                 wire::Mempool{}, get_blocks(chain, 1, 1)}) {
        connect({.services = service::network});
        EXPECT_EQ(ask(wire::GetData{{{InvType::tx, {1}}}}), "");
        EXPECT_EQ(ask(message), "closed") << wire::command_of(message);
    }
}

TEST_F(LoopbackSession, APruningNodeHangsUpBelowItsDepth) {
    chain.mine_empty(297);
    connect({.services = service::bloom | service::network_limited});
    ask(load_filter());
    EXPECT_EQ(ask(get_blocks(chain, 10, 10)), "merkleblock");
    EXPECT_EQ(ask(get_blocks(chain, 9, 10)), "closed");
    EXPECT_TRUE(answer.empty());
}

TEST_F(LoopbackSession, AnswersGetheaders) {
    const BlockHash stale = chain.tip();
    chain.rewind(2);
    chain.mine_empty(2010);
    const auto range = [&](const wire::GetHeaders& request) {
        EXPECT_EQ(ask(request), "headers");
        if (headers().empty()) return std::pair(0, 0);
        return std::pair(chain.height_of(headers().front().hash()).value(),
                         static_cast<int>(headers().size()));
    };
    EXPECT_EQ(range({{stale, chain.hash_at(5), chain.hash_at(9)}, {}}), std::pair(6, 2000));
    EXPECT_EQ(range({{BlockHash{{1}}}, {}}), std::pair(1, 2000));
    EXPECT_EQ(range({{chain.hash_at(5)}, chain.hash_at(8)}), std::pair(6, 3));
    EXPECT_EQ(range({{chain.tip()}, {}}), std::pair(0, 0));
    EXPECT_EQ(range({{}, chain.hash_at(8)}), std::pair(8, 1));
    EXPECT_EQ(ask(wire::GetHeaders{{}, BlockHash{{1}}}), "");
    EXPECT_EQ(ask(wire::GetHeaders{std::vector<BlockHash>(102), {}}), "closed");
}

TEST_F(LoopbackSession, AnnouncesByHeadersOnlyWhenTheyConnect) {
    const auto after_mining = [&](Height blocks) {
        chain.mine_empty(blocks);
        return keep(session.announce_tip(chain));
    };
    const auto catch_up = [&] { ask(wire::GetHeaders{{chain.tip()}, {}}); };
    EXPECT_EQ(after_mining(0), "");
    catch_up();
    EXPECT_EQ(after_mining(2), "inv");
    EXPECT_THAT(std::get<wire::Inv>(answer[0]).items,
                ElementsAre(wire::InvItem{InvType::block, chain.tip().bytes}));
    ask(wire::SendHeaders{});
    EXPECT_EQ(after_mining(1), "inv") << "the client lacks the parent";
    catch_up();
    EXPECT_EQ(after_mining(8), "headers");
    EXPECT_EQ(headers().size(), 8U);
    const Height fork = chain.height() - 2;
    chain.rewind(fork);
    EXPECT_EQ(after_mining(3), "headers");
    EXPECT_EQ(headers().at(0).previous, chain.hash_at(fork));
    EXPECT_EQ(after_mining(9), "inv");
}

TEST_F(LoopbackSession, AnnouncesMatchingTransactionsOnce) {
    EXPECT_EQ(keep(session.announce_transaction(paid)), "") << "relay is off";
    ask(load_filter());
    EXPECT_EQ(keep(session.announce_transaction(other)), "");
    EXPECT_EQ(keep(session.announce_transaction(paid)), "inv");
    EXPECT_EQ(keep(session.announce_transaction(paid)), "");
    EXPECT_EQ(keep(session.announce_transaction(swept)), "inv") << "the payment updated the filter";
    ask(wire::FilterClear{});
    EXPECT_EQ(keep(session.announce_transaction(other)), "inv");
}

TEST_F(LoopbackSession, ServesItsMempoolAndNewestBlock) {
    ask(load_filter());
    chain.mempool().add(other);
    EXPECT_EQ(ask(wire::Mempool{}), "");
    chain.mempool().add(paid);
    ASSERT_EQ(ask(wire::Mempool{}), "inv");
    const wire::InvItem item{InvType::tx, paid.txid().bytes};
    EXPECT_THAT(std::get<wire::Inv>(answer[0]).items, ElementsAre(item));

    ASSERT_EQ(ask(wire::GetData{{{InvType::tx, {1}}, item, {InvType::witness_tx, item.hash}}}),
              "tx tx notfound");
    EXPECT_EQ(std::get<wire::Tx>(answer[0]).tx.encode(), paid.encode(Witness::strip));
    EXPECT_EQ(std::get<wire::Tx>(answer[1]).tx, paid);
    chain.mine({paid});
    EXPECT_EQ(ask(wire::GetData{{item}}), "tx");
    chain.mine();
    EXPECT_EQ(ask(wire::GetData{{item}}), "notfound");
}

TEST_F(LoopbackSession, GossipsOnceInTheFormatAskedFor) {
    const wire::NetAddress ip{1, 5, wire::network_id::ipv4, {127, 0, 0, 2}, 1};
    const wire::NetAddress onion{1, 5, wire::network_id::tor_v3, Bytes(32), 1};
    connect({.addresses = {ip, onion}});
    ASSERT_EQ(ask(wire::GetAddr{}), "addrv2");
    EXPECT_THAT(std::get<wire::AddrV2>(answer[0]).addresses, ElementsAre(ip, onion));
    EXPECT_EQ(ask(wire::GetAddr{}), "");

    session = Session({.addresses = {ip, onion}});
    EXPECT_EQ(ask(wire::Version{70015}), "version verack");
    ask(wire::Verack{});
    ASSERT_EQ(ask(wire::GetAddr{}), "addr");
    EXPECT_THAT(std::get<wire::Addr>(answer[0]).addresses, ElementsAre(ip));
}

}  // namespace
}  // namespace petal::loopback
