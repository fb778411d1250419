#include "node/harness/light_wallet.hpp"

#include <fmt/core.h>

namespace petal::test {
namespace {

template <typename T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

}  // namespace

Json WalletSnapshot::json() const {
    std::vector<Json> sorted = coins;
    std::sort(sorted.begin(), sorted.end(), [](const Json& a, const Json& b) {
        return std::tie(a["height"], a["txid"], a["vout"]) < std::tie(b["height"], b["txid"], b["vout"]);
    });
    return {{"tip", tip},
            {"history", history},
            {"coins", sorted},
            {"balance", {{"confirmed", confirmed}, {"immature", immature}}}};
}

Json view_of(const Client& client) {
    const Balance balance = must(client.balance());
    WalletSnapshot view{must(client.status()).header_hash.hex(), {}, {}, balance.confirmed, balance.immature};
    for (const HistoryEntry& entry : must(client.history())) {
        if (entry.state != TxState::confirmed) continue;
        view.history.push_back({{"txid", entry.txid.hex()},
                                {"height", or_null(entry.height)},
                                {"time", entry.time.time_since_epoch().count()},
                                {"confirmations", entry.confirmations},
                                {"amount", entry.amount},
                                {"fee", or_null(entry.fee)}});
    }
    for (const Coin& coin : must(client.coins())) {
        if (!coin.mature) continue;
        view.coins.push_back({{"txid", coin.outpoint.txid.hex()},
                              {"vout", coin.outpoint.index},
                              {"value", coin.value},
                              {"height", coin.height},
                              {"script", to_hex(coin.script)},
                              {"address", or_null(coin.address)}});
    }
    return view.json();
}

Json proofs_of(const Client& client) {
    Json proofs = Json::object();
    for (const HistoryEntry& entry : must(client.history())) {
        if (entry.height) proofs[entry.txid.hex()] = to_hex(must(client.proof(entry.txid)));
    }
    return proofs;
}

testing::AssertionResult same_wallet(const Json& petal, const Json& node) {
    if (petal == node) return testing::AssertionSuccess();
    return testing::AssertionFailure() << fmt::format(
               "Petal has {} transactions and {}; the node has {} and {}. The changes that would "
               "make Petal right begin: {:.1500}",
               petal["history"].size(), petal["balance"].dump(), node["history"].size(),
               node["balance"].dump(), Json::diff(petal, node).dump());
}

LightWallet::LightWallet(const WalletOptions& options) : client_(must(Client::create(path(), options))) {}

void LightWallet::restart(const std::function<void()>& meanwhile) {
    client_.reset();
    if (meanwhile) meanwhile();
    client_ = must(Client::open(path()));
}

Result<Status> LightWallet::try_sync(SyncOptions options) {
    if (!options.timeout) options.timeout = patience;
    return client_->sync(options, [this](const Event& event) { events_.push_back(event); });
}

void LightWallet::follow(const Words& peers, std::uint32_t witnesses) {
    const std::size_t before = events<Synced>().size();
    must(client_->start({.peers = peers, .follow = true, .witnesses = witnesses}));
    wait_until("the first sync", [&] { return events<Synced>().size() > before; });
}

void LightWallet::wait_until(std::string_view what, const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error(
                fmt::format("{} never came; the client waits for '{}'", what, status().waiting_for));
        }
        for (std::chrono::milliseconds wait(10); std::optional<Event> event = client_->next_event(wait);
             wait = {}) {
            if (const auto* stopped = std::get_if<Stopped>(&*event); stopped != nullptr && stopped->error) {
                throw std::runtime_error(stopped->error->message);
            }
            events_.push_back(std::move(*event));
        }
    }
}

void LightWallet::wait_for_tip(const BlockHash& tip) {
    wait_until("the new tip", [&] {
        const std::vector<Synced> synced = events<Synced>();
        return !synced.empty() && synced.back().status.header_hash == tip;
    });
}

void LightWallet::wait_for_state(const Transaction& tx, TxState state) {
    wait_until(fmt::format("a transaction's being {}", to_string(state)),
               [&] { return state_of(tx) == state; });
}

std::optional<TxState> LightWallet::state_of(const Transaction& tx) const {
    for (const HistoryEntry& entry : must(client_->history())) {
        if (entry.txid == tx.txid()) return entry.state;
    }
    return std::nullopt;
}

Words LightWallet::blamed() const {
    Words peers;
    for (const PeerDropped& dropped : events<PeerDropped>()) {
        if (dropped.misbehaved) peers.push_back(dropped.peer);
    }
    return peers;
}

}  // namespace petal::test
