#include "wire/transport.hpp"

#include <random>

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "samples.hpp"
#include "support/data.hpp"

namespace petal::wire {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

constexpr Magic sample_magic{0xfa, 0xbf, 0xb5, 0xda};

Bytes frames_of(const std::vector<Message>& messages) {
    V1Transport sender(sample_magic);
    for (const Message& message : messages) sender.send(message);
    return sender.take_output();
}

void drain(Transport& transport, std::vector<Message>& into) {
    while (std::optional<Message> message = must(transport.next())) into.push_back(std::move(*message));
}

Bytes header_claiming(std::string_view command, std::uint32_t size) {
    Bytes header = v1_frame(sample_magic, command, {});
    std::memcpy(&header[16], &size, sizeof size);
    return header;
}

Error refusal_of(ByteView bytes) {
    V1Transport transport(sample_magic);
    transport.receive(bytes);
    const Result<std::optional<Message>> next = transport.next();
    return next ? Error{ErrorCode::not_found, "no error"} : next.error();
}

TEST(V1Transport, FramesAsTheProtocolSays) {
    V1Transport transport(sample_magic);
    transport.send(Verack{});
    EXPECT_EQ(to_hex(transport.take_output()), "fabfb5da76657261636b000000000000000000005df6e0e2");
    EXPECT_THAT(transport.take_output(), testing::IsEmpty());
}

TEST(V1Transport, InputMayBeCutAtAnyByte) {
    const Bytes stream = frames_of(sample_messages());
    for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
        V1Transport transport(sample_magic);
        std::vector<Message> received;
        for (const ByteView part : {ByteView(stream).first(cut), ByteView(stream).subspan(cut)}) {
            transport.receive(part);
            drain(transport, received);
        }
        ASSERT_EQ(frames_of(received), stream) << "cut at " << cut;
        ASSERT_EQ(transport.buffered(), 0U);
    }
}

TEST(V1Transport, RandomFragmentsGiveTheSameMessages) {
    const std::vector<Message> samples = sample_messages();
    for (unsigned seed = 0; seed < 50; ++seed) {
        std::mt19937 random(seed);
        std::vector<Message> sent;
        Bytes stream;
        for (int i = 0; i < 100; ++i) {
            const Message& message = sent.emplace_back(samples[random() % samples.size()]);
            const bool unknown = std::holds_alternative<Unknown>(message);
            Writer(stream).bytes(v1_frame(sample_magic, command_of(message),
                                          unknown ? Bytes(random() % 3000) : encode_payload(message)));
        }
        V1Transport transport(sample_magic);
        std::vector<Message> received;
        for (Reader rest(stream); !rest.finished();) {
            transport.receive(
                rest.take(std::min<std::size_t>(random() % (2U << seed % 10), rest.rest().size())));
            if (random() % 3 == 0) continue;  // A reader may fall behind.
            if (std::optional<Message> message = must(transport.next()))
                received.push_back(std::move(*message));
        }
        drain(transport, received);
        ASSERT_EQ(frames_of(received), frames_of(sent)) << "seed " << seed;
    }
}

TEST(V1Transport, WrongMagicIsSeenInFourBytes) {
    const Error error = refusal_of(bytes_of("SSH-"));
    EXPECT_EQ(error.code, ErrorCode::wrong_network);
    EXPECT_THAT(error.message, HasSubstr("5353482d, not fabfb5da"));
}

TEST(V1Transport, OversizeFramesAreRefusedFromTheHeader) {
    for (const Message& message : sample_messages()) {
        const std::string_view command = command_of(message);
        const auto limit = static_cast<std::uint32_t>(payload_limit(command).value_or(max_payload_size));
        EXPECT_LE(limit, max_payload_size);
        EXPECT_EQ(refusal_of(header_claiming(command, limit)).message, "no error");
        const Error error = refusal_of(header_claiming(command, limit + 1));
        EXPECT_EQ(error.code, ErrorCode::malformed);
        EXPECT_THAT(error.message, HasSubstr("oversize"));
    }
}

TEST(V1Transport, DamagedFramesAreErrors) {
    Bytes ping = frames_of({Ping{1}});
    ping.back() ^= 1;
    EXPECT_THAT(refusal_of(ping).message, HasSubstr("bad checksum"));
    EXPECT_THAT(refusal_of(v1_frame(sample_magic, "ping", Bytes(7))).message, HasSubstr("cut short"));
    EXPECT_THAT(refusal_of(v1_frame(sample_magic, std::string_view("tx\0x", 4), {})).message,
                HasSubstr("ASCII"));
    EXPECT_THAT(refusal_of(v1_frame(sample_magic, "\x1b[2J", {})).message, HasSubstr("ASCII"));
}

TEST(V1Transport, AnErrorComesAfterEarlierMessagesAndLasts) {
    V1Transport transport(sample_magic);
    transport.receive(frames_of({Ping{1}}));
    transport.receive(v1_frame(sample_magic, "pong", {}));
    EXPECT_TRUE(must(transport.next()).has_value());
    const std::string error = error_of(transport.next());
    EXPECT_THAT(error, HasSubstr("'pong'"));
    transport.receive(frames_of({Ping{2}}));
    EXPECT_EQ(error_of(transport.next()), error);
    EXPECT_EQ(transport.buffered(), 0U);
}

TEST(V1Transport, UnknownPayloadsAreNotHeld) {
    V1Transport transport(sample_magic);
    transport.receive(header_claiming("novelty", max_payload_size));
    for (int i = 0; i < 100; ++i) {
        ASSERT_FALSE(must(transport.next()).has_value());
        transport.receive(Bytes(max_payload_size / 100));
        ASSERT_LT(transport.capacity(), 100U);
    }
    transport.receive(frames_of({Ping{1}}));
    std::vector<Message> received;
    drain(transport, received);
    EXPECT_EQ(frames_of(received), frames_of({Unknown{"novelty"}, Ping{1}}));
}

TEST(V1Transport, MemoryFollowsWhatArrivedAndIsGivenBack) {
    const Transaction large({TxInput{{}, Bytes(3'900'000)}}, {});
    const Bytes stream = frames_of({Tx{large}, Ping{1}});
    V1Transport transport(sample_magic);
    std::vector<Message> received;
    for (std::size_t arrived = 0; received.empty();) {
        const ByteView part =
            ByteView(stream).subspan(arrived, std::min<std::size_t>(1000, stream.size() - 1 - arrived));
        transport.receive(part);
        arrived += part.size();
        drain(transport, received);
        ASSERT_LE(transport.capacity(), 2 * arrived);
    }
    EXPECT_EQ(std::get<Tx>(received.at(0)).tx, large);
    EXPECT_EQ(transport.buffered(), 7U);
    EXPECT_LT(transport.capacity(), 100U);
}

}  // namespace
}  // namespace petal::wire
