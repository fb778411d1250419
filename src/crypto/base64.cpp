#include "crypto/base64.hpp"

#include <openssl/evp.h>

namespace petal::crypto {

std::string to_base64(ByteView bytes) {
    // OpenSSL ends the text with a NUL, as a string does.
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<std::uint8_t*>(text.data()), bytes.data(),
                    static_cast<int>(bytes.size()));
    return text;
}

std::optional<Bytes> from_base64(std::string text) {
    text.erase(text.find_last_not_of('=') + 1);
    // OpenSSL reads padding as zero bits wherever it stands, and counts them in the size that it returns.
    if (text.size() % 4 == 1 || text.find('=') != std::string::npos) return std::nullopt;
    const std::size_t size = text.size() * 3 / 4;
    text.resize((text.size() + 3) / 4 * 4, '=');
    Bytes bytes(text.size() / 4 * 3);
    if (!text.empty() && EVP_DecodeBlock(bytes.data(), bytes_of(text).data(),
                                         static_cast<int>(text.size())) != std::ssize(bytes)) {
        return std::nullopt;
    }
    bytes.resize(size);
    return bytes;
}

}  // namespace petal::crypto
