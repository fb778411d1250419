#include "mempool/relay_filters.hpp"

#include <algorithm>

namespace petal::mempool {

void RelayFilters::keep_loaded(p2p::Peer& peer) {
    const BlockHash tip = scan_.chain.tip().hash();
    const auto found = loaded_.find(peer.id());
    // The node adds the outputs of each match to its filter, so it is replaced before that snowballs.
    const bool still_good = found != loaded_.end() &&
                            found->second.scripts_version == scan_.watch_set.version() &&
                            found->second.relayed < scan_.tuning.reload_after;
    if (still_good && found->second.tip == tip) return;

    const std::vector<OutPoint> coins = scan_.ledger.carry_set(scan_.target() + 1).kept;
    const std::vector<OutPoint> inputs = scan_.pool.watched_inputs();
    const auto held = [&](const OutPoint& outpoint) { return found->second.mirror.contains(outpoint); };
    if (still_good && std::all_of(coins.begin(), coins.end(), held) &&
        std::all_of(inputs.begin(), inputs.end(), held)) {
        found->second.tip = tip;
        return;
    }
    Loaded loaded{p2p::FilterChannel::open(peer).value(),
                  scan::full_filter(scan_.watch_set, scan_.pool, coins), ++last_number_,
                  scan_.watch_set.version(), tip};
    loaded.channel.load(loaded.mirror);
    scan_.note_filter_sent(peer);
    loaded_.insert_or_assign(peer.id(), std::move(loaded));
}

std::uint64_t RelayFilters::listening(const p2p::Peer& peer) const {
    const auto found = loaded_.find(peer.id());
    return found == loaded_.end() ? 0 : found->second.number;
}

bool RelayFilters::hears_all(Instant now) const {
    return std::any_of(loaded_.begin(), loaded_.end(), [&](const auto& entry) {
        return entry.second.channel.peer().serving(now) && entry.second.tip == scan_.chain.tip().hash();
    });
}

void RelayFilters::on_relayed(const p2p::Peer& peer, const Transaction& tx) {
    Loaded& loaded = loaded_.at(peer.id());
    ++loaded.relayed;
    for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
        if (loaded.mirror.matches_script(tx.outputs()[index].script))
            loaded.mirror.insert(OutPoint{tx.txid(), index});
    }
}

void RelayFilters::add(const std::vector<OutPoint>& outpoints) {
    for (auto& [id, loaded] : loaded_) {
        for (const OutPoint& outpoint : outpoints) {
            if (loaded.mirror.contains(outpoint)) continue;
            loaded.mirror.insert(outpoint);
            loaded.channel.add(outpoint.bytes());
        }
    }
}

}  // namespace petal::mempool
