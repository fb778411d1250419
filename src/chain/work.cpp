#include "chain/work.hpp"

#include <algorithm>
#include <bit>

#include <boost/endian/conversion.hpp>
#include <boost/multiprecision/cpp_int.hpp>

namespace petal::chain {
namespace {

/// Wide enough for 2^256, and for any target or work times any time span.
using Number = boost::multiprecision::uint512_t;
using Half = boost::multiprecision::uint128_t;

// The compact form is a floating-point number in base 256: a size in bytes, a sign and 23 bits of mantissa.
constexpr std::uint32_t sign_bit = 0x0080'0000;
constexpr int mantissa_bytes = 3;
constexpr int hash_bits = 256;
constexpr int half_bits = hash_bits / 2;

/// mantissa * 2^exponent. Some rules change the target with every block, and this keeps them off wide
/// numbers.
struct Scaled {
    std::uint64_t mantissa = 0;
    std::int64_t exponent = 0;

    [[nodiscard]] std::int64_t width() const { return static_cast<int>(std::bit_width(mantissa)) + exponent; }
    /// Rounded down. It must fit.
    [[nodiscard]] std::uint64_t over_two_to(std::int64_t power) const {
        const std::int64_t shift = exponent - power;
        return shift >= 0 ? mantissa << shift : shift > -64 ? mantissa >> -shift : 0;
    }
    /// Without its fraction, so that the exponent is not negative.
    [[nodiscard]] Scaled whole() const { return exponent < 0 ? Scaled{over_two_to(0), 0} : *this; }
};

/// Zero for bits that stand for no target. The exponent is whole bytes.
Scaled unpack(std::uint32_t bits) {
    const Scaled value =
        Scaled{bits & (sign_bit - 1), 8 * (std::int64_t{bits >> 24} - mantissa_bytes)}.whole();
    return (bits & sign_bit) != 0 || value.width() > hash_bits ? Scaled{} : value;
}

/// Of a whole number from 1 to 2^256. These bits are in the same order as their targets.
std::uint32_t pack(const Scaled& value) {
    const std::int64_t size = value.width() / 8 + 1;  // Leaves the sign bit clear.
    return static_cast<std::uint32_t>(size << 24 | value.over_two_to(8 * (size - mantissa_bytes)));
}

/// The bits of the nearest target from 1 to the limit.
std::uint32_t bounded_bits(const ProofOfWork& pow, Scaled value) {
    value = value.whole();
    if (value.mantissa == 0) value = {1, 0};
    const std::uint32_t limit = pack(unpack(pow.limit_bits));
    return value.width() > hash_bits ? limit : std::min(pack(value), limit);
}

Number widen(const Scaled& value) {
    return Number(value.mantissa) << value.exponent;
}

Number widen(const ChainWork& work) {
    Number value;
    for (std::size_t i = 0; i < work.bytes.size(); i += 8) {
        value <<= 64;
        value |= boost::endian::load_big_u64(&work.bytes[i]);
    }
    return value;
}

/// Keeps more bits than the compact form can hold.
Scaled narrow(const Number& value) {
    const std::int64_t dropped =
        value == 0 ? 0 : std::max<std::int64_t>(static_cast<int>(msb(value)) - 31, 0);
    return {static_cast<std::uint64_t>(value >> dropped), dropped};
}

ChainWork work_of(const Scaled& target) {
    ChainWork work;
    if (target.exponent < half_bits) {
        export_bits(Number((Number(1) << hash_bits) / (widen(target) + 1)), work.bytes.rbegin(), 8, false);
        return work;
    }
    // Every real target comes here. The quotient is at most 2^exponent, so adding 1 to the target lowers it
    // only if the division was exact, and then by 1. Taking 1 from the smaller dividend does the same.
    const Half quotient = (~Half(0) >> (target.exponent - half_bits)) / target.mantissa;
    boost::endian::store_big_u64(&work.bytes[16], static_cast<std::uint64_t>(quotient >> 64));
    boost::endian::store_big_u64(&work.bytes[24], static_cast<std::uint64_t>(quotient & ~std::uint64_t{0}));
    return work;
}

}  // namespace

Target::Target(std::uint32_t bits) : bits_(bits) {
    const Scaled value = unpack(bits);
    if (value.mantissa == 0) return;
    auto digit = value_.rbegin() + value.exponent / 8;
    for (std::uint64_t rest = value.mantissa; rest != 0; rest >>= 8)
        *digit++ = static_cast<std::uint8_t>(rest);
    work_ = work_of(value);
    valid_ = true;
}

bool Target::is_met_by(const Hash256& hash) const {
    for (std::size_t i = 0; i < hash.size(); i += 8) {
        const std::uint64_t ours = boost::endian::load_big_u64(&value_[i]);
        const std::uint64_t theirs = boost::endian::load_little_u64(&hash[hash.size() - 8 - i]);
        if (theirs != ours) return theirs < ours;
    }
    return valid_;
}

std::optional<ChainWork> add_work(const ChainWork& left, const ChainWork& right) {
    ChainWork sum;
    bool carry = false;
    for (std::size_t end = sum.bytes.size(); end > 0; end -= 8) {
        const std::uint64_t term = boost::endian::load_big_u64(&left.bytes[end - 8]);
        const std::uint64_t digit =
            term + boost::endian::load_big_u64(&right.bytes[end - 8]) + (carry ? 1 : 0);
        carry = carry ? digit <= term : digit < term;
        boost::endian::store_big_u64(&sum.bytes[end - 8], digit);
    }
    if (carry) return std::nullopt;
    return sum;
}

std::uint32_t retarget(const ProofOfWork& pow, std::uint32_t old_bits, std::uint32_t first_time,
                       std::uint32_t last_time) {
    const std::int64_t intended = std::int64_t{pow.spacing_seconds} * pow.retarget_period;
    const std::int64_t taken = std::clamp(std::int64_t{last_time} - first_time, intended / 4, intended * 4);
    // Litecoin Core halves a large target first and doubles it after, to stay within 256 bits. That changes
    // only the lowest bit, which the compact form drops.
    return bounded_bits(pow, narrow(widen(unpack(old_bits)) * taken / intended));
}

std::uint32_t scale_bits(const ProofOfWork& pow, std::uint32_t bits, std::uint32_t factor,
                         std::int64_t shift) {
    const Scaled value = unpack(bits);
    return bounded_bits(pow, {value.mantissa * factor, value.exponent + shift});
}

std::uint32_t bits_for_rate(const ProofOfWork& pow, const ChainWork& from, const ChainWork& to,
                            std::int64_t seconds) {
    const Number per_block = (widen(to) - widen(from)) * pow.spacing_seconds / seconds;
    // The inverse of `Target::work`.
    const Number hashes = Number(1) << hash_bits;
    return bounded_bits(pow, narrow(hashes / std::clamp<Number>(per_block, 1, hashes) - 1));
}

bool meets_target(const Network& network, const BlockHeader& header) {
    const Target target(header.bits);
    return target.within(Target(network.pow.limit_bits)) &&
           target.is_met_by(network.pow.work_hash ? network.pow.work_hash(header)
                                                  : network.block_id(header).bytes);
}

}  // namespace petal::chain
