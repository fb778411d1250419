#include "discovery/address_book.hpp"

#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "unit/discovery/world.hpp"

namespace petal::discovery {
namespace {

constexpr UnixTime today{std::chrono::seconds(1'800'000'000)};

/// Each number gives a routable address in a group of its own.
Address nth(unsigned n) {
    return ip(fmt::format("2a00:{:x}::1", n));
}

std::optional<Address> gossiped(const std::string& host, std::uint16_t port = 8333) {
    const Address address = ip(host, port);
    const bool v6 = host.find(':') != std::string::npos;
    return Address::from_gossip({0, 0, v6 ? wire::network_id::ipv6 : wire::network_id::ipv4,
                                 Bytes(address.ip.begin() + (v6 ? 0 : 12), address.ip.end()), port});
}

/// An IPv4 address as itself, mapped, through NAT64, through 6to4, and as a Teredo client and server.
std::vector<std::string> forms_of(const std::string& v4) {
    const Address address = ip(v4);
    const unsigned high = address.ip[12] << 8 | address.ip[13];
    const unsigned low = address.ip[14] << 8 | address.ip[15];
    return {v4,
            "::ffff:" + v4,
            "64:ff9b::" + v4,
            fmt::format("2002:{:x}:{:x}::1", high, low),
            fmt::format("2001:0:505:505::{:x}:{:x}", high ^ 0xffff, low ^ 0xffff),
            fmt::format("2001:0:{:x}:{:x}::fafa:fafa", high, low)};
}

TEST(Address, GossipGivesNothingUnroutableInAnyForm) {
    for (const char* v4 :
         {"0.0.0.0", "0.1.2.3", "10.255.0.1", "100.64.0.0", "100.127.255.255", "127.0.0.1", "169.254.1.1",
          "172.16.0.0", "172.31.255.255", "192.0.0.8", "192.0.2.1", "192.88.99.1", "192.168.1.1",
          "198.19.0.1", "198.51.100.1", "203.0.113.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"}) {
        for (const std::string& form : forms_of(v4)) EXPECT_FALSE(gossiped(form)) << form;
    }
    for (const char* v6 : {"::", "::1", "::5.5.5.5", "::ffff:0:5.5.5.5", "64:ff9b:1::5.5.5.5", "100::1",
                           "2001:2::1", "2001:10::1", "2001:20::1", "2001:db8::1", "3fff::1", "fc00::1",
                           "fd87:d87e:eb43::1", "fe80::1", "fec0::1", "ff02::1"}) {
        EXPECT_FALSE(gossiped(v6)) << v6;
    }
    EXPECT_FALSE(gossiped("5.5.5.5", 0));
    EXPECT_FALSE(gossiped("5.5.5.5", 25));
    EXPECT_FALSE(Address::from_gossip({0, 0, wire::network_id::i2p, Bytes(32, 0x2a), 8333}));
    EXPECT_FALSE(Address::from_gossip({0, 0, wire::network_id::cjdns, Bytes(16, 0x2a), 8333}));
    EXPECT_FALSE(Address::from_gossip({0, 0, wire::network_id::ipv4, Bytes(17, 0x2a), 8333}));
}

TEST(Address, GossipKeepsPublicAddresses) {
    for (const char* v4 : {"9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255",
                           "172.32.0.0", "198.20.0.0", "223.255.255.254"}) {
        for (const std::string& form : forms_of(v4)) EXPECT_EQ(gossiped(form), ip(form)) << form;
    }
    EXPECT_EQ(gossiped("2001:200:0::1").value().endpoint().text(), "[2001:200::1]:8333");
    EXPECT_EQ(gossiped("::ffff:5.6.7.8").value().endpoint().text(), "5.6.7.8:8333");
}

TEST(Address, GroupsSeeThroughTunnels) {
    const std::vector<std::string> forms = forms_of("5.6.7.8");
    for (const std::string& form : std::span(forms).first(5))
        EXPECT_EQ(ip(form).group(), ip("5.6.0.1", 1).group());
    EXPECT_NE(ip("5.6.7.8").group(), ip("5.7.7.8").group());
    EXPECT_EQ(ip("2a00:1::1").group(), ip("2a00:1:ffff::2").group());
    EXPECT_NE(ip("2a00:1::1").group(), ip("2a00:2::1").group());
    EXPECT_NE(ip("127.0.0.1", 1).group(), ip("127.0.0.1", 2).group());
    EXPECT_NE(ip("127.0.0.1").group(), ip("127.0.0.2").group());
    EXPECT_NE(ip("127.0.0.1").group(), ip("::1").group());
}

class Book : public testing::Test {
protected:
    std::size_t count(AddressStatus status) const {
        return std::count_if(book.entries().begin(), book.entries().end(),
                             [&](const auto& known) { return known.second.status == status; });
    }

    void fill() {
        for (unsigned n = 0; n < 12'000; ++n) {
            book.hear(nth(n), n, Group{n}, today);
            if (n % 2 == 0) book.judge(nth(n), static_cast<AddressStatus>(1 + n / 2 % 3), n, today);
            if (n % 7 == 0) book.note_failure(nth(n));
        }
    }

    Random random = std::mt19937_64(1);
    AddressBook book{random};
};

TEST_F(Book, OneSourceFillsASmallShareThatTheKeyDecides) {
    for (unsigned n = 0; n < 500; ++n) book.hear(nth(n), 0, Group{n}, today);
    AddressBook other(random);
    for (unsigned n = 1'000; n < 9'000; ++n) {
        book.hear(nth(n), 0, Group{999}, today + std::chrono::seconds(n));
        other.hear(nth(n), 0, Group{999}, today + std::chrono::seconds(n));
    }
    const auto flood = book.entries().lower_bound(nth(1'000));
    EXPECT_GT(std::distance(book.entries().begin(), flood), 440);
    EXPECT_LE(std::distance(flood, book.entries().end()), AddressBook::capacity_per_source);
    EXPECT_NE(std::map(flood, book.entries().end()), other.entries());
}

TEST_F(Book, HearsayNeverTouchesWhatWeSawOurselves) {
    for (const AddressStatus status :
         {AddressStatus::served, AddressStatus::unsuitable, AddressStatus::misbehaved}) {
        book.judge(nth(static_cast<unsigned>(status)), status, 5, today);
    }
    const std::map<Address, AddressBook::Entry> before = book.entries();
    for (unsigned n = 0; n < 8'000; ++n) book.hear(nth(n), 0, Group{n}, today + std::chrono::days(99));
    for (const auto& [address, entry] : before) EXPECT_EQ(book.entries().at(address), entry);
}

TEST_F(Book, APeerThatServedKeepsItsPlaceUntilItFailsOrAges) {
    for (std::uint16_t port = 2'000; port < 2'100; ++port)
        book.judge(ip("5.5.5.5", port), AddressStatus::served, 5, today);
    EXPECT_EQ(count(AddressStatus::served), 4U);
    EXPECT_EQ(book.entries().at(ip("5.5.5.5", 2'000)).status, AddressStatus::served);

    book.note_failure(ip("5.5.5.5", 2'002));
    book.judge(ip("5.5.0.1"), AddressStatus::served, 5, today);
    EXPECT_FALSE(book.entries().contains(ip("5.5.5.5", 2'002)));
    book.judge(ip("5.5.0.2"), AddressStatus::served, 5, today + std::chrono::days(29));
    EXPECT_EQ(book.entries().at(ip("5.5.0.2")).status, AddressStatus::heard_of);
    book.judge(ip("5.5.0.2"), AddressStatus::served, 5, today + std::chrono::days(30));
    EXPECT_EQ(book.entries().at(ip("5.5.0.2")).status, AddressStatus::served);
    EXPECT_EQ(count(AddressStatus::served), 4U);
}

TEST_F(Book, IsBoundedAndSurvivesEncoding) {
    EXPECT_FALSE(book.changed());
    fill();
    EXPECT_TRUE(book.changed());
    EXPECT_GT(book.entries().size(), 3'400U);
    EXPECT_LE(book.entries().size(), AddressBook::capacity);

    const Bytes bytes = book.encode();
    EXPECT_LT(bytes.size(), 165'000U);
    AddressBook copy = AddressBook::decode(bytes, random);
    EXPECT_EQ(copy.entries(), book.entries());
    EXPECT_EQ(copy.encode(), bytes);
    EXPECT_FALSE(copy.hear(copy.entries().begin()->first, 0, {}, today));
    EXPECT_FALSE(copy.changed());
    copy.note_failure(copy.entries().begin()->first);
    EXPECT_TRUE(copy.changed());
    copy.mark_stored();
    EXPECT_FALSE(copy.changed());
}

TEST_F(Book, DamageGivesAnEmptyBook) {
    book.judge(ip("127.0.0.1"), AddressStatus::served, 5, today);
    const Bytes sound = book.encode();
    EXPECT_EQ(AddressBook::decode(sound, random).entries().size(), 1U);
    for (std::size_t i = 0; i < sound.size(); ++i) {
        Bytes flipped = sound;
        flipped[i] ^= 1;
        EXPECT_TRUE(AddressBook::decode(flipped, random).entries().empty()) << i;
        EXPECT_TRUE(AddressBook::decode(ByteView(sound).first(i), random).entries().empty()) << i;
    }
}

TEST_F(Book, DecodingDropsEntriesThatCouldNotHaveBeenLearnt) {
    book.judge(ip("10.0.0.1"), AddressStatus::served, 5, today);
    book.judge(ip("5.5.5.5", 0), AddressStatus::served, 5, today);
    book.judge(ip("5.6.5.5"), static_cast<AddressStatus>(9), 5, today);
    book.judge(ip("5.7.5.5"), AddressStatus::unsuitable, 5, UnixTime::min());
    ASSERT_EQ(book.entries().size(), 4U);
    EXPECT_TRUE(AddressBook::decode(book.encode(), random).entries().empty());
}

}  // namespace
}  // namespace petal::discovery
