#include "peer_scan/scan_machine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace petal::peer_scan {
namespace {

using scan::FilteredRequestQueue;

/// The window grows by one with each block, so a change of filter wastes about as much as was served since
/// the last.
constexpr Height min_window = 8;
constexpr Height max_window = 2000;
constexpr int max_gaps = 3;

/// Such a transaction may really be an inner node of the Merkle tree.
bool may_be_forged(const Transaction& tx) {
    return tx.stripped_size() == 64;
}

}  // namespace

class ScanMachine::OrderedRequestQueue final : public FilteredRequestQueue {
public:
    using FilteredRequestQueue::FilteredRequestQueue;

private:
    void send_request(scan::RequestKind, Range blocks) override { ask_for(blocks); }
};

ScanMachine::ScanMachine(const Network& network, chain::HeaderChain& chain, BloomFilter& filter, Task task,
                         App& app, Random random)
    : network_(network),
      chain_(chain),
      filter_(filter),
      task_(std::move(task)),
      app_(app),
      random_(std::move(random)),
      peers_(network,
             {.route = task_.route,
              .requirements = {.services = wire::service::bloom, .blocks = true},
              .filter_recipients = p2p::FilterRecipients::named_peers},
             random_, *this),
      headers_(chain, *this),
      next_(task_.first),
      unasked_(task_.first),
      window_(min_window) {}

void ScanMachine::on_connected(PeerId peer, const Endpoint& remote, Now now) {
    peers_.on_connected(peer, remote, now);
}

void ScanMachine::on_bytes(PeerId peer, ByteView bytes, Now now) {
    peers_.on_bytes(peer, bytes, now);
}

void ScanMachine::on_closed(PeerId peer, const std::string& reason, Now now) {
    peers_.on_closed(peer, reason, now);
}

void ScanMachine::on_ready(p2p::Peer& peer, Now now) {
    peer_ = &peer;
    headers_.add(peer, now);
}

void ScanMachine::on_ended(const p2p::Peer& peer, const p2p::Ending& ending) {
    give_up(peer, peer.describe(ending.reason));
    headers_.remove(peer);
    queue_.reset();
    peer_ = nullptr;
}

void ScanMachine::on_message(p2p::Peer& peer, wire::Message& message, Now now) {
    take_changes();
    if (headers_.on_message(peer, message, now)) peer.note_progress(now.steady);
    if (!queue_) return;
    const auto* pong = std::get_if<wire::Pong>(&message);
    on_response(pong != nullptr ? FilteredRequestQueue::Response{queue_->on_pong(pong->nonce)}
                                : queue_->on_answer(message),
                now);
}

void ScanMachine::on_response(FilteredRequestQueue::Response response, Now now) {
    if (response.step.progress) peer_->note_progress(now.steady);
    if (response.step.gap) {
        if (++gaps_ >= max_gaps) return peer_->drop(*response.step.gap);
        // The likeliest cause is that the peer has moved to another branch.
        return headers_.refresh(*peer_, now);
    }
    if (queue_->ambiguous_block()) ambiguous_ = queue_->ambiguous_block();
    if (!response.block) return;

    wallet::MatchedBlock& matched = *response.block;
    if (queue_->takes_whole_block()) {
        // The peer did not filter this block, so its filter lacks the block's outpoints.
        must_load_ = true;
        ambiguous_.reset();
        queue_->make_void();
    } else if (std::any_of(matched.transactions.begin(), matched.transactions.end(), may_be_forged)) {
        ambiguous_ = next_;
        return queue_->make_void();
    }
    filter_.match_block(matched.transactions, network_.payments);
    gaps_ = 0;
    window_ = std::min(window_ + 1, max_window);
    const UnixTime time(std::chrono::seconds(chain_.time_at(next_++)));
    app_.on_event(
        ScannedBlock{matched.block, time, std::move(matched.transactions), std::move(matched.proof)});
}

void ScanMachine::on_truncated(Height fork_height, const BlockRef&, Now) {
    if (queue_) queue_->make_void();
    // Blocks below `first` may have been given by an earlier scan.
    if (fork_height + 1 >= next_) return;
    next_ = fork_height + 1;
    app_.on_event(BlocksUndone{fork_height});
}

void ScanMachine::take_changes() {
    FilterChanges changes = app_.take_changes();
    if (changes.replacement) {
        filter_ = std::move(*changes.replacement);
        must_load_ = true;
    }
    // The filter in the peer holds at least what this one does.
    std::erase_if(changes.additions, [&](const Bytes& element) { return filter_.contains(element); });
    for (const Bytes& element : changes.additions) {
        filter_.insert(element);
        unsent_.push_back(element);
    }
    if (queue_ && (changes.replacement || !changes.additions.empty())) queue_->make_void();
}

void ScanMachine::request(Height last, Now now) {
    if (!queue_ || queue_->is_void()) {
        if (queue_ && !queue_->drained()) return;
        const p2p::FilterChannel channel = p2p::FilterChannel::open(*peer_).value();
        if (std::exchange(must_load_, false)) {
            channel.load(filter_);
            unsent_.clear();
        }
        for (const Bytes& element : std::exchange(unsent_, {})) channel.add(element);
        queue_ = std::make_unique<OrderedRequestQueue>(channel, chain_, filter_);
        if (ambiguous_ == next_) queue_->take_whole_block();
        unasked_ = next_;
        window_ = min_window;
    }
    if (queue_->takes_whole_block()) last = next_;
    const Height batch = window_ / 4;
    while (unasked_ <= last && unasked_ - next_ + batch <= window_) {
        const Range blocks{unasked_, std::min(last, unasked_ + batch - 1)};
        queue_->request({.blocks = blocks, .nonce = random_(), .sent_at = now.steady});
        unasked_ = blocks.last + 1;
    }
}

void ScanMachine::on_scanned_all(Height tip) {
    if (task_.last && next_ <= *task_.last) {
        give_up(*peer_, fmt::format("its chain ends at block {}, before block {}", tip, *task_.last));
    } else if (!task_.follow) {
        outcome_.emplace();
    } else if (const BlockHash hash = chain_.hash_at(tip); std::exchange(reported_tip_, hash) != hash) {
        app_.on_event(ReachedTip{{tip, hash}});
    }
}

void ScanMachine::scan(Now now) {
    if (!headers_.settled({}, now.steady)) return;
    const Range servable = peer_->servable();
    // Until then, the headers may be of a chain that was cheap to make up.
    if (chain_.tip().work() < network_.minimum_work) {
        return give_up(*peer_,
                       fmt::format("its chain ends at block {}, with less work than {} is known to have",
                                   chain_.height(), network_.name));
    }
    const Height last = std::min(servable.last, task_.last.value_or(servable.last));
    if (next_ > last) return on_scanned_all(servable.last);
    if (next_ < servable.first)
        return give_up(*peer_, fmt::format("it is pruned, and lacks block {}", next_));
    request(last, now);
}

void ScanMachine::give_up(const p2p::Peer& peer, const std::string& reason) {
    outcome_ = fail(ErrorCode::network, fmt::format("cannot scan with {}: {}", peer.name(), reason));
}

std::vector<Action> ScanMachine::advance(Now now) {
    std::vector<Action> actions;
    take_changes();
    peers_.close_ended(actions, now);
    if (peer_ != nullptr) {
        headers_.advance(now);
        scan(now);
        peer_->set_awaited(queue_ && !queue_->drained() ? p2p::Awaited::blocks
                           : headers_.awaits(*peer_)    ? p2p::Awaited::headers
                                                        : p2p::Awaited::nothing,
                           now.steady);
    }
    if (!finished()) peers_.dial(actions, now);
    peers_.flush(actions);
    deadline_ = std::min(headers_.next_deadline(), peers_.next_deadline(now.steady));
    return actions;
}

}  // namespace petal::peer_scan
