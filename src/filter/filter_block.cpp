// Matching a whole block. Nearly every transaction misses, and batch lookups find that out fastest.
#include <algorithm>
#include <iterator>

#include "petal/merkle_block.hpp"
#include "petal/token.hpp"
#include "primitives/script.hpp"

namespace petal {
namespace {

/// Enough transactions to fill the vector lanes, and few enough that little is lost when a match spoils them.
constexpr std::size_t window_size = 128;

/// Which elements of a transaction a pass tries. The txid goes with the outputs.
struct Parts {
    bool outputs = false;
    bool inputs = false;
};

/// Looks up every element of some transactions at once.
class Screen {
public:
    Screen(Parts parts, const PaymentRules& rules) : parts_(parts), rules_(rules) {}

    /// For each transaction, whether the filter as it stands holds any of its elements.
    std::array<bool, window_size> run(std::span<const Transaction> window, const BloomFilter& filter) {
        for (std::size_t owner = 0; owner < window.size(); ++owner) gather(window[owner], owner);
        std::array<bool, window_size> hit{};
        for (Bucket& bucket : buckets_) {
            const std::vector<std::uint8_t> found = filter.contains_each(bucket.elements);
            for (std::size_t i = 0; i < found.size(); ++i) {
                if (found[i] != 0) hit[bucket.owners[i]] = true;
            }
            bucket.elements.clear();
            bucket.owners.clear();
        }
        return hit;
    }

private:
    struct Bucket {
        std::vector<ByteView> elements;
        std::vector<std::size_t> owners;
    };

    void gather(const Transaction& tx, std::size_t owner) {
        const auto add = [this, owner](ByteView element) {
            Bucket& bucket = buckets_[std::min(element.size(), buckets_.size() - 1)];
            bucket.elements.emplace_back(element.data(), element.size());
            bucket.owners.push_back(owner);
            return false;
        };
        if (parts_.outputs) {
            add(tx.txid().bytes);
            for (const TxOutput& output : tx.outputs())
                static_cast<void>(script::any_push(locking_script(output.script, rules_), add));
        }
        if (!parts_.inputs) return;
        for (const TxInput& input : tx.inputs()) {
            // An outpoint lies in memory as it does on the wire.
            static_assert(sizeof(OutPoint) == 36 && offsetof(OutPoint, index) == 32);
            add({reinterpret_cast<const std::uint8_t*>(&input.previous), sizeof(OutPoint)});
            static_cast<void>(script::any_push(input.script, add));
        }
    }

    Parts parts_;
    const PaymentRules& rules_;
    /// By size, since a batch is fast where sizes are equal. The last takes all that are longer than a
    /// signature.
    std::array<Bucket, 75> buckets_;
};

/// One pass over a block. `match` has the last word on each transaction that the screen lets through.
template <typename Match>
std::vector<std::uint32_t> match_each(std::span<const Transaction> transactions, const BloomFilter& filter,
                                      Parts parts, const PaymentRules& rules, Match match) {
    std::vector<std::uint32_t> positions;
    Screen screen(parts, rules);
    const bool updates = parts.outputs && filter.update() != BloomUpdate::none;
    bool matches_are_rare = true;
    for (std::size_t first = 0; first < transactions.size(); first += window_size) {
        const auto window = transactions.subspan(first, std::min(window_size, transactions.size() - first));
        bool screened = matches_are_rare && window.size() >= window_size / 4;
        const auto hit = screened ? screen.run(window, filter) : std::array<bool, window_size>{};
        const std::size_t earlier_matches = positions.size();
        for (std::size_t i = 0; i < window.size(); ++i) {
            if ((screened && !hit[i]) || !match(window[i])) continue;
            positions.push_back(static_cast<std::uint32_t>(first + i));
            // The match may have set bits that the screen did not see.
            if (updates) screened = false;
        }
        matches_are_rare = positions.size() - earlier_matches <= 2;
    }
    return positions;
}

}  // namespace

std::vector<std::uint32_t> BloomFilter::match_block(std::span<const Transaction> transactions,
                                                    const PaymentRules& rules) {
    if (!rules.sorted_blocks) {
        return match_each(transactions, *this, {.outputs = true, .inputs = true}, rules,
                          [&](const Transaction& tx) { return match_and_update(tx, rules); });
    }
    const std::vector<std::uint32_t> paying =
        match_each(transactions, *this, {.outputs = true}, rules,
                   [&](const Transaction& tx) { return match_outputs_and_update(tx, rules); });
    const std::vector<std::uint32_t> spending =
        match_each(transactions, *this, {.inputs = true}, rules,
                   [&](const Transaction& tx) { return match_inputs(tx); });
    std::vector<std::uint32_t> positions;
    std::set_union(paying.begin(), paying.end(), spending.begin(), spending.end(),
                   std::back_inserter(positions));
    return positions;
}

FilteredBlock filter_block(const Block& block, BloomFilter& filter, const PaymentRules& rules) {
    std::vector<std::uint32_t> positions = filter.match_block(block.transactions, rules);
    MerkleBlock proof = MerkleBlock::build(block.header, block.txids(), positions);
    return {std::move(proof), std::move(positions)};
}

}  // namespace petal
