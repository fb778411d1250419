#include "primitives/base58.hpp"

#include <algorithm>

#include "crypto/hash.hpp"
#include "crypto/secret.hpp"

namespace petal::base58 {
namespace {

constexpr std::string_view alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
constexpr std::size_t checksum_size = 4;

/// Rewrites a number, most significant digit first. Each leading zero stays one leading zero.
template <unsigned From, unsigned To>
Bytes change_base(ByteView digits) {
    Bytes result;  // Least significant first, until the end.
    result.reserve(digits.size() * 2);
    for (unsigned carry : digits) {
        for (std::uint8_t& digit : result) {
            carry += digit * From;
            digit = static_cast<std::uint8_t>(carry % To);
            carry /= To;
        }
        for (; carry != 0; carry /= To) result.push_back(static_cast<std::uint8_t>(carry % To));
    }
    for (std::size_t i = 0; i < digits.size() && digits[i] == 0; ++i) result.push_back(0);
    std::reverse(result.begin(), result.end());
    return result;
}

}  // namespace

std::string encode(ByteView bytes) {
    std::string text;
    for (const std::uint8_t digit : change_base<256, 58>(bytes)) text += alphabet[digit];
    return text;
}

std::optional<Bytes> decode(std::string_view text) {
    if (text.size() > max_length) return std::nullopt;
    Bytes digits(text.size());
    const crypto::WipeOnExit wipe_digits(digits);
    for (std::size_t i = 0; i < text.size(); ++i) {
        const std::size_t digit = alphabet.find(text[i]);
        if (digit == std::string_view::npos) return std::nullopt;
        digits[i] = static_cast<std::uint8_t>(digit);
    }
    return change_base<58, 256>(digits);
}

std::string encode_checked(ByteView payload) {
    const Hash256 checksum = crypto::sha256d(payload);
    Bytes bytes(payload.size() + checksum_size);
    std::copy_n(checksum.begin(), checksum_size, std::copy(payload.begin(), payload.end(), bytes.begin()));
    return encode(bytes);
}

std::optional<Bytes> decode_checked(std::string_view text) {
    std::optional<Bytes> bytes = decode(text);
    if (!bytes || bytes->size() < checksum_size) return std::nullopt;
    const ByteView payload = ByteView(*bytes).first(bytes->size() - checksum_size);
    if (!std::equal(bytes->end() - checksum_size, bytes->end(), crypto::sha256d(payload).begin())) {
        crypto::wipe(*bytes);  // A mistyped private key is still nearly one.
        return std::nullopt;
    }
    bytes->resize(payload.size());
    return bytes;
}

}  // namespace petal::base58
