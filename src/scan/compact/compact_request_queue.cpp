#include "scan/compact/compact_request_queue.hpp"

namespace petal::scan {

using p2p::DropCause;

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

DropCause CompactRequestQueue::withheld() const {
    return batches().front().kind == RequestKind::whole_blocks ? DropCause::withheld_block
                                                               : DropCause::withheld_filter;
}

CompactRequestQueue::Response CompactRequestQueue::on_hashes(wire::CFHeaders reply) {
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const Batch& batch = batches().front();
    if (batch.kind == RequestKind::whole_blocks || !promised_.empty() || reply.type != basic ||
        reply.stop != chain_.hash_at(batch.blocks.last)) {
        return {gap()};
    }
    if (reply.filter_hashes.size() != static_cast<std::size_t>(batch.blocks.size())) {
        return {drop_peer({.cause = DropCause::wrong_filter_hash_count,
                           .number = std::ssize(reply.filter_hashes),
                           .limit = batch.blocks.size()})};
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
        return {
            drop_peer({DropCause::invalid_filter,
                       filter ? "it does not match its own filter header" : filter.error().message, height})};
    }
    return {serve(1), {promised}, std::move(*filter)};
}

RequestQueue::Step CompactRequestQueue::on_block(const Block& block) {
    if (std::optional<Step> step = unwanted()) return std::move(*step);
    return batches().front().kind == RequestKind::whole_blocks ? serve_whole_block(block) : gap();
}

}  // namespace petal::scan
