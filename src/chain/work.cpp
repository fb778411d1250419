#include "chain/work.hpp"

#include <algorithm>

#include <boost/multiprecision/cpp_int.hpp>

namespace petal::chain {
namespace {

/// Wide enough for 2^256, and for any target times any time span.
using Number = boost::multiprecision::uint512_t;

// The compact form is a floating-point number in base 256: a size in bytes, a sign and 23 bits of mantissa.
constexpr std::uint32_t sign_bit = 0x0080'0000;
constexpr unsigned mantissa_bytes = 3;

/// Zero for bits that stand for no target.
Number expand(std::uint32_t bits) {
    const unsigned size = bits >> 24;
    if ((bits & sign_bit) != 0 || size > 32 + mantissa_bytes) return 0;
    const Number value = Number(bits & (sign_bit - 1)) << (8 * size) >> (8 * mantissa_bytes);
    return (value >> 256) == 0 ? value : 0;
}

std::uint32_t compact(const Number& value) {
    if (value == 0) return 0;
    const auto size = static_cast<unsigned>(msb(value) + 1) / 8 + 1;  // Leaves the sign bit clear.
    return size << 24 | static_cast<std::uint32_t>(value << (8 * mantissa_bytes) >> (8 * size));
}

std::array<std::uint8_t, 32> big_endian(const Number& value) {
    std::array<std::uint8_t, 32> bytes{};
    export_bits(value, bytes.rbegin(), 8, false);
    return bytes;
}

}  // namespace

Target::Target(std::uint32_t bits) : bits_(bits) {
    const Number value = expand(bits);
    if (value == 0) return;
    value_ = big_endian(value);
    work_.bytes = big_endian((Number(1) << 256) / (value + 1));
    valid_ = true;
}

bool Target::is_met_by(const Hash256& hash) const {
    return valid_ && !std::lexicographical_compare(value_.begin(), value_.end(), hash.rbegin(), hash.rend());
}

std::optional<ChainWork> add_work(const ChainWork& left, const ChainWork& right) {
    ChainWork sum;
    unsigned carry = 0;
    for (std::size_t i = sum.bytes.size(); i-- > 0; carry >>= 8) {
        carry += left.bytes[i] + right.bytes[i];
        sum.bytes[i] = static_cast<std::uint8_t>(carry);
    }
    if (carry != 0) return std::nullopt;
    return sum;
}

std::uint32_t retarget(const ProofOfWork& pow, std::uint32_t old_bits, std::uint32_t first_time,
                       std::uint32_t last_time) {
    const std::int64_t intended = std::int64_t{pow.spacing_seconds} * pow.retarget_period;
    const std::int64_t taken = std::clamp(std::int64_t{last_time} - first_time, intended / 4, intended * 4);
    return compact(std::min<Number>(expand(old_bits) * taken / intended, expand(pow.limit_bits)));
}

bool meets_target(const Network& network, const BlockHeader& header) {
    const Target target(header.bits);
    return target.within(Target(network.pow.limit_bits)) &&
           target.is_met_by(network.pow.work_hash ? network.pow.work_hash(header)
                                                  : network.block_id(header).bytes);
}

}  // namespace petal::chain
