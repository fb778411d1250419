// An invertible Bloom lookup table (IBLT) of 64-bit keys, bit for bit as Bitcoin Unlimited's version 2.
// Two parties find how their sets differ from a table whose size depends on the difference alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "petal/bytes.hpp"
#include "petal/result.hpp"

namespace petal {

struct IbltShape {
    /// A multiple of `hash_functions`: each function has an equal part of the cells to itself.
    std::uint32_t cells = 0;
    std::uint32_t hash_functions = 0;
    /// How much of a key's 32-bit check each cell keeps. Bitcoin Unlimited refuses more than 28 bits.
    std::uint32_t check_bits = 28;

    /// The lowest failure rate that `for_differences` sizes for.
    static constexpr double min_failure_rate = 1.0 / 5000;

    /// A small shape that fails to give up a difference of this many keys at most this often, taken over the
    /// choice of salt. Keys that either side lacks count together.
    [[nodiscard]] static Result<IbltShape> for_differences(std::uint64_t differences,
                                                           double failure_rate = 1.0 / 240);

    friend bool operator==(const IbltShape&, const IbltShape&) = default;
};

/// What peeling found, in no set order.
struct IbltDifference {
    /// Keys that were inserted and not taken out: after `a.subtract(b)`, those of `a` alone.
    std::vector<std::uint64_t> added;
    /// Keys that were taken out and never inserted: those of `b` alone.
    std::vector<std::uint64_t> removed;
    /// Whether these keys account for the whole table. If not, it was too small or crafted, and the lists are
    /// a part of the difference at best.
    bool complete = false;
};

/// A value: copies are independent, and any number of threads may call the const members of one. It holds a
/// set, so a key that is inserted twice cannot be peeled.
///
/// Every key has a twin that is easy to work out and picks the same cells under every salt, so a difference
/// that holds both never peels. If a stranger can choose the keys, insert a salted hash of each, as Graphene
/// does.
class Iblt {
public:
    static constexpr std::uint32_t max_cells = 1U << 22U;
    static constexpr std::uint32_t max_hash_functions = 32;

    /// An empty table. Pick the salt at random for each exchange. Fails past the limits.
    [[nodiscard]] static Result<Iblt> create(IbltShape shape, std::uint32_t salt);
    /// Decodes exactly one table. Memory is within twice the size of the bytes.
    [[nodiscard]] static Result<Iblt> decode(ByteView bytes);
    /// Decodes the table that `bytes` starts with, and on success moves `bytes` past it.
    [[nodiscard]] static Result<Iblt> decode_front(ByteView& bytes);
    [[nodiscard]] Bytes encode() const;

    void insert(std::uint64_t key) { insert_all({&key, 1}); }
    /// The key need not be there: peeling then lists it as removed.
    void erase(std::uint64_t key) { erase_all({&key, 1}); }
    /// The same as a call for each key, and faster.
    void insert_all(std::span<const std::uint64_t> keys);
    void erase_all(std::span<const std::uint64_t> keys);

    /// Erases every key of `other`. Fails, and changes nothing, unless both have one shape and salt.
    [[nodiscard]] Result<void> subtract(const Iblt& other);

    /// Lists the keys. Whatever the table holds, it lists at most one for each cell, and takes time in
    /// proportion to cells times hash functions.
    [[nodiscard]] IbltDifference peel() const;

    [[nodiscard]] IbltShape shape() const;
    [[nodiscard]] std::uint32_t salt() const { return salt_; }

    friend bool operator==(const Iblt&, const Iblt&) = default;

private:
    struct Cell {
        std::uint64_t keys = 0;
        std::uint32_t checks = 0;
        /// Wraps, so that no count from a peer can overflow.
        std::uint32_t count = 0;

        void add(const Cell& other) {
            keys ^= other.keys;
            checks ^= other.checks;
            count += other.count;
        }
        [[nodiscard]] Cell negated() const { return {keys, checks, 0 - count}; }

        friend bool operator==(const Cell&, const Cell&) = default;
    };

    Iblt() = default;

    void add(std::span<const std::uint64_t> keys, std::uint32_t count);

    std::vector<Cell> cells_;
    /// One for each hash function. They travel with the table, and a peer's need not follow from its salt.
    std::vector<std::uint32_t> seeds_;
    std::uint32_t salt_ = 0;
    std::uint32_t check_mask_ = 0;
    /// Whether a key ever went in. It is sent, and has no other use.
    bool modified_ = false;
};

}  // namespace petal
