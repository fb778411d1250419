// Matching a whole block. Nearly every transaction misses, and batch lookups find that out fastest.
#include <algorithm>

#include "petal/merkle_block.hpp"
#include "primitives/script.hpp"

namespace petal {
namespace {

/// Enough transactions to fill the vector lanes, and few enough that little is lost when a match spoils them.
constexpr std::size_t window_size = 128;

/// Looks up every element of some transactions at once.
class Screen {
public:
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
        add(tx.txid().bytes);
        for (const TxOutput& output : tx.outputs()) static_cast<void>(script::any_push(output.script, add));
        for (const TxInput& input : tx.inputs()) {
            // An outpoint lies in memory as it does on the wire.
            static_assert(sizeof(OutPoint) == 36 && offsetof(OutPoint, index) == 32);
            add({reinterpret_cast<const std::uint8_t*>(&input.previous), sizeof(OutPoint)});
            static_cast<void>(script::any_push(input.script, add));
        }
    }

    /// By size, since a batch is fast where sizes are equal. The last takes all that are longer than a
    /// signature.
    std::array<Bucket, 75> buckets_;
};

std::vector<std::uint32_t> match_all(std::span<const Transaction> transactions, BloomFilter& filter) {
    std::vector<std::uint32_t> positions;
    Screen screen;
    bool matches_are_rare = true;
    for (std::size_t first = 0; first < transactions.size(); first += window_size) {
        const auto window = transactions.subspan(first, std::min(window_size, transactions.size() - first));
        bool screened = matches_are_rare && window.size() >= window_size / 4;
        const auto hit = screened ? screen.run(window, filter) : std::array<bool, window_size>{};
        const std::size_t earlier_matches = positions.size();
        for (std::size_t i = 0; i < window.size(); ++i) {
            if ((screened && !hit[i]) || !filter.match_and_update(window[i])) continue;
            positions.push_back(static_cast<std::uint32_t>(first + i));
            // The match may have set bits that the screen did not see.
            if (filter.update() != BloomUpdate::none) screened = false;
        }
        matches_are_rare = positions.size() - earlier_matches <= 2;
    }
    return positions;
}

/// Adds those that match by an input, now that the filter has all of the block's outpoints.
void match_inputs_again(std::span<const Transaction> transactions, const BloomFilter& filter,
                        std::vector<std::uint32_t>& positions) {
    const auto matches = [&](const TxInput& input) {
        return filter.contains(input.previous) || filter.matches_script(input.script);
    };
    const auto matched = std::ssize(positions);
    for (std::uint32_t position = 0; position < transactions.size(); ++position) {
        const std::vector<TxInput>& inputs = transactions[position].inputs();
        if (!std::binary_search(positions.begin(), positions.begin() + matched, position) &&
            std::any_of(inputs.begin(), inputs.end(), matches)) {
            positions.push_back(position);
        }
    }
    std::inplace_merge(positions.begin(), positions.begin() + matched, positions.end());
}

}  // namespace

FilteredBlock filter_block(const Block& block, BloomFilter& filter) {
    return filter_block(block, filter, {});
}

FilteredBlock filter_block(const Block& block, BloomFilter& filter, const PeerProtocol& protocol) {
    std::vector<std::uint32_t> positions = match_all(block.transactions, filter);
    if (protocol.sorted_blocks && !positions.empty())
        match_inputs_again(block.transactions, filter, positions);
    MerkleBlock proof = MerkleBlock::build(block.header, block.txids(), positions);
    return {std::move(proof), std::move(positions)};
}

}  // namespace petal
