// What a restore costs in requests, round trips and false positives, and what its filters give away.
#include <fstream>
#include <numeric>

#include "base/codec.hpp"
#include "keys/descriptor.hpp"
#include "loopback/samples.hpp"
#include "node/fixture.hpp"
#include "primitives/script.hpp"

namespace petal::test {
namespace {

/// Blocks of other people's transactions, each of which spends the one before and has 12 outputs to match.
std::vector<Transactions> chained_blocks(Faucet& faucet, std::size_t count, std::size_t size) {
    std::uint32_t next_element = 0;
    std::vector<Transactions> blocks{{faucet.pay(loopback::anyone_script())}};
    Transaction last = blocks[0][0];
    blocks.resize(count);
    for (Transactions& block : blocks) {
        while (block.size() < size) {
            // The node keeps no coin for these, which makes so many quick to mine.
            std::vector<TxOutput> outputs(13, {0, {script::op_return}});
            for (TxOutput& output : outputs) {
                script::append_push(output.script,
                                    std::bit_cast<std::array<std::uint8_t, 4>>(++next_element));
            }
            outputs[0] = last.outputs()[0];
            last = loopback::spend({{last.txid(), 0}}, std::move(outputs));
            block.push_back(last);
        }
    }
    return blocks;
}

/// The matches in the last fifth of the blocks, over those in the first.
double drift(const std::vector<std::size_t>& matches) {
    const auto fifth = std::ssize(matches) / 5;
    return std::accumulate(matches.end() - fifth, matches.end(), 0.0) /
           std::accumulate(matches.begin(), matches.begin() + fifth, 0.0);
}

TEST(Cost, FalsePositivesDoNotSnowballOnOneConnection) {
    Fixture fixture({.compact_filters = false});
    const std::vector<Transactions> blocks = chained_blocks(fixture.faucet, 100, 500);
    WalletOptions options = fixture.wallet_options("1%");
    options.watch.birthday = fixture.node.height() + 1;
    fixture.node.mine_each(blocks);

    const Relay relay(fixture.node.endpoint());
    LightWallet wallet(options);
    wallet.sync({relay.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 0));
    EXPECT_EQ(relay.requests("version").size(), 1U);

    std::vector<std::size_t> matches;
    for (const Frame& frame : relay.replies("merkleblock")) {
        matches.push_back(must(frame.as<MerkleBlock>().verify()).size());
    }
    ASSERT_EQ(matches.size(), blocks.size());
    EXPECT_LT(drift(matches), 2);

    BloomFilter never_reloaded = relay.requests("filterload").at(0).as<wire::FilterLoad>().filter;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        matches[i] = std::count_if(blocks[i].begin(), blocks[i].end(), [&](const Transaction& tx) {
            return never_reloaded.match_and_update(tx);
        });
    }
    EXPECT_GT(drift(matches), 2) << "these blocks would not saturate a filter anyway";
}

TEST(Cost, AnOverfullFilterReportsTheRateThatTheNodeGets) {
    Fixture fixture({.compact_filters = false});
    const Transaction payment = fixture.pay(0);
    fixture.node.mine_each({{payment}, {fixture.owner.sweep(payment)}});
    WalletOptions options = fixture.wallet_options();
    options.gap_limit = 20'000;

    const Relay relay(fixture.node.endpoint());
    LightWallet wallet(options);
    const FilterSummary reported = wallet.sync({relay.address()}).filter;
    EXPECT_TRUE(fixture.agrees(wallet, 2));
    EXPECT_GE(reported.scripts, 50'000U);

    const BloomFilter sent = relay.requests("filterload").at(0).as<wire::FilterLoad>().filter;
    constexpr int trials = 100'000;
    double matched = 0;
    for (int i = 0; i < trials; ++i) matched += sent.matches_script(loopback::stranger_script(i)) ? 1 : 0;
    EXPECT_GT(reported.rate, 100 * options.privacy.rate);
    EXPECT_NEAR(matched / trials, reported.rate, 0.05 * reported.rate);
}

TEST(Cost, ASwappedFilterIsNoticedAndNeverAnsweredWithASharperOne) {
    Fixture fixture;
    const Transaction payment = fixture.pay(0);
    fixture.node.mine({payment});
    fixture.node.mine_each(chained_blocks(fixture.faucet, 200, 5));
    fixture.node.mine({fixture.owner.sweep(payment)});
    const auto match_everything = [](Frame& frame) {
        if (frame.command == "filterload") frame.payload = hex("01ff010000000000000001");
        return true;
    };

    const Relay relay(fixture.node.endpoint(), {.on_request = match_everything});
    LightWallet wallet(fixture.wallet_options());
    const FilterSummary before = wallet.status().filter;
    EXPECT_EQ(wallet.sync({relay.address()}).filter.rate, before.rate);
    EXPECT_TRUE(fixture.agrees(wallet, 2));
    EXPECT_THAT(wallet.events<Warning>(),
                ElementsAre(testing::Field(&Warning::message, HasSubstr("changing the filter"))));

    const std::vector<Frame> loads = relay.requests("filterload");
    ASSERT_GT(loads.size(), 1U);
    const BloomFilter first = loads[0].as<wire::FilterLoad>().filter;
    for (const Frame& load : loads) {
        const BloomFilter later = load.as<wire::FilterLoad>().filter;
        ASSERT_EQ(std::pair(later.size(), later.tweak()), std::pair(first.size(), first.tweak()));
        EXPECT_TRUE(std::equal(first.bits().begin(), first.bits().end(), later.bits().begin(),
                               [](std::uint8_t was, std::uint8_t is) { return (was & is) == was; }));
    }
}

TEST(Cost, AFarPeerServes5000BlocksInAMinuteAcrossAStop) {
    Fixture fixture({.compact_filters = false});
    const Transaction payment = fixture.pay(0);
    fixture.node.mine({payment});
    fixture.node.mine_empty(2400);
    const BlockHash halfway = fixture.tip();
    fixture.node.mine_empty(2500);
    const Height last = fixture.node.mine({fixture.owner.sweep(payment)});

    // From halfway on no block comes, so a stop that waited for the peer would wait for good.
    const auto stall = [halfway, stalled = false](const Frame& frame) mutable {
        stalled |= frame.command == "merkleblock" && frame.as<MerkleBlock>().header.hash() == halfway;
        return !stalled || frame.command == "headers";
    };
    Relay relay(fixture.node.endpoint(), {.delay = 100ms, .on_reply = stall});
    LightWallet wallet(fixture.wallet_options());
    must(wallet->start({.peers = {relay.address()}, .timeout = 30s}));
    wallet.wait_until("the first half", [&] {
        const Status status = wallet.status();
        return status.scanned_height == last - 2502 && status.header_height == last;
    });
    wallet->stop();
    wallet.wait_until("the end", [&] { return !wallet.events<Stopped>().empty(); });

    wallet.restart();
    EXPECT_EQ(wallet.status().header_height, last);
    EXPECT_EQ(wallet.balance(), (Balance{.confirmed = payment.outputs()[0].value,
                                         .complete = false,
                                         .spendable = payment.outputs()[0].value}));
    relay.set_rules({.delay = 100ms});
    relay.forget_messages();
    must(wallet.try_sync({.peers = {relay.address()}, .timeout = 30s}));
    EXPECT_TRUE(fixture.agrees(wallet, 2));
    EXPECT_EQ(relay.blocks_requested().size(), 2502U);
}

TEST(Cost, ARescanWorksWithTheHeadersFarAheadOfTheScan) {
    Fixture fixture;
    const Transaction payment = fixture.pay(0);
    const Height paid = fixture.node.mine({payment});
    fixture.node.mine_empty(300);
    const Height last = fixture.node.mine({fixture.owner.sweep(payment)});

    LightWallet wallet(fixture.wallet_options());
    must(wallet.try_sync({.peers = {fixture.node.address()}, .until = paid - 1}));
    wallet.restart();
    EXPECT_EQ(wallet.status().header_height, last);
    EXPECT_EQ(wallet.status().scanned_height, paid - 1);
    must(wallet->rescan(last));
    wallet.sync({fixture.node.address()});
    EXPECT_TRUE(fixture.agrees(wallet, 2));
}

/// Of a running child. What `wait` reports would include this process's own peak.
int peak_memory_kb(const Process& child) {
    std::ifstream status("/proc/" + std::to_string(child.pid()) + "/status");
    for (std::string word; status >> word;) {
        if (word == "VmHWM:" && status >> word) return std::stoi(word);
    }
    throw std::runtime_error("the child's peak memory cannot be read");
}

TEST(Cost, UsingFiveThousandAddressesTakesAtMostThreePasses) {
    Fixture fixture({.compact_filters = false}, Kind::wpkh, 5000);
    const std::vector<std::vector<Bytes>> scripts =
        must(keys::Descriptor::parse(fixture.account.watch_items()[0], RealNode::network().addresses))
            .at(0)
            .scripts(0, 5000);
    std::vector<Transactions> blocks;
    for (std::size_t first = 0; first < scripts.size(); first += 10) {
        std::vector<TxOutput> outputs;
        for (std::size_t i = first; i < first + 10; ++i) outputs.push_back({100'000, scripts[i].at(0)});
        blocks.push_back({fixture.faucet.pay(outputs)});
    }
    const Height length = fixture.node.mine_each(blocks);

    const Relay relay(fixture.node.endpoint());
    LightWallet wallet(fixture.wallet_options());
    Process sync(
        petal_argv(wallet.path(), {"sync", "--follow", "--connect", relay.address(), "--timeout", "90"}));
    ASSERT_TRUE(sync.wait_for_output(R"("event":"synced")")) << sync.err();
    EXPECT_TRUE(fixture.agrees(wallet, 500));
    EXPECT_LE(std::ssize(relay.blocks_requested()), 3 * length);
    RecordProperty("peak_rss_kb", peak_memory_kb(sync));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    EXPECT_LT(peak_memory_kb(sync), 100'000);
#endif
    RecordProperty("blocks_requested", static_cast<int>(relay.blocks_requested().size()));
}

}  // namespace
}  // namespace petal::test
