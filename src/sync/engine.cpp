#include "sync/engine.hpp"

#include <algorithm>
#include <cassert>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "discovery/discovered_peers.hpp"
#include "discovery/named_peers.hpp"
#include "scan/compact/compact_scanner.hpp"
#include "scan/status.hpp"

namespace petal::sync {
namespace {

using namespace std::chrono_literals;
using Kind = CompletionState::Kind;

constexpr Duration progress_interval = 100ms;
/// A run that does not follow ends after this long with nothing to do.
constexpr Duration longest_wait = 120s;
/// Among strangers, how long one mode may go without a peer before the other is tried.
constexpr Duration mode_patience = 45s;
/// A run that asks for no mempool lets unconfirmed transactions lapse by age.
constexpr std::chrono::hours unconfirmed_lifetime{24};

/// Without it, a timeout that comes before the fall-back to v1 would not show its cause.
std::string note_on_silence(const Peers& peers) {
    for (const auto& [id, peer] : peers) {
        if (peer.ignores_encryption())
            return fmt::format("; {} has not answered the encrypted handshake", peer.name());
    }
    return "";
}

}  // namespace

Engine::Engine(const Network& network, scan::Storage& storage, EngineOptions options, Random random,
               EventSink sink, Now now)
    : network_(network),
      storage_(storage),
      options_(std::move(options)),
      random_(std::move(random)),
      state_(storage.scan_state()),
      chain_(network, state_.anchor, storage),
      watch_set_(storage, network.addresses),
      ledger_(storage, watch_set_, network.max_money),
      pool_(storage, watch_set_, network.max_money),
      connector_(network, options_.routing(), {.services = service_for(options_.mode), .blocks = true},
                 source_, peers_, random_),
      headers_(chain_, *this),
      completion_(network, chain_, state_, options_.goal, !options_.named_peers.empty()),
      broadcaster_(network, storage, state_,
                   {options_.routing(), options_.goal.follow && !options_.goal.until, options_.shared_wallet},
                   random_, reports_, now),
      commits_(storage, state_, pool_, book_, reports_, std::move(sink), broadcaster_),
      times_out_at_(options_.timeout ? now.steady + *options_.timeout : never),
      last_useful_(now.steady),
      blocks_recorded_(state_.exposure.blocks),
      may_change_mode_at_(options_.may_change_mode_after ? now.steady + *options_.may_change_mode_after
                                                         : never),
      last_had_peer_(now.steady) {
    const scan::ScanContext context{storage, chain_,   watch_set_,    ledger_,        pool_,
                                    state_,  reports_, options_.goal, options_.tuning};
    if (options_.mode == ScanMode::compact) {
        scanner_ = std::make_unique<scan::CompactScanner>(context);
    } else {
        assert(!watch_set_.settings().privacy.compact_only);
        auto scanner = std::make_unique<scan::BloomScanner>(context);
        if (options_.goal.follow) mempool_.emplace(pool_, *scanner);
        scanner_ = std::move(scanner);
    }
    state_.start = state_.origin.first_block(chain_, state_.start);
    if (options_.named_peers.empty()) {
        book_ = discovery::AddressBook::decode(storage_.address_book(), random_);
        source_ = std::make_unique<discovery::DiscoveredPeers>(
            network_, *book_, wire::service::network | service_for(options_.mode), random_,
            options_.routing().reachability());
    } else {
        source_ = std::make_unique<discovery::NamedPeers>(options_.named_peers);
    }
}

void Engine::on_connected(PeerId peer, const Endpoint& remote, Now now) {
    if (broadcast::Broadcaster::owns(peer)) return broadcaster_.on_connected(peer, remote, now);
    peers_.at(peer).on_connected(remote, random_(), now);
}

void Engine::on_bytes(PeerId id, ByteView bytes, Now now) {
    if (broadcast::Broadcaster::owns(id)) return broadcaster_.on_bytes(id, bytes, now);
    p2p::Peer& peer = peers_.at(id);
    reports_.totals.bytes_received += bytes.size();
    peer.receive(bytes, now.steady);
    while (std::optional<wire::Message> message = peer.next(now.steady))
        on_message(peer, std::move(*message), now);
}

void Engine::on_closed(PeerId id, const std::string& reason, Now now) {
    if (broadcast::Broadcaster::owns(id)) return broadcaster_.on_closed(id, reason, now);
    p2p::Peer& peer = peers_.at(id);
    const bool owed_blocks = peer.ready() && scanner_->awaits(peer);
    peer.drop(p2p::Outcome::dropped,
              owed_blocks ? fmt::format("{} while it owed blocks; a node does that when it is pruned, "
                                        "has reached -maxuploadtarget, or has no room",
                                        reason)
                          : reason);
}

void Engine::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                         Now now) {
    source_->on_resolved(name, addresses, now);
    broadcaster_.on_resolved(name, addresses, now);
}

void Engine::on_ready(p2p::Peer& peer, Now now) {
    if (!connector_.admit(peer, now)) return;
    if (source_->wants_addresses()) peer.send(wire::GetAddr{});
    completion_.on_ready(peer);
    headers_.add(peer, now);
    scanner_->add(peer);
    if (mempool_) mempool_->add(peer);
    reports_.ready.emplace_back(
        PeerConnected{peer.name(), printable(peer.version().user_agent), peer.link().encrypted});
}

void Engine::on_message(p2p::Peer& peer, wire::Message message, Now now) {
    const auto on_headers = [&](const wire::Headers& reply) {
        const BlockHash tip = chain_.tip().hash();
        // Only a reply that was asked for first can excuse the blocks that are owed.
        const bool holds_up_blocks = headers_.asked_at(peer) <= scanner_->owed_since(peer);
        if (headers_.on_headers(peer, reply.headers, now) && holds_up_blocks) peer.note_progress(now.steady);
        if (chain_.tip().hash() != tip) note_useful(peer, now);
    };
    const auto on_inv = [&](const wire::Inv& inv) {
        const wire::InvItem* last_block = nullptr;
        for (const wire::InvItem& item : inv.items) {
            if (item.type == wire::InvType::block) last_block = &item;
            if (item.type == wire::InvType::tx) broadcaster_.on_announced(peer, Txid{item.hash});
            if (item.type == wire::InvType::tx && mempool_)
                mempool_->on_announced(peer, Txid{item.hash}, now);
        }
        if (last_block != nullptr) headers_.on_block_announced(peer, BlockHash{last_block->hash}, now);
    };
    std::visit(
        Overloaded{
            on_headers,
            on_inv,
            [&](const wire::Tx& sent) {
                if (mempool_) mempool_->on_transaction(peer, sent.tx, now);
            },
            [&](const wire::Verack&) { on_ready(peer, now); },
            [&](const wire::Pong& pong) { headers_.on_pong(peer, pong.nonce, now); },
            [&](const wire::NotFound& missing) {
                if (!mempool_) return;
                for (const wire::InvItem& item : missing.items) mempool_->on_not_found(peer, Txid{item.hash});
            },
            [&](const wire::Addr& gossip) { source_->on_addresses(peer.id(), gossip.addresses, now); },
            [&](const wire::AddrV2& gossip) { source_->on_addresses(peer.id(), gossip.addresses, now); },
            [](const auto&) {},
        },
        std::as_const(message));
    if (peer.ready()) on_served(peer, scanner_->on_message(peer, message, now), now);
}

void Engine::on_served(p2p::Peer& peer, scan::Scanner::Served served, Now now) {
    if (served == scan::Scanner::Served::nothing) return;
    peer.note_progress(now.steady);
    // The likeliest cause of a gap is that the peer has moved to another branch.
    if (served == scan::Scanner::Served::gap) headers_.refresh(peer, now);
    if (served == scan::Scanner::Served::block) note_useful(peer, now);
}

void Engine::note_useful(const p2p::Peer& peer, Now now) {
    source_->on_useful(peer.id());
    last_useful_ = now.steady;
}

void Engine::on_truncated(Height fork_height, const BlockRef& old_tip, Now now) {
    if (state_.origin.time) state_.start = std::min(state_.start, fork_height + 1);
    state_.note_tip(chain_);
    undo_above(fork_height, old_tip, now);
}

void Engine::on_extended(Range added, Now now) {
    state_.note_tip(chain_);
    state_.start = state_.origin.first_block(chain_, state_.start);
    scanner_->on_new_blocks(added.first, now.steady);
    // After a move to an earlier anchor, the wallet knows of blocks that these headers must bear out.
    if (ledger_.highest_block() < added.first) return;
    for (const BlockRef& found : storage_.blocks_between(added.first, added.last)) {
        if (found.hash != chain_.hash_at(found.height)) return undo_above(found.height - 1, found, now);
    }
}

void Engine::undo_above(Height fork_height, const BlockRef& old_tip, Now now) {
    const wallet::Undone undone = ledger_.undo_above(fork_height);
    pool_.on_reorg(fork_height, undone, now.wall);
    scanner_->on_reorg({fork_height + 1, old_tip.height});
    Reorg reorg{fork_height, old_tip.height, old_tip.hash, {}};
    for (const wallet::ConfirmedRecord& own : undone.own) reorg.undone.push_back(own.entry.txid);
    reports_.after_commit.emplace_back(std::move(reorg));
}

bool Engine::others_serving(const p2p::Peer& peer, Instant now) const {
    return std::any_of(peers_.begin(), peers_.end(), [&](const auto& other) {
        return &other.second != &peer && other.second.serving(now);
    });
}

void Engine::report_ending(const p2p::Peer& peer, const p2p::Ending& ending) {
    completion_.on_ended(peer, ending.outcome);
    // Among strangers, any node that answers shows that the fault is not our own link's.
    const std::uint64_t services = peer.version().services;
    other_mode_offered_ |= !peer.link().addresses_only && services != 0 &&
                           (services & service_for(options_.mode)) == 0 &&
                           (book_ || (services & service_for(other_than(options_.mode))) != 0);
    reports_.ready.emplace_back(
        PeerDropped{peer.name(), ending.reason, ending.outcome == p2p::Outcome::misbehaved});
}

void Engine::remove_ended_peers(std::vector<Action>& actions, Now now) {
    for (auto it = peers_.begin(); it != peers_.end();) {
        p2p::Peer& peer = it->second;
        peer.check_time(now.steady, others_serving(peer, now.steady));
        if (!peer.ending()) {
            ++it;
            continue;
        }
        if (const std::optional<p2p::Ending> ending = connector_.close(peer, actions, now))
            report_ending(peer, *ending);
        headers_.remove(peer);
        scanner_->remove(peer);
        if (mempool_) mempool_->remove(peer);
        it = peers_.erase(it);
    }
}

std::vector<Action> Engine::advance(Now now) {
    std::vector<Action> actions;
    remove_ended_peers(actions, now);
    headers_.advance(now);
    if (Result<void> going = scanner_->advance(now, headers_.settled(options_.goal.until, now.steady));
        !going) {
        outcome_ = going;
    }
    remove_ended_peers(actions, now);  // The scan may have caught a liar, and the run may end in this turn.
    if (mempool_) mempool_->advance(now);

    for (auto& [id, peer] : peers_) {
        if (peer.ready()) {
            peer.set_awaited(scanner_->awaits(peer)  ? "blocks"
                             : headers_.awaits(peer) ? "headers"
                                                     : "",
                             now.steady);
        }
        if (Bytes output = peer.take_output(); !output.empty()) {
            reports_.totals.bytes_sent += output.size();
            actions.emplace_back(action::Send{id, std::move(output)});
        }
    }

    connector_.consult_source(actions, now);
    const CompletionState completion =
        completion_.judge(peers_, headers_, *scanner_, ledger_.highest_block(), now);
    source_->want_another(completion.kind == Kind::lacking || completion.kind == Kind::dead_end ||
                          completion.kind == Kind::pruned || completion.kind == Kind::stalled);
    connector_.consult_source(actions, now);
    record(completion, now);
    broadcaster_.advance(actions, completion.kind == Kind::done, now);
    consider_other_mode(completion, now);
    decide_outcome(completion, now);
    commits_.advance(now.steady, scanner_->scanned());
    set_deadline(now.steady);
    return actions;
}

void Engine::record(const CompletionState& completion, Now now) {
    const bool done = completion.kind == Kind::done;
    state_.waiting_for = completion.kind == Kind::no_peers ? source_->waiting_for() : completion.waiting_for;
    if (state_.rescan_due || state_.scanned_height() < chain_.height() || headers_.held_back(now.steady)) {
        state_.complete = false;
    } else if (done) {
        state_.complete =
            headers_.settled({}, now.steady) && !completion_.doubt(ledger_.highest_block(), now.wall);
    }

    // Only along with new blocks, so that an idle wallet writes nothing.
    if (std::exchange(blocks_recorded_, state_.exposure.blocks) != state_.exposure.blocks ||
        (done && !synced_tip_)) {
        const std::uint64_t bytes = reports_.totals.bytes_received + reports_.totals.bytes_sent;
        if (reports_.totals.blocks > 0)
            state_.exposure.bytes += bytes - std::exchange(bytes_recorded_, bytes);
    }

    if (state_.scanned_height() < scanner_->target()) synced_tip_.reset();
    const bool newly_synced = done && synced_tip_ != chain_.tip().hash();
    progress_due_ = std::min(progress_due_, progress_sent_at_ + progress_interval);
    if (newly_synced || now.steady >= progress_due_) report_progress(now);
    if (!newly_synced) return;

    synced_tip_ = chain_.tip().hash();
    for (const auto& [id, peer] : peers_) {
        if (peer.serving(now.steady)) note_useful(peer, now);
    }
    if (!mempool_) pool_.expire(now.wall - unconfirmed_lifetime);
    commits_.flush(now.steady);
    reports_.ready.emplace_back(
        Synced{scan::status_of(network_, state_, watch_set_.base(), storage_.script_count(), now.wall)});
}

void Engine::consider_other_mode(const CompletionState& completion, Now now) {
    changes_mode_at_ = never;
    if (!completion.unserved()) last_had_peer_ = now.steady;
    if (completion.unserved() && other_mode_offered_) {
        const Instant patience_ends = source_->exhausted() ? now.steady
                                      : book_              ? last_had_peer_ + mode_patience
                                                           : never;
        changes_mode_at_ = std::max(patience_ends, may_change_mode_at_);
        if (now.steady >= changes_mode_at_) mode_change_ = state_.waiting_for;
    } else if (options_.mode == ScanMode::bloom && watch_set_.version() != 0 &&
               now.steady >= may_change_mode_at_) {
        const double rate = watch_set_.base().rate();
        const bool compact_served = std::any_of(peers_.begin(), peers_.end(), [](const auto& peer) {
            return peer.second.ready() &&
                   (peer.second.version().services & wire::service::compact_filters) != 0;
        });
        if (compact_served && overfull(watch_set_.settings().privacy, rate) && !watch_set_.growing()) {
            mode_change_ =
                fmt::format("the wallet's own scripts bring its Bloom filter's rate to {:.2g}", rate);
        }
    }
    if (mode_change_ && !outcome_) outcome_.emplace();
}

void Engine::decide_outcome(const CompletionState& completion, Now now) {
    if (outcome_) return;
    const scan::ScanGoal& goal = options_.goal;
    const bool done = completion.kind == Kind::done;
    const bool needs_a_peer = completion.unserved() || completion.kind == Kind::dead_end;
    const bool idle = needs_a_peer || completion.kind == Kind::lacking;
    gives_up_at_ = idle && !goal.follow && !options_.timeout ? last_useful_ + longest_wait : never;

    if (done && (!goal.follow || goal.until)) {
        if (!broadcaster_.busy() || now.steady >= times_out_at_) outcome_.emplace();
    } else if (now.steady >= gives_up_at_ || (needs_a_peer && !goal.follow && source_->exhausted())) {
        outcome_ = fail(ErrorCode::network, "gave up waiting for " + state_.waiting_for);
    } else if (now.steady >= times_out_at_) {
        outcome_ = fail(ErrorCode::timed_out,
                        done ? "the time is up"
                             : "timed out waiting for " + state_.waiting_for + note_on_silence(peers_));
    }
}

void Engine::report_progress(Now now) {
    Height last = chain_.height();
    std::uint32_t ready = 0;
    const bool settled = headers_.settled({}, now.steady);
    for (const auto& [id, peer] : peers_) {
        if (!peer.ready()) continue;
        ++ready;
        if (!settled) last = std::max(last, peer.version().height);
    }
    last = std::min(last, options_.goal.until.value_or(last));
    reports_.ready.emplace_back(Progress{chain_.height(), state_.start, scanner_->reached(now.steady), last,
                                         scanner_->pass(), ready, state_.waiting_for, reports_.totals});
    progress_sent_at_ = now.steady;
    progress_due_ = never;
}

void Engine::set_deadline(Instant now) {
    deadline_ = std::min({commits_.next_deadline(), broadcaster_.next_deadline(), progress_due_,
                          times_out_at_, gives_up_at_, source_->next_deadline(), headers_.next_deadline(),
                          scanner_->next_deadline(now), mempool_ ? mempool_->next_deadline() : never,
                          changes_mode_at_, completion_.next_deadline()});
    for (const auto& [id, peer] : peers_)
        deadline_ = std::min(deadline_, peer.next_deadline(now, others_serving(peer, now)));
}

Result<void> Engine::close(Now now) {
    commits_.flush(now.steady);
    return outcome_.value_or(Result<void>{});
}

}  // namespace petal::sync
