#include "sync/engine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/data_size.hpp"
#include "base/remedies.hpp"
#include "scan/status.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;
using Kind = CompletionState::Kind;

constexpr Duration progress_interval = 100ms;
/// A run that does not follow ends after this long with nothing to do.
constexpr Duration longest_wait = 120s;

/// Without it, a timeout that comes before the fall-back to v1 would not show its cause.
std::string note_on_silence(const p2p::PeerManager& peers) {
    const p2p::Peer* silent = peers.find([](const p2p::Peer& peer) { return peer.ignores_encryption(); });
    return silent == nullptr ? ""
                             : fmt::format("; {} has not answered the encrypted handshake", silent->name());
}

ModePolicy::PeerFacts facts_of(const p2p::Peer& peer) {
    return {peer.endpoint_id(), peer.trust(), peer.version().services};
}

}  // namespace

ModePolicy::Settings policy_settings(const EngineOptions& options, wallet::WalletStorage& storage) {
    return {.privacy = storage.settings().privacy,
            .filter_rate = storage.filter().base.filter.rate(),
            .named_peers = !options.route.named_peers.empty(),
            .strangers = options.route.has_strangers(),
            .follow = options.goal.follow,
            .unconfirmed = options.goal.seeks_unconfirmed()};
}

Engine::Engine(const Network& network, scan::Storage& storage, ModePolicy& policy, EngineOptions options,
               Random random, EventSink sink, Now now)
    : network_(network),
      storage_(storage),
      policy_(policy),
      options_(std::move(options)),
      random_(std::move(random)),
      state_(storage.scan_state()),
      chain_(network, state_.anchor, storage),
      watch_set_(storage, network.addresses),
      ledger_(storage, watch_set_, network.max_money),
      pool_(storage, watch_set_, network.max_money),
      scan_{network, storage, chain_,   watch_set_,    ledger_,
            pool_,   state_,  reports_, options_.goal, options_.tuning},
      sources_(make_sources(policy.mode(), scan_)),
      scanner_(scan_, std::move(sources_.blocks)),
      mempool_(pool_, reports_, std::move(sources_.mempool), options_.goal.unconfirmed == Unconfirmed::fetch),
      peers_(network,
             {.route = options_.route,
              .requirements = sources_.requirements,
              .load_address_book =
                  [this] { return discovery::AddressBook::decode(storage_.address_book(), random_); },
              .filter_recipients = policy.mode().filter_recipients,
              .sought_services = policy.mode().sought_services},
             random_, *this),
      headers_(chain_, scanner_),
      completion_(scan_, scanner_, peers_, headers_),
      broadcaster_(network, storage, state_,
                   {options_.route, options_.goal.follow && !options_.goal.until, options_.shared_wallet},
                   random_, reports_, now),
      commits_(storage, state_, pool_, peers_.address_book(), reports_, std::move(sink), broadcaster_),
      meter_(options_.data_used, options_.goal.max_data),
      times_out_at_(options_.timeout ? now.steady + *options_.timeout : never),
      last_useful_(now.steady),
      blocks_recorded_(state_.exposure.blocks) {}

void Engine::on_connected(PeerId peer, const Endpoint& remote, Now now) {
    if (broadcast::Broadcaster::owns(peer)) return broadcaster_.on_connected(peer, remote, now);
    peers_.on_connected(peer, remote, now);
}

void Engine::on_bytes(PeerId id, ByteView bytes, Now now) {
    const bool broadcasts = broadcast::Broadcaster::owns(id);
    meter_.on_received(bytes.size(), broadcasts ? 0 : peers_.all().at(id).buffered());
    if (broadcasts) return broadcaster_.on_bytes(id, bytes, now);
    reports_.totals.bytes_received += bytes.size();
    peers_.on_bytes(id, bytes, now);
}

void Engine::on_closed(PeerId id, const std::string& reason, Now now) {
    if (broadcast::Broadcaster::owns(id)) return broadcaster_.on_closed(id, reason, now);
    peers_.on_closed(id, reason, now);
}

void Engine::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                         Now now) {
    peers_.on_resolved(name, addresses, now);
    broadcaster_.on_resolved(name, addresses, now);
}

void Engine::on_ready(p2p::Peer& peer, Now now) {
    peers_.ask_for_addresses(peer);
    policy_.on_ready(peer.id(), facts_of(peer), now.steady);
    completion_.on_ready(peer);
    headers_.add(peer, now);
    scanner_.add(peer);
    mempool_.add(peer);
    reports_.ready.emplace_back(
        PeerConnected{peer.name(), printable(peer.version().user_agent), peer.link().encrypted});
}

void Engine::on_message(p2p::Peer& peer, wire::Message& message, Now now) {
    broadcaster_.on_message(peer, message);
    mempool_.on_message(peer, message, now);

    const BlockHash tip = chain_.tip().hash();
    // Only headers that were asked for first can excuse the blocks that are owed.
    const bool holds_up_blocks = headers_.asked_at(peer) <= scanner_.owed_since(peer);
    if (headers_.on_message(peer, message, now) && holds_up_blocks) peer.note_progress(now.steady);
    if (chain_.tip().hash() != tip) note_useful(peer, now);

    if (peer.ready()) on_served(peer, scanner_.on_message(peer, message, now), now);
}

void Engine::on_served(p2p::Peer& peer, scan::Scanner::Served served, Now now) {
    if (served == scan::Scanner::Served::nothing) return;
    peer.note_progress(now.steady);
    // The likeliest cause of a gap is that the peer has moved to another branch.
    if (served == scan::Scanner::Served::gap) headers_.refresh(peer, now);
    if (served == scan::Scanner::Served::block) note_useful(peer, now);
}

void Engine::note_useful(const p2p::Peer& peer, Now now) {
    peers_.note_useful(peer);
    last_useful_ = now.steady;
}

void Engine::on_hang_up(p2p::Peer& peer, const std::string& how) {
    if (scanner_.awaits(peer)) peer.drop({p2p::DropCause::closed_owing_blocks, how});
}

void Engine::on_ended(const p2p::Peer& peer, const p2p::Ending& ending) {
    completion_.on_ended(peer, ending.outcome);
    ModePolicy::PeerFacts facts = facts_of(peer);
    // A node sets the bit while it is still building its index.
    if (ending.reason.cause == p2p::DropCause::withheld_filter)
        facts.services &= ~wire::service::compact_filters;
    if (!peer.link().addresses_only) policy_.on_ended(peer.id(), facts, now_);
    headers_.remove(peer);
    scanner_.remove(peer);
    mempool_.remove(peer);
    reports_.ready.emplace_back(
        PeerDropped{peer.name(), peer.describe(ending.reason), ending.outcome == p2p::Outcome::misbehaved});
}

std::vector<Action> Engine::advance(Now now) {
    std::vector<Action> actions;
    now_ = now.steady;
    peers_.close_ended(actions, now);
    headers_.advance(now);
    scan_.data_left = meter_.left();
    if (Result<void> going = scanner_.advance(now, headers_.settled(options_.goal.until, now.steady));
        !going) {
        outcome_ = going;
    }
    peers_.close_ended(actions, now);  // The scan may have caught a liar, and the run may end in this turn.
    mempool_.advance(now, scanner_.scanned());

    for (auto& [id, peer] : peers_.all()) {
        if (!peer.ready()) continue;
        peer.set_awaited(scanner_.awaits(peer)   ? p2p::Awaited::blocks
                         : headers_.awaits(peer) ? p2p::Awaited::headers
                                                 : p2p::Awaited::nothing,
                         now.steady);
    }
    reports_.totals.bytes_sent += peers_.flush(actions);

    peers_.dial(actions, now);
    const CompletionState completion = completion_.judge(now);
    peers_.want_another(completion.kind == Kind::lacking || completion.kind == Kind::dead_end ||
                        completion.kind == Kind::pruned || completion.kind == Kind::stalled);
    peers_.dial(actions, now);
    record(completion, now);
    broadcaster_.advance(actions, completion.kind == Kind::done, now);
    consult_policy(completion, now);
    decide_outcome(completion, now);
    for (const Action& action : actions) {
        if (const auto* send = std::get_if<action::Send>(&action)) meter_.on_sent(send->bytes.size());
    }
    // Only along with other changes, so that an idle wallet writes nothing.
    if (commits_.next_deadline() != never) state_.traffic = meter_.used();
    commits_.advance(now.steady, scanner_.scanned());
    set_deadline(now.steady);
    return actions;
}

void Engine::record(const CompletionState& completion, Now now) {
    const bool done = completion.kind == Kind::done;
    done_ = done;
    state_.waiting_for = describe(
        done && mempool_.fetching() ? WaitReason{WaitCause::mempool} : completion.waiting_for, network_);
    if (completion.kind == Kind::too_large && options_.goal.follow && !std::exchange(warned_of_size_, true))
        reports_.ready.emplace_back(Warning{"the sync is waiting for " + state_.waiting_for});
    if (state_.rescan_due || state_.scanned_height() < chain_.height() || headers_.held_back(now.steady)) {
        state_.complete = false;
    } else if (done) {
        state_.complete = headers_.settled({}, now.steady) && !completion_.doubt(now.wall);
    }

    // Only along with new blocks, so that an idle wallet writes nothing.
    if (std::exchange(blocks_recorded_, state_.exposure.blocks) != state_.exposure.blocks ||
        (done && !synced_tip_)) {
        const std::uint64_t bytes = reports_.totals.bytes_received + reports_.totals.bytes_sent;
        if (reports_.totals.blocks > 0)
            state_.exposure.bytes += bytes - std::exchange(bytes_recorded_, bytes);
    }

    if (state_.scanned_height() < scanner_.target()) synced_tip_.reset();
    const bool newly_synced = done && synced_tip_ != chain_.tip().hash();
    progress_due_ = std::min(progress_due_, progress_sent_at_ + progress_interval);
    if (newly_synced || now.steady >= progress_due_) report_progress(now);
    if (!newly_synced) return;

    synced_tip_ = chain_.tip().hash();
    for (const auto& [id, peer] : peers_.all()) {
        if (peer.serving(now.steady)) note_useful(peer, now);
    }
    mempool_.on_synced(now);
    if (!mempool_.fetching()) state_.waiting_for.clear();
    note_run(now);
    commits_.flush(now.steady);
    reports_.ready.emplace_back(
        Synced{scan::status_of(network_, state_, watch_set_.base(), storage_.script_count(), now.wall)});
}

void Engine::note_run(Now now) {
    state_.traffic = meter_.used();
    if (done_ && state_.complete) state_.last_synced = now.wall;
}

void Engine::consult_policy(const CompletionState& completion, Now now) {
    ModePolicy::Situation situation{.unserved = completion.unserved(), .peers_exhausted = peers_.exhausted()};
    if (watch_set_.version() != 0 && !watch_set_.growing()) {
        if (grown_rate_.first != watch_set_.version())
            grown_rate_ = {watch_set_.version(), watch_set_.base().rate()};
        situation.grown_filter_rate = grown_rate_.second;
    }
    if (!scanner_.scanned() || !synced_tip_) situation.stuck_since = last_useful_;
    // A run that has reached its goal has no use for a better mode.
    if (outcome_ || (completion.kind == Kind::done && !options_.goal.follow)) return;
    const ScanMode left = policy_.mode().blocks;
    const std::optional<ChangeReason> reason = policy_.advance(situation, now.steady);
    if (!reason) return;

    std::string why = state_.waiting_for;
    if (completion.kind == Kind::no_peers && options_.route.discovers_peers() && left != ScanMode::blocks)
        why = fmt::format("no peer was found that serves {} filters",
                          left == ScanMode::bloom ? "Bloom" : "compact");
    if (*reason == ChangeReason::compact_filters_found) why = "a peer serves compact filters";
    if (*reason == ChangeReason::filter_overfull)
        why = fmt::format("the wallet's own scripts bring its Bloom filter's rate to {:.2g}",
                          grown_rate_.second);
    commits_.flush(now.steady);
    reports_.ready.emplace_back(ModeChanged{policy_.mode().blocks, std::move(why)});
    mode_changed_ = true;
    outcome_.emplace();
}

void Engine::decide_outcome(const CompletionState& completion, Now now) {
    if (outcome_) return;
    const scan::ScanGoal& goal = options_.goal;
    const bool done = completion.kind == Kind::done;
    const bool needs_a_peer = completion.unserved() || completion.kind == Kind::dead_end;
    const bool idle = needs_a_peer || completion.kind == Kind::lacking;
    gives_up_at_ = idle && !goal.follow && !options_.timeout ? last_useful_ + longest_wait : never;
    // Another mode is worth the wait.
    if (gives_up_at_ < policy_.next_deadline() && policy_.next_deadline() != never) gives_up_at_ = never;

    const bool reached = done && (!goal.follow || goal.until) && !mempool_.fetching();
    if (reached && (!broadcaster_.busy() || now.steady >= times_out_at_)) {
        outcome_.emplace();
    } else if (meter_.spent(peers_.all().size())) {
        outcome_ = fail(
            ErrorCode::data_limit,
            fmt::format("stopped after {}, so as not to pass the limit of {}; what was scanned is kept, so "
                        "sync again or {}",
                        format_data_size(meter_.used().total()), format_data_size(goal.max_data.value_or(0)),
                        remedy::raise_data_limit));
    } else if (completion.kind == Kind::too_large && !goal.follow) {
        outcome_ = fail(ErrorCode::data_limit, "stopped for lack of " + state_.waiting_for);
    } else if (now.steady >= gives_up_at_ || (needs_a_peer && !goal.follow && peers_.exhausted())) {
        outcome_ = fail(ErrorCode::network, "gave up waiting for " + state_.waiting_for);
    } else if (now.steady >= times_out_at_) {
        outcome_ = fail(ErrorCode::timed_out,
                        done && !mempool_.fetching()
                            ? "the time is up"
                            : "timed out waiting for " + state_.waiting_for + note_on_silence(peers_));
    }
}

void Engine::report_progress(Now now) {
    Height last = chain_.height();
    std::uint32_t ready = 0;
    const bool settled = headers_.settled({}, now.steady);
    for (const auto& [id, peer] : peers_.all()) {
        if (!peer.ready()) continue;
        ++ready;
        if (!settled) last = std::max(last, peer.version().height);
    }
    last = std::min(last, options_.goal.until.value_or(last));
    reports_.ready.emplace_back(Progress{chain_.height(), state_.start, scanner_.reached(now.steady), last,
                                         scanner_.pass(), ready, state_.waiting_for, reports_.totals});
    progress_sent_at_ = now.steady;
    progress_due_ = never;
}

void Engine::set_deadline(Instant now) {
    deadline_ = std::min({commits_.next_deadline(), broadcaster_.next_deadline(), progress_due_,
                          times_out_at_, gives_up_at_, peers_.next_deadline(now), headers_.next_deadline(),
                          scanner_.next_deadline(now), mempool_.next_deadline(),
                          policy_.next_deadline() > now ? policy_.next_deadline() : never,
                          completion_.next_deadline()});
}

Result<void> Engine::close(Now now) {
    note_run(now);
    commits_.flush(now.steady);
    return outcome_.value_or(Result<void>{});
}

}  // namespace petal::sync
