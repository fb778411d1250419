#include "relay/txid_filter.hpp"

#include <cmath>

#include <fmt/core.h>

#include "filter/bloom_kernels.hpp"

namespace petal::relay {
namespace {

constexpr std::uint32_t max_fast_probes = 32;

/// Where in the txid each probe of a fast filter reads its word, wrapping at the end. Probes 0 to 7 take the
/// words in turn. Before each further eight, Bitcoin Unlimited rotates the txid by a byte and starts at word
/// 1, so that probes 15, 23 and 31 read past its end. Nobody can repeat those, and leaving them out loses no
/// match.
std::vector<std::size_t> probe_offsets(std::uint32_t probes) {
    std::vector<std::size_t> offsets;
    for (std::uint32_t probe = 0; probe < probes; ++probe) {
        const std::size_t rotations = probe / 8;
        const std::size_t word = probe % 8 + (rotations == 0 ? 0 : 1);
        if (word < 8) offsets.push_back(rotations + 4 * word);
    }
    return offsets;
}

/// A txid as a fast filter probes it.
class Probed {
public:
    Probed(const Txid& txid, std::uint32_t bit_count) : modulus_(bit_count - 1) {
        std::copy(txid.bytes.begin(), txid.bytes.end(), bytes_.begin());
        std::copy_n(txid.bytes.begin(), 4, bytes_.begin() + sizeof(Hash256));
    }

    [[nodiscard]] std::uint32_t bit_at(std::size_t offset) const {
        return Reader(ByteView(bytes_).subspan(offset)).integer<std::uint32_t>() % modulus_;
    }

private:
    std::array<std::uint8_t, sizeof(Hash256) + 4> bytes_{};
    std::uint32_t modulus_;
};

std::uint8_t mask_of(std::uint32_t bit) {
    return static_cast<std::uint8_t>(1U << bit % 8);
}

}  // namespace

TxidFilter::TxidFilter(FilterKind kind, const FilterPlan& plan, std::uint32_t tweak,
                       const TxPointers& transactions)
    : kind_(kind), bits_(std::min(plan.bytes, max_bytes)), probes_(plan.probes), tweak_(tweak) {
    const auto bytes = static_cast<std::uint32_t>(bits_.size());
    if (kind == FilterKind::regular) {
        filter::best_kernels()->insert_all(filter::hashing_for({bytes, probes_}, tweak),
                                           txid_elements(transactions), bits_.data());
        return;
    }
    bit_count_ = 8 * bytes;
    const std::vector<std::size_t> offsets = probe_offsets(probes_);
    for (const Transaction* tx : transactions) {
        const Probed txid(tx->txid(), bit_count_);
        for (const std::size_t offset : offsets) {
            const std::uint32_t bit = txid.bit_at(offset);
            bits_[bit / 8] |= mask_of(bit);
        }
    }
}

Result<TxidFilter> TxidFilter::read(Reader& reader, FilterKind kind) {
    TxidFilter filter(kind);
    const ByteView bits = reader.sized_bytes();
    if (bits.size() > max_bytes)
        return fail(ErrorCode::malformed,
                    fmt::format("its filter has {} bytes, and the limit is {}", bits.size(), max_bytes));
    filter.bits_ = to_bytes(bits);

    const bool fast = kind == FilterKind::fast;
    filter.probes_ = fast ? reader.integer<std::uint8_t>() : reader.integer<std::uint32_t>();
    if (const std::uint32_t limit = fast ? max_fast_probes : BloomFilter::max_hash_functions;
        filter.probes_ > limit)
        return fail(ErrorCode::malformed, fmt::format("its filter has {} hash functions, and the limit is {}",
                                                      filter.probes_, limit));

    if (fast) {
        const auto bit_count = reader.integer<std::uint64_t>();
        if (bit_count < 2 || bit_count > 8 * bits.size())
            return fail(ErrorCode::malformed,
                        fmt::format("its filter claims {} bits in {} bytes", bit_count, bits.size()));
        filter.bit_count_ = static_cast<std::uint32_t>(bit_count);
    } else {
        filter.tweak_ = reader.integer<std::uint32_t>();
        reader.take(1);  // BIP37's flags, which mean nothing here.
    }
    return filter;
}

Bytes TxidFilter::encode() const {
    Bytes out;
    Writer writer(out);
    writer.sized_bytes(bits_);
    if (kind_ == FilterKind::fast) {
        writer.integer(static_cast<std::uint8_t>(probes_));
        writer.integer<std::uint64_t>(bit_count_);
    } else {
        writer.integer(probes_);
        writer.integer(tweak_);
        writer.integer(static_cast<std::uint8_t>(BloomUpdate::all));
    }
    return out;
}

std::vector<std::uint8_t> TxidFilter::contains_each(const TxPointers& transactions) const {
    std::vector<std::uint8_t> found(transactions.size(), 1);
    if (bits_.empty() || probes_ == 0) return found;
    if (kind_ == FilterKind::regular) {
        const filter::Hashing hashing =
            filter::hashing_for({static_cast<std::uint32_t>(bits_.size()), probes_}, tweak_);
        filter::best_kernels()->contains_each(hashing, txid_elements(transactions), bits_.data(),
                                              found.data());
        return found;
    }
    const std::vector<std::size_t> offsets = probe_offsets(probes_);
    for (std::size_t i = 0; i < found.size(); ++i) {
        const Probed txid(transactions[i]->txid(), bit_count_);
        // With no early way out, as a branch on each bit would be mispredicted half the time.
        int unset = 0;
        for (const std::size_t offset : offsets) {
            const std::uint32_t bit = txid.bit_at(offset);
            unset |= mask_of(bit) & ~bits_[bit / 8];
        }
        found[i] = unset == 0 ? 1 : 0;
    }
    return found;
}

double TxidFilter::rate() const {
    if (bits_.empty()) return 1;
    const bool fast = kind_ == FilterKind::fast;
    const auto usable = static_cast<double>(fast ? bit_count_ - 1 : 8 * bits_.size());
    const auto probes = static_cast<double>(fast ? probe_offsets(probes_).size() : probes_);
    return std::pow(std::min(1.0, filter::best_kernels()->count_set(bits_) / usable), probes);
}

std::vector<ByteView> txid_elements(const TxPointers& transactions) {
    std::vector<ByteView> elements;
    elements.reserve(transactions.size());
    for (const Transaction* tx : transactions) elements.emplace_back(tx->txid().bytes);
    return elements;
}

TxPointers those_marked(const TxPointers& transactions, const std::vector<std::uint8_t>& marks, bool set) {
    TxPointers chosen;
    for (std::size_t i = 0; i < marks.size(); ++i) {
        if ((marks[i] != 0) == set) chosen.push_back(transactions[i]);
    }
    return chosen;
}

}  // namespace petal::relay
