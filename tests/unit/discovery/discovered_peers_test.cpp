#include "discovery/discovered_peers.hpp"

#include <set>

#include <fmt/core.h>

#include "unit/discovery/world.hpp"

namespace petal::discovery {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Addresses `first.N.0.1`, each in a group of its own.
World::Names spread(int first, int count) {
    World::Names names;
    for (int n = 0; n < count; ++n) names.push_back(fmt::format("{}.{}.0.1", first, n));
    return names;
}

wire::NetAddress gossip(Bytes v4, std::uint64_t services = bloom_services) {
    return {0, services, wire::network_id::ipv4, std::move(v4), 8333};
}

Network seeded_network() {
    Network network;
    network.port = 8333;
    network.dns_seeds = {{"a.test", {0x1, 0xd, 0x5, 0x9}}, {"b.test", {0x9}}};
    return network;
}

class Open : public testing::Test, protected World {
protected:
    /// A new run, with the book as it was stored.
    DiscoveredPeers& restart() {
        source.reset();
        book = AddressBook::decode(book.encode(), random);
        events.clear();
        ready.clear();
        dials.clear();
        lookups.clear();
        last_id = {};
        probing = most_probing = 0;
        return source.emplace(network, book, bloom_services, random);
    }

    void dns_gives(const Names& names) {
        dns = [names](const std::string&) { return Result<Names>(names); };
    }

    void remember(const Names& hosts, AddressStatus status = AddressStatus::served) {
        for (const std::string& host : hosts) book.judge(ip(host), status, bloom_services, now.wall);
    }

    std::set<std::string> dialled() const {
        std::set<std::string> texts;
        for (const Dialled& dial : dials) texts.insert(dial.endpoint.text());
        return texts;
    }

    Network network = seeded_network();
    Random random = std::mt19937_64(1);
    AddressBook book{random};
    std::optional<DiscoveredPeers> source;
};

TEST_F(Open, ProbesWidelyForTheFewThatServeAndRemembersThem) {
    dns = [](const std::string& name) { return Result<Names>(spread(name == "b.test" ? 5 : 6, 60)); };
    network.dns_seeds[0].service_filters.clear();
    peer = [](const Endpoint& to) {
        return to.host.ends_with("0.0.1") ? Reply{}
                                          : Reply{Outcome::unsuitable, 200ms};  // One in ten serves.
    };
    run(restart(), 10s);
    EXPECT_GE(ready.size(), 4U);
    EXPECT_EQ(most_probing, 16U);
    EXPECT_EQ(dialled().size(), dials.size());
    EXPECT_EQ(source->next_deadline(), never);

    run(restart(), 1h);
    EXPECT_EQ(ready.size(), 4U);
    EXPECT_EQ(dials.size(), 4U);
    EXPECT_TRUE(lookups.empty());
}

TEST_F(Open, PeersBeyondAFewSparesAreSurplusAndStillRemembered) {
    network.dns_seeds = {{"plain.test", {}}};
    dns_gives(spread(5, 30));
    run(restart(), 1h);
    EXPECT_EQ(dials.size(), 16U);
    EXPECT_EQ(ready.size(), 6U);
    for (const Dialled& dial : dials) {
        const AddressBook::Entry& entry = book.entries().at(ip(dial.endpoint.host));
        EXPECT_EQ(std::pair(entry.status, +entry.failures), std::pair(AddressStatus::served, 0));
    }
}

TEST_F(Open, NoTwoPeersShareAGroupExceptOnLoopback) {
    dns_gives({"5.5.0.1", "5.5.9.9", "2002:505:1::1", "2a00:1::1", "2a00:1:2::1"});
    run(restart(), 1h);
    EXPECT_EQ(dials.size(), 2U);
    EXPECT_FALSE(source->exhausted());

    book = AddressBook(random);
    dns_gives({"127.0.0.1", "127.0.0.1:2001", "[::1]:2001", "10.0.0.1", "fe80::1", "name.test", ""});
    run(restart(), 1h);
    EXPECT_THAT(dialled(), ElementsAre("127.0.0.1:2001", "127.0.0.1:8333", "[::1]:2001"));
}

TEST_F(Open, AsksByDocumentedFilterAndFallsBackToThePlainName) {
    dns = [](const std::string& name) { return Result<Names>(name == "a.test" ? spread(5, 9) : Names{}); };
    run(restart(), 1h);
    EXPECT_THAT(lookups, ElementsAre("x5.a.test", "b.test", "a.test"));
    EXPECT_GE(ready.size(), 4U);
}

TEST_F(Open, FailingDnsIsNamedAndBackedOff) {
    EXPECT_LT(run_until_exhausted(restart()), 2s);
    EXPECT_THAT(source->waiting_for(), HasSubstr("every DNS seed failed (last, a.test: no such host)"));
    EXPECT_THAT(source->waiting_for(), HasSubstr("add a peer to connect to"));
    run(*source, 1h);
    EXPECT_LT(lookups.size(), 3U * 70);

    dns_gives(spread(5, 9));
    run(*source, 61s);
    EXPECT_GE(ready.size(), 4U);
    EXPECT_FALSE(source->exhausted());
}

TEST_F(Open, ARememberedPeerIsReachedWhenDnsFails) {
    remember({"127.0.0.1"});
    EXPECT_EQ(run_until_exhausted(restart()), 1h);
    EXPECT_EQ(ready.size(), 1U);
    EXPECT_EQ(dials.at(0).at, 0s);
    EXPECT_THAT(source->waiting_for(), HasSubstr("peers (1 of 4 ready); every DNS seed failed"));
}

TEST_F(Open, SilentLookupsTimeOutAndALateAnswerStillCounts) {
    dns = [](const std::string&) { return std::nullopt; };
    run(restart(), 9s);
    EXPECT_THAT(source->waiting_for(), HasSubstr("asking 2 of 2 DNS seeds"));
    EXPECT_LT(run_until_exhausted(*source), 40s);
    EXPECT_THAT(source->waiting_for(), HasSubstr("no answer in 10 seconds"));

    source->on_resolved("stranger.test", spread(6, 1), now);
    source->on_resolved("x5.a.test", spread(5, 1), now);
    run(*source, 1s);
    EXPECT_THAT(dialled(), ElementsAre("5.0.0.1:8333"));
}

TEST_F(Open, TheQuickestSeedDoesNotPickEveryPeerAtOnce) {
    dns = [](const std::string& name) -> std::optional<Result<Names>> {
        if (name == "b.test") return std::nullopt;
        return spread(5, 30);
    };
    run(restart(), 900ms);
    EXPECT_EQ(ready.size(), 2U);
    run(*source, 200ms);
    EXPECT_GE(ready.size(), 4U);
}

TEST_F(Open, WithNoSeedsAndAnEmptyBookItIsExhaustedAtOnce) {
    network.dns_seeds.clear();
    EXPECT_TRUE(restart().exhausted());
    EXPECT_EQ(run_until_exhausted(*source), 0s);
    EXPECT_EQ(source->waiting_for(),
              "peers (0 of 4 ready); this network has no DNS seeds; add a peer to connect to");
}

TEST_F(Open, RememberedPeersThatHangHoldUpDnsForTwoSeconds) {
    remember(spread(5, 4));
    dns_gives(spread(6, 9));
    peer = [](const Endpoint& to) { return to.host[0] == '5' ? Reply{Outcome::unreachable, 10s} : Reply{}; };
    run(restart(), 1'999ms);
    EXPECT_TRUE(lookups.empty());
    run(*source, 200ms);
    EXPECT_GE(ready.size(), 4U);
}

TEST_F(Open, AnUnsuitablePeerIsNamedAndLaterTriedAsALastResort) {
    dns_gives({"5.0.0.1"});
    peer = [](const Endpoint&) { return Reply{Outcome::unsuitable}; };
    EXPECT_LT(run_until_exhausted(restart()), 6s);
    EXPECT_EQ(dials.size(), 1U);
    EXPECT_THAT(source->waiting_for(), HasSubstr("5.0.0.1:8333: set peerbloomfilters=1"));

    peer = [](const Endpoint&) { return Reply{}; };
    EXPECT_EQ(run_until_exhausted(restart()), 1h);
    EXPECT_EQ(ready.size(), 1U);
}

TEST_F(Open, AMisbehavingHostIsShunnedForADayOnEveryPort) {
    dns_gives({"5.0.0.1"});
    run(restart(), 1s);
    end(*source, ready.begin()->first, Outcome::misbehaved);
    dns_gives({"5.0.0.1", "5.0.0.1:9000"});
    EXPECT_LT(run_until_exhausted(*source), 1min);
    EXPECT_EQ(dials.size(), 1U);

    run(restart(), 23h);
    EXPECT_TRUE(dials.empty());
    run(*source, 2h);
    EXPECT_EQ(ready.size(), 1U);
}

TEST_F(Open, GossipIsRateLimitedAndOnlyItsRoutableServersAreDialled) {
    network.dns_seeds.clear();
    remember({"127.0.0.1"});
    run(restart(), 1s);
    EXPECT_TRUE(source->wants_addresses());
    const PeerId teller = ready.begin()->first;
    std::vector<wire::NetAddress> told(997, gossip({192, 168, 0, 1}));
    told.insert(told.end(), {gossip({127, 0, 0, 2}), gossip({5, 1, 0, 1}, 0x9), gossip({5, 2, 0, 1}),
                             gossip({5, 3, 0, 1})});
    source->on_addresses(teller, told, now);
    run(*source, 10s);
    told = {gossip({5, 4, 0, 1}), gossip({5, 5, 0, 1})};
    source->on_addresses(teller, told, now);
    source->on_addresses(PeerId{99}, told, now);
    run(*source, 1h);
    EXPECT_THAT(dialled(), ElementsAre("127.0.0.1:8333", "5.2.0.1:8333", "5.4.0.1:8333"));
}

TEST_F(Open, GossipOfNodesWithoutTheChainsOwnBitIsIgnored) {
    network.dns_seeds.clear();
    network.protocol.chain_services = 0x20;
    remember({"127.0.0.1"});
    run(restart(), 1s);
    const std::vector<wire::NetAddress> told{gossip({5, 1, 0, 1}), gossip({5, 2, 0, 1}, 0x25)};
    source->on_addresses(ready.begin()->first, told, now);
    run(*source, 1h);
    EXPECT_THAT(dialled(), ElementsAre("127.0.0.1:8333", "5.2.0.1:8333"));
}

TEST_F(Open, OneSourceDoesNotCrowdOutAnother) {
    for (const std::string& host : spread(5, 250)) book.hear(ip(host), bloom_services, Group{1}, now.wall);
    for (const std::string& host : spread(6, 4)) book.hear(ip(host), bloom_services, Group{2}, now.wall);
    run(restart(), 1ms);
    ASSERT_EQ(dials.size(), 8U);
    EXPECT_EQ(
        std::count_if(dials.begin(), dials.end(), [](const Dialled& d) { return d.endpoint.host[0] == '6'; }),
        4);
}

TEST_F(Open, WantingAnotherGoesPastTheUsualNumberUpToALimit) {
    remember(spread(5, 20));
    run(restart(), 1s);
    source->want_another(true);
    run(*source, 1s, [&] { return ready.size() == 5; });
    source->want_another(false);
    run(*source, 1h);
    EXPECT_THAT(ready.size(), testing::AnyOf(5U, 6U));

    source->want_another(true);
    EXPECT_LT(run_until_exhausted(*source), 1s);
    EXPECT_EQ(ready.size(), 8U);
    source->want_another(false);
    EXPECT_FALSE(source->exhausted());
}

TEST_F(Open, OfflineItGivesUpSoonDialsSlowlyForgetsNothingAndRecovers) {
    for (const int first : {5, 6, 7, 8, 9}) {
        for (const std::string& host : spread(first, 250)) book.hear(ip(host), 0, ip(host).group(), now.wall);
    }
    const std::size_t known = book.entries().size();
    peer = [](const Endpoint&) { return Reply{Outcome::unreachable, 0s}; };
    EXPECT_FALSE(restart().wants_addresses());
    EXPECT_LT(run_until_exhausted(*source), 10s);
    EXPECT_THAT(source->waiting_for(), HasSubstr("may be offline"));
    run(*source, 2min);
    EXPECT_LT(dials.size(), 128U + 64 + 130);
    EXPECT_EQ(book.entries().size(), known);

    peer = [](const Endpoint&) { return Reply{}; };
    run(*source, 10s);
    EXPECT_GE(ready.size(), 4U);
}

TEST_F(Open, KeepsItsLimitsThroughChurnAndAlwaysRecovers) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937_64 chance(seed);
        dns = [&](const std::string&) -> std::optional<Result<Names>> {
            if (chance() % 3 == 0) return std::nullopt;
            Names names(10);
            for (std::string& name : names) name = fmt::format("5.{}.0.{}", chance() % 40, chance() % 3 + 1);
            return names;
        };
        peer = [&](const Endpoint&) {
            const Duration after = 1ms * (chance() % 5'000);
            return chance() % 2 == 0 ? Reply{{}, after} : Reply{static_cast<Outcome>(chance() % 2), after};
        };
        book = AddressBook(random);
        restart();
        const auto check_limits = [&] {
            std::set<Group> groups;
            for (const auto& [id, endpoint] : ready) groups.insert(ip(endpoint.host).group());
            EXPECT_EQ(groups.size(), ready.size());
            EXPECT_LE(ready.size(), 6U);
            return HasFailure();
        };
        for (int round = 0; round < 30; ++round) {
            run(*source, 1ms * (chance() % 20'000), check_limits);
            if (ready.empty()) continue;
            end(*source, ready.begin()->first, chance() % 8 == 0 ? Outcome::misbehaved : Outcome::dropped);
        }
        run(*source, 1h, check_limits);
        EXPECT_GE(ready.size(), 4U);
        EXPECT_LE(most_probing, 16U);
    }
}

}  // namespace
}  // namespace petal::discovery
