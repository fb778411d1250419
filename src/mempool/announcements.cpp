#include "mempool/announcements.hpp"

#include <algorithm>

namespace petal::mempool {
namespace {

constexpr int max_repeats = 2;

}  // namespace

void Announcements::add(const Txid& txid, std::size_t limit) {
    if (waiting_.size() >= limit) waiting_.pop_front();
    waiting_.push_back(txid);
    ++added_;
}

void Announcements::request(p2p::Peer& peer, Instant now, const std::function<Choice(const Txid&)>& choose) {
    wire::GetData request;
    std::size_t given_up = 0;
    for (auto it = requested_.begin(); now >= lapses_at_ && it != requested_.end();) {
        Request& pending = it->second;
        if (now >= pending.lapses_at && pending.repeats < max_repeats) {
            pending = {pending.first_sent, now + request_timeout, pending.repeats + 1};
            request.items.push_back({wire::InvType::tx, it->first.bytes});
        }
        given_up += now >= pending.lapses_at ? 1 : 0;
        it = now >= pending.lapses_at ? requested_.erase(it) : std::next(it);
    }
    // A peer that answers nothing could otherwise keep us asking for hours.
    if (given_up > 0 && waiting_.size() > max_requested) waiting_.clear();

    for (; !waiting_.empty() && requested_.size() < max_requested; waiting_.pop_front()) {
        const Txid& txid = waiting_.front();
        const Choice choice = choose(txid);
        if (choice == Choice::wait) break;
        if (choice == Choice::fetch && requested_.emplace(txid, Request{now, now + request_timeout}).second)
            request.items.push_back({wire::InvType::tx, txid.bytes});
        if (passed_.size() == max_waiting) passed_.pop_front();
        passed_.push_back({txid, choice == Choice::skip});
    }
    if (!request.items.empty()) peer.send(std::move(request));
    lapses_at_ = never;
    for (const auto& [txid, pending] : requested_) lapses_at_ = std::min(lapses_at_, pending.lapses_at);
}

std::optional<Txid> Announcements::take_skipped() {
    while (!passed_.empty() && !requested_.contains(passed_.front().txid)) {
        const Passed next = passed_.front();
        passed_.pop_front();
        if (next.skipped) return next.txid;
    }
    return std::nullopt;
}

std::optional<Instant> Announcements::requested_at(const Txid& txid) const {
    const auto found = requested_.find(txid);
    return found == requested_.end() ? std::nullopt : std::optional(found->second.first_sent);
}

}  // namespace petal::mempool
