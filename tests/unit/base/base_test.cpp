#include <limits>

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "petal/endpoint.hpp"
#include "support/data.hpp"

namespace petal {
namespace {

using test::error_of;
using test::hex;
using test::must;
using testing::HasSubstr;

TEST(Hex, RoundTripsEveryByteAndReadsEitherCase) {
    Bytes all;
    for (int byte = 0; byte < 256; ++byte) all.push_back(static_cast<std::uint8_t>(byte));
    EXPECT_EQ(must(from_hex(to_hex(all))), all);
    EXPECT_EQ(to_hex(Bytes{0x00, 0x9a, 0xff}), "009aff");
    EXPECT_EQ(must(from_hex("009AfF")), (Bytes{0x00, 0x9a, 0xff}));
    EXPECT_EQ(must(from_hex("")), Bytes{});
}

TEST(Hex, NamesWhatIsWrong) {
    EXPECT_THAT(error_of(from_hex("abc")), HasSubstr("odd"));
    EXPECT_THAT(error_of(from_hex("0x00")), HasSubstr("character 2"));
    EXPECT_THAT(error_of(from_hex("00\x1b")), HasSubstr("\\x1b"));
    for (const char* text : {"0/", "0:", "0@", "0G", "0`", "0g", " 0"}) EXPECT_FALSE(from_hex(text)) << text;
}

TEST(Ids, AreShownInReverseOfWireOrder) {
    const std::string shown = "ab" + std::string(60, '0') + "01";
    const Txid id = must(Txid::from_hex(shown));
    EXPECT_EQ(id.bytes.front(), 0x01);
    EXPECT_EQ(id.bytes.back(), 0xab);
    EXPECT_EQ(id.hex(), shown);
    EXPECT_THAT(error_of(Txid::from_hex("abcd")), HasSubstr("64 hex digits, not 4"));
    EXPECT_FALSE(Txid::from_hex(std::string(64, 'z')));

    const OutPoint coin{id, 0x01020304};
    EXPECT_EQ(to_hex(coin.bytes()), to_hex(id.bytes) + "04030201");
    EXPECT_EQ(Reader(coin.bytes()).outpoint(), coin);
}

TEST(Printable, EscapesAndCuts) {
    EXPECT_EQ(printable("plain ~text"), "plain ~text");
    EXPECT_EQ(printable(std::string_view("\0\n\x1b[2J\x7f\xff", 8)), "\\x00\\x0a\\x1b[2J\\x7f\\xff");
    EXPECT_EQ(printable("abcd", 4), "abcd");
    EXPECT_EQ(printable("abcde", 4), "abcd...");
}

TEST(Text, NumbersAreWholeAndInRange) {
    EXPECT_EQ(parse_number<std::uint16_t>("65535"), 65535);
    EXPECT_EQ(parse_number<int>("-7"), -7);
    for (const char* text : {"", "65536", "-1", "+1", " 1", "1 ", "1.0", "0x1"}) {
        EXPECT_FALSE(parse_number<std::uint16_t>(text)) << text;
    }
}

TEST(Text, TrimsAndLowersOnlyAscii) {
    EXPECT_EQ(trim(" \t a b\r\n"), "a b");
    EXPECT_EQ(trim(" \n"), "");
    EXPECT_EQ(to_lower("@AZ[az\xc3\x84"), "@az[az\xc3\x84");
}

TEST(Codec, IntegersAreLittleEndian) {
    Bytes bytes;
    Writer writer(bytes);
    writer.integer<std::uint16_t>(0x0102);
    writer.integer<std::int32_t>(-2);
    writer.sized_bytes(hex("aabb"));
    EXPECT_EQ(to_hex(bytes), "0201feffffff02aabb");

    Reader reader(bytes);
    EXPECT_EQ(reader.integer<std::uint16_t>(), 0x0102);
    EXPECT_EQ(reader.integer<std::int32_t>(), -2);
    EXPECT_FALSE(reader.finished());
    EXPECT_EQ(to_hex(reader.sized_bytes()), "aabb");
    EXPECT_TRUE(reader.finished());
}

TEST(Codec, AShortReadFailsForGood) {
    const Bytes bytes = hex("010203");
    Reader reader(bytes);
    EXPECT_EQ(reader.integer<std::uint32_t>(), 0U);
    EXPECT_EQ(reader.integer<std::uint8_t>(), 0);
    EXPECT_TRUE(reader.take(0).empty());
    EXPECT_FALSE(reader.ok());
    EXPECT_FALSE(reader.finished());
}

TEST(Codec, CompactSizeChangesFormAtEachBoundary) {
    const std::vector<std::pair<std::uint64_t, std::string>> cases{
        {0, "00"},
        {0xfc, "fc"},
        {0xfd, "fdfd00"},
        {0xffff, "fdffff"},
        {0x1'0000, "fe00000100"},
        {0xffff'ffff, "feffffffff"},
        {0x1'0000'0000, "ff0000000001000000"},
        {std::numeric_limits<std::uint64_t>::max(), "ffffffffffffffffff"}};
    for (const auto& [value, encoded] : cases) {
        Bytes bytes;
        Writer(bytes).compact_size(value);
        EXPECT_EQ(to_hex(bytes), encoded);
        Reader reader(bytes);
        EXPECT_EQ(reader.compact_size(), value);
        EXPECT_TRUE(reader.finished());
    }
}

TEST(Codec, RefusesALongOrCutCompactSize) {
    for (const char* encoded : {"", "fdfc00", "feffff0000", "ffffffffff00000000", "fdff", "ff01"}) {
        const Bytes bytes = hex(encoded);
        Reader reader(bytes);
        EXPECT_EQ(reader.compact_size(), 0U) << encoded;
        EXPECT_FALSE(reader.ok()) << encoded;
    }
}

TEST(Codec, ACountNeedsItsBytes) {
    EXPECT_EQ(Reader(hex("02aabbccdd")).count(2), 2U);
    // The last of these wraps to zero when multiplied by the item's size.
    for (const char* encoded : {"02aabbcc", "ffffffffffffffffff00", "ff000000000000008000"}) {
        const Bytes bytes = hex(encoded);
        Reader reader(bytes);
        EXPECT_EQ(reader.count(2), 0U) << encoded;
        EXPECT_FALSE(reader.ok()) << encoded;
    }
}

TEST(Endpoint, ReadsEachFormAndWritesItBack) {
    const std::vector<std::pair<std::string, Endpoint>> cases{{"node.example", {"node.example", 8333}},
                                                              {" 127.0.0.1:18444\n", {"127.0.0.1", 18444}},
                                                              {"[::1]:65535", {"::1", 65535}},
                                                              {"[::1]", {"::1", 8333}},
                                                              {"::1", {"::1", 8333}},
                                                              {"2001:db8::8:80", {"2001:db8::8:80", 8333}},
                                                              {"[fe80::1%eth0]:1", {"fe80::1%eth0", 1}}};
    for (const auto& [text, endpoint] : cases) {
        EXPECT_EQ(must(Endpoint::parse(text, 8333)), endpoint) << text;
        EXPECT_EQ(must(Endpoint::parse(endpoint.text(), 9)), endpoint) << text;
    }
}

TEST(Endpoint, NamesTheWrongPart) {
    for (const char* text : {"host:0", "host:65536", "host:", "host:-1", "host:http", "[::1]:"}) {
        EXPECT_THAT(error_of(Endpoint::parse(text, 8333)), HasSubstr("the port")) << text;
    }
    for (const char* text : {"", ":8333", "[]", "[::1", "a b", "tcp://host:1", "host\x1b"}) {
        EXPECT_THAT(error_of(Endpoint::parse(text, 8333)), HasSubstr("the host")) << text;
    }
    EXPECT_TRUE(Endpoint::parse(std::string(253, 'a'), 1));
    EXPECT_FALSE(Endpoint::parse(std::string(254, 'a'), 1));
    EXPECT_THAT(error_of(Endpoint::parse("\x1b[2J", 1)), HasSubstr("'\\x1b[2J'"));
}

}  // namespace
}  // namespace petal
