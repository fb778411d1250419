// Peers that vanish, stall, crawl, disagree, lie or cannot serve.
#include <atomic>
#include <deque>
#include <map>
#include <set>

#include <fmt/core.h>

#include "node/fixture.hpp"

namespace petal::test {
namespace {

bool asks_for_blocks(const Frame& frame) {
    return frame.command == "getdata" || frame.command == "getcfilters";
}

using Peers = InEachMode;
PETAL_IN_EACH_MODE(Peers);

TEST_P(Peers, ASweepIsSeenAfterTheNodeThatServedItsCoinIsGone) {
    Fixture fixture;
    LightWallet wallet(fixture.wallet_options(GetParam()));
    for (const std::uint32_t first : {0, 1}) {
        std::array<RealNode, 2> nodes;
        for (RealNode& node : nodes) node.copy_chain(fixture.node);
        wallet.follow({nodes[0].address(), nodes[1].address()}, 1);

        const Transaction payment = fixture.pay(first);
        fixture.node.mine({payment});
        nodes[first].copy_chain(fixture.node);
        wallet.wait_for_state(payment, TxState::confirmed);
        nodes[first].kill();

        fixture.node.mine({fixture.owner.sweep(payment)});
        nodes[1 - first].copy_chain(fixture.node);
        wallet.wait_for_tip(fixture.tip());
        EXPECT_TRUE(fixture.agrees(wallet, 2 * (first + 1)));
        wallet.restart();
    }
}

TEST(Peer, ABlockIsNotScannedUntilEveryTransactionInItsProofHasCome) {
    Fixture fixture;
    const Transaction withheld = fixture.pay(1);
    const Height height = fixture.node.mine({fixture.pay(0), withheld, fixture.pay(2)});
    fixture.node.mine_empty(20);
    const Relay::Hook withhold = [&](const Frame& frame) {
        return frame.command != "tx" || frame.as<wire::Tx>().tx.txid() != withheld.txid();
    };
    Relay relay(fixture.node.endpoint(), {.on_reply = withhold});

    LightWallet retried(fixture.wallet_options());
    must(retried->start({.peers = {relay.address()}}));
    retried.wait_until("a drop", [&] {
        EXPECT_LT(retried.status().scanned_height, height);
        const std::vector<PeerDropped> drops = retried.events<PeerDropped>();
        return std::any_of(drops.begin(), drops.end(), [&](const PeerDropped& drop) {
            return drop.reason.ends_with(fmt::format("a transaction of block {}", height));
        });
    });
    EXPECT_FALSE(retried.balance().complete);
    relay.set_rules({});
    retried.wait_for_tip(fixture.tip());
    EXPECT_TRUE(fixture.agrees(retried, 3));

    relay.set_rules({.on_reply = withhold});
    const Relay later(fixture.node.endpoint(), {.delay = 30ms});
    LightWallet helped(fixture.wallet_options());
    helped.sync({relay.address(), later.address()});
    EXPECT_TRUE(fixture.agrees(helped, 3));
}

TEST_P(Peers, WorkMovesOffAPeerThatAnswersPingsButSwallowsRequests) {
    Fixture fixture;
    const Transaction payment = fixture.pay(0);
    fixture.node.mine_each({{payment}, {fixture.owner.sweep(payment)}});
    const Relay deaf(fixture.node.endpoint(),
                     {.on_request = [](const Frame& frame) { return !asks_for_blocks(frame); }});
    const Relay later(fixture.node.endpoint(), {.delay = 50ms});

    LightWallet wallet(fixture.wallet_options(GetParam()));
    must(wallet.try_sync({.peers = {deaf.address(), later.address()}, .timeout = 30s, .witnesses = 1}));
    EXPECT_TRUE(fixture.agrees(wallet, 2));
    EXPECT_THAT(deaf.requests(), testing::Contains(testing::Truly(asks_for_blocks)));
}

TEST(Peer, OneThatSendsAKilobyteASecondIsKeptToTheEnd) {
    Fixture fixture;
    fixture.node.mine_empty(30);
    // The headers, in one message, take longer than the ten seconds after which a peer counts as stalled.
    const Height last = fixture.node.mine({fixture.pay(0)});
    const Relay slow(fixture.node.endpoint(), {.bytes_per_second = 1000});

    WalletOptions options = fixture.wallet_options();
    options.watch.birthday = last - 20;
    LightWallet wallet(options);
    wallet.sync({slow.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_EQ(slow.requests("version").size(), 1U);
    EXPECT_EQ(slow.blocks_requested().size(), 21U);
}

TEST_P(Peers, TheChainWithMostWorkWinsWhoeverSpeaksFirst) {
    Fixture fixture;
    const Transaction shared = fixture.pay(0);
    fixture.node.mine({shared});
    RealNode loser;
    loser.copy_chain(fixture.node);
    const Transaction lost = fixture.pay(1);
    loser.mine_each({{lost}, {fixture.owner.sweep(shared)}, {}});
    fixture.node.mine_each(
        {{fixture.pay(2)}, {fixture.owner.forward(shared, fixture.account.script(3))}, {}, {}});

    for (const bool loser_is_first : {true, false}) {
        const Relay to_loser(loser.endpoint(), {.delay = loser_is_first ? 0ms : 50ms});
        const Relay to_winner(fixture.node.endpoint(), {.delay = loser_is_first ? 50ms : 0ms});
        LightWallet wallet(fixture.wallet_options(GetParam()));
        wallet.follow({to_loser.address(), to_winner.address()}, 1);
        wallet.wait_for_tip(fixture.tip());
        EXPECT_TRUE(fixture.agrees(wallet, 3));
        EXPECT_FALSE(wallet.status().cross_checked);
        EXPECT_THAT(wallet.blamed(), IsEmpty());
    }
}

/// Leaves transactions out of a node's answers, and keeps every proof and filter header valid.
class Omission {
public:
    Omission(const RealNode& node, const std::map<Height, Transaction>& hidden, const Bytes& wallet_script) {
        for (const auto& [height, tx] : hidden) {
            const Block block = node.block_at(height);
            txids_[block.header.hash()] = block.txids();
            hidden_.insert(tx.txid());
            std::vector<Bytes> others;
            for (const Transaction& mined : block.transactions) {
                for (const TxOutput& output : mined.outputs()) {
                    if (output.script != wallet_script && CompactFilter::includes(output.script)) {
                        others.push_back(output.script);
                    }
                }
            }
            filters_[block.header.hash()] = CompactFilter::of(block.header.hash(), others).encoded();
        }
        forge_filter_headers(node);
    }

    bool operator()(Frame& frame) const {
        if (frame.command == "tx") return !hidden_.contains(frame.as<wire::Tx>().tx.txid());
        if (frame.command == "merkleblock") {
            frame = Frame::of(without_hidden(frame.as<MerkleBlock>()));
        } else if (frame.command == "cfilter") {
            auto reply = frame.as<wire::CFilter>();
            if (filters_.contains(reply.block)) reply.filter = filters_.at(reply.block);
            frame = Frame::of(reply);
        } else if (frame.command == "cfheaders") {
            auto reply = frame.as<wire::CFHeaders>();
            reply.previous_header = forged_.at(reply.previous_header);
            for (Hash256& hash : reply.filter_hashes) hash = forged_.at(hash);
            frame = Frame::of(reply);
        }
        return true;
    }

private:
    [[nodiscard]] MerkleBlock without_hidden(const MerkleBlock& proof) const {
        const auto all = txids_.find(proof.header.hash());
        if (all == txids_.end()) return proof;
        std::vector<std::uint32_t> positions;
        for (const MerkleBlock::Match& match : must(proof.verify())) {
            if (!hidden_.contains(match.txid)) positions.push_back(match.position);
        }
        return MerkleBlock::build(proof.header, all->second, positions);
    }

    void forge_filter_headers(const RealNode& node) {
        std::vector<std::vector<Json>> calls;
        for (Height height = 0, last = node.height(); height <= last; ++height) calls.push_back({height});
        const std::vector<Json> hashes = node.call_each("getblockhash", calls);
        for (std::size_t i = 0; i < calls.size(); ++i) calls[i].at(0) = hashes[i];
        const std::vector<Json> served = node.call_each("getblockfilter", calls);

        Hash256 header{};
        forged_[header] = header;
        for (std::size_t i = 0; i < served.size(); ++i) {
            const BlockHash block = must(BlockHash::from_hex(hashes[i].get<std::string>()));
            const Bytes honest = hex(served[i]["filter"].get<std::string>());
            const CompactFilter sent =
                must(CompactFilter::decode(block, filters_.contains(block) ? filters_.at(block) : honest));
            forged_[must(CompactFilter::decode(block, honest)).hash()] = sent.hash();
            header = sent.header(header);
            forged_[must(from_display_hex(served[i]["header"].get<std::string>()))] = header;
        }
    }

    std::set<Txid> hidden_;
    std::map<BlockHash, std::vector<Txid>> txids_;
    std::map<BlockHash, Bytes> filters_;
    /// What stands for each true filter hash and filter header.
    std::map<Hash256, Hash256> forged_;
};

class Liar : public InEachMode {
protected:
    /// Spreads payments and sweeps over the chain, so that whichever range a peer gets holds some of each.
    void mine(Height length) {
        const Height first = fixture.node.height() + 1;
        std::vector<Transactions> blocks(length);
        for (Height i = 0; i + 5 < length; i += 10) {
            blocks[i] = {fixture.faucet.pay(script), fixture.faucet.pay_strangers(1)[0]};
            blocks[i + 5] = {fixture.owner.sweep(blocks[i][0])};
            payments.emplace(first + i, blocks[i][0]);
            spends.emplace(first + i + 5, blocks[i + 5][0]);
        }
        fixture.node.mine_each(blocks);
    }

    /// Restores through one relay that lies, and one to each honest node.
    void expect_caught(const Omission& lie, const std::deque<RealNode>& honest, bool liar_is_first) {
        const Relay liar(fixture.node.endpoint(), {.delay = liar_is_first ? 0ms : 40ms, .on_reply = lie});
        std::deque<Relay> relays;
        Words peers{liar.address()};
        for (const RealNode& node : honest) {
            const Relay::Rules rules{.delay = liar_is_first ? 40ms : 0ms};
            peers.push_back(relays.emplace_back(node.endpoint(), rules).address());
        }
        LightWallet wallet(fixture.wallet_options(GetParam()));
        const Status status = wallet.sync(peers);
        EXPECT_TRUE(fixture.agrees(wallet, payments.size() + spends.size()));
        EXPECT_THAT(wallet.blamed(), ElementsAre(liar.address()));
        EXPECT_EQ(liar.requests("version").size(), 1U) << "it was dialled again";
        EXPECT_EQ(status.cross_checked, honest.size() >= 2);
    }

    Fixture fixture;
    const Bytes script = fixture.account.script(0);
    std::map<Height, Transaction> payments;
    std::map<Height, Transaction> spends;
};
PETAL_IN_EACH_MODE(Liar);

TEST_P(Liar, OneOfTwoIsCaughtLeavingOutOnePaymentOrOneSpend) {
    mine(30);
    std::deque<RealNode> honest(1);
    honest[0].copy_chain(fixture.node);
    for (const auto* hidden : {&payments, &spends}) {
        const Omission lie(fixture.node, {*std::next(hidden->begin())}, script);
        for (const bool liar_is_first : {true, false}) {
            SCOPED_TRACE(fmt::format("hides a spend: {}; is first: {}", hidden == &spends, liar_is_first));
            expect_caught(lie, honest, liar_is_first);
        }
    }
}

TEST_P(Liar, OneOfFiveIsCaughtLeavingOutPaymentsOrSpends) {
    mine(450);  // Long enough to be scanned in parallel.
    std::deque<RealNode> honest(4);
    for (RealNode& node : honest) node.copy_chain(fixture.node);
    for (const auto* hidden : {&payments, &spends}) {
        SCOPED_TRACE(hidden == &spends ? "hides spends" : "hides payments");
        expect_caught({fixture.node, *hidden, script}, honest, true);
    }
}

TEST_P(Liar, WhatOneAloneHidIsFoundOnceThereAreTwoOthers) {
    mine(30);
    const Relay liar(fixture.node.endpoint(),
                     {.on_reply = Omission(fixture.node, {*spends.begin()}, script)});
    LightWallet wallet(fixture.wallet_options(GetParam()));
    EXPECT_FALSE(wallet.sync({liar.address()}).cross_checked);
    ASSERT_GT(wallet.balance().confirmed, 0) << "the lie did not work";

    RealNode other;
    other.copy_chain(fixture.node);
    wallet.restart();
    EXPECT_TRUE(wallet.sync({fixture.node.address(), other.address()}).cross_checked);
    EXPECT_TRUE(fixture.agrees(wallet, 6));
    EXPECT_THAT(wallet.events<Warning>(),
                testing::Contains(testing::Field(&Warning::message, HasSubstr("the blocks that it served"))));
}

TEST(Peer, ADefaultNodeGetsAnErrorThatNamesTheOptionAndNoStormOfRetries) {
    const Fixture fixture({.bloom_filters = false, .compact_filters = false});
    const Relay relay(fixture.node.endpoint());
    LightWallet wallet(fixture.wallet_options());
    EXPECT_THAT(error_of(wallet.try_sync({.peers = {relay.address()}})), HasSubstr("peerbloomfilters"));
    EXPECT_THAT(error_of(wallet.try_sync({.peers = {relay.address()}, .follow = true, .timeout = 2s})),
                HasSubstr("peerbloomfilters"));
    EXPECT_EQ(relay.requests("version").size(), 2U);
}

TEST(Peer, ANodeThatGrantsBloomFiltersToThisAddressAloneServes) {
    Fixture fixture({false, false, {"-whitelist=bloomfilter@127.0.0.1"}});
    fixture.node.mine({fixture.pay(0)});
    LightWallet wallet(fixture.wallet_options());
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 1));
}

TEST(Peer, APrunedNodeIsNamedAsTheCauseAndServesWhatItKeeps) {
    Fixture fixture({.compact_filters = false, .arguments = {"-prune=1"}});
    fixture.node.mine_empty(300);
    const Height paid = fixture.node.mine({fixture.pay(0)});
    fixture.node.mine_empty(280);

    LightWallet wallet(fixture.wallet_options());
    EXPECT_THAT(error_of(wallet.try_sync({.peers = {fixture.node.address()}})), HasSubstr("pruned"));
    EXPECT_FALSE(wallet.balance().complete);
    RealNode archive;
    archive.copy_chain(fixture.node);
    wallet.sync({fixture.node.address(), archive.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 1));

    WalletOptions options = fixture.wallet_options();
    options.watch.birthday = paid;
    LightWallet young(options);
    young.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(young, 1));
    EXPECT_THAT(young.events<PeerDropped>(),
                testing::Each(testing::Field(&PeerDropped::reason, testing::Not(HasSubstr("pruned")))));
}

TEST(Peer, ASpentUploadTargetIsNamedAsACauseAndAnotherNodeTakesOver) {
    Fixture fixture({.compact_filters = false, .arguments = {"-maxuploadtarget=1"}});
    fixture.node.mine({fixture.pay(0)});
    const Relay relay(fixture.node.endpoint());
    LightWallet wallet(fixture.wallet_options());
    EXPECT_THAT(error_of(wallet.try_sync({.peers = {relay.address()}, .timeout = 3s})),
                HasSubstr("maxuploadtarget"));
    EXPECT_LE(relay.requests("version").size(), 5U) << "it does not back off";

    RealNode other;
    other.copy_chain(fixture.node);
    wallet.sync({relay.address(), other.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 1));
    EXPECT_THAT(wallet.blamed(), IsEmpty());
}

TEST(Peer, CoinsFoundThroughOneKindOfFilterAreSeenSpentThroughTheOther) {
    Fixture fixture({.compact_filters = false});
    RealNode compact_only({.bloom_filters = false});
    const Relay to_bloom(fixture.node.endpoint());
    const Relay to_compact(compact_only.endpoint());
    LightWallet wallet(fixture.wallet_options());

    Transaction coin = fixture.pay(0);
    fixture.node.mine({coin});
    for (std::uint32_t turn = 0; turn < 4; ++turn) {
        compact_only.copy_chain(fixture.node);
        wallet.sync({(turn % 2 == 0 ? to_compact : to_bloom).address()});
        ASSERT_TRUE(fixture.agrees(wallet, 1 + 2 * turn));
        EXPECT_EQ(proofs_of(wallet.client()), fixture.owner.proofs());
        const Transaction sweep = fixture.owner.sweep(coin);
        coin = fixture.pay(turn + 1);
        fixture.node.mine_each({{sweep}, {coin}});
    }
    EXPECT_THAT(to_compact.requests("filterload"), IsEmpty());
    EXPECT_THAT(to_bloom.requests("getcfilters"), IsEmpty());
}

TEST(Peer, MaxPrivacySendsNoBloomFilterEvenToANodeThatServesNothingElse) {
    const Fixture fixture({.compact_filters = false});
    const Relay relay(fixture.node.endpoint());
    LightWallet wallet(fixture.wallet_options("max"));
    EXPECT_EQ(wallet.sync({relay.address()}).mode, ScanMode::blocks);
    EXPECT_THAT(wallet.events<ModeChanged>().at(0).reason, HasSubstr("peerblockfilters"));
    EXPECT_THAT(relay.requests("filterload"), IsEmpty());
}

}  // namespace
}  // namespace petal::test
