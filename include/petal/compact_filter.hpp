// BIP158's basic block filter: a Golomb-coded set of the scripts that a block pays and spends.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "petal/block.hpp"

namespace petal {

/// Whole scripts to look for in compact filters. Each filter has its own hash key, so every script is hashed
/// again for every block: build the set once, and it keeps them laid out for hashing many at a time.
class ScriptSet {
public:
    /// A script that is added twice counts twice. That costs time, and changes no answer.
    void add(ByteView script);

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

private:
    friend class CompactFilter;

    /// The scripts that take the same number of 64-bit words.
    struct Group {
        std::size_t words_each = 0;
        std::size_t count = 0;
        std::vector<std::uint64_t> words;
    };

    /// Calls `visit` with each script's hash under this block's key.
    template <typename Visit>
    void for_each_hash(const BlockHash& block, Visit visit) const;

    /// Shortest first.
    std::vector<Group> groups_;
    std::size_t size_ = 0;
};

/// Immutable, so any number of threads may query one. A script that is absent matches once in 784,931 times.
class CompactFilter {
public:
    /// BIP157's number for the basic filter.
    static constexpr std::uint8_t basic_type = 0;
    /// No valid block has a larger filter. Each element needs an output or an input, which takes at least 10
    /// of the block's 1,000,000 bytes, and elements average under 21.5 bits whatever their values.
    static constexpr std::size_t max_size = 270'000;

    /// Reads only the count of elements. It fails with `ErrorCode::malformed` past `max_size`, or if the
    /// bytes are too few for the count. The queries check the rest.
    [[nodiscard]] static Result<CompactFilter> decode(const BlockHash& block, Bytes encoded);
    /// `spent_scripts` are those of the outputs that the block spends, in any order.
    [[nodiscard]] static CompactFilter build(const Block& block, std::span<const Bytes> spent_scripts);
    /// Of exactly these elements. Equal ones count once.
    [[nodiscard]] static CompactFilter of(const BlockHash& block, std::span<const Bytes> elements);

    /// Whether an output with this script puts it in its block's filter: it is not empty, and does not begin
    /// with `OP_RETURN`.
    [[nodiscard]] static bool includes(ByteView output_script);

    /// As in a `cfilter` message.
    [[nodiscard]] const Bytes& encoded() const { return encoded_; }
    /// The count of elements.
    [[nodiscard]] std::size_t size() const { return size_; }
    /// As in a `cfheaders` message.
    [[nodiscard]] Hash256 hash() const;
    /// `previous` is the filter header of the block's parent, and zero for the genesis block.
    [[nodiscard]] Hash256 header(const Hash256& previous) const;
    /// The same, of a filter that is known only by its hash.
    [[nodiscard]] static Hash256 header_of(const Hash256& filter_hash, const Hash256& previous);

    /// Both read the whole filter, whatever the scripts, and fail with `ErrorCode::malformed` if its coding
    /// is cut short or bytes follow it. An empty set has no match, and is contained in every filter.
    [[nodiscard]] Result<bool> matches_any(const ScriptSet& scripts) const;
    [[nodiscard]] Result<bool> contains_all(const ScriptSet& scripts) const;

private:
    CompactFilter(const BlockHash& block, std::size_t size, Bytes encoded);

    [[nodiscard]] static CompactFilter of_views(const BlockHash& block, std::vector<ByteView> elements);
    /// How many of the scripts match.
    [[nodiscard]] Result<std::size_t> count_matches(const ScriptSet& scripts) const;

    BlockHash block_;
    std::size_t size_;
    Bytes encoded_;
};

}  // namespace petal
