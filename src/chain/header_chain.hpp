// The stored best chain above an anchor.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "chain/header_cursor.hpp"

namespace petal::chain {

/// Small enough that one more block rewrites little, and large enough that a scan reads few.
inline constexpr Height headers_per_page = 250;

struct HeaderPage {
    /// The chain's work through the block before the page's first.
    ChainWork work_before;
    /// `headers_per_page` of them; the last page may have fewer, but never none.
    std::vector<BlockHeader> headers;
};

/// Where pages are kept. Page 0 starts at the block after the anchor. Every call may throw.
class HeaderPages {
public:
    virtual ~HeaderPages() = default;

    [[nodiscard]] virtual HeaderPage read_page(std::int32_t index) = 0;
    /// Replaces a page, or adds one after the last.
    virtual void write_page(std::int32_t index, const HeaderPage& page) = 0;
    virtual void erase_pages_from(std::int32_t index) = 0;
    [[nodiscard]] virtual std::int32_t page_count() = 0;
};

/// Thrown on reading a page that `HeaderChain` cannot have written.
struct DamagedHeaders : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Holds at most half a megabyte, however long the chain. It trusts the headers that it is given, and checks
/// only the shape of the pages that it reads. Heights outside the stated ranges are the caller's bug.
///
/// The network and the pages must outlive it. If the pages throw or are rolled back, make a new one. Reading
/// fills a cache, so even the const calls belong to one thread.
class HeaderChain {
public:
    /// How many blocks, the tip included, `find_recent` looks through.
    static constexpr Height recent_blocks = 144;

    HeaderChain(const Network& network, const Anchor& anchor, HeaderPages& pages);

    [[nodiscard]] const Anchor& anchor() const { return anchor_; }
    [[nodiscard]] const HeaderCursor& tip() const { return tip_; }
    [[nodiscard]] Height height() const { return tip_.height(); }

    /// From the anchor to the tip. Hashes nothing.
    [[nodiscard]] BlockHash hash_at(Height height) const;
    /// From the anchor to the tip.
    [[nodiscard]] std::uint32_t time_at(Height height) const;
    /// From the block after the anchor to the tip.
    [[nodiscard]] BlockHeader header_at(Height height) const;
    /// From the anchor to the tip. Reads at most five pages, unless a rule looks back further than one.
    [[nodiscard]] HeaderCursor cursor_at(Height height) const;

    /// Downwards from `from`: ten blocks in a row, then doubling steps, and last the anchor. At most 42.
    [[nodiscard]] std::vector<BlockRef> locator(Height from) const;
    [[nodiscard]] std::optional<Height> find_recent(const BlockHash& hash) const;

    /// `new_tip` is a copy of `tip()` that has advanced over exactly these headers.
    void append(std::span<const BlockHeader> validated, const HeaderCursor& new_tip);
    /// Drops every block above `new_tip`, which is from the anchor to the tip.
    void truncate(Height new_tip);

private:
    struct Position {
        std::int32_t page;
        std::size_t offset;
    };

    [[nodiscard]] Position position_of(Height height) const;
    [[nodiscard]] HeaderCursor rebuild_cursor(Height height, const BlockHash& hash) const;
    [[nodiscard]] HeaderPage read_checked(std::int32_t index) const;
    /// The reference lasts until the next call.
    [[nodiscard]] const HeaderPage& page(std::int32_t index) const;

    const Network* network_;
    Anchor anchor_;
    HeaderPages* pages_;
    HeaderCursor tip_;

    /// The last page; while the chain is only its anchor, an empty page 0.
    std::int32_t tail_index_ = 0;
    HeaderPage tail_;
    /// Full pages below the tail, the most recently used first.
    mutable std::list<std::pair<std::int32_t, HeaderPage>> cache_;
};

}  // namespace petal::chain
