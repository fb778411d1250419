// Every message, both transports, and a SOCKS5 proxy's replies.
#include <random>

#include "fuzz/targets/targets.hpp"
#include "net/socks5.hpp"
#include "unit/wire/samples.hpp"
#include "wire/v2_responder.hpp"
#include "wire/v2_transport.hpp"

namespace petal::fuzz {
namespace {

using wire::Message;
using wire::V2Transport;

constexpr wire::Magic magic{0xfa, 0xbf, 0xb5, 0xda};

const std::vector<Message>& samples() {
    static const std::vector<Message> messages = wire::sample_messages();
    return messages;
}

Random seeded(std::uint64_t seed) {
    return std::mt19937_64(seed);
}

/// A byte that picks the command, then its payload.
Result<Message> read_message(std::uint8_t kind, ByteView payload) {
    const Message& sample = samples()[kind % samples().size()];
    Result<Message> message = wire::decode_payload(wire::command_of(sample), payload);
    if (message && message->index() != sample.index())
        return fail(ErrorCode::unsupported,
                    "it is skipped, as an empty transaction is, and cannot be sent on");
    return message;
}

/// What a transport made of some bytes.
struct Reading {
    std::vector<Bytes> frames;
    std::optional<std::string> error;

    void note(const Message& message) {
        frames.push_back(wire::v1_frame(magic, wire::command_of(message), wire::encode_payload(message)));
    }

    friend bool operator==(const Reading&, const Reading&) = default;
};

Reading feed(wire::Transport& transport, ByteView bytes, std::size_t piece) {
    Reading reading;
    for (; !bytes.empty() && !reading.error; bytes = bytes.subspan(std::min(piece, bytes.size()))) {
        transport.receive(bytes.first(std::min(piece, bytes.size())));
        Result<std::optional<Message>> next = transport.next();
        for (; accepted(next) && *next; next = transport.next()) reading.note(**next);
        if (next) continue;
        reading.error = next.error().message;
        PETAL_PROPERTY(!transport.next());
    }
    return reading;
}

void payload(ByteView input) {
    Reader reader(input);
    const auto kind = reader.integer<std::uint8_t>();
    const Result<Message> message = read_message(kind, reader.rest());
    if (!accepted(message)) return;
    const Bytes encoded = wire::encode_payload(*message);
    const Result<Message> again = read_message(kind, encoded);
    PETAL_PROPERTY(again && wire::encode_payload(*again) == encoded);
    // A `version` may be cut short or run on, and an unknown command's payload is dropped.
    if (std::holds_alternative<wire::Version>(*message) || std::holds_alternative<wire::Unknown>(*message))
        return;
    PETAL_PROPERTY(encoded.size() <= reader.rest().size());
}

void v1_stream(ByteView input) {
    Reader reader(input);
    const std::size_t piece = 1 + reader.integer<std::uint8_t>();
    wire::V1Transport whole(magic);
    wire::V1Transport cut(magic);
    PETAL_PROPERTY(feed(whole, reader.rest(), input.size()) == feed(cut, reader.rest(), piece));
}

/// Bytes from a stranger, to either end of an encrypted link.
void v2_stream(ByteView input) {
    if (!crypto::has_ellswift()) return;
    Reader reader(input);
    const std::size_t piece = 1 + reader.integer<std::uint8_t>();
    wire::Responder responder(magic, seeded(1));
    V2Transport initiator(magic, V2Transport::Role::initiator, seeded(2), {{1, 2, 3, 4}});
    (void)feed(responder, reader.rest(), piece);
    PETAL_PROPERTY(feed(initiator, reader.rest(), piece).frames.empty());
}

struct V2Pair {
    explicit V2Pair(std::uint64_t seed)
        : sender(magic, V2Transport::Role::initiator, seeded(seed)), receiver(magic, seeded(~seed)) {
        PETAL_PROPERTY(feed(receiver, sender.take_output(), 5000) == Reading{});
        PETAL_PROPERTY(feed(sender, receiver.take_output(), 5000) == Reading{});
    }

    V2Transport sender;
    wire::Responder receiver;
};

/// Whatever is sent arrives, in either framing, and a bit flipped on an encrypted link never goes unnoticed.
void conversation(ByteView input) {
    Reader reader(input);
    const std::size_t piece = 1 + reader.integer<std::uint8_t>();
    const auto flip = reader.integer<std::uint16_t>();
    std::vector<Message> messages;
    Reading sent;
    while (!reader.rest().empty()) {
        const auto kind = reader.integer<std::uint8_t>();
        if (Result<Message> message = read_message(kind, reader.sized_bytes()))
            sent.note(messages.emplace_back(std::move(*message)));
    }

    wire::V1Transport sender(magic);
    wire::V1Transport receiver(magic);
    for (const Message& message : messages) sender.send(message);
    PETAL_PROPERTY(feed(receiver, sender.take_output(), piece) == sent);

    if (!crypto::has_ellswift() || messages.empty()) return;
    V2Pair pair(piece);
    for (const Message& message : messages) pair.sender.send(message);
    Bytes bytes = pair.sender.take_output();
    if (flip != 0)
        bytes[bytes.size() - 1 - flip / 8U % bytes.size()] ^= static_cast<std::uint8_t>(1 << flip % 8);
    const Reading got = feed(pair.receiver, bytes, piece);
    PETAL_PROPERTY(flip == 0 ? got == sent : got.frames.size() < sent.frames.size());
    PETAL_PROPERTY(std::equal(got.frames.begin(), got.frames.end(), sent.frames.begin()));
}

/// Any contents, properly encrypted.
void v2_packets(ByteView input) {
    if (!crypto::has_ellswift()) return;
    Reader reader(input);
    const std::size_t piece = 1 + reader.integer<std::uint8_t>();
    V2Pair pair(0);
    std::size_t real = 0;
    while (!reader.rest().empty()) {
        const bool decoy = reader.integer<std::uint8_t>() % 2 == 1;
        pair.sender.send_packet(reader.sized_bytes(), decoy);
        real += decoy ? 0 : 1;
    }
    PETAL_PROPERTY(feed(pair.receiver, pair.sender.take_output(), piece).frames.size() <= real);
}

void socks5_replies(ByteView input) {
    const auto outcome = [&](std::size_t piece) {
        net::Socks5Handshake handshake({"peer.invalid", 8333}, seeded(1));
        for (ByteView rest = input; !rest.empty() && handshake.wanted() > 0;) {
            const ByteView part = rest.first(std::min({piece, handshake.wanted(), rest.size()}));
            if (const Result<void> going = handshake.receive(part); !accepted(going))
                return going.error().message;
            rest = rest.subspan(part.size());
        }
        return std::to_string(handshake.wanted()) + to_hex(handshake.take_output());
    };
    PETAL_PROPERTY(outcome(1) == outcome(input.size()));
}

constexpr std::array<Case, 6> cases{payload, v1_stream, v2_stream, conversation, v2_packets, socks5_replies};

std::vector<Bytes> seeds() {
    std::vector<Bytes> all;
    Bytes stream;
    Bytes talk;
    for (std::size_t i = 0; i < samples().size(); ++i) {
        const std::array kind{static_cast<std::uint8_t>(i)};
        const std::string_view command = wire::command_of(samples()[i]);
        const Bytes bytes = wire::encode_payload(samples()[i]);
        all.push_back(seed_for(cases, payload, {kind, bytes}));
        Writer(stream).bytes(wire::v1_frame(magic, command, bytes));
        Writer(talk).bytes(kind);
        Writer(talk).sized_bytes(bytes);

        Bytes contents{0};
        Writer(contents).bytes(wire::command_field(command));
        Writer(contents).bytes(bytes);
        Writer(all.emplace_back(seed_for(cases, v2_packets, {Bytes{7, 1, 0, 0}}))).sized_bytes(contents);
    }
    for (std::uint8_t id = 1; id < 32; id += 3)
        all.push_back(seed_for(cases, v2_packets, {Bytes{200, 0, 2, id, 0}}));
    all.push_back(seed_for(cases, v1_stream, {Bytes{6}, stream}));
    all.push_back(seed_for(cases, v2_stream, {Bytes{6}, stream}));
    all.push_back(seed_for(cases, v2_stream, {Bytes(4300, 99)}));
    all.push_back(seed_for(cases, conversation, {Bytes{6, 0, 0}, talk}));
    all.push_back(seed_for(cases, conversation, {Bytes{60, 3, 9}, talk}));
    all.push_back(seed_for(cases, socks5_replies, {Bytes{5, 0, 5, 0, 0, 1, 0, 0, 0, 0, 0, 0}}));
    all.push_back(seed_for(cases, socks5_replies, {Bytes{5, 2, 1, 0, 5, 0, 0, 3, 1, 'x', 0, 0}}));
    all.push_back(seed_for(cases, socks5_replies, {Bytes{5, 2, 1, 0, 5, 0, 0, 4}, Bytes(18)}));
    return all;
}

}  // namespace

Target wire_target() {
    return {"wire", [](ByteView input) { run_case(cases, input); }, seeds};
}

}  // namespace petal::fuzz
