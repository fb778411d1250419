#include "broadcast/broadcast_update.hpp"

#include <algorithm>

namespace petal::broadcast {

std::uint64_t node_of(const p2p::Peer& peer) {
    // A node on this machine usually listens under all three names.
    const auto at = [&](const char* host) { return p2p::endpoint_id_of({host, peer.dialled().port}); };
    const bool local = peer.endpoint_id() == at("::1") || peer.endpoint_id() == at("localhost");
    return static_cast<std::uint64_t>(local ? at("127.0.0.1") : peer.endpoint_id());
}

bool record_update(wallet::WalletStorage& storage, const BroadcastUpdate& update) {
    std::optional<wallet::BroadcastRecord> record = storage.find_broadcast(update.txid);
    if (!record) return false;
    if (update.kind == BroadcastUpdate::Kind::handing) {
        if (record->handed_to.insert(update.node).second) storage.put_broadcast(*record);
        return false;
    }
    if (update.kind == BroadcastUpdate::Kind::announced && record->handed_to.contains(update.node))
        return false;

    const BroadcastState reach =
        std::max(record->reach, update.kind == BroadcastUpdate::Kind::announced ? BroadcastState::seen
                                : update.kind == BroadcastUpdate::Kind::read    ? BroadcastState::delivered
                                                                                : BroadcastState::queued);
    if (reach == record->reach && update.note == record->note) return false;
    record->reach = reach;
    record->note = update.note;
    storage.put_broadcast(*record);
    return true;
}

}  // namespace petal::broadcast
