// Times petal::filter against the plain reference. docs/filter.md has the command and the results.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>

#include <benchmark/benchmark.h>

#include "petal/compact_filter.hpp"
#include "unit/filter/reference.hpp"

namespace petal {
namespace {

using Reference = reference::Filter;

struct Shape {
    const char* name;
    BloomSize size;
    std::size_t elements;
};

constexpr std::array<Shape, 3> shapes{{
    {"small", {2'396, 13}, 1'000},   // Sized for a rate of 0.0001, so half of its bits are set.
    {"full", {36'000, 13}, 15'000},  // The same, at the protocol's limit.
    {"wallet", {36'000, 6}, 10'000},
}};

/// More than a branch predictor can learn by heart.
constexpr std::size_t absent_count = 32'768;

/// Random elements of one size.
class Elements {
public:
    Elements(std::size_t count, std::size_t size, std::uint32_t seed) : bytes_(count * size) {
        std::mt19937 random(seed);
        for (std::uint8_t& byte : bytes_) byte = static_cast<std::uint8_t>(random());
        for (std::size_t i = 0; i < count; ++i) views_.push_back(ByteView(bytes_).subspan(i * size, size));
    }

    [[nodiscard]] std::span<const ByteView> views() const { return views_; }

private:
    Bytes bytes_;
    std::vector<ByteView> views_;
};

template <typename Filter>
Filter empty_filter(BloomSize size) {
    constexpr std::uint32_t tweak = 0x5eed;
    if constexpr (std::is_same_v<Filter, BloomFilter>) {
        return *BloomFilter::create(size, tweak, BloomUpdate::all);
    } else {
        return Filter(size, tweak);
    }
}

/// A filled filter, of the shape and the element size that the benchmark's arguments name.
template <typename Filter>
struct Workload {
    explicit Workload(benchmark::State& state)
        : shape(shapes.at(state.range(0))),
          present(shape.elements, state.range(1), 1),
          absent(absent_count, state.range(1), 2),
          filter(empty_filter<Filter>(shape.size)) {
        for (const ByteView element : present.views()) filter.insert(element);
        state.SetLabel(shape.name);
    }

    Shape shape;
    Elements present;
    Elements absent;
    Filter filter;
};

/// Repeats `pass`, which handles `count` elements, and reports the CPU time for each.
template <typename Pass>
void time_each(benchmark::State& state, std::size_t count, const Pass& pass) {
    while (state.KeepRunningBatch(static_cast<benchmark::IterationCount>(count))) {
        pass();
        benchmark::ClobberMemory();
    }
}

template <typename Filter>
void insert(benchmark::State& state) {
    Workload<Filter> work(state);
    time_each(state, work.shape.elements, [&] {
        for (const ByteView element : work.present.views()) work.filter.insert(element);
    });
}

template <typename Filter>
void time_lookups(benchmark::State& state, const Filter& filter, std::span<const ByteView> elements) {
    time_each(state, elements.size(), [&] {
        for (const ByteView element : elements) benchmark::DoNotOptimize(filter.contains(element));
    });
}

template <typename Filter>
void present(benchmark::State& state) {
    const Workload<Filter> work(state);
    time_lookups(state, work.filter, work.present.views());
}

template <typename Filter>
void absent(benchmark::State& state) {
    const Workload<Filter> work(state);
    time_lookups(state, work.filter, work.absent.views());
}

void batch_insert(benchmark::State& state) {
    Workload<BloomFilter> work(state);
    time_each(state, work.shape.elements, [&] { work.filter.insert_all(work.present.views()); });
}

void time_batches(benchmark::State& state, const BloomFilter& filter, std::span<const ByteView> elements) {
    time_each(state, elements.size(), [&] { benchmark::DoNotOptimize(filter.contains_each(elements)); });
}

void batch_present(benchmark::State& state) {
    const Workload<BloomFilter> work(state);
    time_batches(state, work.filter, work.present.views());
}

void batch_absent(benchmark::State& state) {
    const Workload<BloomFilter> work(state);
    time_batches(state, work.filter, work.absent.views());
}

std::optional<Block> mainnet_block(benchmark::State& state) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment.
    if (const char* const data = std::getenv("PETAL_TEST_DATA")) {
        std::ifstream file(std::filesystem::path(data) / "blocks/mainnet-413567.bin", std::ios::binary);
        if (Result<Block> block = Block::decode(Bytes(std::istreambuf_iterator<char>(file), {}))) {
            return std::move(*block);
        }
    }
    state.SkipWithError("set PETAL_TEST_DATA to a folder that holds blocks/mainnet-413567.bin");
    return std::nullopt;
}

/// Matches a block and builds its proof. Each round starts from a copy, since matching adds to the filter.
template <typename Filter>
void match_block(benchmark::State& state) {
    const Workload<Filter> work(state);
    const std::optional<Block> block = mainnet_block(state);
    if (!block) return;
    time_each(state, 1, [&] {
        Filter filter = work.filter;
        benchmark::DoNotOptimize(filter_block(*block, filter));
    });
}

/// Decodes and verifies a proof with as many matches as the argument says.
void verify_proof(benchmark::State& state) {
    const std::optional<Block> block = mainnet_block(state);
    if (!block) return;
    std::vector<std::uint32_t> positions;
    for (std::uint32_t i = 0; i < state.range(0); ++i) positions.push_back(i * 100);
    const Bytes payload = MerkleBlock::build(block->header, block->txids(), positions).encode();
    time_each(state, 1, [&] { benchmark::DoNotOptimize(MerkleBlock::decode(payload)->verify()); });
}

void rate(benchmark::State& state) {
    const Workload<BloomFilter> work(state);
    time_each(state, 1, [&] { benchmark::DoNotOptimize(work.filter.rate()); });
}

/// Decodes a compact filter and looks in it for P2WPKH-sized scripts. The filters take turns, as in a
/// restore.
void compact_match(benchmark::State& state) {
    const Elements elements(state.range(0), 22, 1);
    std::vector<Bytes> scripts;
    for (const ByteView element : elements.views()) scripts.push_back(to_bytes(element));
    std::vector<Bytes> filters;
    for (std::uint8_t i = 0; i < 64; ++i) filters.push_back(CompactFilter::of({{i}}, scripts).encoded());

    const Elements strangers(state.range(1), 22, 2);
    ScriptSet wallet;
    for (const ByteView script : strangers.views()) wallet.add(script);
    time_each(state, filters.size(), [&] {
        std::uint8_t block = 0;
        for (const Bytes& filter : filters) {
            benchmark::DoNotOptimize(CompactFilter::decode({{block++}}, filter)->matches_any(wallet));
        }
    });
}

void each_size(benchmark::internal::Benchmark* benchmark) {
    benchmark->ArgNames({"shape", "bytes"})->ArgsProduct({{0, 1, 2}, {20, 32, 36}});
}

void each_shape(benchmark::internal::Benchmark* benchmark) {
    benchmark->ArgNames({"shape", "bytes"})->ArgsProduct({{0, 1, 2}, {20}});
}

BENCHMARK(insert<Reference>)->Apply(each_size);
BENCHMARK(insert<BloomFilter>)->Apply(each_size);
BENCHMARK(batch_insert)->Apply(each_size);
BENCHMARK(present<Reference>)->Apply(each_size);
BENCHMARK(present<BloomFilter>)->Apply(each_size);
BENCHMARK(batch_present)->Apply(each_size);
BENCHMARK(absent<Reference>)->Apply(each_size);
BENCHMARK(absent<BloomFilter>)->Apply(each_size);
BENCHMARK(batch_absent)->Apply(each_size);
BENCHMARK(match_block<Reference>)->Apply(each_shape);
BENCHMARK(match_block<BloomFilter>)->Apply(each_shape);
BENCHMARK(verify_proof)->ArgName("matches")->Arg(0)->Arg(1)->Arg(10);
BENCHMARK(rate)->Apply(each_shape);
BENCHMARK(compact_match)->ArgNames({"elements", "scripts"})->ArgsProduct({{10, 9'000}, {2'000, 12'000}});

}  // namespace
}  // namespace petal
