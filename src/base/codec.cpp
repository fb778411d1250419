#include "base/codec.hpp"

namespace petal {

std::uint64_t Reader::compact_size() {
    std::uint64_t value = integer<std::uint8_t>();
    std::uint64_t least = 0;
    if (value == 0xfd) {
        value = integer<std::uint16_t>();
        least = 0xfd;
    } else if (value == 0xfe) {
        value = integer<std::uint32_t>();
        least = 0x1'0000;
    } else if (value == 0xff) {
        value = integer<std::uint64_t>();
        least = 0x1'0000'0000;
    }
    if (value < least) fail();
    return ok_ ? value : 0;
}

std::size_t Reader::count(std::size_t item_size) {
    const std::uint64_t claimed = compact_size();
    if (claimed > rest_.size() / item_size) fail();
    return ok_ ? static_cast<std::size_t>(claimed) : 0;
}

void Writer::bytes(ByteView value) {
    out_.insert(out_.end(), value.begin(), value.end());
}

void Writer::compact_size(std::uint64_t value) {
    if (value < 0xfd) {
        integer(static_cast<std::uint8_t>(value));
    } else if (value <= 0xffff) {
        integer<std::uint8_t>(0xfd);
        integer(static_cast<std::uint16_t>(value));
    } else if (value <= 0xffff'ffff) {
        integer<std::uint8_t>(0xfe);
        integer(static_cast<std::uint32_t>(value));
    } else {
        integer<std::uint8_t>(0xff);
        integer(value);
    }
}

}  // namespace petal
