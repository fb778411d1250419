// Graphene's Bloom filters of txids, in both kinds, bit for bit as Bitcoin Unlimited keeps them.
#pragma once

#include "base/codec.hpp"
#include "petal/relay.hpp"
#include "relay/short_ids.hpp"
#include "relay/sizing.hpp"

namespace petal::relay {

class TxidFilter {
public:
    static constexpr std::uint32_t max_bytes = 1U << 25U;

    /// A filter of these transactions. The fast kind has no use for the tweak.
    TxidFilter(FilterKind kind, const FilterPlan& plan, std::uint32_t tweak, const TxPointers& transactions);

    /// A reader that runs out is left failed, for the caller to report.
    [[nodiscard]] static Result<TxidFilter> read(Reader& reader, FilterKind kind);
    [[nodiscard]] Bytes encode() const;

    /// For each transaction, 1 if it passes and 0 if not.
    [[nodiscard]] std::vector<std::uint8_t> contains_each(const TxPointers& transactions) const;
    /// The chance that a stranger passes, from the bits that are set.
    [[nodiscard]] double rate() const;

private:
    explicit TxidFilter(FilterKind kind) : kind_(kind) {}

    FilterKind kind_;
    Bytes bits_;
    std::uint32_t probes_ = 0;
    /// The regular kind's.
    std::uint32_t tweak_ = 0;
    /// The fast kind's: from 2 to all that `bits_` holds. The last bit goes unused.
    std::uint32_t bit_count_ = 0;
};

/// The txids, as elements for a BIP37 filter.
[[nodiscard]] std::vector<ByteView> txid_elements(const TxPointers& transactions);

/// The transactions whose mark is, or is not, set.
[[nodiscard]] TxPointers those_marked(const TxPointers& transactions, const std::vector<std::uint8_t>& marks,
                                      bool set);

}  // namespace petal::relay
