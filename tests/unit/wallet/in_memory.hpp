// A wallet's parts over a store in memory.
#pragma once

#include "store/queries.hpp"
#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::test {

inline std::vector<keys::WatchEntry> entries_of(std::vector<std::string> items,
                                                const Network& network = regtest()) {
    return must(keys::parse_watch_list({std::move(items)}, network));
}

inline store::Store new_store(const std::vector<std::string>& items, const Privacy& privacy,
                              std::uint32_t gap_limit, const Network& network = regtest()) {
    const std::vector<keys::WatchEntry> entries = entries_of(items, network);
    store::Store store(store::Database::in_memory(), store::Access::write, network.payments);
    const wallet::Settings settings{gap_limit, privacy, wallet::WatchSet::secret_for(entries, {1})};
    must(store::build(store,
                      {{network.name, {}}, settings, must(scan::initial_state(network, {}, {})), entries}));
    return store;
}

struct InMemory {
    explicit InMemory(const std::vector<std::string>& items = {descriptor()}, const Privacy& privacy = {0, 0},
                      std::uint32_t gap_limit = 20, Network on = regtest())
        : network(std::move(on)), store(new_store(items, privacy, gap_limit, network)) {}

    /// As a scan would, with every transaction of the block taken for a match.
    wallet::Findings apply(const Chain& chain, Height height) {
        const Block& block = *chain.block_at(height);
        std::vector<std::uint32_t> all;
        while (all.size() < block.transactions.size()) all.push_back(static_cast<std::uint32_t>(all.size()));
        wallet::Findings findings =
            ledger.apply(wallet::MatchedBlock::of(block, {height, block.header.hash()}, all));
        pool.on_block(block.transactions, height);
        return findings;
    }

    [[nodiscard]] Holdings holdings() {
        return holdings_in(store::coins(store, network), store::history(store));
    }
    [[nodiscard]] Balance balance() { return store::balance(store, network, {}); }

    const Network network;
    store::Store store;
    wallet::WatchSet watch_set{store, network.addresses};
    wallet::Ledger ledger{store, watch_set, network.max_money};
    wallet::UnconfirmedPool pool{store, watch_set, network.max_money};
};

}  // namespace petal::test
