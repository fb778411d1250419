// Validating and storing real mainnet headers, beside the time to hash them. It needs PETAL_TEST_DATA.
#include <benchmark/benchmark.h>

#include "chain/anchors.hpp"
#include "petal/client.hpp"
#include "store/wallet_directory.hpp"
#include "support/data.hpp"
#include "wire/messages.hpp"

namespace petal {
namespace {

using test::must;

constexpr Height anchor_height = 151'200;

/// Those above the anchor, or none if the data is missing.
const std::vector<BlockHeader>& real_headers() {
    static const std::vector<BlockHeader> headers = [] {
        if (!test::environment("PETAL_TEST_DATA")) return std::vector<BlockHeader>{};
        std::vector<BlockHeader> all =
            test::read_headers(test::data_path("headers/mainnet-150001-302419.bin"));
        all.erase(all.begin(), all.begin() + (anchor_height - 150'000));
        return all;
    }();
    return headers;
}

void hash_headers(benchmark::State& state) {
    if (real_headers().empty()) return state.SkipWithError("PETAL_TEST_DATA is not set");
    for ([[maybe_unused]] auto _ : state) {
        for (const BlockHeader& header : real_headers()) benchmark::DoNotOptimize(header.hash());
    }
    state.SetItemsProcessed(state.iterations() * std::ssize(real_headers()));
}

/// As a sync does it: a message at a time, into a wallet's file, with a durable commit.
void validate_and_store_headers(benchmark::State& state) {
    if (real_headers().empty()) return state.SkipWithError("PETAL_TEST_DATA is not set");
    const Network network = must(Network::named("mainnet"));
    const UnixTime now = std::chrono::time_point_cast<std::chrono::seconds>(std::chrono::system_clock::now());
    for ([[maybe_unused]] auto _ : state) {
        state.PauseTiming();
        const test::TempDirectory directory;
        must(Client::create(directory.path(),
                            {network, {{"1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa"}, {}, anchor_height}}));
        store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
        chain::HeaderChain chain(network, chain::anchor_before(network, anchor_height), store);
        state.ResumeTiming();

        for (std::span<const BlockHeader> rest = real_headers(); !rest.empty();) {
            const std::span<const BlockHeader> message = rest.first(std::min(rest.size(), wire::max_headers));
            chain::HeaderCursor cursor = chain.tip();
            for (const BlockHeader& header : message) must(cursor.advance(header, header.hash(), now));
            chain.append(message, cursor);
            rest = rest.subspan(message.size());
        }
        store.commit();
    }
    state.SetItemsProcessed(state.iterations() * std::ssize(real_headers()));
}

BENCHMARK(hash_headers)->Unit(benchmark::kMillisecond);
BENCHMARK(validate_and_store_headers)->Unit(benchmark::kMillisecond)->UseRealTime();

}  // namespace
}  // namespace petal
