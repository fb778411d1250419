// Validating and storing headers, beside the time to hash them. The mainnet cases need PETAL_TEST_DATA.
#include <random>

#include <benchmark/benchmark.h>

#include "chain/anchors.hpp"
#include "petal/client.hpp"
#include "store/wallet_directory.hpp"
#include "support/data.hpp"
#include "wire/messages.hpp"

namespace petal {
namespace {

using test::must;

constexpr UnixTime now{std::chrono::years(100)};

struct Workload {
    Network network;
    Height anchor_height = 0;
    /// Those above the anchor, or none if the data is missing.
    std::vector<BlockHeader> headers;
};

const Workload& mainnet() {
    static const Workload workload = [] {
        Workload made{must(Network::named("mainnet")), 151'200, {}};
        if (!test::environment("PETAL_TEST_DATA")) return made;
        made.headers = test::read_headers(test::data_path("headers/mainnet-150001-302419.bin"));
        made.headers.erase(made.headers.begin(), made.headers.begin() + (made.anchor_height - 150'000));
        return made;
    }();
    return workload;
}

/// No long run of Bitcoin Cash's headers is at hand, so these are made up under its rules. They are hashed
/// and their targets compared like real ones, but nobody mined them, so their work hash is taken as zero.
Workload bitcoin_cash(Height anchor_height) {
    Workload made{must(Network::named("bch-mainnet")), anchor_height, {}};
    made.network.pow.work_hash = [](const BlockHeader&) { return Hash256{}; };
    made.network.known_blocks.clear();
    std::erase_if(made.network.anchors, [&](const Anchor& anchor) { return anchor.height > anchor_height; });

    std::mt19937 random(1);
    chain::HeaderCursor cursor(made.network, made.network.anchors.back());
    while (made.headers.size() < 150'000) {
        const auto time = static_cast<std::uint32_t>(cursor.time() + 1 + random() % 1'199);
        const BlockHeader header{4, cursor.hash(), {}, time, cursor.next_bits(time), 0};
        must(cursor.advance(header, header.hash(), now));
        made.headers.push_back(header);
    }
    return made;
}

/// Five sixths of these are past the emergency adjustments.
const Workload& window() {
    static const Workload workload = bitcoin_cash(477'792);
    return workload;
}

const Workload& asert() {
    static const Workload workload = bitcoin_cash(944'476);
    return workload;
}

void hash_headers(benchmark::State& state) {
    const std::vector<BlockHeader>& headers = mainnet().headers;
    if (headers.empty()) return state.SkipWithError("PETAL_TEST_DATA is not set");
    for ([[maybe_unused]] auto _ : state) {
        for (const BlockHeader& header : headers) benchmark::DoNotOptimize(header.hash());
    }
    state.SetItemsProcessed(state.iterations() * std::ssize(headers));
}

/// On Litecoin, nothing else about a header counts beside this.
void scrypt_header(benchmark::State& state) {
    const Network network = must(Network::named("litecoin-mainnet"));
    for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(network.pow.work_hash({}));
}

/// As a sync does it: a message at a time, into a wallet's file, with a durable commit.
void validate_and_store_headers(benchmark::State& state, const Workload& (*workload)()) {
    const auto& [network, anchor_height, headers] = workload();
    if (headers.empty()) return state.SkipWithError("PETAL_TEST_DATA is not set");
    for ([[maybe_unused]] auto _ : state) {
        state.PauseTiming();
        {
            const test::TempDirectory directory;
            must(Client::create(directory.path(),
                                {.network = network,
                                 .watch = {{"1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa"}, {}, anchor_height},
                                 .privacy = {0, 0}}));
            store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
            chain::HeaderChain chain(network, chain::anchor_before(network, anchor_height), store);
            state.ResumeTiming();

            for (std::span<const BlockHeader> rest = headers; !rest.empty();) {
                const std::span<const BlockHeader> message =
                    rest.first(std::min(rest.size(), wire::max_headers));
                chain::HeaderCursor cursor = chain.tip();
                for (const BlockHeader& header : message)
                    must(cursor.advance(header, network.block_id(header), now));
                chain.append(message, cursor);
                rest = rest.subspan(message.size());
            }
            store.commit();
            state.PauseTiming();  // Closing and deleting the wallet is no part of a sync.
        }
        state.ResumeTiming();
    }
    state.SetItemsProcessed(state.iterations() * std::ssize(headers));
}

BENCHMARK(hash_headers)->Unit(benchmark::kMillisecond);
BENCHMARK(scrypt_header)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(validate_and_store_headers, mainnet, mainnet)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(validate_and_store_headers, window, window)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(validate_and_store_headers, asert, asert)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace petal
