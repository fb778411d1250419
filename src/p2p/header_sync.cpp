#include "p2p/header_sync.hpp"

#include <algorithm>

#include "p2p/other_networks.hpp"

namespace petal::p2p {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_held_headers = 2 * wire::max_headers;
/// A losing branch may be twice as long as our chain since the fork, and this much more.
constexpr Height branch_allowance = 50'000;
constexpr int max_branches_begun = 50;
constexpr int max_unanswered = 3;
constexpr int max_unconnected = 10;
constexpr int max_unconnected_at_first = 3;
/// A header may be a moment too new. A run of them means that one of the two clocks is wrong.
constexpr std::size_t max_too_new = 10;

constexpr Duration shortest_pause = 200ms;
/// Time for a peer to announce by itself a block that another has.
constexpr Duration announcement_wait = 2s;
constexpr Duration too_new_wait = 10s;
/// For the `pong` that follows a reply, in case it is lost.
constexpr Duration pong_wait = 2s;
constexpr Duration unanswered_wait = 500ms;
/// Nodes ping every two minutes, so a longer silence needs looking into.
constexpr Duration longest_silence = 150s;
/// In case an announcement was lost.
constexpr Duration poll_interval = 10min;

}  // namespace

/// Advances the cursor as far as the headers are valid, and deals with the peer if they are not all so.
std::size_t HeaderSync::validate(State& state, chain::HeaderCursor& cursor,
                                 std::span<const BlockHeader> headers, Now now) {
    for (std::size_t i = 0; i < headers.size(); ++i) {
        const Result<void> valid =
            cursor.advance(headers[i], state.peer->network().block_id(headers[i]), now.wall);
        if (valid) continue;
        if (valid.error().code == ErrorCode::wrong_network) {
            state.peer->drop({DropCause::other_chain, valid.error().message});
        } else if (valid.error().code != ErrorCode::timed_out) {
            state.peer->drop({DropCause::invalid_header, valid.error().message});
        } else if (headers.size() - i > max_too_new) {
            state.peer->drop({DropCause::headers_too_new, valid.error().message});
        }
        state.too_new = valid.error().message;
        return i;
    }
    return headers.size();
}

void HeaderSync::add(Peer& peer, Now now) {
    ask(states_[peer.id()] = State{.peer = &peer}, now);
}

void HeaderSync::ask(State& state, Now now, std::optional<BlockHash> stop, std::optional<Height> below) {
    // Starting one block short makes a peer that has the top block say so.
    const Height known = state.peer->known_height;
    const Height top = below.value_or(chain_.height());
    state.locator = chain_.locator(std::max(known >= top ? top : top - 1, chain_.anchor().height));
    const auto place = std::find_if(state.locator.begin(), state.locator.end(),
                                    [&](const BlockRef& block) { return block.height <= known; });
    if (place != state.locator.end() && place->height != known) {
        state.locator.insert(place, {known, chain_.hash_at(known)});
    }

    wire::GetHeaders request{.stop = stop.value_or(BlockHash{})};
    if (state.branch) request.locator.push_back(state.branch->tip.hash());
    for (const BlockRef& block : state.locator) request.locator.push_back(block.hash);
    state.peer->send(request);
    state.peer->send(wire::Ping{++state.nonce});
    state.answer_ends_at = never;
    state.asked = true;
    state.asked_at = now.steady;
    state.stop = stop;
    state.ask_at = never;
    state.paused_at.reset();
}

void HeaderSync::refresh(Peer& peer, Now now) {
    State& state = states_.at(peer.id());
    if (state.asked) {
        state.ask_at = now.steady;  // The reply may have left before the news came.
    } else if (!state.paused_at) {
        ask(state, now);
    }
}

bool HeaderSync::on_message(Peer& peer, const wire::Message& message, Now now) {
    if (const auto* reply = std::get_if<wire::Headers>(&message))
        return on_headers(peer, reply->headers, now);
    if (const auto* pong = std::get_if<wire::Pong>(&message)) on_pong(peer, pong->nonce, now);
    if (const auto* inv = std::get_if<wire::Inv>(&message)) {
        const auto last_block =
            std::find_if(inv->items.rbegin(), inv->items.rend(),
                         [](const wire::InvItem& item) { return item.type == wire::InvType::block; });
        if (last_block != inv->items.rend()) on_block_announced(peer, BlockHash{last_block->hash}, now);
    }
    return false;
}

void HeaderSync::on_block_announced(Peer& peer, const BlockHash& hash, Now now) {
    if (const std::optional<Height> height = chain_.find_recent(hash)) {
        peer.known_height = std::max(peer.known_height, *height);
    } else {
        refresh(peer, now);
    }
}

std::optional<Height> HeaderSync::locate(const State& state, const BlockHash& hash) const {
    const auto holds = [&](Height height) {
        return height >= chain_.anchor().height && height <= chain_.height() &&
               chain_.hash_at(height) == hash;
    };
    if (holds(state.peer->known_height)) return state.peer->known_height;
    for (const BlockRef& block : state.locator) {
        if (block.hash == hash && holds(block.height)) return block.height;
    }
    return chain_.find_recent(hash);
}

bool HeaderSync::on_headers(Peer& peer, const std::vector<BlockHeader>& headers, Now now) {
    State& state = states_.at(peer.id());
    const auto note_answer = [&] {
        state.answer_ends_at = std::min(state.answer_ends_at, now.steady + 2 * peer.round_trip() + pong_wait);
    };
    if (headers.empty()) {
        if (!state.asked) return false;
        state.too_new.reset();
        note_answer();
        return false;
    }

    state.too_new.reset();
    Gain gain = Gain::nothing;
    if (state.branch && headers.front().previous == state.branch->tip.hash()) {
        gain = extend_branch(state, headers, now);
    } else if (const std::optional<Height> parent = locate(state, headers.front().previous)) {
        gain = take(state, *parent, headers, now);
    } else {
        on_unconnected(state, headers.front().previous, now);
        return false;
    }
    if (peer.drop_reason()) return false;
    state.unconnected = 0;

    const bool full = headers.size() == wire::max_headers;
    if (gain != Gain::nothing) state.unanswered = 0;
    if (full && gain != Gain::nothing && gain != Gain::too_new) {
        state.caught_up = false;
        state.asked = false;
        adopt_best_branch(now);
        if (gain == Gain::known_headers && someone_leads(now.steady)) {
            pause(state, now);
        } else if (!state.asked) {
            ask(state, now);
        }
    } else if (state.asked && state.stop == peer.network().block_id(headers.back())) {
        pause(state, now);
    } else if (!full || gain == Gain::too_new) {
        if (state.asked) {
            note_answer();
        } else {
            on_end_of_chain(state, now);
        }
        adopt_best_branch(now);
    }
    return gain == Gain::known_headers || gain == Gain::new_headers;
}

void HeaderSync::on_pong(const Peer& peer, std::uint64_t nonce, Now now) {
    State& state = states_.at(peer.id());
    if (state.asked && nonce == state.nonce) end_request(state, now);
}

void HeaderSync::on_unconnected(State& state, const BlockHash& parent, Now now) {
    // A node that knows nothing in the locator answers from its block 1.
    if (std::optional<DropReason> why = refusal_by_genesis(state.peer->network(), parent))
        return state.peer->drop(std::move(*why));
    const bool ever_connected = state.peer->known_height >= 0;
    if (++state.unconnected < (ever_connected ? max_unconnected : max_unconnected_at_first))
        return ask(state, now);
    if (ever_connected) return state.peer->drop({DropCause::unconnected_headers});
    state.peer->drop({DropCause::lacks_anchor, chain_.anchor().hash.hex(), chain_.anchor().height});
}

HeaderSync::Gain HeaderSync::take(State& state, Height parent, std::span<const BlockHeader> headers,
                                  Now now) {
    Peer& peer = *state.peer;
    const bool full_reply = state.asked && headers.size() == wire::max_headers;
    while (!headers.empty() && parent < chain_.height() && headers.front() == chain_.header_at(parent + 1)) {
        headers = headers.subspan(1);
        ++parent;
    }
    if (headers.empty()) {
        // A whole reply that ends below its known height shows that it has left our chain, further on.
        const bool fell_back = full_reply && parent < peer.known_height && may_branch(state);
        if (parent <= peer.known_height && !fell_back) return Gain::nothing;
        peer.known_height = parent;
        state.branch.reset();
        return Gain::known_headers;
    }

    peer.known_height = parent;
    if (parent == chain_.height()) {
        state.branch.reset();
        return extend_chain(state, headers, now);
    }
    if (!may_branch(state)) return Gain::nothing;
    const chain::HeaderCursor base = chain_.cursor_at(parent);
    state.branch = Branch{parent, base, {}, base};
    return extend_branch(state, headers, now);
}

bool HeaderSync::may_branch(State& state) {
    if (++state.branches_begun <= max_branches_begun) return true;
    state.peer->drop({DropCause::too_many_weak_branches});
    return false;
}

HeaderSync::Gain HeaderSync::extend_chain(State& state, std::span<const BlockHeader> headers, Now now) {
    chain::HeaderCursor cursor = chain_.tip();
    const std::size_t valid = validate(state, cursor, headers, now);
    if (state.peer->drop_reason()) return Gain::nothing;
    state.peer->known_height = cursor.height();
    append(headers.first(valid), cursor, now);
    return valid == headers.size() ? Gain::new_headers : Gain::too_new;
}

HeaderSync::Gain HeaderSync::extend_branch(State& state, std::span<const BlockHeader> headers, Now now) {
    Branch& branch = *state.branch;
    const bool all_held = branch.held_tip.height() == branch.tip.height();
    const std::size_t valid = validate(state, branch.tip, headers, now);
    if (all_held && branch.held.size() + valid <= max_held_headers) {
        branch.held.insert(branch.held.end(), headers.begin(),
                           headers.begin() + static_cast<std::ptrdiff_t>(valid));
        branch.held_tip = branch.tip;
    }
    const Height longest = 2 * (chain_.height() - branch.base) + branch_allowance;
    if (branch.tip.height() - branch.base > longest && branch.tip.work() <= chain_.tip().work()) {
        state.peer->drop({DropCause::low_work_headers});
    }
    return valid == headers.size() ? Gain::new_headers : Gain::too_new;
}

void HeaderSync::end_request(State& state, Now now) {
    Peer& peer = *state.peer;
    const bool answered = state.answer_ends_at != never;
    // A peer that lacked even the anchor would have answered from its block 1.
    if (answered) peer.known_height = std::max(peer.known_height, chain_.anchor().height);

    // An empty reply says only that its tip is somewhere in the locator, or that it will not tell. The height
    // that it claims is no proof either, but it says where to look.
    const Height claimed = peer.version().height;
    const bool claims_more = claimed > peer.known_height && !state.branch && !state.too_new;
    if (answered && claims_more && !std::exchange(state.tried_claimed_height, true)) {
        return ask(state, now, {}, std::min(claimed, chain_.height()));
    }
    state.asked = false;
    if (answered && !(claims_more && peer.known_height == chain_.anchor().height)) {
        state.unanswered = 0;
        return on_end_of_chain(state, now);
    }
    state.ask_at = now.steady + unanswered_wait;
    if (++state.unanswered >= max_unanswered) {
        peer.drop({DropCause::withheld_headers});
    }
}

void HeaderSync::on_end_of_chain(State& state, Now now) {
    state.caught_up = true;
    state.paused_at.reset();
    state.promised_work = {};
    if (state.too_new) state.ask_at = now.steady + too_new_wait;
    if (!std::exchange(state.announces_headers, true)) state.peer->send(wire::SendHeaders{});
}

void HeaderSync::pause(State& state, Now now) {
    state.asked = false;
    state.paused_at = chain_.height();
    state.ask_at = now.steady + std::max(shortest_pause, 2 * (now.steady - state.asked_at));
}

bool HeaderSync::someone_leads(Instant now) const {
    return std::any_of(states_.begin(), states_.end(), [&](const auto& entry) {
        const State& state = entry.second;
        return state.asked && !state.stop && !state.caught_up &&
               state.peer->known_height == chain_.height() && state.peer->serving(now);
    });
}

void HeaderSync::append(std::span<const BlockHeader> headers, const chain::HeaderCursor& new_tip, Now now) {
    if (headers.empty()) return;
    const Height first = chain_.height() + 1;
    chain_.append(headers, new_tip);
    for (auto& [id, state] : states_) {
        if (state.caught_up && state.peer->known_height < chain_.height()) {
            state.ask_at = std::min(state.ask_at, now.steady + announcement_wait);
        }
    }
    listener_.on_extended({first, chain_.height()}, now);
}

void HeaderSync::adopt_best_branch(Now now) {
    ChainWork to_beat = chain_.tip().work();
    for (const auto& [id, state] : states_) {
        if (state.peer->serving(now.steady)) to_beat = std::max(to_beat, state.promised_work);
    }
    State* winner = nullptr;
    for (auto& [id, state] : states_) {
        if (!state.branch || state.branch->tip.work() <= to_beat || state.peer->drop_reason()) continue;
        winner = &state;
        to_beat = state.branch->tip.work();
    }
    if (winner == nullptr) return;

    const Branch branch = std::move(*winner->branch);
    const BlockRef old_tip{chain_.height(), chain_.tip().hash()};
    chain_.truncate(branch.base);
    for (auto& [id, state] : states_) {
        state.peer->known_height = std::min(state.peer->known_height, branch.base);
        state.branch.reset();
        state.promised_work = {};
    }
    listener_.on_truncated(branch.base, old_tip, now);
    winner->peer->known_height = branch.held_tip.height();
    winner->promised_work = branch.tip.work();
    winner->branches_begun = 0;
    append(branch.held, branch.held_tip, now);

    for (auto& [id, state] : states_) {
        if (&state == winner && state.caught_up && branch.held_tip.height() == branch.tip.height()) continue;
        state.caught_up = false;
        ask(state, now);
    }
}

void HeaderSync::advance(Now now) {
    adopt_best_branch(now);
    for (auto& [id, state] : states_) {
        if (state.asked && now.steady >= state.answer_ends_at) end_request(state, now);
        if (state.asked) continue;
        const bool leaderless = state.paused_at && !someone_leads(now.steady);
        if (!leaderless && now.steady < next_request(state)) continue;
        // While another peer keeps the tip moving, a paused one is only asked whether it has it.
        const bool probe = !leaderless && state.paused_at && chain_.height() > *state.paused_at;
        ask(state, now, probe ? std::optional(chain_.tip().hash()) : std::nullopt);
    }
}

Instant HeaderSync::next_request(const State& state) {
    if (state.asked) return state.answer_ends_at;
    return std::min(
        {state.ask_at, state.asked_at + poll_interval, state.peer->last_heard() + longest_silence});
}

Instant HeaderSync::next_deadline() const {
    Instant deadline = never;
    for (const auto& [id, state] : states_) deadline = std::min(deadline, next_request(state));
    return deadline;
}

std::optional<std::string> HeaderSync::held_back(Instant now) const {
    std::optional<std::string> why;
    for (const auto& [id, state] : states_) {
        if (!state.peer->serving(now)) continue;
        if (!state.too_new) return std::nullopt;
        why = state.too_new;
    }
    return why;
}

bool HeaderSync::settled(std::optional<Height> until, Instant now) const {
    bool any = false;
    for (const auto& [id, state] : states_) {
        if (!state.peer->serving(now)) continue;
        if (!state.caught_up && !(until && state.peer->known_height >= *until)) return false;
        any = true;
    }
    return any;
}

}  // namespace petal::p2p
