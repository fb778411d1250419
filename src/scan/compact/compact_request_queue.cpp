#include "scan/compact/compact_request_queue.hpp"

#include <fmt/core.h>

#include "primitives/block_check.hpp"

namespace petal::scan {
namespace {

/// BIP158's basic filter, the only type there is.
constexpr std::uint8_t basic = 0;

}  // namespace

void CompactRequestQueue::send_request(RequestKind kind, Range blocks) {
    if (kind == RequestKind::whole_blocks) return ask_for_blocks(wire::InvType::block, blocks);
    const auto first = static_cast<std::uint32_t>(blocks.first);
    const BlockHash stop = chain_.hash_at(blocks.last);
    peer_.send(wire::GetCFHeaders{basic, first, stop});
    if (kind == RequestKind::filters) peer_.send(wire::GetCFilters{basic, first, stop});
}

std::string CompactRequestQueue::expected() const {
    if (batches().front().kind == RequestKind::whole_blocks) return fmt::format("block {}", next_due());
    return fmt::format("the compact filter of block {}; it may still be building its index", next_due());
}

CompactRequestQueue::Response CompactRequestQueue::on_hashes(wire::CFHeaders reply) {
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const Batch& batch = batches().front();
    if (batch.kind == RequestKind::whole_blocks || !promised_.empty() || reply.type != basic ||
        reply.stop != chain_.hash_at(batch.blocks.last)) {
        return {gap()};
    }
    if (reply.filter_hashes.size() != static_cast<std::size_t>(batch.blocks.size())) {
        return {misbehaved(fmt::format("it sent {} filter hashes for {} blocks", reply.filter_hashes.size(),
                                       batch.blocks.size()))};
    }
    if (batch.kind == RequestKind::filter_hashes)
        return {serve(batch.blocks.size()), std::move(reply.filter_hashes)};
    promised_.assign(reply.filter_hashes.begin(), reply.filter_hashes.end());
    return {{.progress = true}};
}

CompactRequestQueue::Response CompactRequestQueue::on_filter(wire::CFilter reply) {
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const Height height = next_due();
    if (promised_.empty() || reply.type != basic || reply.block != chain_.hash_at(height)) return {gap()};
    Result<CompactFilter> filter = CompactFilter::decode(reply.block, std::move(reply.filter));
    const Hash256 promised = promised_.front();
    promised_.pop_front();
    if (!filter || filter->hash() != promised) {
        return {misbehaved(
            fmt::format("its filter for block {} is false: {}", height,
                        filter ? "it does not match its own filter header" : filter.error().message))};
    }
    return {serve(1), {promised}, std::move(*filter)};
}

RequestQueue::Step CompactRequestQueue::on_block(const Block& block) {
    if (std::optional<Step> step = unwanted()) return std::move(*step);
    const Height height = next_due();
    if (batches().front().kind != RequestKind::whole_blocks ||
        peer_.network().block_id(block.header) != chain_.hash_at(height))
        return gap();
    if (const std::optional<std::string> fault = fault_in_txids(block)) {
        return misbehaved(fmt::format("its block {} {}", height, *fault));
    }
    return serve(1);
}

}  // namespace petal::scan
