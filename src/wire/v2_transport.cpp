#include "wire/v2_transport.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "base/remedies.hpp"
#include "crypto/secret.hpp"

namespace petal::wire {
namespace {

using crypto::packet_header_size;
using crypto::packet_length_size;
using crypto::packet_tag_size;

constexpr std::uint8_t decoy_bit = 0x80;
/// In place of a short ID, it says that the command follows in full.
constexpr std::uint8_t long_form = 0;
/// The most of a body that comes before its payload.
constexpr std::size_t max_head_size = packet_header_size + 1 + command_size;
/// A body's buffer up to this size is kept for reuse: enough for a full `headers` message.
constexpr std::size_t kept_body_capacity = 384 * 1024;

/// From BIP324. A command's short ID is its index plus one.
constexpr std::array<std::string_view, 28> short_commands{
    "addr",        "block",       "blocktxn",     "cmpctblock", "feefilter",    "filteradd", "filterclear",
    "filterload",  "getblocks",   "getblocktxn",  "getdata",    "getheaders",   "headers",   "inv",
    "mempool",     "merkleblock", "notfound",     "ping",       "pong",         "sendcmpct", "tx",
    "getcfilters", "cfilter",     "getcfheaders", "cfheaders",  "getcfcheckpt", "cfcheckpt", "addrv2"};

/// What the start of a body says of the rest.
struct Head {
    /// Nothing for a decoy, and for a short ID that is not known.
    std::optional<std::string> command;
    std::size_t size = 0;
};

Result<Head> read_head(ByteView body) {
    Reader reader(body);
    if ((reader.integer<std::uint8_t>() & decoy_bit) != 0) return Head{};
    Head head;
    if (const auto id = reader.integer<std::uint8_t>(); id == long_form) {
        head.command = read_command(reader.take(command_size));
        if (!reader.ok() || !head.command)
            return fail(ErrorCode::malformed, "a message's command is missing, or is not padded ASCII");
    } else if (id <= short_commands.size()) {
        head.command = short_commands[id - 1];
    }
    head.size = body.size() - reader.rest().size();
    return head;
}

void write_command(Writer writer, std::string_view command) {
    const auto found = std::find(short_commands.begin(), short_commands.end(), command);
    if (found != short_commands.end())
        return writer.integer(static_cast<std::uint8_t>(found - short_commands.begin() + 1));
    writer.integer(long_form);
    writer.bytes(command_field(command));
}

void fill(std::span<std::uint8_t> bytes, const Random& random) {
    for (std::size_t i = 0; i < bytes.size(); i += sizeof(std::uint64_t)) {
        const std::uint64_t word = random();
        std::memcpy(&bytes[i], &word, std::min(sizeof word, bytes.size() - i));
    }
}

bool starts_with(ByteView bytes, ByteView prefix) {
    return bytes.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), bytes.begin());
}

}  // namespace

V2Transport::V2Transport(const Magic& magic, Role role, const Random& random,
                         std::vector<Magic> other_networks)
    : magic_(magic), initiating_(role == Role::initiator), other_networks_(std::move(other_networks)) {
    Hash256 entropy;
    const crypto::WipeOnExit wiper(entropy);
    // A key that began with the magic would be taken for a v1 message.
    while (!secret_ || starts_with(our_key_, magic_)) {
        fill(entropy, random);
        secret_ = crypto::SecretKey::parse(entropy);
        fill(entropy, random);
        if (secret_) our_key_ = crypto::ellswift_public_key(*secret_, entropy);
    }
    our_garbage_.resize(random() % (max_garbage_size + 1));
    fill(our_garbage_, random);
    Writer(output_).bytes(our_key_);
    Writer(output_).bytes(our_garbage_);
    send_packet({}, false);  // The version packet, which is empty until BIP324 is extended.
}

template <typename WriteContents>
void V2Transport::write_packet(bool decoy, WriteContents write_contents) {
    Bytes& out = sealer_ ? output_ : waiting_.emplace_back();
    const std::size_t start = out.size();
    out.resize(start + packet_length_size);
    out.push_back(decoy ? decoy_bit : 0);
    write_contents(out);
    out.resize(out.size() + packet_tag_size);
    if (sealer_) sealer_->seal(std::span(out).subspan(start), {});
}

void V2Transport::send(const Message& message) {
    write_packet(false, [&](Bytes& out) {
        write_command(Writer(out), command_of(message));
        append_payload(out, message);
    });
}

void V2Transport::send_packet(ByteView contents, bool decoy) {
    write_packet(decoy, [&](Bytes& out) { Writer(out).bytes(contents); });
}

Bytes V2Transport::take_output() {
    return std::exchange(output_, {});
}

void V2Transport::receive(ByteView bytes) {
    if (error_) return;
    // Moves no more bytes than it drops, which keeps the total linear.
    if (consumed_ >= unread().size()) {
        input_.erase(input_.begin(), input_.begin() + static_cast<std::ptrdiff_t>(consumed_));
        consumed_ = 0;
    }
    Writer(input_).bytes(bytes);
}

Result<std::optional<Message>> V2Transport::next() {
    if (error_) return fail(*error_);
    Result<std::optional<Message>> message = read_message();
    if (!message) {
        error_ = message.error();
        consumed_ = input_.size();
        body_ = Bytes();
    }
    return message;
}

Result<std::optional<Message>> V2Transport::read_message() {
    while (true) {
        const Stage stage = stage_;
        Result<bool> whole = stage == Stage::key       ? read_key()
                             : stage == Stage::garbage ? read_garbage()
                                                       : read_packet();
        if (!whole) return fail(std::move(whole.error()));
        if (!*whole) return std::nullopt;
        if (stage < Stage::version) continue;

        Result<std::optional<Message>> message = stage == Stage::messages ? decode_body() : std::nullopt;
        if ((body_.front() & decoy_bit) == 0) stage_ = Stage::messages;
        body_size_ = 0;
        body_.clear();
        if (body_.capacity() > kept_body_capacity) body_ = Bytes();
        if (!message || *message) return message;
    }
}

Result<bool> V2Transport::read_key() {
    if (initiating_ && starts_with(unread(), magic_))
        return fail(ErrorCode::unsupported,
                    fmt::format("it answered the encrypted handshake with an unencrypted message; {}",
                                remedy::turn_encryption_off));
    if (unread().size() < sizeof(crypto::EllSwiftKey)) return false;
    const auto their_key = Reader(unread()).array<sizeof(crypto::EllSwiftKey)>();
    consumed_ += their_key.size();

    Hash256 shared = crypto::ellswift_shared_secret(*secret_, our_key_, their_key, initiating_);
    const crypto::WipeOnExit wiper(shared);
    secret_.reset();
    const crypto::DirectionKeys ours(shared, magic_, initiating_);
    const crypto::DirectionKeys theirs(shared, magic_, !initiating_);
    sealer_.emplace(ours);
    opener_.emplace(theirs);
    terminator_ = theirs.terminator;
    for (const Magic& other : other_networks_)
        foreign_.push_back({other, crypto::DirectionKeys(shared, other, !initiating_).terminator});

    Writer(output_).bytes(ours.terminator);
    for (Bytes& packet : std::exchange(waiting_, {})) {
        sealer_->seal(packet, std::exchange(our_garbage_, {}));
        Writer(output_).bytes(packet);
    }
    stage_ = Stage::garbage;
    return true;
}

Result<bool> V2Transport::read_garbage() {
    for (; searched_ + terminator_.size() <= unread().size(); ++searched_) {
        const ByteView rest = unread().subspan(searched_);
        if (starts_with(rest, terminator_)) {
            their_garbage_ = to_bytes(unread().first(searched_));
            consumed_ += searched_ + terminator_.size();
            stage_ = Stage::version;
            return true;
        }
        for (const Foreign& other : foreign_) {
            if (!starts_with(rest, other.terminator)) continue;
            foreign_magic_ = other.magic;
            return fail(ErrorCode::wrong_network,
                        fmt::format("the peer is on another network: its magic is {}, not {}",
                                    to_hex(other.magic), to_hex(magic_)));
        }
        if (searched_ == max_garbage_size) {
            return fail(ErrorCode::malformed,
                        "the encrypted handshake failed: the peer is on another network or is not a node, or "
                        "the link changed its bytes");
        }
    }
    return false;
}

Result<bool> V2Transport::read_packet() {
    if (body_size_ == 0) {
        if (unread().size() < packet_length_size) return false;
        body_missing_ = body_size_ =
            opener_->begin(unread().first<packet_length_size>(), std::exchange(their_garbage_, {}));
        consumed_ += packet_length_size;
        const std::size_t limit =
            max_head_size + std::max({max_payload_size, dialect_.held_bytes(),
                                      std::size_t{dialect_.protocol.max_transaction_bytes}});
        if (body_size_ > limit) {
            return fail(ErrorCode::malformed,
                        fmt::format("oversize or damaged packet: it has {} bytes, and the limit is {}",
                                    body_size_, limit));
        }
    }

    const auto part = std::span(input_).subspan(consumed_, std::min(body_missing_, unread().size()));
    opener_->open(part);
    Writer(body_).bytes(part);
    consumed_ += part.size();
    body_missing_ -= part.size();
    if (body_missing_ > 0 || unread().size() < packet_tag_size) {
        if (body_.size() > max_head_size && !body_is_needed()) body_.resize(max_head_size);
        return false;
    }

    const bool genuine = opener_->finish(unread().first<packet_tag_size>());
    consumed_ += packet_tag_size;
    if (!genuine) return fail(ErrorCode::malformed, "an encrypted packet was changed on the way");
    return true;
}

bool V2Transport::body_is_needed() const {
    const Result<Head> head = read_head(body_);
    if (stage_ != Stage::messages || !head || !head->command) return false;
    const std::optional<std::size_t> limit = payload_limit(*head->command, dialect_);
    return limit && body_size_ - head->size <= *limit;
}

Result<std::optional<Message>> V2Transport::decode_body() const {
    Result<Head> head = read_head(body_);
    if (!head) return fail(std::move(head.error()));
    if (!head->command) return std::nullopt;
    if (Result<bool> known = check_payload_size(*head->command, body_size_ - head->size, dialect_); !known)
        return fail(std::move(known.error()));
    Result<Message> message = decode_payload(*head->command, ByteView(body_).subspan(head->size), dialect_);
    if (!message) return fail(std::move(message.error()));
    return Result<std::optional<Message>>(tl::in_place, std::move(*message));
}

}  // namespace petal::wire
