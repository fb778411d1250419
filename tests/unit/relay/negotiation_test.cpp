#include <deque>

#include <gmock/gmock.h>

#include "support/data.hpp"
#include "unit/relay/sample_blocks.hpp"

namespace petal::relay {
namespace {

using sample::cash_network;
using test::error_of;
using test::hex;
using test::must;
using testing::HasSubstr;

constexpr std::uint64_t all_three = 0x850;
const Message verack{"verack", {}};

Message version_with(std::uint64_t services) {
    Message version{"version", Bytes(4)};
    Writer(version.payload).integer(services);
    return version;
}

struct Handshake {
    Terms terms;
    /// What the first end sent after its `version`.
    std::string sent;
};

Handshake shake(const Offer& first, const Offer& second) {
    std::array ends{Negotiation(cash_network(), first), Negotiation(cash_network(), second)};
    std::deque<std::pair<std::size_t, Message>> in_flight{{0, version_with(ends[1].services())},
                                                          {1, version_with(ends[0].services())}};
    std::string sent;
    for (; !in_flight.empty(); in_flight.pop_front()) {
        const std::size_t to = in_flight.front().first;
        for (const Message& reply : must(ends[to].receive(in_flight.front().second))) {
            if (to == 0) sent.append(sent.empty() ? "" : " ").append(reply.command);
            in_flight.emplace_back(1 - to, reply);
        }
    }
    EXPECT_TRUE(ends[0].done() && ends[1].done());
    EXPECT_EQ(ends[0].terms(), ends[1].terms());
    return {ends[0].terms(), sent};
}

Result<Terms> terms_after(const Bytes& extversion, const Offer& offer = {}) {
    Negotiation negotiation(cash_network(), offer);
    must(negotiation.receive(version_with(all_three)));
    return negotiation.receive({"extversion", extversion}).map([&](const auto&) {
        return negotiation.terms();
    });
}

TEST(Negotiation, AgreesOnWhatBothOffer) {
    EXPECT_EQ(Negotiation(cash_network()).services(), all_three);
    const Handshake both = shake({}, {});
    EXPECT_EQ(both.sent, "extversion verack filtersizext");
    EXPECT_EQ(both.terms, (Terms{.segwit = false, .max_block_bytes = 1'000'000}));

    const Handshake xthin = shake({}, {.graphene = false});
    EXPECT_EQ(xthin.sent, "verack filtersizext");
    EXPECT_TRUE(xthin.terms.xthin && !xthin.terms.graphene);

    const Handshake graphene = shake({.xthin = false}, {});
    EXPECT_EQ(graphene.sent, "extversion verack");
    EXPECT_TRUE(!graphene.terms.xthin && graphene.terms.graphene);
}

TEST(Negotiation, ClaimsNoBitThatMeansSomethingElseOnBitcoin) {
    Negotiation negotiation{Network{}};
    EXPECT_EQ(negotiation.services(), 0x10U);
    EXPECT_EQ(must(negotiation.receive(version_with(all_three))), std::vector{verack});
    EXPECT_TRUE(negotiation.terms().xthin && negotiation.terms().segwit && !negotiation.terms().graphene);
}

TEST(Negotiation, OffersNothingOnAChainWhoseBlocksItCannotRead) {
    Network typed = cash_network();
    typed.protocol.transactions = TxFormat::typed;
    Network renamed = cash_network();
    renamed.pow.id_hash = [](const BlockHeader&) { return BlockHash{}; };
    for (const Network& network : {typed, renamed}) {
        Negotiation negotiation(network);
        EXPECT_EQ(negotiation.services(), 0U);
        EXPECT_EQ(must(negotiation.receive(version_with(all_three))), std::vector{verack});
        EXPECT_FALSE(negotiation.terms().xthin || negotiation.terms().graphene);
    }
}

TEST(Negotiation, AgreesOnAFilter) {
    using enum FilterKind;
    using Kind = std::optional<FilterKind>;
    const auto agreed = [](Kind first, Kind second) {
        const Terms terms = shake({.filter = first}, {.filter = second}).terms;
        return terms.graphene ? Kind(terms.filter) : std::nullopt;
    };
    EXPECT_EQ(agreed({}, {}), fast);
    EXPECT_EQ(agreed({}, fast), fast);
    EXPECT_EQ(agreed({}, regular), regular);
    EXPECT_EQ(agreed(fast, fast), fast);
    EXPECT_EQ(agreed(fast, regular), std::nullopt);
}

TEST(Negotiation, NeedsGrapheneVersionSix) {
    const auto allows = [](const std::string& lowest, const std::string& highest) {
        return must(terms_after(hex("02ff050000000200000001" + lowest + "ff010000000200000001" + highest)))
            .graphene;
    };
    EXPECT_TRUE(allows("00", "06"));
    EXPECT_TRUE(allows("06", "09"));
    EXPECT_FALSE(allows("00", "05"));
    EXPECT_FALSE(allows("07", "09"));
    EXPECT_FALSE(must(terms_after({0})).graphene);
}

TEST(Negotiation, ReadsALiveNodesExtversion) {
    PETAL_REQUIRE_DATA();
    const Bytes payload = test::read_file(test::data_path("altchains/bu-extversion.payload"));
    const Terms terms = must(terms_after(payload, {.filter = std::nullopt}));
    EXPECT_TRUE(terms.graphene);
    EXPECT_EQ(terms.filter, FilterKind::fast);
}

TEST(Negotiation, FinishesWithAPeerWhoseBitsMeanOtherThings) {
    Negotiation negotiation(cash_network());
    must(negotiation.receive(version_with(0x840)));
    EXPECT_EQ(must(negotiation.receive(verack)), std::vector{verack});
    EXPECT_TRUE(negotiation.done());
    EXPECT_FALSE(negotiation.terms().graphene || negotiation.terms().xthin);
}

TEST(Negotiation, RefusesWhatIsMalformedOrOutOfTurn) {
    EXPECT_THAT(error_of(terms_after(hex("020001"))), HasSubstr("as many settings as it counts"));
    EXPECT_THAT(error_of(terms_after(Bytes(100'001))), HasSubstr("the limit is 100000"));

    Negotiation negotiation(cash_network());
    EXPECT_THAT(error_of(negotiation.receive(verack)), HasSubstr("out of turn"));
    EXPECT_THAT(error_of(negotiation.receive({"version", Bytes(11)})), HasSubstr("cut short"));
    must(negotiation.receive(version_with(all_three)));
    must(negotiation.receive(verack));
    for (const Message& late : {version_with(all_three), Message{"extversion", {0}}, verack})
        EXPECT_THAT(error_of(negotiation.receive(late)), HasSubstr("out of turn"));
    EXPECT_THAT(error_of(negotiation.receive({"filtersizext", hex("9f8c0000")})), HasSubstr("36000 bytes"));
    EXPECT_TRUE(must(negotiation.receive({"filtersizext", hex("a08c0000")})).empty());
}

}  // namespace
}  // namespace petal::relay
