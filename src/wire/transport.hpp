// Framing: bytes in and messages out, and the reverse, with no socket.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "wire/messages.hpp"

namespace petal::wire {

using Magic = std::array<std::uint8_t, 4>;

inline constexpr std::size_t command_size = 12;

/// A command as both framings spell it out: cut to size, and padded with zeros.
[[nodiscard]] std::array<std::uint8_t, command_size> command_field(std::string_view command);
/// Nothing unless the field is printable ASCII, padded with zeros alone.
[[nodiscard]] std::optional<std::string> read_command(ByteView field);
/// Fails if the payload is too long for its command. Otherwise says whether the command is known.
[[nodiscard]] Result<bool> check_payload_size(std::string_view command, std::size_t size,
                                              const Dialect& dialect = {});

/// One end of one connection. Time is linear in the bytes received, however they are cut.
class Transport {
public:
    virtual ~Transport() = default;

    /// Takes bytes from the peer. Memory stays within one message and one call's bytes, give or take a
    /// constant factor, provided that `next` is called until it gives nothing before more are passed.
    virtual void receive(ByteView bytes) = 0;
    /// The next whole message, or nothing if it needs more bytes. An error is fatal to the connection, and
    /// every later call repeats it.
    [[nodiscard]] virtual Result<std::optional<Message>> next() = 0;
    /// Bytes held that `next` has not yet turned into a message. Skipped payloads are not held.
    [[nodiscard]] virtual std::size_t buffered() const = 0;

    virtual void send(const Message& message) = 0;
    /// All that is waiting to be written to the peer.
    [[nodiscard]] virtual Bytes take_output() = 0;

    /// Holds from the next message on.
    void set_dialect(const Dialect& dialect) { dialect_ = dialect; }
    [[nodiscard]] const Dialect& dialect() const { return dialect_; }
    /// After `ErrorCode::wrong_network`, what the peer has for a magic.
    [[nodiscard]] const Magic& foreign_magic() const { return foreign_magic_; }

protected:
    Dialect dialect_;
    Magic foreign_magic_{};
};

/// The original, unencrypted framing.
///
/// Wrong magic gives `ErrorCode::wrong_network`; all else gives `ErrorCode::malformed`. A frame too long for
/// its command is refused from its header alone. Bitcoin Core ignores a message with a bad checksum or
/// payload, but here both are errors, as a scan must not lose a message without noticing. The payload of an
/// unknown command is skipped unread, so its checksum is not checked.
class V1Transport final : public Transport {
public:
    static constexpr std::size_t header_size = 24;

    explicit V1Transport(const Magic& magic) : magic_(magic) {}

    void receive(ByteView bytes) override;
    [[nodiscard]] Result<std::optional<Message>> next() override;
    [[nodiscard]] std::size_t buffered() const override { return input_.size() - consumed_; }
    void send(const Message& message) override;
    [[nodiscard]] Bytes take_output() override;

    /// The memory set aside for input.
    [[nodiscard]] std::size_t capacity() const { return input_.capacity(); }

private:
    /// A frame whose header has been checked.
    struct Frame {
        std::string command;
        bool known = false;
        /// For an unknown command, what is still to be skipped.
        std::size_t payload_size = 0;
        std::array<std::uint8_t, 4> checksum{};
    };

    [[nodiscard]] ByteView unread() const { return ByteView(input_).subspan(consumed_); }
    [[nodiscard]] Result<Frame> read_header() const;
    [[nodiscard]] Result<std::optional<Message>> read_message();
    void reclaim();

    Magic magic_;
    Bytes input_;
    std::size_t consumed_ = 0;
    std::optional<Frame> frame_;
    std::optional<Error> error_;
    Bytes output_;
};

/// A v1 frame around any payload. The command is cut to 12 bytes.
[[nodiscard]] Bytes v1_frame(const Magic& magic, std::string_view command, ByteView payload);

}  // namespace petal::wire
