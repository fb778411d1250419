// Prints src/relay/iblt_capacities.cpp: how many keys each small IBLT shape gives up at each failure rate.
//
// Whether peeling sticks depends only on which cells the keys pick, so no key is hashed here. One more key
// never helps, so each trial has a capacity: the longest run of its keys, from the first, that peels. The
// table holds lower confidence bounds on the quantiles of that capacity.
#include <algorithm>
#include <numeric>
#include <vector>

#include <fmt/format.h>

#include "relay/binomial.hpp"
#include "relay/iblt_capacities.hpp"

namespace petal::relay {
namespace {

/// The chance that any figure in the whole table claims too much.
constexpr double table_risk = 0.01;

struct Family {
    std::uint32_t hash_functions;
    std::uint32_t least_part;
    std::uint32_t most_part;
};

/// Few keys need many hash functions, lest two pick the same cells; many keys pack best with four.
constexpr std::array<Family, 6> families{
    {{3, 1, 1}, {4, 2, 512}, {5, 2, 100}, {6, 2, 20}, {7, 2, 8}, {8, 2, 5}}};

/// SplitMix64. The standard's distributions differ between libraries, and the table must not.
class SeededRandom {
public:
    explicit SeededRandom(std::uint64_t seed) : state_(seed) {}

    std::uint32_t below(std::uint32_t limit) {
        std::uint64_t value = state_ += 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30U) * 0xbf58476d1ce4e5b9;
        value = (value ^ value >> 27U) * 0x94d049bb133111eb;
        return static_cast<std::uint32_t>((value >> 32U) * limit >> 32U);
    }

private:
    std::uint64_t state_;
};

class Hypergraph {
public:
    Hypergraph(std::uint32_t cells, std::uint32_t functions)
        : functions_(functions),
          // Fewer keys than could ever peel can only understate the capacity, and spare time.
          keys_(std::min(cells, cells * 4 / 5 + 2)),
          rng_(std::uint64_t{cells} << 32U | functions),
          picks_(std::size_t{keys_} * functions),
          cells_(cells),
          work_(cells + 1) {}

    [[nodiscard]] std::uint32_t keys() const { return keys_; }

    /// Draws new keys. Whenever peeling sticks, the last key still there is dropped; the keys before the last
    /// one dropped are the longest run that peels.
    std::uint32_t draw_capacity() {
        draw();
        std::uint32_t capacity = keys_;
        for (std::uint32_t key = keys_; key-- > 0;) {
            peel();
            if (present_[key] == 0) continue;
            remove(key);
            capacity = key;
        }
        return capacity;
    }

private:
    /// A cell holds its count of keys in the low half, and the sum of their numbers in the high half.
    static std::uint64_t entry(std::uint32_t key) { return std::uint64_t{key} << 32U | 1U; }

    void draw() {
        const auto part = static_cast<std::uint32_t>(cells_.size() / functions_);
        std::ranges::fill(cells_, 0);
        present_.assign(keys_, 1);
        for (std::uint32_t key = 0; key < keys_; ++key) {
            for (std::uint32_t function = 0; function < functions_; ++function) {
                const std::uint32_t cell = function * part + rng_.below(part);
                picks_[key * functions_ + function] = cell;
                cells_[cell] += entry(key);
            }
        }
        next_ = end_ = 0;
        for (std::uint32_t cell = 0; cell < cells_.size(); ++cell) queue_if_single(cell);
    }

    [[nodiscard]] bool is_single(std::uint32_t cell) const {
        return static_cast<std::uint32_t>(cells_[cell]) == 1;
    }

    void queue_if_single(std::uint32_t cell) {
        work_[end_] = cell;
        end_ += is_single(cell) ? 1 : 0;
    }

    void remove(std::uint32_t key) {
        present_[key] = 0;
        for (std::uint32_t function = 0; function < functions_; ++function) {
            const std::uint32_t cell = picks_[key * functions_ + function];
            cells_[cell] -= entry(key);
            queue_if_single(cell);
        }
    }

    void peel() {
        while (next_ < end_) {
            const std::uint32_t cell = work_[next_++];
            if (is_single(cell)) remove(static_cast<std::uint32_t>(cells_[cell] >> 32U));
        }
    }

    std::uint32_t functions_;
    std::uint32_t keys_;
    SeededRandom rng_;
    std::vector<std::uint32_t> picks_;
    std::vector<std::uint64_t> cells_;
    std::vector<std::uint16_t> present_;
    std::vector<std::uint32_t> work_;
    std::size_t next_ = 0;
    std::size_t end_ = 0;
};

/// Shapes about 5% apart, by their size on the wire: 13 bytes a cell and 5 a seed.
std::vector<IbltCapacity> shapes() {
    std::vector<IbltCapacity> rows;
    for (const Family& family : families) {
        for (std::uint32_t part = family.most_part; part >= family.least_part; part -= 1 + part / 24) {
            rows.push_back({part * family.hash_functions, family.hash_functions});
        }
    }
    std::ranges::stable_sort(rows, {},
                             [](const IbltCapacity& row) { return 13 * row.cells + 5 * row.hash_functions; });
    return rows;
}

/// A count of keys is claimed for a rate if, were the true rate higher, so few failures would be seen with at
/// most the chance `risk`.
void measure(IbltCapacity& row, double risk) {
    const std::uint32_t trials = std::max(1U << 18U, (1U << 25U) / (row.cells + 16));
    Hypergraph graph(row.cells, row.hash_functions);
    // At index i, the trials that fail with i + 1 keys.
    std::vector<std::uint32_t> failures(graph.keys() + 1);
    for (std::uint32_t trial = 0; trial < trials; ++trial) ++failures[graph.draw_capacity()];
    std::partial_sum(failures.begin(), failures.end(), failures.begin());

    for (std::size_t level = 0; level < capacity_levels; ++level) {
        const std::uint64_t too_many = Binomial(trials, level_rate(level)).bound(1 - risk);
        row.keys[level] =
            static_cast<std::uint32_t>(std::ranges::lower_bound(failures, too_many) - failures.begin());
    }
}

void print_table() {
    fmt::print(R"(// Generated by tools/dev/iblt_table. To make it again:
//   cmake --preset release && cmake --build --preset release --target iblt_table
//   build/release/bin/iblt_table > src/relay/iblt_capacities.cpp
#include "relay/iblt_capacities.hpp"

namespace petal::relay {{

std::span<const IbltCapacity> iblt_capacities() {{
    static constexpr auto rows = std::to_array<IbltCapacity>({{
)");
    std::vector<IbltCapacity> rows = shapes();
    std::array<std::uint32_t, capacity_levels> best{};
    for (IbltCapacity& row : rows) {
        measure(row, table_risk / static_cast<double>(rows.size() * capacity_levels));
        if (std::ranges::equal(row.keys, best, std::less_equal{})) continue;  // Smaller shapes do as well.
        for (std::size_t level = 0; level < capacity_levels; ++level)
            best[level] = std::max(best[level], row.keys[level]);
        fmt::print("        {{{}, {}, {{{}}}}},\n", row.cells, row.hash_functions, fmt::join(row.keys, ", "));
    }
    fmt::print(R"(    }});
    return rows;
}}

}}  // namespace petal::relay
)");
}

}  // namespace
}  // namespace petal::relay

int main() {
    petal::relay::print_table();
}
