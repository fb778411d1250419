#include "sync/mode_policy.hpp"

#include <gmock/gmock.h>

#include "support/data.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;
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

Privacy setting(std::string_view name) {
    return must(Privacy::parse(name));
}

Result<ModePolicy> create(const ModePolicy::Settings& settings, std::string_view network = "regtest") {
    return ModePolicy::create(must(Network::named(network)), settings, start);
}

TEST(ModePolicy, StartsWithTheModeThatTheSettingAndTheFilterCallFor) {
    const auto first = [](std::string_view name, double rate, std::string_view network = "regtest") {
        return must(create({setting(name), rate}, network)).mode().blocks;
    };
    EXPECT_EQ(first("balanced", 1e-4), bloom);
    EXPECT_EQ(first("max", 0), compact);
    EXPECT_EQ(first("balanced", 1e-3), bloom);
    EXPECT_EQ(first("balanced", 1.1e-3), compact);
    EXPECT_EQ(first("0.01", 0.014), bloom);
    EXPECT_EQ(first("0.01", 0.016), compact);
    EXPECT_EQ(first("balanced", 0.5, "bch-regtest"), bloom);
}

TEST(ModePolicy, FollowsTheMempoolOnlyWhileFollowingByBloomFilter) {
    EXPECT_EQ(must(create({.follow = true})).mode(), (Mode{bloom, MempoolMode::filtered}));
    EXPECT_EQ(must(create({.follow = false})).mode(), (Mode{bloom, MempoolMode::none}));
    EXPECT_EQ(must(create({.privacy = setting("max"), .follow = true})).mode(),
              (Mode{compact, MempoolMode::none}));
}

TEST(ModePolicy, SaysWhoMayBeSentAFilter) {
    for (const p2p::Trust trust : {named, discovered}) {
        EXPECT_TRUE(ModePolicy::may_send_filter(setting("balanced"), trust));
        EXPECT_FALSE(ModePolicy::may_send_filter(setting("max"), trust));
        EXPECT_EQ(ModePolicy::may_send_filter(setting("own-node"), trust), trust == named);
        EXPECT_EQ(ModePolicy::may_send_filter(setting("9e-7"), trust), trust == named);
    }
}

TEST(ModePolicy, RefusesASettingThatAllowsNoMode) {
    EXPECT_THAT(test::error_of(create({.privacy = setting("own-node"), .trust = discovered})),
                HasSubstr("hides nothing"));
    EXPECT_THAT(test::error_of(create({setting("max")}, "bch-regtest")), HasSubstr("needs compact filters"));
}

TEST(ModePolicy, NeverChangesWhereOnlyOneModeIsAllowed) {
    for (ModePolicy policy :
         {must(create({.privacy = setting("max"), .trust = discovered, .follow = true})),
          must(create({.trust = discovered}, "bch-regtest")), ModePolicy::fixed(bloom, true)}) {
        const Mode mode = policy.mode();
        policy.on_ended(PeerId{1}, discovered, mode.blocks == bloom ? compact_node : bloom_node);
        EXPECT_EQ(policy.advance(exhausted, start + 24h), std::nullopt);
        EXPECT_EQ(policy.mode(), mode);
        EXPECT_EQ(policy.next_deadline(), never);
    }
}

TEST(ModePolicy, ChangesForANamedPeerOnlyIfItServesTheOtherModeAndNoneIsLeftToTry) {
    ModePolicy policy = must(create({.trust = named}));
    for (const std::uint64_t services : {std::uint64_t{0}, plain_node, bloom_node | compact_node})
        policy.on_ended(PeerId{1}, named, services);
    EXPECT_EQ(policy.advance(exhausted, start), std::nullopt);

    policy.on_ended(PeerId{2}, named, compact_node);
    EXPECT_EQ(policy.advance(served, start), std::nullopt);
    EXPECT_EQ(policy.advance(searching, start + 1h), std::nullopt);
    EXPECT_EQ(policy.next_deadline(), never);
    EXPECT_EQ(policy.advance(exhausted, start + 1h), ChangeReason::unserved);
    EXPECT_EQ(policy.mode().blocks, compact);
}

TEST(ModePolicy, AmongStrangersWaits45SecondsFromTheLastPeerAndOnlyIfAnyNodeAnswered) {
    ModePolicy policy = must(create({.trust = discovered}));
    policy.on_ended(PeerId{1}, discovered, 0);
    EXPECT_EQ(policy.advance(exhausted, start + 1h), std::nullopt) << "the link may be down";

    EXPECT_EQ(policy.advance(served, start + 2h), std::nullopt);
    policy.on_ended(PeerId{2}, discovered, plain_node);
    EXPECT_EQ(policy.advance(searching, start + 2h + 44s), std::nullopt);
    ASSERT_EQ(policy.next_deadline(), start + 2h + 45s);
    EXPECT_EQ(policy.advance(searching, policy.next_deadline()), ChangeReason::unserved);
}

TEST(ModePolicy, ChangesBackOnlyWhileFollowingAndAfterAMinute) {
    for (const bool follow : {false, true}) {
        ModePolicy policy = must(create({.follow = follow}));
        policy.on_ended(PeerId{1}, named, compact_node);
        ASSERT_EQ(policy.advance(exhausted, start), ChangeReason::unserved);
        EXPECT_EQ(policy.advance(exhausted, start), std::nullopt);
        EXPECT_EQ(policy.next_deadline(), never) << "the last mode's peers are forgotten";

        policy.on_ended(PeerId{2}, named, bloom_node);
        EXPECT_EQ(policy.advance(exhausted, start + 59s), std::nullopt);
        EXPECT_EQ(policy.next_deadline(), follow ? start + 1min : never);
        EXPECT_EQ(policy.advance(exhausted, start + 1min).has_value(), follow);
        EXPECT_EQ(policy.mode().blocks, follow ? bloom : compact);
    }
}

TEST(ModePolicy, LeavesAnOverfullFilterOnlyWhileAPeerServesCompactFilters) {
    constexpr ModePolicy::Situation overfull{.grown_filter_rate = 2e-3};
    ModePolicy policy = must(create({}));
    policy.on_ready(PeerId{1}, bloom_node);
    policy.on_ready(PeerId{2}, bloom_node | compact_node);
    policy.on_ended(PeerId{2}, named, bloom_node | compact_node);
    EXPECT_EQ(policy.advance(overfull, start), std::nullopt);

    policy.on_ready(PeerId{3}, bloom_node | compact_node);
    EXPECT_EQ(policy.advance(served, start), std::nullopt);
    EXPECT_EQ(policy.advance({.grown_filter_rate = 5e-4}, start), std::nullopt);
    EXPECT_EQ(policy.advance(overfull, start), ChangeReason::filter_overfull);
    EXPECT_EQ(policy.mode().blocks, compact);
}

}  // namespace
}  // namespace petal::sync
