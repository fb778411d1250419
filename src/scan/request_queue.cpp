#include "scan/request_queue.hpp"

#include <algorithm>
#include <utility>

#include "primitives/block_check.hpp"

namespace petal::scan {

std::size_t stripped_size_of(const Block& block) {
    std::size_t bytes = BlockHeader::size;
    for (const Transaction& tx : block.transactions) bytes += tx.stripped_size();
    return bytes;
}

void RequestQueue::request(const Batch& batch) {
    send_request(batch.kind, batch.blocks);
    peer_.send(wire::Ping{batch.nonce});
    batches_.push_back(batch);
}

void RequestQueue::ask_for_blocks(wire::InvType type, Range blocks) {
    wire::GetData request;
    request.items.reserve(static_cast<std::size_t>(blocks.size()));
    for (Height height = blocks.first; height <= blocks.last; ++height) {
        request.items.push_back({type, chain_.hash_at(height).bytes});
    }
    peer_.send(std::move(request));
}

Height RequestQueue::in_flight(RequestKind kind) const {
    Height count = 0;
    for (const Batch& batch : batches_) count += batch.kind == kind ? batch.blocks.size() : 0;
    return count;
}

std::optional<RequestQueue::Step> RequestQueue::unwanted() {
    if (batches_.empty()) return Step{};
    if (!void_) return std::nullopt;
    if (leftover_ == 0) return Step{};
    --leftover_;
    return Step{.progress = true};
}

RequestQueue::Step RequestQueue::serve(Height count) {
    Batch& batch = batches_.front();
    Step step{true, {batch.blocks.first, batch.blocks.first + count - 1}};
    batch.blocks.first += count;
    if (batch.blocks.empty()) {
        step.batch = batch;
        batches_.pop_front();
    }
    return step;
}

RequestQueue::Step RequestQueue::serve_whole_block(const Block& block) {
    const Height height = next_due();
    if (peer_.network().block_id(block.header) != chain_.hash_at(height)) return gap();
    if (std::optional<std::string> fault = fault_in_txids(block))
        return drop_peer({p2p::DropCause::invalid_block, std::move(*fault), height});
    return serve(1);
}

RequestQueue::Step RequestQueue::on_pong(std::uint64_t nonce) {
    const auto answered = std::find_if(batches_.begin(), batches_.end(),
                                       [&](const Batch& batch) { return batch.nonce == nonce; });
    if (answered == batches_.end()) return {};
    Step step = void_ ? Step{.progress = true} : gap();
    batches_.erase(batches_.begin(), answered + 1);
    return step;
}

RequestQueue::Step RequestQueue::gap() {
    Step step{.gap = p2p::DropReason{.cause = withheld(), .height = next_due()}};
    make_void();
    return step;
}

RequestQueue::Step RequestQueue::drop_peer(p2p::DropReason reason) {
    peer_.drop(std::move(reason));
    make_void();
    return {};
}

void RequestQueue::make_void() {
    if (std::exchange(void_, true)) return;
    for (const Batch& batch : batches_) leftover_ += batch.blocks.size() + 1;
}

}  // namespace petal::scan
