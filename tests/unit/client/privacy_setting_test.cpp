// Choosing and changing the setting, and what nodes are sent as a result.
#include <random>

#include "crypto/hash.hpp"
#include "primitives/address.hpp"
#include "unit/client/privacy_fixture.hpp"

namespace petal::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

std::string address_of(const Bytes& script) {
    return encode_address(script, regtest().addresses).value();
}

TEST(Setting, IsReadAsAPresetARateOrABudget) {
    for (const PrivacyPreset& preset : privacy_presets())
        EXPECT_EQ(setting(preset.name).preset(), preset.name);
    EXPECT_EQ(setting("1e-4"), setting("balanced"));
    EXPECT_EQ(setting("5e-5").preset(), "custom");
    EXPECT_DOUBLE_EQ(setting("0.02%").rate, 2e-4);
    EXPECT_EQ(setting(" 50 mb"), must(Privacy::for_budget(50)));
    EXPECT_EQ(setting("256MB"), setting("balanced"));
    EXPECT_EQ(setting("1e9MB").preset(), "wide");
    for (const char* bad : {"", "MB", "%", "0", "-1e-4", "0.2", "nan", "0MB", "4MB", "nanMB", "infMB", "5GB"})
        EXPECT_EQ(code_of(Privacy::parse(bad)), ErrorCode::invalid_argument) << bad;
}

TEST(Setting, ALargerBudgetBuysAHigherRateThatFitsIt) {
    double previous = 0;
    for (int budget = 5; budget < 1010; ++budget) {
        const double rate = must(Privacy::for_budget(budget)).rate;
        EXPECT_GT(rate, std::exchange(previous, rate));
        EXPECT_NEAR(PrivacyEstimate::for_rate(rate).value().megabytes_a_month, budget, 1e-6);
    }
    EXPECT_FALSE(PrivacyEstimate::for_rate(1e-3));
}

TEST_F(PrivacySetting, AFilterThatHidesNothingNeverGoesToStrangers) {
    for (const char* bare : {"own-node", "1e-12"}) {
        const TempDirectory other;
        EXPECT_THAT(error_of(create(other, bare).sync()), testing::HasSubstr("hides nothing")) << bare;
    }
}

TEST_F(PrivacySetting, AChangeGivesTheBaseOfARestoreAndPresetsNest) {
    Client client = create(directory, "max");
    std::vector<BloomFilter> bases;
    for (const char* preset : {"balanced", "frugal", "own-node"}) {
        EXPECT_TRUE(must(client.set_privacy(setting(preset))).changed);
        const TempDirectory other;
        const Client restored = create(other, preset);
        EXPECT_EQ(base(), base_in(other)) << preset;
        EXPECT_EQ(must(client.status()).filter.scripts, must(restored.status()).filter.scripts);
        EXPECT_TRUE(bases.empty() || nests_in(base(), bases.back()));
        bases.push_back(base());
    }
}

TEST_F(PrivacySetting, ALowerRateKeepsTheHistoryAndForgetsTheOldDecoys) {
    Client client = create(directory, "balanced");
    add_payments(chain, 6);
    const OutPoint decoy = pay(decoy_of(base()));
    spend({pay(decoy_of(base()))});
    spend({pay(own_script(6))}, decoy_of(base()));  // A payment to the old base alone, in our history.
    sync(client);
    EXPECT_EQ(must(client.privacy_report()).decoy_scripts, 3);

    const PrivacyChange change = must(client.set_privacy(setting("own-node")));
    EXPECT_THAT(change.warnings, ElementsAre(HasSubstr("is lower"), HasSubstr("no padding")));
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
    EXPECT_FALSE(must(client.balance()).complete);
    PrivacyReport report = must(client.privacy_report());
    EXPECT_EQ(report.decoy_scripts, 0);
    EXPECT_EQ(report.bytes_a_day, std::nullopt);
    EXPECT_EQ(report.lowest_rate_sent, sent.front().rate());

    spend({must(client.coins()).front().outpoint});
    EXPECT_EQ(sync(client).blocks, chain.height());
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
    EXPECT_EQ(must(client.privacy_report()).lowest_rate_sent, base().rate());
    chain.mine_empty(1);
    sync(client);
    EXPECT_FALSE(sent.back().contains(decoy));
}

TEST_F(PrivacySetting, AHigherRateFindsOldDecoysButCannotTakeBackASharperFilter) {
    const TempDirectory other;
    (void)create(other, "balanced");
    Client client = create(directory, "frugal");
    const double sharp = base().rate();
    pay(own_script(0));
    for (int i = 0; i < 20; ++i) pay(decoy_of(base_in(other)));
    sync(client);
    EXPECT_LT(must(client.privacy_report()).decoy_scripts, 12);

    EXPECT_THAT(must(client.set_privacy(setting("balanced"))).warnings,
                ElementsAre(HasSubstr("cannot be taken back")));
    sync(client);
    const PrivacyReport report = must(client.privacy_report());
    EXPECT_EQ(report.decoy_scripts, 20);
    EXPECT_EQ(report.lowest_rate_sent, sharp);
    EXPECT_NEAR(report.script_precision.value(), 1 / (1 + 20 * 0.2), 0.001);
    EXPECT_THAT(report.advice, Contains(HasSubstr("cannot be taken back")));
}

TEST_F(PrivacySetting, OnlyAWeakerSettingWarnsBeforeAnythingIsSent) {
    Client client = create(directory, "1e-6");
    EXPECT_THAT(must(client.set_privacy(setting("2e-6"))).warnings, IsEmpty());
    EXPECT_THAT(must(client.set_privacy({2e-6, 10})).warnings, ElementsAre(HasSubstr("at most 10 coins")));
    EXPECT_THAT(must(client.set_privacy(setting("max"))).warnings, IsEmpty());
    EXPECT_THAT(must(client.set_privacy(setting("2e-6"))).warnings, ElementsAre(HasSubstr("Leaving max")));
}

TEST_F(PrivacySetting, GoingToMaxKeepsTheScanAndSendsNoMoreFilters) {
    Client client = create(directory, "1e-8");
    add_payments(chain, 6);
    sync(client);
    const std::size_t filters = sent.size();
    EXPECT_THAT(must(client.set_privacy(setting("max"))).warnings,
                ElementsAre(HasSubstr("already been sent")));
    EXPECT_TRUE(must(client.balance()).complete);

    spend({must(client.coins()).front().outpoint});
    EXPECT_EQ(sync(client).blocks, 1);
    EXPECT_EQ(sent.size(), filters);
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
    const PrivacyReport report = must(client.privacy_report());
    EXPECT_EQ(report.rate, 0);
    EXPECT_EQ(report.lowest_rate_sent, sent.front().rate());

    must(client.set_privacy(setting("1e-8")));
    EXPECT_EQ(sync(client).blocks, chain.height());
    EXPECT_EQ(sent.at(filters), sent.front());
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
}

TEST_F(PrivacySetting, AutoAndBalancedShareTheirFilterAndTheirScan) {
    Client client = create(directory, "balanced");
    pay(own_script(0));
    pay(decoy_of(base()));
    sync(client);
    const BloomFilter before = base();
    const auto change_to = [&](std::string_view name) {
        const PrivacyChange change = must(client.set_privacy(setting(name)));
        EXPECT_THAT(change.notes, Contains("What has been scanned is kept.")) << name;
        EXPECT_EQ(base(), before) << name;
        EXPECT_TRUE(must(client.balance()).complete) << name;
        EXPECT_EQ(must(client.privacy_report()).decoy_scripts, 1) << name;
        return change.warnings;
    };
    EXPECT_THAT(change_to("auto"), ElementsAre(HasSubstr("already been sent")));
    change_to("max");
    EXPECT_THAT(change_to("auto"), Contains(HasSubstr("a peer that you name may be sent")));
    EXPECT_THAT(change_to("balanced"), ElementsAre(HasSubstr("sends strangers a Bloom filter")));
    chain.mine_empty(1);
    EXPECT_EQ(sync(client).blocks, 1);
}

TEST_F(PrivacySetting, LeavingAutoWarnsOnlyIfStrangersWillGetTheFilter) {
    Client client = create(directory, "auto", {address_of(own_script(0))});
    for (const std::string name : {"wide", "frugal", "own-node", "max"}) {
        const std::vector<std::string> warnings = must(client.set_privacy(setting(name))).warnings;
        EXPECT_EQ(testing::Value(warnings, Contains(HasSubstr("sends strangers"))),
                  name == "wide" || name == "frugal")
            << name;
        must(client.set_privacy(setting("auto")));
    }
}

TEST_F(PrivacySetting, MaxToAutoKeepsTheScanOfTheSameScripts) {
    Client client = create(directory, "max", {address_of(own_script(0))});
    add_payments(chain, 3);
    sync(client);
    EXPECT_THAT(must(client.set_privacy(setting("auto"))).notes, Contains("What has been scanned is kept."));
    EXPECT_TRUE(must(client.balance()).complete);
    EXPECT_NEAR(base().rate(), 1e-4, 1e-6);

    EXPECT_THAT(must(client.set_privacy(setting("balanced"))).notes,
                Contains(HasSubstr("scanned without one")));
    EXPECT_EQ(sync(client).blocks, chain.height());
}

TEST_F(PrivacySetting, MaxToAutoScansAgainForScriptsThatAreNew) {
    Client client = create(directory, "max");
    pay(own_script(500));
    sync(client);
    EXPECT_THAT(must(client.set_privacy(setting("auto"))).notes, Contains(HasSubstr("watches further")));
    EXPECT_FALSE(must(client.balance()).complete);
    sync(client);
    EXPECT_EQ(must(client.coins()).size(), 1);
}

TEST_F(PrivacySetting, TheSameSettingDoesNothingAndARefusedOneChangesNothing) {
    Client client = create(directory, "1e-8");
    add_payments(chain, 3);
    const Server server = serve();
    must(client.start(from(server, true)));
    await<Synced>(client);
    EXPECT_FALSE(must(client.set_privacy(setting("1e-8"))).changed);
    Client other = must(Client::open(directory.path()));
    EXPECT_EQ(code_of(other.set_privacy(setting("balanced"))), ErrorCode::busy);
    client.stop();
    for (const Privacy& bad : {Privacy{0.5}, Privacy{NAN}, Privacy{1e-4, 0, true}})
        EXPECT_EQ(code_of(client.set_privacy(bad)), ErrorCode::invalid_argument);
    EXPECT_TRUE(must(client.balance()).complete);
    EXPECT_EQ(must(client.privacy_report()).setting, setting("1e-8"));
}

TEST_F(PrivacySetting, ALowerRateStillCoversWhatIsUsedOrPendingAndTheGap) {
    Client client = create(directory, "1e-8");
    pay(own_script(90));
    chain.mempool().add(loopback::payment(own_script(700), 5'000, 1));
    {
        const Server server = serve();
        must(client.start(from(server, true)));
        await<TransactionChanged>(client, [](const TransactionChanged& tx) { return !tx.entry.height; });
        client.stop();
    }
    must(client.set_privacy(setting("own-node")));
    for (const std::uint32_t index : {90, 700, 720}) EXPECT_TRUE(base().matches_script(own_script(index)));
    EXPECT_EQ(must(client.next_address()).index, 701);
}

TEST_F(PrivacySetting, AnImportIsPaddedAndLaterSettingsStillNest) {
    Client client = create(directory, "1e-7");
    const BloomFilter first = base();
    const Bytes imported = loopback::stranger_script(1);
    must(client.watch({{address_of(imported), descriptor(1)}}));
    EXPECT_NEAR(base().rate() / first.rate(), 1.5, 0.02);
    EXPECT_TRUE(nests_in(first, base()));

    const BloomFilter second = base();
    must(client.set_privacy(setting("1e-6")));
    EXPECT_TRUE(nests_in(second, base()));
    EXPECT_NEAR(base().rate() / 1e-6, 1.5, 0.02);
    must(client.set_privacy(setting("1e-7")));
    EXPECT_EQ(base(), second);

    pay(imported);
    pay(own_script(19, 1));
    sync(client);
    EXPECT_EQ(must(client.coins()).size(), 2);
}

TEST_F(PrivacySetting, FiltersThatDoNotNestAreReportedAtTheRateOfBothTogether) {
    Client client = create(directory, "1e-7", {descriptor(0), descriptor(1)});
    pay(own_script(must(client.status()).filter.scripts / 2 - 1));
    sync(client);
    const double first = sent.front().rate();

    // One range must now be longer than the first base's, while the other is shorter.
    EXPECT_THAT(must(client.set_privacy(setting("5e-8"))).warnings,
                Contains(HasSubstr("compares the new filter")));
    sync(client);
    const double lowest = must(client.privacy_report()).lowest_rate_sent.value();
    EXPECT_LT(lowest, 0.9 * std::min(first, base().rate()));
    EXPECT_EQ(lowest, privacy::rate_of(privacy::common_bits(base(), sent.front().bits())));
}

TEST_F(PrivacySetting, ARepairComesToTheSameFilterAfterImportsAndGrowth) {
    Client client = create(directory, "1e-8");
    pay(own_script(must(client.status()).filter.scripts - 1));
    sync(client);
    must(client.watch({{address_of(loopback::stranger_script(1)), descriptor(1)}}));
    const BloomFilter before = base();
    const std::uint32_t scripts = must(client.status()).filter.scripts;

    must(store::WalletDirectory(directory.path()).repair(regtest()));
    EXPECT_EQ(base(), before);
    EXPECT_EQ(must(client.status()).filter.scripts, scripts);
    sync(client);
    EXPECT_EQ(sent.back(), before);
    EXPECT_EQ(must(client.coins()).size(), 1);
    EXPECT_EQ(must(client.privacy_report()).lowest_rate_sent, sent.front().rate());
}

/// The share of random keys whose hashes pass every filter, and how many of those pass as keys too.
std::pair<double, int> foreign_keys_passing(const std::vector<BloomFilter>& filters, int count) {
    std::mt19937_64 random(29);
    const auto passes = [&](ByteView element) {
        return std::all_of(filters.begin(), filters.end(),
                           [&](const BloomFilter& filter) { return filter.contains(element); });
    };
    std::pair<double, int> passing;
    for (int i = 0; i < count; ++i) {
        Bytes key{2};
        for (int word = 0; word < 4; ++word) Writer(key).integer(random());
        if (!passes(crypto::hash160(key))) continue;
        passing.first += 1.0 / count;
        passing.second += passes(key) ? 1 : 0;
    }
    return passing;
}

TEST_F(PrivacySetting, TenRestartsAndTwoNodesGiveAnObserverNoSecondTest) {
    (void)create(directory, "balanced", {descriptor(0), descriptor(1)});
    constexpr std::uint32_t restarts = 10;
    for (std::uint32_t i = 0; i < restarts; ++i) {
        const OutPoint coin = pay(own_script(i));
        if (i % 2 == 1) spend({coin});
        pay(decoy_of(base()));
        const Server first = serve();
        const Server second = serve(0, "127.0.0.2");
        SyncOptions options = from(first);
        options.peers.push_back(second.endpoint().text());
        must(must(Client::open(directory.path())).sync(options));
    }
    const Client client = must(Client::open(directory.path()));
    EXPECT_EQ(holdings_of(client), holdings_on(chain));
    ASSERT_GE(sent.size(), 2 * restarts);
    EXPECT_NE(sent.front(), sent.back());
    for (const BloomFilter& filter : sent) EXPECT_TRUE(nests_in(base(), filter));

    const double advertised = must(client.privacy_report()).lowest_rate_sent.value();
    EXPECT_NEAR(advertised, 1e-4, 1e-6);
    const auto [share, as_keys_too] = foreign_keys_passing(sent, 1'000'000);
    EXPECT_NEAR(share, advertised, 0.3 * advertised);  // Three standard deviations.

    // The test of key plus hash leaves no stranger, but none of the wallet's keys either.
    EXPECT_EQ(as_keys_too, 0);
    const auto bare_keys = must(keys::Descriptor::parse("pk(" + account_key + "/0/*)", regtest().addresses));
    for (std::uint32_t i = 0; i < restarts; ++i)
        EXPECT_FALSE(sent.back().matches_script(bare_keys.at(0).scripts(i).at(0)));
}

TEST_F(PrivacySetting, AWalletTooLargeForTheFilterIsToldItsTrueRateAndRestores) {
    std::vector<std::string> addresses;
    std::set<Bytes> scripts;
    for (std::uint64_t i = 0; i < 50'000; ++i) {
        addresses.push_back(address_of(*scripts.insert(loopback::stranger_script(i)).first));
    }
    Client client = create(directory, "balanced", std::move(addresses));
    std::vector<OutPoint> coins;
    for (std::uint64_t i = 0; i < 60; ++i) {
        coins.push_back(pay(loopback::stranger_script(49'999 - 800 * i)));
        std::vector<Transaction> strangers;
        for (std::uint64_t seed = 100'000 + 200 * i; strangers.size() < 200; ++seed)
            strangers.push_back(loopback::payment(loopback::stranger_script(seed), 1'000, seed));
        chain.mine(std::move(strangers));
        if (i % 3 == 2) spend({coins[i / 3]});
    }
    {
        const Server bloom_only = serve();
        EXPECT_EQ(must(client.sync(from(bloom_only))).mode, ScanMode::bloom);
    }
    EXPECT_EQ(holdings_of(client), holdings_on(chain, scripts));

    const PrivacyReport report = must(client.privacy_report());
    EXPECT_EQ(report.setting.preset(), "balanced");
    EXPECT_NEAR(report.rate, privacy::geometry.expected_rate(50'000), 0.003);
    EXPECT_NEAR(foreign_keys_passing({sent.front()}, 100'000).first, report.rate, 0.005);
    EXPECT_EQ(report.lowest_rate_sent, report.rate);
    EXPECT_GT(report.wire_rate, report.rate);
    EXPECT_THAT(report.advice, Contains(HasSubstr("true rate")));
}

}  // namespace
}  // namespace petal::test
