#include "sync/mode_policy.hpp"

#include <gmock/gmock.h>

#include "support/data.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;
using enum p2p::FilterRecipients;
using enum p2p::Trust;
using enum ScanMode;
using test::must;
using testing::HasSubstr;

constexpr Instant start{1h};
constexpr std::uint64_t plain_node = wire::service::network;
constexpr std::uint64_t bloom_node = plain_node | wire::service::bloom;
constexpr std::uint64_t compact_node = plain_node | wire::service::compact_filters;
constexpr ModePolicy::Situation served{};
constexpr ModePolicy::Situation searching{.unserved = true};
constexpr ModePolicy::Situation exhausted{.unserved = true, .peers_exhausted = true};

ModePolicy::Settings settings_for(std::string_view setting, p2p::Trust trust, bool follow = false) {
    return {.privacy = must(Privacy::parse(setting)),
            .named_peers = trust == named,
            .strangers = trust == discovered,
            .follow = follow,
            .unconfirmed = follow};
}

Result<ModePolicy> create(const ModePolicy::Settings& settings, std::string_view network = "regtest") {
    return ModePolicy::create(must(Network::named(network)), settings, start);
}

ModePolicy policy_for(std::string_view setting, p2p::Trust trust, bool follow = false) {
    return must(create(settings_for(setting, trust, follow)));
}

void turn_away(ModePolicy& policy, p2p::Trust trust, std::uint64_t services, Instant now = start) {
    policy.on_ended(PeerId{1}, {p2p::EndpointId{1}, trust, services}, now);
}

void admit(ModePolicy& policy, std::uint64_t number, std::uint64_t services, Instant now = start) {
    policy.on_ready(PeerId{number}, {p2p::EndpointId{number}, discovered, services}, now);
}

TEST(ModePolicy, StartsWithTheModeThatTheSettingAndTheFilterCallFor) {
    const auto first = [](std::string_view name, double rate, std::string_view network = "regtest") {
        return must(create({must(Privacy::parse(name)), rate}, network)).mode().blocks;
    };
    EXPECT_EQ(first("auto", 1e-4), compact);
    EXPECT_EQ(first("balanced", 1e-4), bloom);
    EXPECT_EQ(first("max", 0), compact);
    EXPECT_EQ(first("balanced", 1e-3), bloom);
    EXPECT_EQ(first("balanced", 1.1e-3), compact);
    EXPECT_EQ(first("0.01", 0.014), bloom);
    EXPECT_EQ(first("0.01", 0.016), compact);
    EXPECT_EQ(first("balanced", 0.5, "bch-regtest"), bloom);
    EXPECT_EQ(first("auto", 1e-4, "bch-regtest"), bloom);
    EXPECT_EQ(first("max", 0, "bch-regtest"), blocks);
    EXPECT_EQ(must(create(settings_for("auto", discovered), "bch-regtest")).mode(), (Mode{blocks}));
}

TEST(ModePolicy, LetsAFilterBeSentOnlyWhereTheModeNeedsOne) {
    EXPECT_EQ(policy_for("balanced", discovered, true).mode(), (Mode{bloom, any_peer, true}));
    EXPECT_EQ(policy_for("balanced", discovered).mode(), (Mode{bloom, any_peer, false}));
    EXPECT_EQ(policy_for("auto", named, true).mode(), (Mode{compact, named_peers, true}));
    EXPECT_EQ(policy_for("auto", named).mode(), (Mode{compact, nobody, false}));
    EXPECT_EQ(policy_for("max", named, true).mode(), (Mode{compact, nobody, true}));
    ModePolicy::Settings overfull = settings_for("balanced", discovered, true);
    overfull.filter_rate = 0.1;
    EXPECT_EQ(must(create(overfull)).mode(), (Mode{compact, nobody, true}));
}

TEST(ModePolicy, SaysWhoMayBeSentAFilter) {
    for (const auto& [name, recipients] :
         {std::pair("auto", named_peers), std::pair("balanced", any_peer), std::pair("1e-4", any_peer),
          std::pair("max", nobody), std::pair("own-node", named_peers), std::pair("9e-7", named_peers)})
        EXPECT_EQ(ModePolicy::filter_recipients(must(Privacy::parse(name))), recipients) << name;
    EXPECT_EQ(ModePolicy::filter_recipients({}), named_peers);
    EXPECT_EQ(ModePolicy::filter_recipients({.rate = 1e-4}), any_peer);
}

TEST(ModePolicy, RefusesASettingThatAllowsNoMode) {
    EXPECT_THAT(test::error_of(create(settings_for("own-node", discovered))), HasSubstr("hides nothing"));
}

TEST(ModePolicy, FallsBackToTheBestModeThatAPeerServesAndMayBeUsedFor) {
    const auto fallback = [](std::string_view setting, p2p::Trust trust, std::uint64_t services) {
        ModePolicy policy = policy_for(setting, trust);
        turn_away(policy, trust, plain_node);
        turn_away(policy, trust, services);
        return policy.advance(exhausted, start) ? std::optional(policy.mode().blocks) : std::nullopt;
    };
    EXPECT_EQ(fallback("auto", named, bloom_node), bloom);
    EXPECT_EQ(fallback("auto", named, plain_node), blocks);
    EXPECT_EQ(fallback("auto", discovered, bloom_node), blocks);
    EXPECT_EQ(fallback("max", named, bloom_node), blocks);
    EXPECT_EQ(fallback("balanced", named, compact_node), compact);
    EXPECT_EQ(fallback("balanced", named, plain_node), std::nullopt);
}

TEST(ModePolicy, NeverChangesWhereOnlyOneModeIsAllowed) {
    for (ModePolicy policy : {must(create(settings_for("max", discovered, true), "bch-regtest")),
                              must(create(settings_for("balanced", discovered), "bch-regtest")),
                              ModePolicy::fixed({bloom, any_peer, true})}) {
        const Mode mode = policy.mode();
        turn_away(policy, discovered, compact_node);
        admit(policy, 2, compact_node);
        EXPECT_EQ(policy.advance(exhausted, start + 1min), std::nullopt);
        EXPECT_EQ(policy.mode(), mode);
        EXPECT_EQ(policy.next_deadline(), never);
    }
}

TEST(ModePolicy, ChangesForANamedPeerOnlyIfItServesTheOtherModeAndNoneIsLeftToTry) {
    ModePolicy policy = policy_for("balanced", named);
    for (const std::uint64_t services : {std::uint64_t{0}, plain_node, bloom_node | compact_node})
        turn_away(policy, named, services);
    EXPECT_EQ(policy.advance(exhausted, start), std::nullopt);

    turn_away(policy, named, compact_node);
    EXPECT_EQ(policy.advance(served, start), std::nullopt);
    EXPECT_EQ(policy.advance(searching, start + 1h), std::nullopt);
    EXPECT_EQ(policy.next_deadline(), never);
    EXPECT_EQ(policy.advance(exhausted, start + 1h), ChangeReason::unserved);
    EXPECT_EQ(policy.mode().blocks, compact);
}

TEST(ModePolicy, AmongStrangersWaits45SecondsFromTheLastPeerAndOnlyIfANodeAnsweredLately) {
    ModePolicy policy = policy_for("auto", discovered);
    turn_away(policy, discovered, plain_node);
    turn_away(policy, discovered, 0, start + 1h);
    EXPECT_EQ(policy.advance(exhausted, start + 1h), std::nullopt) << "the link may be down";

    turn_away(policy, discovered, plain_node, start + 2h);
    EXPECT_EQ(policy.advance(searching, start + 2h + 44s), std::nullopt);
    ASSERT_EQ(policy.next_deadline(), start + 2h + 45s);
    EXPECT_EQ(policy.advance(searching, policy.next_deadline()), ChangeReason::unserved);
    EXPECT_EQ(policy.mode().sought_services, wire::service::compact_filters);
}

TEST(ModePolicy, ChangesBackOnlyWhileFollowingAndAfterAMinute) {
    for (const bool follow : {false, true}) {
        ModePolicy policy = policy_for("balanced", named, follow);
        turn_away(policy, named, compact_node);
        ASSERT_EQ(policy.advance(exhausted, start), ChangeReason::unserved);
        EXPECT_EQ(policy.advance(exhausted, start), std::nullopt);
        EXPECT_EQ(policy.next_deadline(), never) << "the last mode's peers are forgotten";

        turn_away(policy, named, bloom_node);
        EXPECT_EQ(policy.advance(exhausted, start + 59s), std::nullopt);
        EXPECT_EQ(policy.next_deadline(), follow ? start + 1min : never);
        EXPECT_EQ(policy.advance(exhausted, start + 1min).has_value(), follow);
        EXPECT_EQ(policy.mode().blocks, follow ? bloom : compact);
    }
}

TEST(ModePolicy, LeavesWholeBlocksForCompactFiltersAtOnceButEverMoreSlowlyIfTheyDisappoint) {
    ModePolicy policy = policy_for("auto", discovered, true);
    turn_away(policy, discovered, plain_node);
    Instant now = start;
    std::uint64_t peer = 10;
    for (const Duration stay : std::initializer_list<Duration>{0s, 1min, 2min, 4min}) {
        ASSERT_EQ(policy.advance(exhausted, now), ChangeReason::unserved);
        admit(policy, ++peer, compact_node, now);
        if (stay > 0s) {
            EXPECT_EQ(policy.advance(served, now + stay - 1s), std::nullopt);
        }
        now += stay;
        ASSERT_EQ(policy.advance(served, now), ChangeReason::compact_filters_found);
        EXPECT_EQ(policy.mode().blocks, compact);
    }
}

TEST(ModePolicy, LeavesBloomFiltersForAPeerWithCompactFiltersThatItHadToTurnAway) {
    ModePolicy policy = policy_for("auto", named, true);
    turn_away(policy, named, bloom_node);
    ASSERT_EQ(policy.advance(exhausted, start), ChangeReason::unserved);
    ASSERT_EQ(policy.mode().blocks, bloom);
    turn_away(policy, discovered, bloom_node | compact_node);
    EXPECT_EQ(policy.advance(served, start), ChangeReason::compact_filters_found);
}

TEST(ModePolicy, LeavesAnOverfullFilterOnlyWhileAPeerServesCompactFilters) {
    constexpr ModePolicy::Situation overfull{.grown_filter_rate = 2e-3};
    ModePolicy policy = policy_for("balanced", discovered);
    admit(policy, 2, bloom_node);
    admit(policy, 1, bloom_node | compact_node);
    turn_away(policy, discovered, bloom_node | compact_node);
    EXPECT_EQ(policy.advance(overfull, start), std::nullopt);

    admit(policy, 3, bloom_node | compact_node);
    EXPECT_EQ(policy.advance(served, start), std::nullopt);
    EXPECT_EQ(policy.advance({.grown_filter_rate = 5e-4}, start), std::nullopt);
    EXPECT_EQ(policy.advance(overfull, start), ChangeReason::filter_overfull);
    EXPECT_EQ(policy.mode().blocks, compact);
}

}  // namespace
}  // namespace petal::sync
