#include "crypto/packet_cipher.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "crypto/secret.hpp"

namespace petal::crypto {
namespace {

/// Both ciphers change their keys after this many packets.
constexpr std::uint32_t rekey_interval = 224;
/// In place of a packet's number, in the nonce that gives the next key.
constexpr std::uint32_t rekey_marker = 0xffff'ffff;

void expect_cipher_success(int result) {
    if (result != 1) throw std::runtime_error("OpenSSL cannot run ChaCha20-Poly1305");
}

/// HKDF-Expand (RFC 5869), for one block.
Hash256 expand(const Hash256& root, const std::string& label) {
    return hmac_sha256(root, bytes_of(label + '\x01'));
}

/// An OpenSSL context, kept because making one costs more than a packet does.
class Context {
public:
    Context(const EVP_CIPHER* cipher, const Hash256& key, bool encrypting)
        : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
        if (!context_) throw std::bad_alloc();
        expect_cipher_success(
            EVP_CipherInit_ex2(get(), cipher, key.data(), nullptr, encrypting ? 1 : 0, nullptr));
    }

    [[nodiscard]] EVP_CIPHER_CTX* get() const { return context_.get(); }

    void set_key(ByteView key) { initialise(key.data(), nullptr); }

    /// The words are laid out little-endian, as BIP324's nonces are.
    template <typename... Words>
    void set_nonce(Words... words) {
        const std::array<std::uint32_t, sizeof...(Words)> nonce{static_cast<std::uint32_t>(words)...};
        initialise(nullptr, std::bit_cast<std::array<std::uint8_t, sizeof nonce>>(nonce).data());
    }

    void authenticate(ByteView data) { update(nullptr, data); }
    void crypt(std::span<std::uint8_t> data) { update(data.data(), data); }

private:
    void initialise(const std::uint8_t* key, const std::uint8_t* nonce) {
        constexpr int same_direction = -1;
        expect_cipher_success(EVP_CipherInit_ex2(get(), nullptr, key, nonce, same_direction, nullptr));
    }

    void update(std::uint8_t* out, ByteView in) {
        if (in.empty()) return;
        int written = 0;
        expect_cipher_success(EVP_CipherUpdate(get(), out, &written, in.data(), static_cast<int>(in.size())));
    }

    std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_;
};

std::array<OSSL_PARAM, 2> tag_parameter(std::uint8_t* tag) {
    return {OSSL_PARAM_construct_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, tag, packet_tag_size),
            OSSL_PARAM_construct_end()};
}

}  // namespace

/// BIP324's FSChaCha20 for lengths and FSChaCha20Poly1305 for bodies, which move in step.
class CipherState {
public:
    CipherState(const DirectionKeys& keys, bool encrypting)
        : body(EVP_chacha20_poly1305(), keys.packet_key, encrypting),
          lengths_(EVP_chacha20(), keys.length_key, true) {
        draw_length_masks();
    }
    CipherState(const CipherState&) = delete;
    CipherState& operator=(const CipherState&) = delete;
    ~CipherState() { wipe(masks_); }

    /// What this packet's length is XORed with.
    [[nodiscard]] std::uint32_t length_mask() const {
        const ByteView mask = ByteView(masks_).subspan(packet_ * packet_length_size);
        return mask[0] | mask[1] << 8 | mask[2] << 16;
    }

    void begin_body(ByteView associated_data) {
        body.set_nonce(packet_, epoch_, epoch_ >> 32);
        body.authenticate(associated_data);
    }

    /// False if it is decrypting, and the tag that it was given is wrong.
    [[nodiscard]] bool end_body() {
        std::uint8_t nothing = 0;
        int written = 0;
        return EVP_CipherFinal_ex(body.get(), &nothing, &written) == 1;
    }

    void next_packet() {
        if (++packet_ < rekey_interval) return;
        Hash256 key{};
        const WipeOnExit wiper(key);
        body.set_nonce(rekey_marker, epoch_, epoch_ >> 32);
        body.crypt(key);
        body.set_key(key);
        packet_ = 0;
        ++epoch_;
        draw_length_masks();
    }

    Context body;

private:
    /// The key stream for all of an epoch's lengths in one call, and after it the next epoch's key.
    void draw_length_masks() {
        constexpr int first_block = 0;  // OpenSSL takes the block counter in front of the nonce.
        lengths_.set_nonce(first_block, 0, epoch_, epoch_ >> 32);
        masks_.fill(0);
        lengths_.crypt(masks_);
        lengths_.set_key(ByteView(masks_).last(sizeof(Hash256)));
    }

    Context lengths_;
    std::array<std::uint8_t, rekey_interval * packet_length_size + sizeof(Hash256)> masks_{};
    std::uint32_t packet_ = 0;
    std::uint64_t epoch_ = 0;
};

DirectionKeys::DirectionKeys(const Hash256& shared_secret, ByteView network_magic, bool from_initiator) {
    Bytes salt = to_bytes(bytes_of("bitcoin_v2_shared_secret"));
    Writer(salt).bytes(network_magic);
    Hash256 root = hmac_sha256(salt, shared_secret);
    const WipeOnExit wiper(root);

    const std::string sender = from_initiator ? "initiator" : "responder";
    length_key = expand(root, sender + "_L");
    packet_key = expand(root, sender + "_P");
    const Hash256 terminators = expand(root, "garbage_terminators");
    std::copy_n(terminators.begin() + (from_initiator ? 0 : terminator.size()), terminator.size(),
                terminator.begin());
}

DirectionKeys::~DirectionKeys() {
    wipe(length_key);
    wipe(packet_key);
}

PacketSealer::PacketSealer(const DirectionKeys& keys) : state_(std::make_unique<CipherState>(keys, true)) {}
PacketSealer::~PacketSealer() = default;

void PacketSealer::seal(std::span<std::uint8_t> packet, ByteView associated_data) {
    const auto body =
        packet.subspan(packet_length_size, packet.size() - packet_length_size - packet_tag_size);
    const std::size_t length = (body.size() - packet_header_size) ^ state_->length_mask();
    for (std::size_t i = 0; i < packet_length_size; ++i)
        packet[i] = static_cast<std::uint8_t>(length >> 8 * i);

    state_->begin_body(associated_data);
    state_->body.crypt(body);
    expect_cipher_success(state_->end_body() ? 1 : 0);
    expect_cipher_success(EVP_CIPHER_CTX_get_params(
        state_->body.get(), tag_parameter(packet.last(packet_tag_size).data()).data()));
    state_->next_packet();
}

PacketOpener::PacketOpener(const DirectionKeys& keys) : state_(std::make_unique<CipherState>(keys, false)) {}
PacketOpener::~PacketOpener() = default;

std::size_t PacketOpener::begin(std::span<const std::uint8_t, packet_length_size> length,
                                ByteView associated_data) {
    state_->begin_body(associated_data);
    return packet_header_size + ((length[0] | length[1] << 8 | length[2] << 16) ^ state_->length_mask());
}

void PacketOpener::open(std::span<std::uint8_t> part) {
    state_->body.crypt(part);
}

bool PacketOpener::finish(std::span<const std::uint8_t, packet_tag_size> tag) {
    auto writable = Reader(tag).array<packet_tag_size>();
    expect_cipher_success(
        EVP_CIPHER_CTX_set_params(state_->body.get(), tag_parameter(writable.data()).data()));
    const bool genuine = state_->end_body();
    state_->next_packet();
    return genuine;
}

}  // namespace petal::crypto
