// A regtest wallet, chains that pay it, and what reading every block says that it holds.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "keys/descriptor.hpp"
#include "loopback/server.hpp"
#include "petal/client.hpp"
#include "support/data.hpp"
#include "support/regtest.hpp"

namespace petal::test {

using loopback::Chain;
using loopback::Server;
using testing::HasSubstr;

/// The master key of BIP32's first test vector, written for a test network.
inline const std::string account_key =
    "tpubD6NzVbkrYhZ4XgiXtGrdW5XDAPFCL9h7we1vwNCpn8tGbBcgfVYjXyhWo4E1xkh56hjod1RhGjxbaTLV3X4FyWuejifB9jusQ46Q"
    "zG87VKp";

inline std::string descriptor(int branch = 0) {
    return "wpkh(" + account_key + "/" + std::to_string(branch) + "/*)";
}

inline Bytes own_script(std::uint32_t index, int branch = 0) {
    return must(keys::Descriptor::parse(descriptor(branch), regtest().addresses)).at(0).scripts(index).at(0);
}

inline std::set<Bytes> own_scripts(std::uint32_t count = 100, int branch = 0) {
    std::set<Bytes> scripts;
    for (std::uint32_t index = 0; index < count; ++index) scripts.insert(own_script(index, branch));
    return scripts;
}

inline const Network& cash() {
    static const Network network = must(Network::named("bch-regtest"));
    return network;
}

/// For chains without segwit.
inline const std::string key_hashes = "pkh(" + account_key + "/0/*)";

inline Bytes key_hash_script(std::uint32_t index) {
    return must(keys::Descriptor::parse(key_hashes, regtest().addresses)).at(0).scripts(index).at(0);
}

/// Quick to make: its filter is not padded.
inline WalletOptions small_wallet(const Network& network = regtest()) {
    return {.network = network, .watch = {{descriptor()}}, .gap_limit = 20, .privacy = {0, 0}};
}

inline SyncOptions from(const Server& server, bool follow = false) {
    return {.peers = {server.endpoint().text()}, .follow = follow, .timeout = std::chrono::minutes(4)};
}

/// Adds a block for each payment, to successive addresses. Every third coin is swept in the block after.
inline void add_payments(Chain& chain, std::uint32_t count, int branch = 0) {
    for (std::uint32_t i = 0; i < count; ++i) {
        const Transaction paid =
            loopback::payment(own_script(i, branch), 10'000 + chain.height(), chain.height());
        chain.mine({paid});
        if (i % 3 == 2)
            chain.mine({loopback::spend({{paid.txid(), 0}}, {{9'000, loopback::stranger_script(i)}})});
    }
}

inline Chain paying_chain(std::uint32_t payments, const Network& network = regtest()) {
    Chain chain(network);
    add_payments(chain, payments);
    return chain;
}

/// The confirmed part of a wallet.
struct Holdings {
    std::map<OutPoint, Amount> coins;
    /// Each transaction's height and amount.
    std::map<Txid, std::pair<Height, Amount>> history;

    [[nodiscard]] Amount balance() const {
        Amount sum = 0;
        for (const auto& [outpoint, value] : coins) sum += value;
        return sum;
    }

    friend bool operator==(const Holdings&, const Holdings&) = default;
    friend void PrintTo(const Holdings& holdings, std::ostream* out) {
        *out << holdings.balance() << " in " << holdings.coins.size() << " coins, after "
             << holdings.history.size() << " transactions";
    }
};

inline Holdings holdings_on(const Chain& chain, const std::set<Bytes>& scripts = own_scripts()) {
    Holdings holdings;
    for (Height height = 1; height <= chain.height(); ++height) {
        for (const Transaction& tx : chain.block_at(height)->transactions) {
            const auto note = [&](Amount change) {
                holdings.history.try_emplace(tx.txid(), height, 0).first->second.second += change;
            };
            for (const TxInput& input : tx.inputs()) {
                if (const auto coin = holdings.coins.extract(input.previous)) note(-coin.mapped());
            }
            for (std::uint32_t i = 0; i < tx.outputs().size(); ++i) {
                if (scripts.contains(tx.outputs()[i].script))
                    note(holdings.coins[{tx.txid(), i}] = tx.outputs()[i].value);
            }
        }
    }
    return holdings;
}

inline Holdings holdings_in(const std::vector<Coin>& coins, const std::vector<HistoryEntry>& history) {
    Holdings holdings;
    for (const Coin& coin : coins) holdings.coins[coin.outpoint] = coin.value;
    for (const HistoryEntry& entry : history) {
        if (entry.height) holdings.history[entry.txid] = {*entry.height, entry.amount};
    }
    return holdings;
}

/// Throws if a query fails, or if the balance is not the sum of the coins.
inline Holdings holdings_of(const Client& client) {
    Holdings holdings = holdings_in(must(client.coins()), must(client.history()));
    const Balance balance = must(client.balance());
    if (balance.confirmed + balance.immature != holdings.balance())
        throw std::runtime_error("the balance is not the sum of the coins");
    return holdings;
}

template <typename T>
std::optional<ErrorCode> code_of(const Result<T>& result) {
    return result ? std::nullopt : std::optional(result.error().code);
}

/// Reads events up to the first of this kind that passes the test. Throws if the run ends first.
template <typename Wanted, typename Test>
Wanted await(Client& client, Test test) {
    while (const std::optional<Event> event = client.next_event(std::chrono::minutes(5))) {
        if (const auto* wanted = std::get_if<Wanted>(&*event); wanted != nullptr && test(*wanted))
            return *wanted;
        if (const auto* stopped = std::get_if<Stopped>(&*event))
            throw std::runtime_error("the run ended: " +
                                     (stopped->error ? stopped->error->message : "no error"));
    }
    throw std::runtime_error("no event came");
}

template <typename Wanted>
Wanted await(Client& client) {
    return await<Wanted>(client, [](const Wanted&) { return true; });
}

inline void await_height(Client& client, Height height) {
    await<Synced>(client, [&](const Synced& synced) { return synced.status.scanned_height >= height; });
}

}  // namespace petal::test
