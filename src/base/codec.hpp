// Bitcoin's wire encoding: little-endian integers, CompactSize counts and length-prefixed byte strings.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "petal/types.hpp"

namespace petal {

static_assert(std::endian::native == std::endian::little, "Petal assumes a little-endian CPU");

/// Reads untrusted bytes. A read that cannot be met fails the reader for good and yields zeros, so a decoder
/// reads straight through and asks `ok()` once. Views point into the bytes given.
class Reader {
public:
    explicit Reader(ByteView bytes) : rest_(bytes) {}

    [[nodiscard]] bool ok() const { return ok_; }
    /// Whether every byte was read, and no more.
    [[nodiscard]] bool finished() const { return ok_ && rest_.empty(); }
    [[nodiscard]] ByteView rest() const { return rest_; }

    void fail() {
        ok_ = false;
        rest_ = {};
    }

    ByteView take(std::size_t size) {
        if (size > rest_.size()) {
            fail();
            return {};
        }
        const ByteView taken = rest_.first(size);
        rest_ = rest_.subspan(size);
        return taken;
    }

    template <std::size_t Size>
    std::array<std::uint8_t, Size> array() {
        std::array<std::uint8_t, Size> value{};
        if (const ByteView bytes = take(Size); !bytes.empty()) std::memcpy(value.data(), bytes.data(), Size);
        return value;
    }

    template <std::integral T>
    T integer() {
        return std::bit_cast<T>(array<sizeof(T)>());
    }

    Hash256 hash() { return array<32>(); }
    OutPoint outpoint() { return {Txid{hash()}, integer<std::uint32_t>()}; }

    /// Refuses any but the shortest form, as Bitcoin Core does.
    std::uint64_t compact_size();

    /// A count of items that each take at least `item_size` bytes. It fails unless that many bytes are really
    /// there, which makes the count safe to reserve.
    std::size_t count(std::size_t item_size);

    ByteView sized_bytes() { return take(count(1)); }

private:
    ByteView rest_;
    bool ok_ = true;
};

/// Appends to a byte string.
class Writer {
public:
    explicit Writer(Bytes& out) : out_(out) {}

    void bytes(ByteView value);

    template <std::integral T>
    void integer(T value) {
        bytes(std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(value));
    }

    void compact_size(std::uint64_t value);

    void sized_bytes(ByteView value) {
        compact_size(value.size());
        bytes(value);
    }

private:
    Bytes& out_;
};

[[nodiscard]] inline Bytes to_bytes(ByteView view) {
    return {view.begin(), view.end()};
}

}  // namespace petal
