// BIP37 written as plainly as it reads, sharing no hashing or tree code with petal::filter. The tests hold
// the library to it, and the benchmarks time the library against it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "crypto/hash.hpp"
#include "petal/merkle_block.hpp"
#include "primitives/script.hpp"

namespace petal::reference {

inline std::uint32_t murmur3(std::uint32_t hash, ByteView data) {
    const auto scramble = [](std::uint32_t word) { return std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593; };
    std::size_t at = 0;
    for (; at + 4 <= data.size(); at += 4) {
        std::uint32_t word = 0;
        std::memcpy(&word, data.data() + at, 4);
        hash = std::rotl(hash ^ scramble(word), 13) * 5 + 0xe6546b64;
    }
    std::uint32_t tail = 0;
    for (unsigned shift = 0; at < data.size(); ++at, shift += 8) tail |= std::uint32_t{data[at]} << shift;
    hash ^= scramble(tail) ^ static_cast<std::uint32_t>(data.size());
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

/// Has at least one byte, and updates as `BloomUpdate::all`.
struct Filter {
    Filter(BloomSize size, std::uint32_t filter_tweak)
        : bits(size.bytes), functions(size.hash_functions), tweak(filter_tweak) {}

    [[nodiscard]] std::uint32_t position(std::uint32_t function, ByteView element) const {
        return murmur3(function * 0xfba4c795 + tweak, element) % static_cast<std::uint32_t>(bits.size() * 8);
    }

    void insert(ByteView element) {
        for (std::uint32_t function = 0; function < functions; ++function) {
            const std::uint32_t bit = position(function, element);
            bits[bit / 8] |= static_cast<std::uint8_t>(1U << bit % 8);
        }
    }

    [[nodiscard]] bool contains(ByteView element) const {
        for (std::uint32_t function = 0; function < functions; ++function) {
            const std::uint32_t bit = position(function, element);
            if ((bits[bit / 8] >> bit % 8 & 1) == 0) return false;
        }
        return true;
    }

    bool match_and_update(const Transaction& tx) {
        const auto test = [this](ByteView data) { return contains(data); };
        bool matched = contains(tx.txid().bytes);
        for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
            if (script::any_push(tx.outputs()[index].script, test)) {
                matched = true;
                insert(OutPoint{tx.txid(), index}.bytes());
            }
        }
        for (const TxInput& input : tx.inputs()) {
            matched = matched || contains(input.previous.bytes()) || script::any_push(input.script, test);
        }
        return matched;
    }

    Bytes bits;
    std::uint32_t functions;
    std::uint32_t tweak;
};

/// Works out the whole tree, level by level, and then prunes it.
inline MerkleBlock build_proof(const BlockHeader& header, const std::vector<Txid>& txids,
                               const std::vector<std::uint32_t>& positions) {
    struct Node {
        Hash256 hash;
        bool has_match;
    };
    std::vector<std::vector<Node>> levels(1);
    for (const Txid& txid : txids) levels[0].push_back({txid.bytes, false});
    for (const std::uint32_t position : positions) levels[0][position].has_match = true;
    while (levels.back().size() > 1) {
        const std::vector<Node>& below = levels.back();
        std::vector<Node> level;
        for (std::size_t i = 0; i < below.size(); i += 2) {
            const Node& left = below[i];
            const Node& right = below[std::min(i + 1, below.size() - 1)];
            level.push_back({crypto::sha256d({left.hash, right.hash}), left.has_match || right.has_match});
        }
        levels.push_back(std::move(level));
    }

    MerkleBlock proof{header, static_cast<std::uint32_t>(txids.size()), {}, {}};
    std::vector<std::pair<std::size_t, std::size_t>> pending{{levels.size() - 1, 0}};
    for (std::size_t flag = 0; !pending.empty(); ++flag) {
        const auto [height, index] = pending.back();
        pending.pop_back();
        const Node& node = levels[height][index];
        proof.flags.resize(flag / 8 + 1);
        if (node.has_match) proof.flags.back() |= static_cast<std::uint8_t>(1U << flag % 8);
        if (height == 0 || !node.has_match) {
            proof.hashes.push_back(node.hash);
            continue;
        }
        if (2 * index + 1 < levels[height - 1].size()) pending.emplace_back(height - 1, 2 * index + 1);
        pending.emplace_back(height - 1, 2 * index);
    }
    return proof;
}

inline FilteredBlock filter_block(const Block& block, Filter& filter) {
    std::vector<std::uint32_t> positions;
    for (std::uint32_t position = 0; position < block.transactions.size(); ++position) {
        if (filter.match_and_update(block.transactions[position])) positions.push_back(position);
    }
    return {build_proof(block.header, block.txids(), positions), positions};
}

}  // namespace petal::reference
