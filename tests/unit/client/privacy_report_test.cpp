// The report's figures, on chains built so that the right ones are known.
#include "primitives/address.hpp"
#include "unit/client/privacy_fixture.hpp"

namespace petal::test {
namespace {

using Causes = std::map<Bytes, std::vector<ExposureCause>>;
using enum ExposureCause;

Causes causes_in(const Client& client) {
    Causes causes;
    for (const ExposedScript& exposed : must(client.privacy_report()).exposed) {
        EXPECT_EQ(exposed.address, encode_address(exposed.script, regtest().addresses));
        causes[exposed.script] = exposed.causes;
    }
    return causes;
}

Bytes script_of(const std::string& text, std::uint32_t index = 0) {
    return must(keys::Descriptor::parse(text, regtest().addresses)).at(0).scripts(index).back();
}

TEST_F(PrivacySetting, ANewWalletHasSentAndMeasuredNothing) {
    const PrivacyReport report = must(create(directory, "1e-8").privacy_report());
    EXPECT_EQ(report.rate, base().rate());
    EXPECT_EQ(report.wire_rate, report.rate);
    EXPECT_FALSE(report.lowest_rate_sent || report.bytes_a_day || report.script_precision);
}

TEST_F(PrivacySetting, DecoysCountIfPaidOnceAndNeverDropped) {
    Client client = create(directory, "frugal");
    pay(own_script(0));
    spend({pay(own_script(1))});
    for (int i = 0; i < 5; ++i) pay(decoy_of(base()));
    for (int i = 0; i < 3; ++i) spend({pay(decoy_of(base()))});
    const Bytes reused = decoy_of(base());
    for (int i = 0; i < 3; ++i) pay(reused);
    const ScanTotals totals = sync(client);

    PrivacyReport report = must(client.privacy_report());
    EXPECT_EQ(report.decoy_scripts, 8);
    EXPECT_EQ(report.decoy_coins, 5);
    EXPECT_DOUBLE_EQ(report.script_precision.value(), 2.0 / 10);
    EXPECT_DOUBLE_EQ(report.coin_precision.value(), 1.0 / 6);
    EXPECT_EQ(report.measured_blocks, chain.height());
    const auto bytes = static_cast<double>(totals.bytes_received + totals.bytes_sent);
    EXPECT_NEAR(report.bytes_a_day.value() / (bytes / chain.height() * 144), 1, 0.01);
    chain.mine_empty(1);
    sync(client);
    EXPECT_EQ(report.wire_rate, sent.back().rate());

    // With room for no decoy, the next filter drops every one that is unspent.
    must(client.set_privacy({2e-5, 0}));
    sync(client);
    chain.mine_empty(1);
    sync(client);
    report = must(client.privacy_report());
    EXPECT_EQ(report.decoy_scripts, 3);
    EXPECT_EQ(report.decoy_coins, 0);
    EXPECT_EQ(report.coin_precision, 1);
}

TEST_F(PrivacySetting, ScriptsAreExposedByMeetingOrByHoldingManyCoins) {
    Client client = create(directory, "own-node");
    spend({pay(own_script(0)), pay(own_script(1))});
    spend({pay(own_script(2))}, own_script(3));
    chain.mine({loopback::spend({loopback::made_up_outpoint(1)}, {{5, own_script(4)}, {6, own_script(5)}})});
    for (int i = 0; i < 17; ++i) pay(own_script(6));
    // None of these is: a sweep of one script, change to the same script, and as many coins as a decoy may
    // have.
    spend({pay(own_script(7)), pay(own_script(7))});
    spend({pay(own_script(8))}, own_script(8));
    for (int i = 0; i < 16; ++i) pay(own_script(9));
    sync(client);

    Causes expected{{own_script(6), {many_coins}}};
    for (std::uint32_t i = 0; i < 6; ++i) expected[own_script(i)] = {shared_transaction};
    EXPECT_EQ(causes_in(client), expected);
}

TEST_F(PrivacySetting, ScriptsAreExposedByAKeyUnderTwoTypes) {
    const auto key = [](const std::string& path) { return account_key + "/" + path; };
    const std::vector<std::string> shared{
        "wpkh(" + key("0/*") + ")",
        "tr(" + key("0/*") + ")",
        "combo(" + key("1/*") + ")",
        "pk(" + key("2/0") + ")",
        encode_address(script_of("pkh(" + key("2/0") + ")"), regtest().addresses).value(),
    };
    std::vector<std::string> items{"wpkh(" + key("3/*") + ")", "tr(" + key("4/*") + ")",
                                   "pk(" + key("5/0") + ")"};
    items.insert(items.end(), shared.begin(), shared.end());
    Client client = create(directory, "own-node", items);

    Causes expected;
    for (const std::string& item : items) {
        const Bytes script = script_of(item.ends_with(')') ? item : "addr(" + item + ")");
        pay(script);
        if (std::count(shared.begin(), shared.end(), item) > 0) expected[script] = {shared_key};
    }
    sync(client);
    EXPECT_EQ(causes_in(client), expected);
}

TEST_F(PrivacySetting, TheReportCoversFiftyThousandTransactions) {
    const Client client = create(directory, "own-node");
    constexpr std::uint32_t count = 50'000;
    {
        // Each transaction spends the coin before it, and pays a new script.
        store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
        for (std::uint32_t i = 0; i < count; ++i) {
            const OutPoint coin = loopback::made_up_outpoint(i);
            store.add_coin({coin, 1, i, TxOutput{1, loopback::stranger_script(i)}});
            if (i > 0) store.spend_coin(loopback::made_up_outpoint(i - 1), coin.txid, 1);
        }
        store.commit();
    }
    const PrivacyReport report = must(client.privacy_report());
    EXPECT_EQ(report.exposed.size(), count);
    EXPECT_EQ(report.own_coins, 1);
}

TEST_F(PrivacySetting, TheAdviceSaysWhoHasBeenToldWhat) {
    const Client client = create(directory, "auto", {"raw(" + to_hex(own_script(0)) + ")"});
    const auto advice_after = [&](const std::vector<Disclosure>& more) {
        store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
        for (const Disclosure& told : more) store.add_disclosure(told);
        store.commit();
        const std::vector<std::string> advice = must(client.privacy_report()).advice;
        return advice.at(0) + ' ' + advice.at(1);
    };
    using testing::AllOf;
    EXPECT_THAT(advice_after({}), AllOf(HasSubstr("No filter has ever been sent"), HasSubstr("birthday")));
    EXPECT_THAT(
        advice_after({{"a:1", false, {}, 2}, {"a:1", true, 1e-4, 1}, {"b:1", false, {}, 4}}),
        AllOf(HasSubstr("No stranger has ever been sent a filter. One has been sent to 1 named peer."),
              HasSubstr("7 blocks that matched a compact filter, from 2 peers.")));
    EXPECT_THAT(advice_after({{"", false, 1e-4}}),
                HasSubstr("not on record, and they may have been strangers"));
    EXPECT_THAT(advice_after({{"b:1", false, 1e-4}}), HasSubstr("sent to 1 stranger, and others"));
    EXPECT_EQ(must(client.privacy_report()).disclosures.size(), 4);
}

}  // namespace
}  // namespace petal::test
