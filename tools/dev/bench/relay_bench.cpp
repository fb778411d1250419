// What relaying a sorted block costs each side, with three times its transactions in the mempool.
#include <benchmark/benchmark.h>

#include "relay/sizing.hpp"
#include "relay_trial/trial.hpp"

namespace petal::relay {
namespace {

using namespace relay_trial;

enum class Way { graphene, graphene_fast, xthin };

struct Scenario {
    Block block;
    std::vector<Transaction> others;
    Mempool mempool;
    Terms terms;

    Scenario(std::size_t count, Way way)
        : block(made_up_block(count, 200, 1)),
          others(made_up_transactions(2 * count + 1, 2)),
          terms(terms_for(block, way != Way::xthin)) {
        std::mt19937_64 random(3);
        mempool = draw_receiver(block, 0, others, random).mempool;
        if (way == Way::graphene_fast) terms.filter = FilterKind::fast;
    }
};

/// From the request to the answer's bytes, sizing included.
void send(benchmark::State& state, Way way) {
    const Scenario scenario(state.range(), way);
    const Message request = Receiver(scenario.block.header.hash(), scenario.terms).request(scenario.mempool);
    while (state.KeepRunning())
        benchmark::DoNotOptimize(Sender(scenario.block, scenario.terms).answer(request).value());
}

/// Both sides, from the request to a copy of the block that matches its Merkle root.
void send_and_rebuild(benchmark::State& state, Way way) {
    const Scenario scenario(state.range(), way);
    std::uint64_t seed = 0;
    while (state.KeepRunning()) {
        benchmark::DoNotOptimize(
            relay_block(scenario.block, scenario.mempool, scenario.terms, ++seed).value());
    }
}

void size_first_round(benchmark::State& state) {
    const std::uint64_t n = state.range();
    while (state.KeepRunning()) {
        const FilterPlan filter = plan_first_filter(n, 3 * n, FilterKind::regular);
        benchmark::DoNotOptimize(plan_first_table(n, 3 * n, filter, filter.rate));
    }
}

/// Fills a table with a difference of so many keys, and peels it.
void fill_and_peel(benchmark::State& state) {
    std::vector<std::uint64_t> keys(state.range());
    std::ranges::generate(keys, std::mt19937_64(1));
    const IbltShape shape = IbltShape::for_differences(keys.size()).value();
    std::uint32_t salt = 0;
    while (state.KeepRunning()) {
        Iblt table = Iblt::create(shape, salt += 100).value();
        table.insert_all(keys);
        benchmark::DoNotOptimize(table.peel());
    }
}

void sizes(benchmark::internal::Benchmark* timed) {
    timed->Arg(2000)->Arg(100'000)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(send, graphene, Way::graphene)->Apply(sizes);
BENCHMARK_CAPTURE(send, graphene_fast, Way::graphene_fast)->Apply(sizes);
BENCHMARK_CAPTURE(send, xthin, Way::xthin)->Apply(sizes);
BENCHMARK_CAPTURE(send_and_rebuild, graphene, Way::graphene)->Apply(sizes);
BENCHMARK_CAPTURE(send_and_rebuild, graphene_fast, Way::graphene_fast)->Apply(sizes);
BENCHMARK_CAPTURE(send_and_rebuild, xthin, Way::xthin)->Apply(sizes);
BENCHMARK(size_first_round)->Apply(sizes);
BENCHMARK(fill_and_peel)->Apply(sizes);

}  // namespace
}  // namespace petal::relay
