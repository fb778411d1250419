// Highway compiles this file once for each instruction set, and picks among them at run time.
#include "filter/siphash.hpp"

#include "base/codec.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/siphash.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace petal::filter::siphash::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::size_t;
using std::uint64_t;

using Tag = hn::CappedTag<uint64_t, batch_width / 2>;
using Vector = hn::Vec<Tag>;

// A state is four loose vectors, since Arm's and RISC-V's scalable ones cannot be members of a struct.

template <int Bits>
HWY_INLINE void mix(Vector& sum, Vector& turned) {
    sum = hn::Add(sum, turned);
    turned = hn::Xor(hn::RotateRight<64 - Bits>(turned), sum);
}

HWY_INLINE void sip_round(Vector& v0, Vector& v1, Vector& v2, Vector& v3) {
    mix<13>(v0, v1);
    mix<16>(v2, v3);
    v0 = hn::RotateRight<32>(v0);
    mix<17>(v2, v1);
    mix<21>(v0, v3);
    v2 = hn::RotateRight<32>(v2);
}

HWY_INLINE void start(const Key& key, Vector& v0, Vector& v1, Vector& v2, Vector& v3) {
    v0 = hn::Set(Tag(), key[0] ^ 0x736f'6d65'7073'6575);
    v1 = hn::Set(Tag(), key[1] ^ 0x646f'7261'6e64'6f6d);
    v2 = hn::Set(Tag(), key[0] ^ 0x6c79'6765'6e65'7261);
    v3 = hn::Set(Tag(), key[1] ^ 0x7465'6462'7974'6573);
}

HWY_INLINE void absorb(const uint64_t* words, Vector& v0, Vector& v1, Vector& v2, Vector& v3) {
    const Vector word = hn::LoadU(Tag(), words);
    v3 = hn::Xor(v3, word);
    sip_round(v0, v1, v2, v3);
    sip_round(v0, v1, v2, v3);
    v0 = hn::Xor(v0, word);
}

HWY_INLINE void finish(uint64_t* hashes, Vector v0, Vector v1, Vector v2, Vector v3) {
    v2 = hn::Xor(v2, hn::Set(Tag(), 0xff));
    sip_round(v0, v1, v2, v3);
    sip_round(v0, v1, v2, v3);
    sip_round(v0, v1, v2, v3);
    sip_round(v0, v1, v2, v3);
    hn::StoreU(hn::Xor(hn::Xor(v0, v1), hn::Xor(v2, v3)), Tag(), hashes);
}

void hash_batch(const Key& key, const uint64_t* batch, size_t rows, uint64_t* hashes) {
    const size_t lanes = hn::Lanes(Tag());
    // Each step of a hash waits for the one before, so two vectors go side by side.
    for (size_t column = 0; column < batch_width; column += 2 * lanes) {
        Vector a0, a1, a2, a3, b0, b1, b2, b3;
        start(key, a0, a1, a2, a3);
        start(key, b0, b1, b2, b3);
        for (size_t row = 0; row < rows; ++row) {
            absorb(batch + row * batch_width + column, a0, a1, a2, a3);
            absorb(batch + row * batch_width + column + lanes, b0, b1, b2, b3);
        }
        finish(hashes + column, a0, a1, a2, a3);
        finish(hashes + column + lanes, b0, b1, b2, b3);
    }
}

void hash_all(const Key& key, std::span<const uint64_t> batches, size_t rows, uint64_t* hashes) {
    for (size_t at = 0; at < batches.size(); at += rows * batch_width, hashes += batch_width) {
        hash_batch(key, batches.data() + at, rows, hashes);
    }
}

}  // namespace
}  // namespace petal::filter::siphash::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace petal::filter::siphash {

HWY_EXPORT(hash_all);

void hash_batches(const Key& key, std::span<const std::uint64_t> batches, std::size_t rows,
                  std::uint64_t* hashes) {
    HWY_DYNAMIC_DISPATCH(hash_all)(key, batches, rows, hashes);
}

void place(ByteView message, std::span<std::uint64_t> batch, std::size_t column) {
    Reader reader(message);
    std::size_t at = column;
    for (; reader.rest().size() >= 8; at += batch_width) batch[at] = reader.integer<std::uint64_t>();
    std::array<std::uint8_t, 8> last{};
    std::copy(reader.rest().begin(), reader.rest().end(), last.begin());
    last.back() = static_cast<std::uint8_t>(message.size());
    batch[at] = std::bit_cast<std::uint64_t>(last);
}

}  // namespace petal::filter::siphash
#endif
