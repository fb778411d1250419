#include "wire/v2_transport.hpp"

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "support/data.hpp"
#include "unit/wire/samples.hpp"
#include "wire/v2_responder.hpp"

namespace petal::wire {
namespace {

using test::hex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Role = V2Transport::Role;
using Row = std::map<std::string, std::string>;
using Texts = std::vector<std::string>;

constexpr Magic mainnet{0xf9, 0xbe, 0xb4, 0xd9};
constexpr Magic regtest{0xfa, 0xbf, 0xb5, 0xda};

#define REQUIRE_ELLSWIFT() \
    if (!crypto::has_ellswift()) GTEST_SKIP() << "this build has no BIP324"

std::vector<Row> read_vectors(const std::string& name) {
    std::ifstream file(test::data_path("vectors/bip324-" + name + ".csv"));
    Texts columns;
    std::vector<Row> rows;
    for (std::string line; std::getline(file, line);) {
        std::istringstream fields(line.substr(0, line.find('\r')));
        Texts values;
        for (std::string value; std::getline(fields, value, ',');) values.push_back(value);
        if (columns.empty()) {
            columns = values;
            continue;
        }
        values.resize(columns.size());
        Row& row = rows.emplace_back();
        for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = values[i];
    }
    return rows;
}

template <std::size_t Size>
std::array<std::uint8_t, Size> fixed(const std::string& digits) {
    return Reader(hex(digits)).array<Size>();
}

/// With a secret key of 1, the shared point is the other side's own, which shows what its key decodes to.
bool decodes_to(const std::string& encoded, const std::string& x) {
    const crypto::EllSwiftKey ours{};
    const auto theirs = fixed<64>(encoded);
    const auto one = crypto::SecretKey::parse(hex(std::string(63, '0') + "1"));
    return crypto::ellswift_shared_secret(one.value(), ours, theirs, true) ==
           crypto::tagged_hash("bip324_ellswift_xonly_ecdh", {ours, theirs, hex(x)});
}

TEST(Bip324Vectors, KeysDecode) {
    PETAL_REQUIRE_DATA();
    REQUIRE_ELLSWIFT();
    const std::vector<Row> rows = read_vectors("ellswift-decode");
    ASSERT_EQ(rows.size(), 76U);
    for (const Row& row : rows) EXPECT_TRUE(decodes_to(row.at("ellswift"), row.at("x"))) << row.at("comment");
    EXPECT_FALSE(decodes_to(rows[0].at("ellswift"), rows[1].at("x")));
}

// libsecp256k1 does not expose the inverse map, so only its results can be checked.
TEST(Bip324Vectors, EachPreimageDecodesToItsPoint) {
    PETAL_REQUIRE_DATA();
    REQUIRE_ELLSWIFT();
    int checked = 0;
    for (const Row& row : read_vectors("xswiftec-inv")) {
        for (const auto& [column, t] : row) {
            if (!column.starts_with("case") || t.empty()) continue;
            EXPECT_TRUE(decodes_to(row.at("u") + t, row.at("x"))) << row.at("u") << ' ' << column;
            ++checked;
        }
    }
    EXPECT_GT(checked, 64);
}

TEST(Bip324Vectors, KeysAndPacketsAreAsPublished) {
    PETAL_REQUIRE_DATA();
    const std::vector<Row> rows = read_vectors("packet-encoding");
    ASSERT_EQ(rows.size(), 7U);
    for (const Row& row : rows) {
        SCOPED_TRACE("packet " + row.at("in_idx"));
        const bool initiating = row.at("in_initiating") == "1";
        const Hash256 shared = fixed<32>(row.at("mid_shared_secret"));
        if (crypto::has_ellswift()) {
            EXPECT_EQ(
                crypto::ellswift_shared_secret(crypto::SecretKey::parse(hex(row.at("in_priv_ours"))).value(),
                                               fixed<64>(row.at("in_ellswift_ours")),
                                               fixed<64>(row.at("in_ellswift_theirs")), initiating),
                shared);
        }
        const crypto::DirectionKeys ours(shared, mainnet, initiating);
        const crypto::DirectionKeys theirs(shared, mainnet, !initiating);
        EXPECT_EQ(to_hex((initiating ? ours : theirs).length_key), row.at("mid_initiator_l"));
        EXPECT_EQ(to_hex((initiating ? ours : theirs).packet_key), row.at("mid_initiator_p"));
        EXPECT_EQ(to_hex((initiating ? theirs : ours).length_key), row.at("mid_responder_l"));
        EXPECT_EQ(to_hex((initiating ? theirs : ours).packet_key), row.at("mid_responder_p"));
        EXPECT_EQ(to_hex(ours.terminator), row.at("mid_send_garbage_terminator"));
        EXPECT_EQ(to_hex(theirs.terminator), row.at("mid_recv_garbage_terminator"));

        crypto::PacketSealer sealer(ours);
        crypto::PacketOpener opener(ours);
        const auto seal_and_open = [&](const Bytes& body, const Bytes& associated) {
            Bytes packet(3 + body.size() + 16);
            std::copy(body.begin(), body.end(), packet.begin() + 3);
            sealer.seal(packet, associated);
            Bytes opened = to_bytes(ByteView(packet).subspan(3, body.size()));
            EXPECT_EQ(opener.begin(ByteView(packet).first<3>(), associated), body.size());
            opener.open(opened);
            EXPECT_TRUE(opener.finish(ByteView(packet).last<16>()) && opened == body);
            return packet;
        };
        for (int i = std::stoi(row.at("in_idx")); i > 0; --i) seal_and_open({0}, {});
        Bytes body(1, row.at("in_ignore") == "1" ? 0x80 : 0);
        const Bytes contents = hex(row.at("in_contents"));
        for (int i = std::stoi(row.at("in_multiply")); i > 0; --i) Writer(body).bytes(contents);
        const Bytes packet = seal_and_open(body, hex(row.at("in_aad")));
        const Bytes ending = hex(row.at("out_ciphertext") + row.at("out_ciphertext_endswith"));
        ASSERT_GE(ending.size(), 20U);
        EXPECT_EQ(to_hex(ByteView(packet).last(ending.size())), to_hex(ending));
    }
}

std::string text_of(const Message& message) {
    return std::string(command_of(message)) + to_hex(encode_payload(message));
}

/// The messages that these bytes complete, and last the error if there is one.
Texts feed(Transport& transport, ByteView bytes) {
    transport.receive(bytes);
    Texts texts;
    while (true) {
        const Result<std::optional<Message>> next = transport.next();
        if (!next) texts.push_back("error: " + next.error().message);
        if (!next || !*next) return texts;
        texts.push_back(text_of(**next));
    }
}

/// Both ends of a connection, with the same keys and garbage for the same seed.
struct Ends {
    explicit Ends(std::uint64_t seed = 1, const Magic& their_magic = mainnet, std::vector<Magic> others = {})
        : ours(mainnet, Role::initiator, std::mt19937_64(seed), std::move(others)),
          theirs(their_magic, Role::responder, std::mt19937_64(~seed)) {
        EXPECT_THAT(feed(theirs, ours.take_output()), IsEmpty());
    }

    Texts deliver() { return feed(ours, theirs.take_output()); }

    V2Transport ours;
    V2Transport theirs;
};

class V2 : public testing::Test {
    void SetUp() override { REQUIRE_ELLSWIFT(); }
};

TEST_F(V2, CarriesEveryMessageThroughRandomFragmentsAndRekeys) {
    const std::vector<Message> samples = sample_messages();
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        std::mt19937_64 random(seed);
        V2Transport initiator(mainnet, Role::initiator, [&] { return random(); });
        Responder responder(mainnet, [&] { return random(); });
        const std::array<Transport*, 2> ends{&initiator, &responder};
        std::array<Bytes, 2> in_flight;
        std::array<Texts, 2> sent;
        std::array<Texts, 2> arrived;
        constexpr std::size_t count = 3 * 224 + 10;
        while (arrived[0].size() < count || arrived[1].size() < count) {
            const std::size_t from = random() % 2;
            if (sent[from].size() < count) {
                const Message& message = samples[random() % samples.size()];
                ends[from]->send(message);
                sent[from].push_back(text_of(message));
            }
            if (random() % 50 == 0) initiator.send_packet(Bytes(random() % 300, 18), true);
            Bytes& link = in_flight[from];
            Writer(link).bytes(ends[from]->take_output());
            const std::size_t size = std::min<std::size_t>(link.size(), random() % (2U << random() % 12));
            for (const std::string& text : feed(*ends[1 - from], ByteView(link).first(size)))
                arrived[from].push_back(text);
            link.erase(link.begin(), link.begin() + static_cast<std::ptrdiff_t>(size));
        }
        ASSERT_EQ(arrived, sent) << "seed " << seed;
    }
}

/// Gives the garbage this size, which is drawn after the key and its entropy.
Random with_garbage(std::uint64_t size) {
    return [size, draws = 0, rest = std::mt19937_64(size)]() mutable { return ++draws == 9 ? size : rest(); };
}

TEST_F(V2, TakesGarbageUpToTheLimitAndNoMore) {
    for (const std::size_t size : {0, 1, 4095}) {
        V2Transport ours(mainnet, Role::initiator, with_garbage(size));
        V2Transport theirs(mainnet, Role::responder, with_garbage(4095 - size));
        const Bytes opening = ours.take_output();
        EXPECT_EQ(opening.size(), 64 + size);
        theirs.send(Verack{});
        feed(theirs, opening);
        EXPECT_THAT(feed(ours, theirs.take_output()), ElementsAre("verack"));
    }
    Ends ends;
    EXPECT_THAT(feed(ends.ours, Bytes(64 + 4095 + 15, 7)), IsEmpty());
    EXPECT_THAT(feed(ends.ours, Bytes(1, 7)), ElementsAre(HasSubstr("handshake failed")));
}

TEST_F(V2, NoChangedByteGetsAMessageThrough) {
    for (std::size_t position = 0;; ++position) {
        V2Transport ours(mainnet, Role::initiator, with_garbage(3));
        V2Transport theirs(mainnet, Role::responder, with_garbage(20));
        theirs.send(Ping{7});
        feed(theirs, ours.take_output());
        Bytes bytes = theirs.take_output();
        ASSERT_EQ(bytes.size(), 64U + 20 + 16 + 20 + 29);
        if (position == bytes.size()) {
            EXPECT_THAT(feed(ours, bytes), ElementsAre(text_of(Ping{7})));
            break;
        }
        bytes[position] ^= 1;
        // A changed length or terminator shows only once enough bytes have followed.
        bytes.resize(70'000);
        ASSERT_THAT(feed(ours, bytes), ElementsAre(HasSubstr("error: "))) << position;
        EXPECT_FALSE(ours.next());
    }
}

TEST_F(V2, RefusesAReplayedPacket) {
    Ends ends;
    ends.deliver();
    ends.theirs.send(Ping{1});
    Bytes packet = ends.theirs.take_output();
    EXPECT_THAT(feed(ends.ours, packet), ElementsAre(text_of(Ping{1})));
    packet.resize(4'000'100);
    EXPECT_THAT(feed(ends.ours, packet), ElementsAre(HasSubstr("error: ")));
}

TEST_F(V2, ReadsBothFormsOfACommandAndSkipsWhatItDoesNotKnow) {
    Ends ends;
    ends.theirs.send_packet(hex("120100000000000000"), true);
    for (const char* contents :
         {"120200000000000000", "c8aabb", "1d", "1400", "0070696e6700000000000000000300000000000000"}) {
        ends.theirs.send_packet(hex(contents), false);
    }
    EXPECT_THAT(ends.deliver(), ElementsAre(text_of(Ping{2}), "sendcmpct", text_of(Ping{3})));
}

TEST_F(V2, RefusesMalformedContents) {
    for (const char* contents : {"", "0070696e67", "0070696e670000000000000001", "1201"}) {
        Ends ends;
        ends.theirs.send_packet(hex(contents), false);
        EXPECT_THAT(ends.deliver(), ElementsAre(HasSubstr("error: "))) << contents;
    }
}

TEST_F(V2, RefusesAnOversizePacketFromItsLength) {
    Ends ends;
    ends.deliver();
    ends.theirs.send_packet(Bytes(13 + max_payload_size + 1), true);
    EXPECT_THAT(feed(ends.ours, ByteView(ends.theirs.take_output()).first(3)),
                ElementsAre(HasSubstr("oversize")));
}

TEST_F(V2, HoldsNothingOfWhatItWillSkipOrRefuse) {
    constexpr std::uint8_t tx = 21;
    constexpr std::uint8_t ping = 18;
    Ends ends;
    ends.theirs.send_packet(Bytes(max_payload_size, tx), true);
    ends.theirs.send_packet(Bytes(max_payload_size, 200), false);
    ends.theirs.send(Verack{});
    ends.theirs.send_packet(Bytes(max_payload_size, ping), false);
    const Bytes bytes = ends.theirs.take_output();
    Texts texts;
    for (Reader reader(bytes); !reader.finished();) {
        for (const std::string& text :
             feed(ends.ours, reader.take(std::min<std::size_t>(reader.rest().size(), 10'000))))
            texts.push_back(text);
        ASSERT_LT(ends.ours.capacity(), 50'000U);
    }
    EXPECT_THAT(texts, ElementsAre("verack", HasSubstr("oversize 'ping'")));
}

TEST_F(V2, GivesBackTheMemoryOfALargeMessage) {
    Ends ends;
    ends.theirs.send(Inv{std::vector<InvItem>(max_inv_items)});
    const Bytes bytes = ends.theirs.take_output();
    std::size_t messages = 0;
    for (Reader reader(bytes); !reader.finished();)
        messages += feed(ends.ours, reader.take(std::min<std::size_t>(reader.rest().size(), 10'000))).size();
    EXPECT_EQ(messages, 1U);
    EXPECT_EQ(ends.ours.buffered(), 0U);
    EXPECT_LT(ends.ours.capacity(), 50'000U);
}

TEST_F(V2, NamesAPeerOfAnotherNetworkOrFraming) {
    EXPECT_THAT(Ends(1, regtest, {regtest}).deliver(), ElementsAre(HasSubstr("its magic is fabfb5da")));
    Ends ends;
    EXPECT_THAT(
        feed(ends.ours, v1_frame(mainnet, "verack", {})),
        ElementsAre(testing::EndsWith("unencrypted message; such a peer needs encryption turned off")));
}

TEST_F(V2, TheResponderRecognisesV1) {
    V1Transport caller(mainnet);
    Responder responder(mainnet, std::mt19937_64(1));
    caller.send(Version{});
    responder.send(Verack{});
    const Bytes bytes = caller.take_output();
    EXPECT_THAT(feed(responder, ByteView(bytes).first(15)), IsEmpty());
    EXPECT_THAT(responder.take_output(), IsEmpty());
    EXPECT_THAT(feed(responder, ByteView(bytes).subspan(15)), ElementsAre(text_of(Version{})));
    EXPECT_EQ(responder.take_output(), v1_frame(mainnet, "verack", {}));

    Responder foreign(regtest, std::mt19937_64(1));
    EXPECT_THAT(feed(foreign, bytes), ElementsAre(HasSubstr("another network")));
}

}  // namespace
}  // namespace petal::wire
