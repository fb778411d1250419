#include "discovery/discovered_peers.hpp"
#include "discovery/onion.hpp"
#include "support/data.hpp"
#include "unit/discovery/world.hpp"

namespace petal::discovery {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// As in Bitcoin Core's net_tests.cpp.
const std::string known_onion = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion";

Address onion(std::uint8_t first_byte) {
    return {{}, 8333, Hash256{first_byte}};
}

wire::NetAddress gossip_of(const Address& address) {
    return {
        0, bloom_services, wire::network_id::tor_v3, {address.onion->begin(), address.onion->end()}, 8333};
}

TEST(Onion, NamesRoundTripAndAreChecked) {
    const Hash256 key = onion_key(known_onion).value();
    EXPECT_EQ(to_hex(key), "79bcc625184b05194975c28b66b66b0469f7f6556fb1ac3189a79b40dda32f1f");
    EXPECT_EQ(onion_name(key), known_onion);
    EXPECT_EQ(onion_key("PG6" + known_onion.substr(3)), key);
    for (std::size_t i = 0; i < known_onion.size(); ++i) {
        std::string changed = known_onion;
        changed[i] = changed[i] == 'a' ? 'b' : 'a';
        EXPECT_FALSE(onion_key(changed)) << changed;
        EXPECT_FALSE(onion_key(known_onion.substr(0, i)));
    }
    EXPECT_FALSE(onion_key("6hzph5hv6337r6p2.onion"));
}

TEST(Onion, AddressesFallIntoSixteenGroups) {
    EXPECT_EQ(onion(0x10).group(), onion(0x1f).group());
    EXPECT_NE(onion(0x10).group(), onion(0x20).group());
    EXPECT_NE(onion(0x10).host(), onion(0x1f).host());
    EXPECT_EQ(Address::from_endpoint(onion(7).endpoint()), onion(7));
    EXPECT_EQ(Address::from_gossip(gossip_of(onion(7))), onion(7));
}

class Routes : public testing::Test, protected World {
protected:
    DiscoveredPeers start(Reachability reachability) {
        return {network, book, bloom_services, random, reachability};
    }

    /// Throws if the source asks for anything else.
    std::vector<action::Dial> dials_of(DiscoveredPeers& source) const {
        std::vector<action::Dial> all;
        for (const Action& action : source.advance(now)) all.push_back(std::get<action::Dial>(action));
        return all;
    }

    void hear_of(const std::string& host, std::uint64_t services) {
        book.hear(Address::from_endpoint({host, 8333}).value(), services, {}, now.wall);
    }

    Network network{.port = 8333};
    Random random = std::mt19937_64(1);
    AddressBook book{random};
};

TEST_F(Routes, AnOnionPeerIsStoredAndIsDialledOnlyThroughAProxy) {
    book.judge(onion(1), AddressStatus::served, bloom_services, now.wall);
    book = AddressBook::decode(book.encode(), random);
    DiscoveredPeers direct = start({});
    EXPECT_THAT(dials_of(direct), IsEmpty());
    EXPECT_TRUE(direct.exhausted());
    DiscoveredPeers proxied = start({.proxied = true});
    EXPECT_EQ(dials_of(proxied).at(0).endpoint, onion(1).endpoint());
}

TEST_F(Routes, WithoutAProxyOnionGossipTakesNoRoom) {
    hear_of("5.1.0.1", bloom_services);
    DiscoveredPeers source = start({});
    source.on_addresses(dials_of(source).at(0).peer, std::array{gossip_of(onion(1))}, now);
    EXPECT_EQ(book.entries().size(), 1U);
}

TEST_F(Routes, BehindAProxyASeedIsDialledForAddresses) {
    network.dns_seeds = {{"a.test", {bloom_services}}};
    DiscoveredPeers source = start({.proxied = true});
    const action::Dial seed = dials_of(source).at(0);
    EXPECT_EQ(seed.endpoint, (Endpoint{"a.test", 8333}));
    const PeerId again = source.redial(seed.peer);
    EXPECT_TRUE(source.dial_info(again).addresses_only);

    now.steady += 80s;
    EXPECT_THAT(dials_of(source), IsEmpty());
    EXPECT_FALSE(source.exhausted());
    source.on_addresses(again, std::array{gossip_of(onion(0x10)), gossip_of(onion(0x20))}, now);
    source.on_ended(again, Outcome::dropped, 0, "done", now);
    const std::vector<action::Dial> peers = dials_of(source);
    ASSERT_EQ(peers.size(), 2U);
    EXPECT_FALSE(source.dial_info(peers[0].peer).addresses_only);
}

TEST_F(Routes, ADeadProxyIsGivenUpOnWithoutALookup) {
    network.dns_seeds = {{"a.test", {bloom_services}}, {"b.test", {}}};
    peer = [](const Endpoint&) { return Reply{Outcome::unreachable}; };
    DiscoveredPeers source = start({.proxied = true});
    EXPECT_LT(run_until_exhausted(source), 5s);
    EXPECT_THAT(lookups, IsEmpty());
    EXPECT_THAT(source.waiting_for(), HasSubstr("check the proxy"));
}

TEST_F(Routes, EncryptionIsTriedUnlessAPeerIsSaidToLackIt) {
    network.dns_seeds = {{"a.test", {bloom_services}}};
    hear_of("5.1.0.1", bloom_services);
    hear_of("5.2.0.1", bloom_services | wire::service::p2p_v2);
    hear_of("5.3.0.1", 0);
    DiscoveredPeers source = start({});
    source.on_resolved("x5.a.test", Names{"5.4.0.1"}, now);
    std::map<std::string, bool> encrypted;
    for (const Action& action : source.advance(now)) {
        if (const auto* dial = std::get_if<action::Dial>(&action))
            encrypted[dial->endpoint.host] = source.dial_info(dial->peer).may_encrypt;
    }
    EXPECT_EQ(encrypted, (std::map<std::string, bool>{
                             {"5.1.0.1", false}, {"5.2.0.1", true}, {"5.3.0.1", true}, {"5.4.0.1", true}}));
}

TEST_F(Routes, WhereEncryptionIsRequiredAPeerWithoutItIsALastResort) {
    network.dns_seeds = {{"a.test", {}}};
    hear_of("5.1.0.1", bloom_services);
    hear_of("5.2.0.1", bloom_services | wire::service::p2p_v2);
    DiscoveredPeers source = start({.encrypted_only = true});
    run(source, 1min);
    EXPECT_THAT(dials, ElementsAre(testing::Field(&Dialled::endpoint, Endpoint{"5.2.0.1", 8333})));
}

}  // namespace
}  // namespace petal::discovery
