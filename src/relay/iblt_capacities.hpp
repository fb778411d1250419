// How many keys an IBLT of each small shape gives up, as tools/dev/iblt_table finds by simulation.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace petal::relay {

inline constexpr std::size_t capacity_levels = 13;

/// The failure rate of a level: 1/2, 1/4 and so on to 1/8,192.
[[nodiscard]] constexpr double level_rate(std::size_t level) {
    return 1.0 / static_cast<double>(std::uint64_t{2} << level);
}

struct IbltCapacity {
    std::uint32_t cells = 0;
    std::uint32_t hash_functions = 0;
    /// With up to `keys[level]` keys, peeling sticks at most `level_rate(level)` of the time.
    std::array<std::uint32_t, capacity_levels> keys{};
};

/// By size on the wire, smallest first. The last has four hash functions.
[[nodiscard]] std::span<const IbltCapacity> iblt_capacities();

}  // namespace petal::relay
