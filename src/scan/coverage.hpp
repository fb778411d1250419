// Who attests which blocks.
//
// A peer attests a block's *payments* if its filter held the base as it served the block, and its
// *spends* if the filter held every carried coin that was unspent before it. A block is scanned once both
// have an attester, and cross-checked once both have two. The coins before a block are known only when every
// earlier block's payments have an attester, so spends never have one beyond that point.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "base/codec.hpp"
#include "base/range.hpp"
#include "p2p/endpoint_id.hpp"

namespace petal::scan {

/// Up to two distinct peers.
class Attesters {
public:
    [[nodiscard]] std::uint32_t size() const {
        return (ids_[0] != p2p::no_endpoint ? 1 : 0) + (ids_[1] != p2p::no_endpoint ? 1 : 0);
    }
    [[nodiscard]] bool has(p2p::EndpointId id) const { return ids_[0] == id || ids_[1] == id; }
    /// Whether this peer's attestation would bring the count nearer to `wanted`.
    [[nodiscard]] bool needs(p2p::EndpointId id, std::uint32_t wanted) const {
        return size() < wanted && !has(id);
    }
    [[nodiscard]] std::vector<p2p::EndpointId> named() const;

    void add(p2p::EndpointId id);
    void remove(p2p::EndpointId id);
    void forget_names();
    [[nodiscard]] static Attesters two_unnamed();

    void write(Writer& writer) const;
    [[nodiscard]] static Attesters read(Reader& reader);

    friend bool operator==(const Attesters&, const Attesters&) = default;

private:
    /// In descending order, so that equal sets compare equal.
    std::array<p2p::EndpointId, 2> ids_{};
};

struct Attestations {
    Attesters payments;
    Attesters spends;

    [[nodiscard]] std::uint32_t attesters() const { return std::min(payments.size(), spends.size()); }

    friend bool operator==(const Attestations&, const Attestations&) = default;
};

/// What is asked of a peer, which decides what it can attest.
enum class RequestKind {
    full,           ///< The base and the carry set, served in order: payments and spends.
    payments,       ///< The base alone, in any order.
    spends,         ///< The coins alone, in any order.
    filters,        ///< Compact filters: payments and spends, in any order.
    filter_hashes,  ///< Their hashes alone, which second another peer's filters.
    whole_blocks,   ///< Blocks whose filters matched. They attest nothing further.
    blocks,         ///< Whole blocks in place of any filter: payments and spends, read in order.
};

[[nodiscard]] constexpr bool sees_payments(RequestKind kind) {
    return kind != RequestKind::spends && kind != RequestKind::whole_blocks;
}
[[nodiscard]] constexpr bool sees_spends(RequestKind kind) {
    return kind != RequestKind::payments && kind != RequestKind::whole_blocks;
}

/// Attestations for every height, held as runs of equal ones.
class Coverage {
public:
    static constexpr Height beyond = std::numeric_limits<Height>::max();

    [[nodiscard]] const Attestations& at(Height height) const { return steps_[step_of(height)].attestations; }

    /// The first height from `from` whose attestations pass the test, or `beyond`.
    template <typename Test>
    [[nodiscard]] Height find(Height from, Test test) const {
        for (std::size_t i = step_of(from); i < steps_.size(); ++i) {
            if (test(steps_[i].attestations)) return std::max(from, steps_[i].first);
        }
        return beyond;
    }

    /// The first height from `start` whose payments lack an attester, or that lacks this many for both kinds.
    [[nodiscard]] Height payments_end(Height start) const;
    [[nodiscard]] Height end(Height start, std::uint32_t attesters) const;

    void add(Range range, RequestKind kind, p2p::EndpointId attester);
    /// These blocks were read whole. The Merkle root shows that nothing was left out, which is worth two
    /// attesters, and no peer can be blamed for them.
    void add_proven(Range range);
    void forget(Range range);
    void forget_from(Height height) { forget({height, beyond}); }
    /// Takes back all that a liar attested, and the spends that then rest on no one's payments.
    void revoke(p2p::EndpointId liar, Height start);

    /// Keeps the count of attesters below `height`, but not who they were: for blocks of which they can no
    /// longer be held to account, and to keep this small.
    void forget_names_below(Height height);
    /// Forgets the names of the oldest runs once there are too many.
    void compact();
    /// The first block with a lone unnamed attester. That might be any peer, so none can be its second.
    [[nodiscard]] std::optional<Height> first_unpairable(Height start) const;

    void write(Writer& writer) const;
    [[nodiscard]] static Coverage read(Reader& reader);

    friend bool operator==(const Coverage&, const Coverage&) = default;

private:
    struct Step {
        Height first = 0;
        Attestations attestations;

        friend bool operator==(const Step&, const Step&) = default;
    };

    [[nodiscard]] std::size_t step_of(Height height) const;
    std::size_t split_at(Height height);
    template <typename Change>
    void update(Range range, Change change);

    /// Ascending from height 0, with no two neighbours equal. The last runs on for ever.
    std::vector<Step> steps_{Step{}};
};

}  // namespace petal::scan
