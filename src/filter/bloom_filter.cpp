#include "petal/bloom_filter.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "filter/bloom_kernels.hpp"

namespace petal {
namespace {

constexpr double ln2 = 0.6931471805599453094;
/// Written out, since `ln2 * ln2` need not round to the value that Bitcoin Core uses.
constexpr double ln2_squared = 0.4804530139182014247;

Result<void> check_limits(std::size_t bytes, std::uint32_t hash_functions, ErrorCode code) {
    if (bytes > BloomFilter::max_bytes) {
        return fail(
            code, fmt::format("a Bloom filter has at most {} bytes, not {}", BloomFilter::max_bytes, bytes));
    }
    if (hash_functions > BloomFilter::max_hash_functions) {
        return fail(code, fmt::format("a Bloom filter has at most {} hash functions, not {}",
                                      BloomFilter::max_hash_functions, hash_functions));
    }
    return {};
}

/// Clamps before it converts: a value past the integer's range would be undefined.
std::uint32_t floor_at_most(double value, std::uint32_t limit) {
    return static_cast<std::uint32_t>(std::min<double>(value, limit));
}

}  // namespace

filter::Hashing filter::hashing_for(BloomSize size, std::uint32_t tweak) {
    constexpr std::uint32_t seed_step = 0xfba4c795;  // BIP37
    filter::Hashing hashing{size.bytes * 8, 0, size.hash_functions, {}};
    if (size.bytes != 0)
        hashing.reciprocal = static_cast<std::uint32_t>((std::uint64_t{1} << 32) / hashing.bit_count);
    const std::uint32_t last = std::max(size.hash_functions, 1U) - 1;
    for (std::uint32_t i = 0; i < hashing.seeds.size(); ++i)
        hashing.seeds[i] = std::min(i, last) * seed_step + tweak;
    return hashing;
}

Result<BloomSize> BloomSize::for_elements(std::uint64_t elements, double rate) {
    if (elements == 0)
        return fail(ErrorCode::invalid_argument, "size a Bloom filter for at least one element");
    if (std::isnan(rate) || rate <= 0 || rate >= 1) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("a false-positive rate lies above 0 and below 1, such as 0.0001; {} does not", rate));
    }
    // The order of operations, and each rounding down, are Bitcoin Core's.
    const double ideal_bits = -1 / ln2_squared * static_cast<double>(elements) * std::log(rate);
    const std::uint32_t bytes = floor_at_most(ideal_bits, BloomFilter::max_bytes * 8) / 8;
    const std::uint64_t bits_per_element = bytes * 8 / elements;
    return BloomSize{
        bytes, floor_at_most(static_cast<double>(bits_per_element) * ln2, BloomFilter::max_hash_functions)};
}

double BloomSize::expected_rate(std::uint64_t elements) const {
    if (bytes == 0 || hash_functions == 0) return 1;
    const double picks = static_cast<double>(elements) * hash_functions;
    const double share_set = -std::expm1(picks * std::log1p(-1 / (8.0 * bytes)));
    return std::pow(share_set, hash_functions);
}

BloomFilter::BloomFilter(BloomSize size, std::uint32_t tweak, std::uint8_t flags)
    : bits_(size.bytes),
      kernels_(filter::best_kernels()),
      hashing_(filter::hashing_for(size, tweak)),
      flags_(flags) {}

Result<BloomFilter> BloomFilter::create(BloomSize size, std::uint32_t tweak, BloomUpdate update) {
    const Result<void> fits = check_limits(size.bytes, size.hash_functions, ErrorCode::invalid_argument);
    if (!fits) return fail(fits.error());
    return BloomFilter(size, tweak, static_cast<std::uint8_t>(update));
}

Result<BloomFilter> BloomFilter::decode(ByteView filterload_payload) {
    Reader reader(filterload_payload);
    const ByteView bits = reader.sized_bytes();
    const auto hash_functions = reader.integer<std::uint32_t>();
    const auto tweak = reader.integer<std::uint32_t>();
    const auto flags = reader.integer<std::uint8_t>();
    if (!reader.ok()) return fail(ErrorCode::malformed, "a Bloom filter is cut short, or has a bad length");
    if (!reader.finished()) return fail(ErrorCode::malformed, "bytes follow the end of a Bloom filter");
    const Result<void> fits = check_limits(bits.size(), hash_functions, ErrorCode::malformed);
    if (!fits) return fail(fits.error());

    BloomFilter decoded({static_cast<std::uint32_t>(bits.size()), hash_functions}, tweak, flags);
    std::copy(bits.begin(), bits.end(), decoded.bits_.begin());
    return decoded;
}

Bytes BloomFilter::encode() const {
    constexpr std::size_t most_other_bytes = 12;
    Bytes payload;
    payload.reserve(bits_.size() + most_other_bytes);
    Writer writer(payload);
    writer.sized_bytes(bits_);
    writer.integer(hashing_.functions);
    writer.integer(tweak());
    writer.integer(flags_);
    return payload;
}

void BloomFilter::insert(ByteView element) {
    if (!matches_everything()) kernels_->insert(hashing_, element, bits_.data());
}

void BloomFilter::insert(const OutPoint& outpoint) {
    insert(outpoint.bytes());
}

bool BloomFilter::contains(ByteView element) const {
    return matches_everything() || kernels_->contains(hashing_, element, bits_.data());
}

bool BloomFilter::contains(const OutPoint& outpoint) const {
    return contains(outpoint.bytes());
}

void BloomFilter::insert_all(std::span<const ByteView> elements) {
    if (!matches_everything()) kernels_->insert_all(hashing_, elements, bits_.data());
}

std::vector<std::uint8_t> BloomFilter::contains_each(std::span<const ByteView> elements) const {
    std::vector<std::uint8_t> found(elements.size(), 1);
    if (!matches_everything()) kernels_->contains_each(hashing_, elements, bits_.data(), found.data());
    return found;
}

double BloomFilter::rate() const {
    return matches_everything() ? 1 : std::pow(bits_set() / (8.0 * size().bytes), hashing_.functions);
}

std::uint32_t BloomFilter::bits_set() const {
    return kernels_->count_set(bits_);
}

std::vector<std::uint32_t> BloomFilter::bit_positions(ByteView element) const {
    std::vector<std::uint32_t> positions(bits_.empty() ? 0 : hashing_.functions);
    for (std::uint32_t i = 0; i < positions.size(); ++i) {
        positions[i] = murmur3(hashing_.seeds[i], element) % hashing_.bit_count;
    }
    return positions;
}

BloomUpdate BloomFilter::update() const {
    const int mode = flags_ & 3;
    return mode == 3 ? BloomUpdate::none : static_cast<BloomUpdate>(mode);
}

}  // namespace petal
