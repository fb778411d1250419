#include "discovery/named_peers.hpp"

#include "unit/discovery/world.hpp"

namespace petal::discovery {
namespace {

class Named : public testing::Test, protected World {
protected:
    void always(Outcome outcome) {
        peer = [outcome](const Endpoint&) { return Reply{outcome, 0s}; };
    }

    NamedPeers one{{{"node", 1}}};
};

TEST_F(Named, DialsEachPeerOnceAndNoOthers) {
    NamedPeers source({{"node", 1}, {"NODE", 1}, {"node", 2}, {"::1", 1}, {"0:0::1", 1}});
    run(source, 1s);
    const wire::NetAddress gossip{0, bloom_services, wire::network_id::ipv4, {5, 5, 5, 5}, 8333};
    source.on_addresses(ready.begin()->first, {&gossip, 1}, now);
    source.want_another(true);
    run(source, 1h);

    ASSERT_EQ(dials.size(), 3U);
    EXPECT_EQ(dials.back().at, 0s);
    EXPECT_TRUE(lookups.empty());
    EXPECT_FALSE(source.wants_addresses());
    EXPECT_EQ(source.next_deadline(), never);
}

TEST_F(Named, BacksOffAndGivesUpAfterSevenFailuresButKeepsTrying) {
    always(Outcome::unreachable);
    EXPECT_EQ(run_until_exhausted(one), 15'750ms);
    EXPECT_EQ(dials.size(), 7U);
    run(one, 170s);
    std::vector<Duration> gaps;
    for (std::size_t i = 1; i < dials.size(); ++i) gaps.push_back(dials[i].at - dials[i - 1].at);
    EXPECT_THAT(gaps, testing::ElementsAre(250ms, 500ms, 1s, 2s, 4s, 8s, 16s, 32s, 60s, 60s));

    peer = [](const Endpoint&) { return Reply{}; };
    run(one, 60s);
    EXPECT_FALSE(one.exhausted());
}

TEST_F(Named, OnlyProgressResetsTheBackoff) {
    const auto connect_and_drop = [&](bool useful) {
        run(one, 1h, [&] { return !ready.empty(); });
        if (useful) one.on_useful(ready.begin()->first);
        end(one, ready.begin()->first, Outcome::dropped);
    };
    for (int i = 0; i < 7; ++i) {
        EXPECT_FALSE(one.exhausted());
        connect_and_drop(false);
    }
    EXPECT_TRUE(one.exhausted());
    connect_and_drop(true);
    EXPECT_FALSE(one.exhausted());
    EXPECT_EQ(one.next_deadline(), now.steady + 250ms);
}

TEST_F(Named, AnUnsuitablePeerEndsAOneShotSyncAtOnceAndIsRarelyRetried) {
    always(Outcome::unsuitable);
    EXPECT_EQ(run_until_exhausted(one), 0s);
    EXPECT_EQ(one.waiting_for(), "node:1 (set peerbloomfilters=1)");
    run(one, 200s);
    EXPECT_EQ(dials.size(), 3U);
}

TEST_F(Named, AMisbehavingPeerIsNeverDialledAgain) {
    NamedPeers source({{"bad", 1}, {"good", 2}});
    EXPECT_EQ(source.waiting_for(), "bad:1 (connecting), good:2 (connecting)");
    run(source, 1s);
    const PeerId bad = ready.begin()->first;
    source.on_useful(bad);
    end(source, bad, Outcome::misbehaved);
    end(source, bad, Outcome::dropped);  // Ignored: it has already ended.
    run(source, 100h);
    EXPECT_EQ(dials.size(), 2U);
    EXPECT_FALSE(source.exhausted());
    EXPECT_EQ(source.waiting_for(), "bad:1 (refused), good:2 (connected)");
    end(source, ready.begin()->first, Outcome::misbehaved);
    EXPECT_TRUE(source.exhausted());
}

}  // namespace
}  // namespace petal::discovery
