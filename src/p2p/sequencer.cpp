#include "p2p/sequencer.hpp"

#include <algorithm>
#include <cstring>

namespace petal::p2p {
namespace {

/// btcd and its forks count a longer `getdata` towards a ban. One more item is the marker.
constexpr std::size_t max_merged_blocks = 504;

wire::GetData* as_block_request(wire::Message& message) {
    auto* request = std::get_if<wire::GetData>(&message);
    const bool blocks = request != nullptr && !request->items.empty() &&
                        (request->items.front().type == wire::InvType::block ||
                         request->items.front().type == wire::InvType::filtered_block);
    return blocks ? request : nullptr;
}

std::size_t size_on_wire(const wire::Message& message) {
    constexpr std::size_t frame_header = 24;
    return frame_header + wire::encode_payload(message).size();
}

}  // namespace

void Sequencer::push(wire::Message message) {
    backlog_ += size_on_wire(message);
    held_.push_back(std::move(message));
}

wire::Message Sequencer::take() {
    backlog_ -= size_on_wire(held_.front());
    wire::Message message = std::move(held_.front());
    held_.pop_front();
    return message;
}

wire::InvItem Sequencer::marker() const {
    wire::InvItem item{wire::InvType::tx};
    std::memcpy(item.hash.data(), &nonce_, sizeof nonce_);
    return item;
}

/// The pings between them stay behind, so each still comes after the blocks that it followed.
void Sequencer::absorb_requests(wire::GetData& request) {
    for (auto it = held_.begin(); it != held_.end();) {
        if (std::holds_alternative<wire::Ping>(*it)) {
            ++it;
            continue;
        }
        const wire::GetData* more = as_block_request(*it);
        if (more == nullptr || request.items.size() + more->items.size() > max_merged_blocks) return;
        request.items.insert(request.items.end(), more->items.begin(), more->items.end());
        backlog_ -= size_on_wire(*it);
        it = held_.erase(it);
    }
}

std::vector<wire::Message> Sequencer::release() {
    std::vector<wire::Message> due;
    while (wait_ == Wait::nothing && !held_.empty()) {
        wire::Message& message = due.emplace_back(take());
        // Additions to a filter come to the same in any order.
        const bool last_addition = std::holds_alternative<wire::FilterAdd>(message) &&
                                   (held_.empty() || !std::holds_alternative<wire::FilterAdd>(held_.front()));
        if (wire::GetData* request = as_block_request(message)) {
            absorb_requests(*request);
            ++nonce_;
            request->items.push_back(marker());
            wait_ = Wait::not_found;
        } else if (last_addition || std::holds_alternative<wire::FilterLoad>(message)) {
            due.emplace_back(wire::Ping{++nonce_});
            wait_ = Wait::pong;
        }
    }
    return due;
}

void Sequencer::on_message(const wire::Message& message) {
    const auto* pong = std::get_if<wire::Pong>(&message);
    const auto* missing = std::get_if<wire::NotFound>(&message);
    if ((wait_ == Wait::pong && pong != nullptr && pong->nonce == nonce_) ||
        (wait_ == Wait::not_found && missing != nullptr &&
         std::find(missing->items.begin(), missing->items.end(), marker()) != missing->items.end())) {
        wait_ = Wait::nothing;
    }
}

}  // namespace petal::p2p
