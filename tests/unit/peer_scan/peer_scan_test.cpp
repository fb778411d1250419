// The lower layer against loopback nodes, honest and not.
#include "petal/peer_scan.hpp"

#include <atomic>
#include <future>

#include "support/process.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

using loopback::Messages;

Bytes key_hash(std::uint32_t index) {
    const Bytes script = own_script(index);
    return {script.begin() + 2, script.end()};
}

BloomFilter filter_of(std::uint32_t keys) {
    BloomFilter filter = must(BloomFilter::create({2000, 10}, 7, BloomUpdate::all));
    for (std::uint32_t index = 0; index < keys; ++index) filter.insert(key_hash(index));
    return filter;
}

PeerScan scan_of(const Server& server, BloomFilter filter, const Network& network = regtest()) {
    return must(PeerScan::create({network, server.endpoint().text()}, std::move(filter)));
}

/// Each matched transaction's height.
using Matches = std::map<Txid, Height>;

Matches matches_on(const Chain& chain, std::uint32_t keys = 100) {
    Matches matches;
    for (const auto& [txid, entry] : holdings_on(chain, own_scripts(keys)).history)
        matches[txid] = entry.first;
    return matches;
}

/// An app's wallet, which checks that blocks come in order and with their proofs.
struct Recorder {
    void operator()(const ScanEvent& event) {
        if (const auto* undone = std::get_if<BlocksUndone>(&event)) {
            height = undone->fork_height;
            std::erase_if(matches, [&](const auto& match) { return match.second > height; });
        }
        const auto* scanned = std::get_if<ScannedBlock>(&event);
        if (scanned == nullptr) return;
        EXPECT_EQ(scanned->block.height, ++height);
        for (const Transaction& tx : scanned->transactions) matches[tx.txid()] = height;
        if (scanned->transactions.empty()) return;
        EXPECT_EQ(must(scanned->proof.verify()).size(), scanned->transactions.size());
        EXPECT_EQ(scanned->proof.header.hash(), scanned->block.hash);
    }

    Height height = 0;
    Matches matches;
};

TEST(PeerScan, GivesEachBlockOfARangeAndGoesOnFromThere) {
    Chain chain = paying_chain(30);
    chain.mine_empty(2500);
    add_payments(chain, 6);
    for (const bool encryption : {true, false}) {
        const Server server = must(Server::start(chain, {.encryption = encryption}));
        PeerScan scan = scan_of(server, filter_of(30));
        Recorder app;
        // The next block sweeps the third payment, which only the kept filter can tell.
        must(scan.scan(0, 3, std::ref(app)));
        EXPECT_EQ(app.height, 3);
        must(scan.scan(4, {}, std::ref(app)));
        EXPECT_EQ(app.height, chain.height());
        EXPECT_EQ(app.matches, matches_on(chain));
        EXPECT_THAT(error_of(scan.scan(chain.height(), chain.height() + 1, {})), HasSubstr("its chain ends"));
    }
}

TEST(PeerScan, AChangeOfFilterHoldsForTheVeryNextBlock) {
    const Server server = must(Server::start(paying_chain(40)));
    for (const bool by_loading : {false, true}) {
        PeerScan scan = scan_of(server, filter_of(1));
        BloomFilter own = filter_of(1);
        Recorder app;
        std::uint32_t keys = 1;
        must(scan.scan(1, {}, [&](const ScanEvent& event) {
            app(event);
            for (const Transaction& tx : std::get<ScannedBlock>(event).transactions) {
                own.match_and_update(tx);
                if (tx.outputs()[0].script != own_script(keys - 1)) continue;
                own.insert(key_hash(keys));
                by_loading ? scan.load(own) : must(scan.add(key_hash(keys)));
                ++keys;
            }
        }));
        EXPECT_EQ(app.matches, matches_on(server.chain()));
    }
}

TEST(PeerScan, FollowsNewBlocksAndReorgs) {
    Server server = must(Server::start(paying_chain(6)));
    PeerScan scan = scan_of(server, filter_of(6));
    Recorder app;
    int tips = 0;
    must(scan.follow(1, [&](const ScanEvent& event) {
        app(event);
        if (!std::holds_alternative<ReachedTip>(event)) return;
        EXPECT_EQ(std::get<ReachedTip>(event).tip.hash, server.chain().tip());
        EXPECT_EQ(app.matches, matches_on(server.chain()));
        EXPECT_EQ(code_of(scan.scan(1, {}, {})), ErrorCode::busy);
        if (++tips == 1) server.update([](Chain& chain) { add_payments(chain, 3); });
        if (tips == 2)
            server.update([](Chain& chain) { chain.rewind(5), chain.mine_empty(9), add_payments(chain, 2); });
        if (tips == 3) std::async(std::launch::async, [&] { scan.stop(); }).wait();
    }));
    EXPECT_EQ(tips, 3);
}

TEST(PeerScan, AsksAgainForWhatAPeerLeftOutOnce) {
    int seen = 0;
    const auto lossy = [&](wire::Message message) {
        const bool answer =
            std::holds_alternative<wire::Tx>(message) || std::holds_alternative<MerkleBlock>(message);
        return answer && (++seen == 4 || seen == 21) ? Messages{} : Messages{std::move(message)};
    };
    const Server server = must(Server::start(paying_chain(20), {.rewrite = lossy}));
    Recorder app;
    must(scan_of(server, filter_of(20)).scan(1, {}, std::ref(app)));
    EXPECT_EQ(app.matches, matches_on(server.chain()));
}

TEST(PeerScan, GivesNothingThatIsNotProven) {
    const auto outcome = [](std::function<Messages(wire::Message)> rewrite,
                            const Network& network = regtest()) {
        const Server server = must(Server::start(paying_chain(3), {.rewrite = std::move(rewrite)}));
        return error_of(
            scan_of(server, filter_of(3), network).scan(1, {}, [](const ScanEvent&) { ADD_FAILURE(); }));
    };
    EXPECT_THAT(outcome([](wire::Message message) {
                    if (auto* proof = std::get_if<MerkleBlock>(&message)) proof->hashes.back()[0] ^= 1;
                    return Messages{std::move(message)};
                }),
                HasSubstr("its proof for block 1 is false"));
    EXPECT_THAT(outcome([](wire::Message message) {
                    return std::holds_alternative<wire::Tx>(message) ? Messages{}
                                                                     : Messages{std::move(message)};
                }),
                HasSubstr("it would not send a transaction of block 1"));
    EXPECT_THAT(outcome([](wire::Message message) {
                    auto* reply = std::get_if<wire::Headers>(&message);
                    if (reply != nullptr && !reply->headers.empty()) reply->headers.back().bits = 0x1d00ffff;
                    return Messages{std::move(message)};
                }),
                HasSubstr("cannot scan with"));
    Network demanding = regtest();
    demanding.minimum_work = must(ChainWork::from_hex("ffff"));
    EXPECT_THAT(outcome({}, demanding), HasSubstr("less work"));
}

TEST(PeerScan, TakesTheWholeBlockWhenAMatchMayBeAnInnerNode) {
    const Transaction odd =
        loopback::spend({loopback::made_up_outpoint(99)}, {{1, {0x51, 0x51, 0x51, 0x51}}});
    ASSERT_EQ(odd.stripped_size(), 64U);
    const Transaction paid = loopback::payment(own_script(0), 500, 98);
    Chain chain(regtest());
    chain.mine({odd, paid});
    chain.mine({loopback::spend({{paid.txid(), 0}}, {{400, loopback::stranger_script(1)}})});
    std::atomic<int> whole_blocks = 0;
    const auto count = [&](wire::Message message) {
        whole_blocks += std::holds_alternative<Block>(message) ? 1 : 0;
        return Messages{std::move(message)};
    };
    const Server server = must(Server::start(chain, {.rewrite = count}));
    BloomFilter filter = filter_of(1);
    filter.insert(loopback::made_up_outpoint(99));

    Matches expected = matches_on(chain);
    expected[odd.txid()] = 1;
    Recorder app;
    must(scan_of(server, filter).scan(1, {}, std::ref(app)));
    EXPECT_EQ(app.matches, expected);
    EXPECT_EQ(whole_blocks, 1);
}

TEST(PeerScan, RefusesBadArguments) {
    EXPECT_EQ(code_of(PeerScan::create({regtest(), ""}, filter_of(1))), ErrorCode::invalid_argument);
    EXPECT_EQ(code_of(PeerScan::create({regtest(), "127.0.0.1", -1}, filter_of(1))),
              ErrorCode::invalid_argument);
    const Server server = must(Server::start(Chain(regtest())));
    PeerScan scan = scan_of(server, filter_of(1));
    EXPECT_EQ(code_of(scan.add(Bytes(521))), ErrorCode::invalid_argument);
    EXPECT_EQ(code_of(scan.scan(-1, {}, {})), ErrorCode::invalid_argument);
    EXPECT_EQ(code_of(scan.scan(5, 4, {})), ErrorCode::invalid_argument);
}

TEST(PeerScan, TheExampleListsItsCoins) {
    const Server server = must(Server::start(paying_chain(7)));
    std::vector<std::string> command{PETAL_EXAMPLE, "regtest", server.endpoint().text()};
    for (std::uint32_t index = 0; index < 7; ++index) command.push_back(to_hex(key_hash(index)));
    std::string expected;
    for (const auto& [coin, value] : holdings_on(server.chain()).coins)
        expected += coin.txid.hex() + ":0 " + std::to_string(value) + "\n";
    EXPECT_EQ(run(command).out, expected);
}

}  // namespace
}  // namespace petal::test
