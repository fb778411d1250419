#include "wire/transport.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal::wire {
namespace {

/// A buffer up to this size is kept for reuse: enough for a socket's large reads and a message's remnant.
constexpr std::size_t kept_capacity = 640 * 1024;

using Checksum = std::array<std::uint8_t, 4>;

Checksum checksum_of(ByteView payload) {
    const Hash256 hash = crypto::sha256d(payload);
    return {hash[0], hash[1], hash[2], hash[3]};
}

/// Fills in the header of a frame whose payload is in place.
void seal(std::span<std::uint8_t> frame, const Magic& magic, std::string_view command) {
    const ByteView payload = frame.subspan(V1Transport::header_size);
    const auto size = std::bit_cast<std::array<std::uint8_t, 4>>(static_cast<std::uint32_t>(payload.size()));
    const Checksum checksum = checksum_of(payload);
    const auto name = command_field(command);

    auto out = frame.begin();
    for (const ByteView field : {ByteView(magic), ByteView(name), ByteView(size), ByteView(checksum)}) {
        out = std::copy(field.begin(), field.end(), out);
    }
}

}  // namespace

std::array<std::uint8_t, command_size> command_field(std::string_view command) {
    std::array<std::uint8_t, command_size> field{};
    std::copy_n(command.begin(), std::min(command.size(), command_size), field.begin());
    return field;
}

std::optional<std::string> read_command(ByteView field) {
    const auto end =
        std::find_if(field.begin(), field.end(), [](std::uint8_t c) { return c < ' ' || c > '~'; });
    if (std::any_of(end, field.end(), [](std::uint8_t c) { return c != 0; })) return std::nullopt;
    return std::string(field.begin(), end);
}

Result<bool> check_payload_size(std::string_view command, std::size_t size, const Dialect& dialect) {
    const std::optional<std::size_t> known_limit = payload_limit(command, dialect);
    if (const std::size_t limit = known_limit.value_or(max_payload_size); size > limit) {
        return fail(ErrorCode::malformed,
                    fmt::format("oversize '{}' message: it has {} bytes, and the limit is {}",
                                printable(command), size, limit));
    }
    return known_limit.has_value();
}

void V1Transport::receive(ByteView bytes) {
    if (error_) return;
    if (frame_ && !frame_->known && buffered() == 0) {
        const std::size_t skipped = std::min(frame_->payload_size, bytes.size());
        frame_->payload_size -= skipped;
        bytes = bytes.subspan(skipped);
    }
    reclaim();
    Writer(input_).bytes(bytes);
}

Result<std::optional<Message>> V1Transport::next() {
    if (error_) return fail(*error_);
    Result<std::optional<Message>> message = read_message();
    if (!message) {
        error_ = message.error();
        consumed_ = input_.size();
    }
    if (input_.capacity() > kept_capacity) reclaim();
    return message;
}

/// Moves no more bytes than it drops, which keeps the total linear.
void V1Transport::reclaim() {
    if (consumed_ == 0 || consumed_ < buffered()) return;
    if (input_.capacity() > kept_capacity) {
        input_ = to_bytes(unread());
    } else {
        input_.erase(input_.begin(), input_.begin() + static_cast<std::ptrdiff_t>(consumed_));
    }
    consumed_ = 0;
}

Result<V1Transport::Frame> V1Transport::read_header() const {
    Reader reader(unread().subspan(magic_.size()));
    std::optional<std::string> command = read_command(reader.take(command_size));
    if (!command) return fail(ErrorCode::malformed, "a message's command is not padded ASCII");

    const std::size_t size = reader.integer<std::uint32_t>();
    Result<bool> known = check_payload_size(*command, size, dialect_);
    if (!known) return fail(std::move(known.error()));
    return Frame{std::move(*command), *known, size, reader.array<4>()};
}

Result<std::optional<Message>> V1Transport::read_message() {
    if (!frame_) {
        // Checked before the header is whole, as a server of another protocol may send less and then wait.
        if (buffered() >= magic_.size() && !std::equal(magic_.begin(), magic_.end(), unread().begin())) {
            foreign_magic_ = Reader(unread()).array<4>();
            return fail(
                ErrorCode::wrong_network,
                fmt::format("the peer is on another network, or is not a node: its magic is {}, not {}",
                            to_hex(foreign_magic_), to_hex(magic_)));
        }
        if (buffered() < header_size) return std::nullopt;
        Result<Frame> frame = read_header();
        if (!frame) return fail(std::move(frame.error()));
        frame_ = std::move(*frame);
        consumed_ += header_size;
    }

    Frame& frame = *frame_;
    Result<Message> message;
    if (frame.known) {
        if (buffered() < frame.payload_size) return std::nullopt;
        const ByteView payload = unread().first(frame.payload_size);
        if (checksum_of(payload) != frame.checksum) {
            return fail(ErrorCode::malformed,
                        fmt::format("a '{}' message has a bad checksum", frame.command));
        }
        message = decode_payload(frame.command, payload, dialect_);
        consumed_ += payload.size();
    } else {
        const std::size_t skipped = std::min(frame.payload_size, buffered());
        consumed_ += skipped;
        frame.payload_size -= skipped;
        if (frame.payload_size > 0) return std::nullopt;
        message = Unknown{std::move(frame.command)};
    }
    frame_.reset();
    if (!message) return fail(std::move(message.error()));
    return Result<std::optional<Message>>(tl::in_place, std::move(*message));
}

void V1Transport::send(const Message& message) {
    const std::size_t start = output_.size();
    output_.resize(start + header_size);
    append_payload(output_, message);
    seal(std::span(output_).subspan(start), magic_, command_of(message));
}

Bytes V1Transport::take_output() {
    return std::exchange(output_, {});
}

Bytes v1_frame(const Magic& magic, std::string_view command, ByteView payload) {
    Bytes frame(V1Transport::header_size);
    Writer(frame).bytes(payload);
    seal(frame, magic, command);
    return frame;
}

}  // namespace petal::wire
