#include "broadcast/broadcaster.hpp"

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"
#include "discovery/backoff.hpp"

namespace petal::broadcast {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 1s;
constexpr std::size_t max_attempts = 4;
constexpr discovery::Schedule after_delivery{2min, 1h, 0};
constexpr discovery::Schedule after_failure{15s, 1h, 0};
/// No scan looks for a transaction that is not the wallet's, so it is sent for as long as a mempool keeps
/// one.
constexpr std::chrono::days unrelated_lifetime{14};
/// Until then, a reorg may call for the signed transaction.
constexpr Height kept_depth = 2016;

// A connection's id holds the top bit, its attempt's number, and the id that the attempt knows it by.
constexpr int number_shift = 32;
constexpr std::uint64_t top_bit = 1ULL << 63;

PeerId outer_id(std::uint64_t number, PeerId inner) {
    return PeerId{top_bit | number << number_shift | static_cast<std::uint64_t>(inner)};
}

PeerId inner_id(PeerId outer) {
    return PeerId{static_cast<std::uint32_t>(outer)};
}

}  // namespace

Broadcaster::Broadcaster(const Network& network, scan::Storage& storage, const scan::ScanState& state,
                         Options options, const Random& random, scan::Reports& reports, Now now)
    : network_(network),
      storage_(storage),
      state_(state),
      options_(std::move(options)),
      random_(random),
      reports_(reports),
      outbox_events_(wallet::Outbox(storage), storage),
      outside_version_(storage.outside_version()),
      next_look_(options_.shared_wallet ? now.steady + look_interval : never) {
    update_plans(wallet::Outbox(storage), now.steady, true);
}

BroadcastAttempt& Broadcaster::attempt_of(PeerId id) {
    return attempts_.at((static_cast<std::uint64_t>(id) & ~top_bit) >> number_shift);
}

void Broadcaster::on_connected(PeerId id, const Endpoint& remote, Now now) {
    attempt_of(id).on_connected(inner_id(id), remote, now);
}

void Broadcaster::on_bytes(PeerId id, ByteView bytes, Now now) {
    attempt_of(id).on_bytes(inner_id(id), bytes, now);
}

void Broadcaster::on_closed(PeerId id, const std::string& reason, Now now) {
    attempt_of(id).on_closed(inner_id(id), reason, now);
}

void Broadcaster::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                              Now now) {
    for (auto& [number, attempt] : attempts_) attempt.on_resolved(name, addresses, now);
}

void Broadcaster::on_message(const p2p::Peer& peer, const wire::Message& message) {
    const auto* inv = std::get_if<wire::Inv>(&message);
    if (inv == nullptr) return;
    for (const wire::InvItem& item : inv->items) {
        if (item.type != wire::InvType::tx) continue;
        // Another client may have stored it since the last look.
        const auto plan = plans_.find(Txid{item.hash});
        if (plan != plans_.end() ? plan->second.reach != BroadcastState::seen : options_.shared_wallet)
            on_update({Txid{item.hash}, BroadcastUpdate::Kind::announced, node_of(peer)});
    }
}

void Broadcaster::on_update(const BroadcastUpdate& update) {
    stale_ |= record_update(storage_, update);
    reports_.commit_before_sending |= update.kind == BroadcastUpdate::Kind::handing;
}

void Broadcaster::update_plans(const wallet::Outbox& outbox, Instant now, bool at_start) {
    const std::map<Txid, Plan> before = std::exchange(plans_, {});
    for (const wallet::OutgoingRecord& outgoing : outbox.all()) {
        if (!outgoing.live()) continue;
        const Txid& txid = outgoing.transaction.txid();
        const auto old = before.find(txid);
        Plan& plan = plans_[txid] = old != before.end() ? old->second : Plan{now};
        // One that has just been stored without a request is being sent by whoever stored it.
        if (old == before.end() && !at_start && !outbox_events_.knows(txid))
            plan.due = now + after_delivery.first;
        if (std::exchange(plan.requests, outgoing.requests) != outgoing.requests) plan.due = now;
        plan.reach = outgoing.reach;
    }
}

void Broadcaster::review(Instant now) {
    const std::int64_t version = storage_.outside_version();
    stale_ |= std::exchange(outside_version_, version) != version;
    if (!std::exchange(stale_, false) && reports_.after_commit.empty()) return;

    wallet::Outbox outbox(storage_);
    bool beaten = false;
    for (const Event& event : reports_.after_commit) {
        const auto* changed = std::get_if<TransactionChanged>(&event);
        if (changed != nullptr && changed->entry.height)
            beaten |= outbox.note_conflict(changed->entry.txid, storage_);
    }
    if (beaten) outbox = wallet::Outbox(storage_);
    update_plans(outbox, now, false);
    outbox_events_.revise(reports_.after_commit, outbox, storage_);
    for (const wallet::OutgoingRecord& outgoing : outbox.all()) {
        if (outgoing.height && *outgoing.height <= state_.tip.height - kept_depth)
            storage_.erase_broadcast(outgoing.transaction.txid());
    }
    deadline_ = std::min(deadline_, plans_.empty() && attempts_.empty() ? never : now);
}

void Broadcaster::start_due(bool scan_done, Now now) {
    std::optional<wallet::Outbox> outbox;
    for (auto& [txid, plan] : plans_) {
        if (attempts_.size() == max_attempts) return;
        if (!scan_done && plan.reach != BroadcastState::queued) continue;
        if (now.steady < plan.due) {
            deadline_ = std::min(deadline_, plan.due);
            continue;
        }
        plan.due = never;
        if (!outbox) outbox.emplace(storage_);
        const wallet::OutgoingRecord* outgoing = outbox->find(txid);
        if (outgoing == nullptr || !outgoing->live()) continue;
        if (!outgoing->entry && now.wall > outgoing->time + unrelated_lifetime) continue;
        BroadcastAttempt::Options options{options_.route};
        if (!options_.follow) options.echo_wait = {};
        attempts_.try_emplace(
            ++last_number_, network_, *outbox, *outgoing, storage_.address_book(), options, random_,
            [this](const BroadcastUpdate& update) { on_update(update); }, now);
        deadline_ = now.steady;
    }
}

bool Broadcaster::run(std::uint64_t number, BroadcastAttempt& attempt, std::vector<Action>& actions,
                      Now now) {
    const auto pass_on = [&](std::vector<Action> inner) {
        for (Action& action : inner) {
            std::visit(Overloaded{[](action::Resolve&) {},
                                  [&](auto& on_peer) { on_peer.peer = outer_id(number, on_peer.peer); }},
                       action);
            actions.push_back(std::move(action));
        }
    };
    const auto found = plans_.find(attempt.txid());
    if (found != plans_.end()) {
        pass_on(attempt.advance(now));
        if (!attempt.finished()) return false;
        Plan& plan = found->second;
        plan.failures = attempt.delivered() ? 0 : plan.failures + 1;
        const Duration wait = attempt.delivered() ? after_delivery.delay(++plan.deliveries)
                                                  : after_failure.delay(plan.failures);
        // A steady beat would mark the sender.
        const Duration jitter = wait / 1000 * static_cast<int>(random_() % 500);
        if (options_.follow) plan.due = std::min(plan.due, now.steady + wait + jitter);
    }
    pass_on(attempt.hang_up());
    return true;
}

void Broadcaster::advance(std::vector<Action>& actions, bool scan_done, Now now) {
    if (now.steady >= next_look_) {
        next_look_ = now.steady + look_interval;
        // The review comes with the commit.
        reports_.commit_before_sending |= storage_.outside_version() != outside_version_;
    }
    deadline_ = next_look_;
    for (auto it = attempts_.begin(); it != attempts_.end();) {
        if (run(it->first, it->second, actions, now)) {
            it = attempts_.erase(it);
        } else {
            deadline_ = std::min(deadline_, it++->second.next_deadline());
        }
    }
    start_due(scan_done, now);
}

}  // namespace petal::broadcast
