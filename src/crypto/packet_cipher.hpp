// BIP324's key schedule and packet encryption.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "petal/types.hpp"

namespace petal::crypto {

/// What one end of a connection sends with, and the other receives with. The keys are wiped on destruction.
struct DirectionKeys {
    using Terminator = std::array<std::uint8_t, 16>;

    /// For what the initiator sends, or else for what the responder does.
    DirectionKeys(const Hash256& shared_secret, ByteView network_magic, bool from_initiator);
    DirectionKeys(const DirectionKeys&) = delete;
    DirectionKeys& operator=(const DirectionKeys&) = delete;
    ~DirectionKeys();

    Hash256 length_key;
    Hash256 packet_key;
    /// Ends the sender's garbage.
    Terminator terminator;
};

// A packet is an encrypted length, a body and a tag. The body is a header byte and the contents, and the
// length counts the contents alone.
inline constexpr std::size_t packet_length_size = 3;
inline constexpr std::size_t packet_header_size = 1;
inline constexpr std::size_t packet_tag_size = 16;

class CipherState;

/// Encrypts the packets of one direction, in order.
class PacketSealer {
public:
    explicit PacketSealer(const DirectionKeys& keys);
    ~PacketSealer();

    /// Works in place on a body that has room for the length before it and for the tag after it. The
    /// contents must be under 2^24 bytes.
    void seal(std::span<std::uint8_t> packet, ByteView associated_data);

private:
    std::unique_ptr<CipherState> state_;
};

/// Decrypts them as they arrive. Each takes one `begin`, any number of `open`, and one `finish`.
class PacketOpener {
public:
    explicit PacketOpener(const DirectionKeys& keys);
    ~PacketOpener();

    /// Returns the size of the body.
    [[nodiscard]] std::size_t begin(std::span<const std::uint8_t, packet_length_size> length,
                                    ByteView associated_data);
    /// Decrypts the next part of the body in place. It may be forged until `finish` says otherwise.
    void open(std::span<std::uint8_t> part);
    /// Whether the packet is as its sender made it.
    [[nodiscard]] bool finish(std::span<const std::uint8_t, packet_tag_size> tag);

private:
    std::unique_ptr<CipherState> state_;
};

}  // namespace petal::crypto
