#include "sim/leak_audit.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace petal::sim {

LeakAudit::LeakAudit(Internet& internet, Paths& paths) : paths_(paths) {
    internet.on_request = [this, also = std::move(internet.on_request)](const Node& node, PeerId connection,
                                                                        const wire::Message& message) {
        if (guarded_.contains(&node)) on_request(message);
        if (also) also(node, connection, message);
    };
}

void LeakAudit::on_request(const wire::Message& message) {
    // None of these has room for a script, a coin or a transaction.
    constexpr auto harmless = std::to_array<std::string_view>(
        {"version", "verack", "sendaddrv2", "sendheaders", "getaddr", "ping", "pong", "getheaders",
         "getcfheaders", "getcfilters", "feefilter", "mempool"});
    ++paths_["stranger guarded"];
    const auto* request = std::get_if<wire::GetData>(&message);
    if (request == nullptr) {
        const std::string_view command = wire::command_of(message);
        return require(std::count(harmless.begin(), harmless.end(), command) > 0,
                       fmt::format("a leak: a stranger was sent {}", command));
    }
    for (const wire::InvItem& item : request->items) {
        require(item.type == wire::InvType::block || item.type == wire::InvType::tx,
                "a leak: a stranger was asked for a filtered block");
        if (item.type == wire::InvType::tx) ++fetched_[Txid{item.hash}];
    }
}

int LeakAudit::times_fetched(const std::vector<Transaction>& transactions) {
    std::set<int> counts;
    for (const Transaction& tx : transactions) counts.insert(fetched_[tx.txid()]);
    require(counts.size() <= 1, "a leak: strangers were asked for some transactions and not for others");
    return counts.empty() ? 0 : *counts.begin();
}

}  // namespace petal::sim
