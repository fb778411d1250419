#include "privacy/base_filter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "primitives/script.hpp"

namespace petal::privacy {
namespace {

constexpr double step_factor = 1.5;
/// Past this, padding costs more data than the cover is worth.
constexpr double highest_step_rate = 1e-3;

enum class Purpose : std::uint8_t { tweak, padding, rank };

Hash256 keyed_hash(const Secret& secret, Purpose purpose, ByteView data) {
    const std::array label{static_cast<std::uint8_t>(purpose)};
    return crypto::sha256d({secret.bytes(), label, data});
}

Hash256 keyed_hash(const Secret& secret, Purpose purpose, std::uint64_t counter) {
    return keyed_hash(secret, purpose, std::bit_cast<std::array<std::uint8_t, 8>>(counter));
}

}  // namespace

Secret Secret::from_extended_keys(std::vector<Bytes> keys) {
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    Bytes joined;
    for (const Bytes& key : keys) Writer(joined).sized_bytes(key);
    return Secret(crypto::hmac_sha256(bytes_of("Petal filter secret"), joined));
}

std::uint32_t Secret::tweak(std::uint32_t attempt) const {
    return Reader(keyed_hash(*this, Purpose::tweak, attempt)).integer<std::uint32_t>();
}

Hash256 Secret::padding(std::uint64_t position) const {
    return keyed_hash(*this, Purpose::padding, position);
}

std::int64_t Secret::rank(ByteView script) const {
    return Reader(keyed_hash(*this, Purpose::rank, script)).integer<std::int64_t>();
}

std::optional<ByteView> element_of(ByteView script) {
    ByteView element;
    const bool found = script::any_push(script, [&](ByteView push) {
        element = push;
        return true;
    });
    return found ? std::optional(element) : std::nullopt;
}

std::uint64_t elements_for(double rate) {
    const double functions = geometry.hash_functions;
    const double share_set = std::pow(rate, 1 / functions);
    return static_cast<std::uint64_t>(-8.0 * geometry.bytes / functions * std::log1p(-share_set));
}

double rate_after_step(double rate_before) {
    return std::min(rate_before * step_factor, highest_step_rate);
}

Bytes common_bits(const BloomFilter& base, ByteView earlier) {
    Bytes bits(base.bits().begin(), base.bits().end());
    for (std::size_t i = 0; i < std::min(bits.size(), earlier.size()); ++i) bits[i] &= earlier[i];
    return bits;
}

double rate_of(ByteView bits) {
    int set = 0;
    for (const std::uint8_t byte : bits) set += std::popcount(byte);
    return std::pow(set / (8.0 * geometry.bytes), geometry.hash_functions);
}

BaseFilter BaseFilter::empty(std::uint32_t tweak) {
    return {BloomFilter::create(geometry, tweak, BloomUpdate::all).value()};
}

void BaseFilter::add(ByteView script) {
    filter.insert(element_of(script).value());
}

void BaseFilter::pad_to(double rate, const Secret& secret) {
    while (filter.rate() < rate) pad_once(secret);
}

}  // namespace petal::privacy
