// The base filter: the wallet's scripts and its padding, the same for every peer and for the wallet's whole
// life.
//
// Each independent test that our scripts must pass leaves an observer only a fraction p of the decoys. So
// there is one element per script, one geometry and one tweak, and bits are only ever added.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "petal/bloom_filter.hpp"
#include "petal/privacy.hpp"

namespace petal::privacy {

/// Six is about the count at which added outpoints raise the rate least.
inline constexpr BloomSize geometry{BloomFilter::max_bytes, 6};
inline constexpr double max_rate = 0.1;

/// Whether the filter has so little padding that it must go only to peers that the user names.
[[nodiscard]] constexpr bool hides_nothing(const Privacy& setting) {
    return !setting.compact_only && setting.filter_rate() < 1e-6;
}

/// Keys the tweak, the padding and the order in which decoys are dropped.
class Secret {
public:
    explicit Secret(const Hash256& bytes) : bytes_(bytes) {}

    /// From a wallet's extended keys in any order, so that a restore builds the same filter. Never from an
    /// address, which an observer could test.
    [[nodiscard]] static Secret from_extended_keys(std::vector<Bytes> keys);

    [[nodiscard]] const Hash256& bytes() const { return bytes_; }
    [[nodiscard]] std::uint32_t tweak(std::uint32_t attempt) const;
    [[nodiscard]] Hash256 padding(std::uint64_t position) const;
    /// Names a script, and orders it among others in a way that no peer can foresee.
    [[nodiscard]] std::int64_t rank(ByteView script) const;

private:
    Hash256 bytes_;
};

/// What stands for a script in a filter: its first push, which is the hash, the output key or the first key.
/// Nothing if the script has no push, in which case BIP37 cannot find payments to it.
[[nodiscard]] std::optional<ByteView> element_of(ByteView script);

/// About how many elements bring an empty filter to this rate.
[[nodiscard]] std::uint64_t elements_for(double rate);

/// The rate to pad to after an addition. An addition hides only among the matches that are new.
[[nodiscard]] double rate_after_step(double rate_before);

/// The bits that a base shares with earlier ones, which is all that one who kept them both would test. With
/// no `earlier` bits, its own.
[[nodiscard]] Bytes common_bits(const BloomFilter& base, ByteView earlier);
/// The false-positive rate of such bits.
[[nodiscard]] double rate_of(ByteView bits);

struct BaseFilter {
    BloomFilter filter;
    /// How much of the secret's padding stream is in it.
    std::uint64_t padding = 0;

    [[nodiscard]] static BaseFilter empty(std::uint32_t tweak);

    /// The script has an element.
    void add(ByteView script);
    void pad_to(double rate, const Secret& secret);
    void pad_once(const Secret& secret) { filter.insert(secret.padding(padding++)); }
    /// Whether btcd, which also tests the empty push, would match every version 0 segwit output.
    [[nodiscard]] bool matches_empty_push() const { return filter.contains(ByteView{}); }
};

}  // namespace petal::privacy
