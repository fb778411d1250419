// Choosing among 50,000 coins: the selection alone, and a whole build from a wallet on disk.
#include <random>

#include <benchmark/benchmark.h>

#include "keys/bip32.hpp"
#include "petal/client.hpp"
#include "spend/selection.hpp"
#include "store/wallet_directory.hpp"
#include "support/data.hpp"
#include "wallet/watch_set.hpp"

namespace petal {
namespace {

constexpr std::uint32_t coin_count = 50'000;
constexpr std::uint32_t address_count = 20'000;
constexpr Amount max_value = 1'000'000;
constexpr FeeRate rate{5'000};

void select_coins(benchmark::State& state) {
    std::mt19937_64 random(1);
    constexpr spend::Size input{272, 1, 1, 1, 0}, output{124, 0, 0, 0, 1};
    std::vector<spend::Candidate> coins(coin_count);
    for (spend::Candidate& coin : coins)
        coin = {{static_cast<Amount>(random() % max_value), input}, random() % address_count};
    const spend::Goal goal{{-state.range(0), output}, {rate}, {-294, output}, 340};
    for ([[maybe_unused]] auto iteration : state)
        benchmark::DoNotOptimize(spend::select_coins(coins, goal).value());
}

/// Writes the coins as a scan would have.
void fill(const std::filesystem::path& directory, const Network& network) {
    store::Store store = store::WalletDirectory(directory).open(store::Access::write);
    const auto scripts =
        wallet::descriptor_of(store.receiving_keychain(), network.addresses).scripts(0, address_count);
    std::mt19937_64 random(1);
    for (std::uint32_t i = 0; i < coin_count; ++i) {
        const TxOutput output{static_cast<Amount>(random() % max_value),
                              scripts[random() % address_count].at(0)};
        const Transaction tx({{OutPoint{{}, i}}}, {output});
        const auto height = static_cast<Height>(i);
        store.add_coin({{tx.txid(), 0}, height, 0, output});
        store.put_confirmed({{tx.txid(), TxState::confirmed, height}, 1, tx.encode(), {1}});
    }
    store.commit();
}

void build_spend(benchmark::State& state) {
    const Network network = Network::named("regtest").value();
    const std::string account = keys::ExtendedKey::from_seed(Bytes(32, 1))
                                    .value()
                                    .public_text(network.addresses.extended_public_prefix);
    const test::TempDirectory directory;
    Client client = test::must(Client::create(
        directory.path(),
        {.network = network, .watch = {{account}, ScriptType::wpkh}, .gap_limit = address_count}));
    fill(directory.path(), network);
    const SpendRequest request{{{test::must(client.next_address()).address, state.range(0)}}, rate};
    for ([[maybe_unused]] auto iteration : state)
        benchmark::DoNotOptimize(test::must(client.build_spend(request)));
}

BENCHMARK(select_coins)->Arg(400'000)->Arg(25'000'000)->Arg(1'000'000'000)->Unit(benchmark::kMillisecond);
BENCHMARK(build_spend)->Arg(25'000'000)->Iterations(10)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace petal
