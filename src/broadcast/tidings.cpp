#include "broadcast/tidings.hpp"

#include <algorithm>

namespace petal::broadcast {

std::uint64_t node_of(const p2p::Peer& peer) {
    // A node on this machine usually listens under all three names.
    const auto at = [&](const char* host) { return p2p::witness_of({host, peer.dialled().port}); };
    const bool local = peer.witness() == at("::1") || peer.witness() == at("localhost");
    return static_cast<std::uint64_t>(local ? at("127.0.0.1") : peer.witness());
}

bool record_tiding(wallet::Records& records, const Tiding& tiding) {
    std::optional<wallet::BroadcastRecord> record = records.find_broadcast(tiding.txid);
    if (!record) return false;
    if (tiding.kind == Tiding::Kind::handing) {
        if (record->handed_to.insert(tiding.node).second) records.put_broadcast(*record);
        return false;
    }
    if (tiding.kind == Tiding::Kind::announced && record->handed_to.contains(tiding.node)) return false;

    const BroadcastState reach =
        std::max(record->reach, tiding.kind == Tiding::Kind::announced ? BroadcastState::seen
                                : tiding.kind == Tiding::Kind::read    ? BroadcastState::delivered
                                                                       : BroadcastState::queued);
    if (reach == record->reach && tiding.note == record->note) return false;
    record->reach = reach;
    record->note = tiding.note;
    records.put_broadcast(*record);
    return true;
}

}  // namespace petal::broadcast
