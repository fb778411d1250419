// The floor: a client that already knows every block's hash, asks for everything at once, and checks nothing.
#pragma once

#include <chrono>
#include <span>

#include "petal/bloom_filter.hpp"
#include "petal/compact_filter.hpp"
#include "petal/endpoint.hpp"

namespace petal::bench {

template <typename Work>
[[nodiscard]] double seconds_for(Work&& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Each gives seconds. `hashes` starts at height 0.

[[nodiscard]] double bloom_floor(const Endpoint& node, std::span<const BlockHash> hashes,
                                 const BloomFilter& filter);

/// Of exactly these blocks, without witnesses.
[[nodiscard]] double blocks_floor(const Endpoint& node, std::span<const BlockHash> hashes);

/// The larger of draining the filters and the blocks that match them, and the bare matching.
[[nodiscard]] double compact_floor(const Endpoint& node, std::span<const BlockHash> hashes,
                                   const ScriptSet& scripts);

}  // namespace petal::bench
