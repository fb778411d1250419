#include "petal/types.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

namespace petal {

std::string to_display_hex(const Hash256& hash) {
    Hash256 reversed;
    std::reverse_copy(hash.begin(), hash.end(), reversed.begin());
    return to_hex(reversed);
}

Result<Hash256> from_display_hex(std::string_view hex) {
    Hash256 hash;
    if (hex.size() != hash.size() * 2) {
        return fail(ErrorCode::invalid_argument, fmt::format("a hash has 64 hex digits, not {}", hex.size()));
    }
    return from_hex(hex).map([&](const Bytes& bytes) {
        std::reverse_copy(bytes.begin(), bytes.end(), hash.begin());
        return hash;
    });
}

std::array<std::uint8_t, 36> OutPoint::bytes() const {
    std::array<std::uint8_t, 36> wire;
    std::memcpy(wire.data(), txid.bytes.data(), txid.bytes.size());
    std::memcpy(wire.data() + txid.bytes.size(), &index, sizeof index);
    return wire;
}

}  // namespace petal
