#include "scan/scan_state.hpp"

#include <utility>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "chain/anchors.hpp"
#include "chain/birthday.hpp"

namespace petal::scan {
namespace {

template <typename T>
std::optional<T> earlier(const std::optional<T>& a, const std::optional<T>& b) {
    return a && b ? std::min(a, b) : a ? a : b;
}

/// The genesis block's coinbase can never be spent, and no node's wallet counts it.
Height first_scannable(const Anchor& anchor) {
    return std::max(anchor.height, 1);
}

}  // namespace

Origin Origin::of(const Birthday& birthday) {
    return std::visit(Overloaded{[](Height first) {
                                     return Origin{first, std::nullopt};
                                 },
                                 [](UnixTime when) {
                                     return Origin{std::nullopt, chain::scan_start_time(when)};
                                 }},
                      birthday);
}

void Origin::include(const Origin& other) {
    height = earlier(height, other.height);
    time = earlier(time, other.time);
}

Height Origin::first_block(const chain::HeaderChain& chain, Height from) const {
    from = std::max(from, first_scannable(chain.anchor()));
    if (!time) return std::max(from, height.value_or(0));
    const Height last = std::min(chain.height(), height.value_or(Coverage::beyond) - 1);
    while (from <= last && UnixTime(std::chrono::seconds(chain.time_at(from))) < *time) ++from;
    return from;
}

void ScanState::restart_at(const Anchor& new_anchor) {
    *this = {.anchor = new_anchor,
             .origin = origin,
             .start = std::max(first_scannable(new_anchor), origin.time ? 0 : origin.height.value_or(0)),
             .mode = mode,
             .exposure = exposure,
             .tip = {new_anchor.height, new_anchor.hash},
             .tip_time = UnixTime(std::chrono::seconds(new_anchor.time)),
             .last_synced = last_synced,
             .traffic = traffic};
}

void ScanState::attest(Height height, RequestKind kind, p2p::EndpointId attester) {
    if (coverage.at(height).payments.size() == 0) ++exposure.blocks;
    coverage.add({height, height}, kind, attester);
}

void ScanState::prove(Height height) {
    ++exposure.blocks;
    coverage.add_proven({height, height});
    unfiltered_from = std::min(unfiltered_from.value_or(height), height);
}

void ScanState::change_mode(ScanMode new_mode) {
    const bool was_bloom = std::exchange(mode, new_mode) == ScanMode::bloom;
    if (was_bloom == (mode == ScanMode::bloom)) return;
    const Height end = coverage.end(start, 1);
    if (was_bloom) unfiltered_from = std::min(unfiltered_from.value_or(end), end);
    coverage.forget_from(end);
    // What a peer served in one mode cannot be compared with what another serves in the other.
    coverage.forget_names_below(Coverage::beyond);
}

void ScanState::forget_unfiltered() {
    if (unfiltered_from) coverage.forget_from(*std::exchange(unfiltered_from, std::nullopt));
}

void ScanState::note_tip(const chain::HeaderChain& chain) {
    tip = {chain.height(), chain.tip().hash()};
    tip_time = UnixTime(std::chrono::seconds(chain.tip().time()));
}

Result<ScanState> initial_state(const Network& network, const std::optional<Birthday>& birthday,
                                const std::optional<Anchor>& checkpoint) {
    if (checkpoint) {
        if (const Result<void> usable = chain::check_anchor(network, *checkpoint); !usable)
            return fail(usable.error());
    }
    const Anchor anchor = checkpoint ? *checkpoint : chain::anchor_before(network, birthday);
    const Birthday born = birthday.value_or(anchor.height);
    if (checkpoint && chain::clearly_precedes(born, anchor)) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("the birthday is before the checkpoint at height {}, so payments between the two "
                        "would be missed; give an earlier checkpoint, or none",
                        anchor.height));
    }
    ScanState state{.origin = Origin::of(born)};
    state.restart_at(anchor);
    return state;
}

void scan_again(ScanState& state, const Network& network, chain::HeaderPages& pages,
                const std::optional<Birthday>& from, bool base_changed) {
    state.complete = false;
    if (from) state.origin.include(Origin::of(*from));
    if (from && chain::may_precede(*from, state.anchor)) {
        pages.erase_pages_from(0);
        state.restart_at(chain::anchor_before(network, from));
        return;
    }
    const chain::HeaderChain chain(network, state.anchor, pages);
    const Height scanned_end = state.coverage.end(state.start, 1);
    const Height old_start = std::exchange(state.start, state.origin.first_block(chain, 0));
    const Height first = from && state.start >= old_start ? Origin::of(*from).first_block(chain, 0) : 0;
    state.coverage.forget_from(std::min(first, scanned_end));
    // The blocks that stay scanned were served under the old base, which matched less.
    if (base_changed) state.coverage.forget_names_below(Coverage::beyond);
}

}  // namespace petal::scan
