// BIP37's Bloom filter, bit for bit as Bitcoin Core keeps it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "petal/payment_rules.hpp"
#include "petal/transaction.hpp"

namespace petal {

/// Details of `BloomFilter`, and no part of the API.
namespace filter {

struct Kernels;

/// How elements map to bits, worked out once.
struct Hashing {
    std::uint32_t bit_count = 0;
    /// 2^32 / `bit_count`, with which a hash is reduced without a division.
    std::uint32_t reciprocal = 0;
    std::uint32_t functions = 0;
    /// Each function's seed. The last one repeats to the end, so that spare vector lanes do no harm.
    std::array<std::uint32_t, 64> seeds{};

    friend bool operator==(const Hashing&, const Hashing&) = default;
};

}  // namespace filter

/// Which outpoints a node adds to the filter when an output matches.
enum class BloomUpdate : std::uint8_t {
    none,
    all,
    p2pubkey_only,  ///< Those of bare pay-to-pubkey and bare multisig outputs.
};

/// MurmurHash3, in its x86 32-bit form.
[[nodiscard]] std::uint32_t murmur3(std::uint32_t seed, ByteView data);

struct BloomSize {
    std::uint32_t bytes = 0;
    std::uint32_t hash_functions = 0;

    /// The size that Bitcoin Core picks for this many elements at this false-positive rate. It may miss the
    /// rate, so ask `expected_rate`: the formula rounds down and stops at the protocol's limits, and with
    /// under two bits an element it gives no hash function, and perhaps no byte. Such a filter matches
    /// everything.
    [[nodiscard]] static Result<BloomSize> for_elements(std::uint64_t elements, double rate);

    /// The false-positive rate to expect once this many distinct elements are in.
    [[nodiscard]] double expected_rate(std::uint64_t elements) const;

    friend bool operator==(const BloomSize&, const BloomSize&) = default;
};

/// A value: copies are independent, and any number of threads may call the const members of one. A filter
/// with no bytes or no hash functions contains everything, and inserting changes nothing.
class BloomFilter {
public:
    /// A node disconnects a peer that loads a filter past either of these limits.
    static constexpr std::uint32_t max_bytes = 36'000;
    static constexpr std::uint32_t max_hash_functions = 50;
    /// The limit of `filteradd`. The filter itself takes elements of any size, as scripts can push them.
    static constexpr std::uint32_t max_element_size = 520;

    /// An empty filter. Fails past the limits.
    [[nodiscard]] static Result<BloomFilter> create(BloomSize size, std::uint32_t tweak, BloomUpdate update);
    /// Decodes exactly one `filterload` payload. Any flags byte is taken, and `encode` gives it back.
    [[nodiscard]] static Result<BloomFilter> decode(ByteView filterload_payload);
    [[nodiscard]] Bytes encode() const;

    void insert(ByteView element);
    void insert(const OutPoint& outpoint);
    /// False means that the element was never inserted; true, that it probably was.
    [[nodiscard]] bool contains(ByteView element) const;
    [[nodiscard]] bool contains(const OutPoint& outpoint) const;

    /// The same as a call for each element, and faster. Sizes may be mixed.
    void insert_all(std::span<const ByteView> elements);
    /// For each element, 1 if `contains` holds and 0 if not.
    [[nodiscard]] std::vector<std::uint8_t> contains_each(std::span<const ByteView> elements) const;

    /// Whether the filter contains some non-empty push of the script.
    [[nodiscard]] bool matches_script(ByteView script) const;
    /// Whether a node that holds this filter would send the transaction. Adds the outpoints that it would
    /// add.
    bool match_and_update(const Transaction& tx, const PaymentRules& rules = {});
    /// Its two halves. The first tries the txid and the outputs, less any token prefix.
    bool match_outputs_and_update(const Transaction& tx, const PaymentRules& rules = {});
    [[nodiscard]] bool match_inputs(const Transaction& tx) const;
    /// The same for a block's transactions, in the node's order. Gives the positions that match, ascending.
    std::vector<std::uint32_t> match_block(std::span<const Transaction> transactions,
                                           const PaymentRules& rules = {});

    /// The chance that an element which was never inserted matches, from the bits now set.
    [[nodiscard]] double rate() const;
    [[nodiscard]] std::uint32_t bits_set() const;
    /// The bit that each hash function picks, in order; none if the filter has no bytes.
    [[nodiscard]] std::vector<std::uint32_t> bit_positions(ByteView element) const;

    [[nodiscard]] BloomSize size() const {
        return {static_cast<std::uint32_t>(bits_.size()), hashing_.functions};
    }
    [[nodiscard]] std::uint32_t tweak() const { return hashing_.seeds[0]; }
    /// What a node makes of the flags byte: it reads the low two bits, and 3 acts as `none`.
    [[nodiscard]] BloomUpdate update() const;
    /// Bit `i` is bit `i % 8` of byte `i / 8`, from the low end. The view lives until the filter is assigned
    /// to.
    [[nodiscard]] ByteView bits() const { return bits_; }

    friend bool operator==(const BloomFilter&, const BloomFilter&) = default;

private:
    BloomFilter(BloomSize size, std::uint32_t tweak, std::uint8_t flags);

    [[nodiscard]] bool matches_everything() const { return bits_.empty() || hashing_.functions == 0; }

    Bytes bits_;
    const filter::Kernels* kernels_;
    filter::Hashing hashing_;
    std::uint8_t flags_;
};

}  // namespace petal
