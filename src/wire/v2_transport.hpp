// BIP324's encrypted framing. It hides messages from those who watch the path, but authenticates nobody.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "crypto/ellswift.hpp"
#include "crypto/packet_cipher.hpp"
#include "wire/transport.hpp"

namespace petal::wire {

/// Needs `crypto::has_ellswift`. The handshake moves on inside `next`, so take the output after calling it.
/// Messages sent before the peer's key has come wait for it.
///
/// Errors are as `V1Transport`'s. A packet too long for any command is refused from its length alone. One too
/// long for its own command is not held, but is refused only once its tag has been checked: to act sooner
/// would tell whoever tampered with it what it said. Decoys and unknown short IDs are skipped, and not held.
class V2Transport final : public Transport {
public:
    enum class Role { initiator, responder };

    static constexpr std::size_t max_garbage_size = 4095;

    /// The key and the garbage are drawn from `random`, here and only here. With a peer of another network
    /// the handshake just never ends, unless its magic is among `other_networks`.
    V2Transport(const Magic& magic, Role role, const Random& random, std::vector<Magic> other_networks = {});

    void receive(ByteView bytes) override;
    [[nodiscard]] Result<std::optional<Message>> next() override;
    [[nodiscard]] std::size_t buffered() const override { return unread().size() + body_.size(); }
    void send(const Message& message) override;
    [[nodiscard]] Bytes take_output() override;

    /// Sends a packet with exactly these contents.
    void send_packet(ByteView contents, bool decoy);

    /// The memory set aside for input.
    [[nodiscard]] std::size_t capacity() const { return input_.capacity() + body_.capacity(); }

private:
    enum class Stage { key, garbage, version, messages };

    /// What a peer of another network would end its garbage with.
    struct Foreign {
        Magic magic;
        crypto::DirectionKeys::Terminator terminator;
    };

    [[nodiscard]] ByteView unread() const { return ByteView(input_).subspan(consumed_); }
    [[nodiscard]] Result<std::optional<Message>> read_message();
    // Each says whether it had the bytes to finish its part.
    [[nodiscard]] Result<bool> read_key();
    [[nodiscard]] Result<bool> read_garbage();
    [[nodiscard]] Result<bool> read_packet();

    [[nodiscard]] bool body_is_needed() const;
    /// Nothing for a packet that is to be skipped.
    [[nodiscard]] Result<std::optional<Message>> decode_body() const;

    template <typename WriteContents>
    void write_packet(bool decoy, WriteContents write_contents);

    Magic magic_;
    bool initiating_;
    std::vector<Magic> other_networks_;
    Stage stage_ = Stage::key;
    /// Gone once the ciphers have their keys.
    std::optional<crypto::SecretKey> secret_;
    crypto::EllSwiftKey our_key_{};

    std::optional<crypto::PacketSealer> sealer_;
    /// Each side's first packet authenticates its garbage, which is kept until then.
    Bytes our_garbage_;
    /// Packets that wait for the key, laid out but not yet sealed.
    std::vector<Bytes> waiting_;
    Bytes output_;

    std::optional<crypto::PacketOpener> opener_;
    crypto::DirectionKeys::Terminator terminator_{};
    std::vector<Foreign> foreign_;
    /// No terminator starts before this offset in the unread bytes.
    std::size_t searched_ = 0;
    Bytes their_garbage_;
    Bytes input_;
    std::size_t consumed_ = 0;
    /// Of the packet being read: its body's size, or zero between packets, and how much is still to come.
    std::size_t body_size_ = 0;
    std::size_t body_missing_ = 0;
    /// Decrypted. Only its head is kept if the rest is not needed.
    Bytes body_;
    std::optional<Error> error_;
};

}  // namespace petal::wire
