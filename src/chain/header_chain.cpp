#include "chain/header_chain.hpp"

#include <algorithm>
#include <cassert>

#include <fmt/core.h>

namespace petal::chain {
namespace {

/// Eight readers, each straddling two pages, with some to spare for locators and cursors.
constexpr std::size_t cached_pages = 24;
constexpr std::size_t dense_locator_entries = 10;
constexpr auto page_size = static_cast<std::size_t>(headers_per_page);

[[noreturn]] void throw_damaged(std::string_view why) {
    throw DamagedHeaders(fmt::format("the stored block headers are damaged: {}", why));
}

/// Adds the work of stored headers to a chain's.
class WorkSum {
public:
    explicit WorkSum(const ChainWork& before) : work_(before) {}

    const ChainWork& add(const BlockHeader& header) {
        if (header.bits != target_.bits()) target_ = Target(header.bits);
        const std::optional<ChainWork> sum = add_work(work_, target_.work());
        if (!target_.valid() || !sum) throw_damaged("their work does not add up");
        return work_ = *sum;
    }
    [[nodiscard]] const ChainWork& total() const { return work_; }

private:
    ChainWork work_;
    Target target_{0};
};

/// The chain's work through the page's first `count` headers.
WorkSum work_through(const HeaderPage& page, std::size_t count) {
    WorkSum work(page.work_before);
    for (const BlockHeader& header : std::span(page.headers).first(count)) work.add(header);
    return work;
}

}  // namespace

HeaderChain::HeaderChain(const Network& network, const Anchor& anchor, HeaderPages& pages)
    : network_(&network), anchor_(anchor), pages_(&pages), tip_(network, anchor), tail_{anchor.work, {}} {
    const std::int32_t count = pages.page_count();
    if (count == 0) return;
    tail_index_ = count - 1;
    tail_ = read_checked(tail_index_);
    if (page(0).headers.front().previous != anchor.hash) throw_damaged("they do not start at the anchor");
    const Height stored = tail_index_ * headers_per_page + static_cast<Height>(tail_.headers.size());
    tip_ = rebuild_cursor(anchor.height + stored, network.block_id(tail_.headers.back()));
}

HeaderChain::Position HeaderChain::position_of(Height height) const {
    assert(height > anchor_.height);
    const Height index = height - anchor_.height - 1;
    return {index / headers_per_page, static_cast<std::size_t>(index % headers_per_page)};
}

HeaderPage HeaderChain::read_checked(std::int32_t index) const {
    HeaderPage read = pages_->read_page(index);
    const std::size_t least = index == tail_index_ ? 1 : page_size;
    if (read.headers.size() < least || read.headers.size() > page_size) {
        throw_damaged(fmt::format("page {} holds {} of them", index, read.headers.size()));
    }
    return read;
}

const HeaderPage& HeaderChain::page(std::int32_t index) const {
    assert(index <= tail_index_);
    if (index == tail_index_) return tail_;
    const auto found =
        std::find_if(cache_.begin(), cache_.end(), [&](const auto& entry) { return entry.first == index; });
    if (found != cache_.end()) {
        cache_.splice(cache_.begin(), cache_, found);
    } else {
        cache_.emplace_front(index, read_checked(index));
        if (cache_.size() > cached_pages) cache_.pop_back();
    }
    return cache_.front().second;
}

BlockHeader HeaderChain::header_at(Height height) const {
    const Position position = position_of(height);
    return page(position.page).headers.at(position.offset);
}

BlockHash HeaderChain::hash_at(Height height) const {
    if (height == anchor_.height) return anchor_.hash;
    return height == tip_.height() ? tip_.hash() : header_at(height + 1).previous;
}

std::uint32_t HeaderChain::time_at(Height height) const {
    return height == anchor_.height ? anchor_.time : header_at(height).time;
}

HeaderCursor HeaderChain::cursor_at(Height height) const {
    return height == tip_.height() ? tip_ : rebuild_cursor(height, hash_at(height));
}

HeaderCursor HeaderChain::rebuild_cursor(Height height, const BlockHash& hash) const {
    HeaderCursor cursor(*network_, anchor_);
    if (height == anchor_.height) return cursor;

    const Height first =
        std::max(anchor_.height + 1, height + 1 - std::max(median_span, cursor.past_needed_));
    if (first > anchor_.height + 1) cursor.past_.clear();
    const Position position = position_of(first);
    WorkSum work = work_through(page(position.page), position.offset);
    for (Height at = first; at <= height; ++at) {
        const BlockHeader header = header_at(at);
        cursor.remember(at, {header.time, header.bits, work.add(header)});
    }
    cursor.stand_on(height, hash, work.total());
    cursor.target_ = Target(header_at(height).bits);

    const ProofOfWork& pow = network_->pow;
    const Height period = pow.retarget_period;
    if (const Height start = period == 0 ? 0 : height - height % period; start > anchor_.height) {
        cursor.period_start_time_ = time_at(pow.whole_period ? start - 1 : start);
        cursor.period_bits_ = header_at(start).bits;
    }
    return cursor;
}

std::vector<BlockRef> HeaderChain::locator(Height from) const {
    std::vector<BlockRef> blocks;
    for (std::int64_t at = from, step = 1; at > anchor_.height; at -= step) {
        blocks.push_back({static_cast<Height>(at), hash_at(static_cast<Height>(at))});
        if (blocks.size() >= dense_locator_entries) step *= 2;
    }
    blocks.push_back({anchor_.height, anchor_.hash});
    return blocks;
}

std::optional<Height> HeaderChain::find_recent(const BlockHash& hash) const {
    const Height lowest = std::max(anchor_.height, height() - recent_blocks + 1);
    for (Height at = height(); at >= lowest; --at) {
        if (hash_at(at) == hash) return at;
    }
    return std::nullopt;
}

void HeaderChain::append(std::span<const BlockHeader> validated, const HeaderCursor& new_tip) {
    assert(new_tip.height() == height() + static_cast<Height>(validated.size()));
    assert(validated.empty() || validated.front().previous == tip_.hash());
    while (!validated.empty()) {
        if (tail_.headers.size() == page_size) {
            tail_.work_before = work_through(tail_, page_size).total();
            tail_.headers.clear();
            ++tail_index_;
        }
        const auto fitting = validated.first(std::min(validated.size(), page_size - tail_.headers.size()));
        tail_.headers.insert(tail_.headers.end(), fitting.begin(), fitting.end());
        pages_->write_page(tail_index_, tail_);
        validated = validated.subspan(fitting.size());
    }
    tip_ = new_tip;
}

void HeaderChain::truncate(Height new_tip) {
    assert(new_tip >= anchor_.height && new_tip <= height());
    if (new_tip == height()) return;
    tip_ = cursor_at(new_tip);
    if (new_tip == anchor_.height) {
        tail_ = {anchor_.work, {}};
        tail_index_ = 0;
        pages_->erase_pages_from(0);
    } else {
        const Position position = position_of(new_tip);
        tail_ = HeaderPage(page(position.page));
        tail_.headers.resize(position.offset + 1);
        tail_index_ = position.page;
        pages_->erase_pages_from(tail_index_ + 1);
        pages_->write_page(tail_index_, tail_);
    }
    cache_.remove_if([&](const auto& entry) { return entry.first >= tail_index_; });
}

}  // namespace petal::chain
