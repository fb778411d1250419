// A wallet's parts over a store in memory.
#pragma once

#include "client/scene.hpp"
#include "store/queries.hpp"
#include "store/wallet_directory.hpp"
#include "wallet/unconfirmed_pool.hpp"

namespace petal::test {

inline std::vector<keys::WatchEntry> entries_of(std::vector<std::string> items) {
    return must(keys::parse_watch_list({std::move(items)}, regtest()));
}

inline store::Store new_store(const std::vector<std::string>& items, const Privacy& privacy,
                              std::uint32_t gap_limit) {
    const std::vector<keys::WatchEntry> entries = entries_of(items);
    store::Store store(store::Database::in_memory(), store::Access::write);
    const wallet::Settings settings{gap_limit, privacy, wallet::WatchSet::secret_for(entries, {1})};
    must(store::build(store,
                      {{"regtest", {}}, settings, must(sync::initial_state(regtest(), {}, {})), entries}));
    return store;
}

struct InMemory {
    explicit InMemory(const std::vector<std::string>& items = {descriptor()}, const Privacy& privacy = {0, 0},
                      std::uint32_t gap_limit = 20)
        : store(new_store(items, privacy, gap_limit)) {}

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
        return holdings_in(store::coins(store, regtest()), store::history(store));
    }
    [[nodiscard]] Balance balance() { return store::balance(store, regtest(), {}); }

    store::Store store;
    wallet::WatchSet watch_set{store, regtest().addresses};
    wallet::Ledger ledger{store, watch_set, regtest().max_money};
    wallet::UnconfirmedPool pool{store, watch_set, regtest().max_money};
};

}  // namespace petal::test
