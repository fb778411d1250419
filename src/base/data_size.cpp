#include "base/data_size.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "petal/options.hpp"

namespace petal {
namespace {

constexpr std::array<std::string_view, 5> size_units{"B", "kB", "MB", "GB", "TB"};
constexpr double largest_size = 1e18;

}  // namespace

std::string format_data_size(std::uint64_t bytes) {
    auto number = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < size_units.size(); ++unit) number /= 1000;
    const int decimals = unit == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    return fmt::format("{:.{}f} {}", number, decimals, size_units[unit]);
}

Result<std::uint64_t> parse_data_size(std::string_view text) {
    const std::string lower = to_lower(trim(text));
    const std::size_t unit_at = std::min(lower.find_first_not_of("0123456789."), lower.size());
    const std::optional<double> number = parse_number<double>(std::string_view(lower).substr(0, unit_at));
    const std::string_view unit = trim(std::string_view(lower).substr(unit_at));
    for (std::size_t power = 0; number && power < size_units.size(); ++power) {
        const std::string decimal = to_lower(size_units[power]);
        const std::string letter = decimal.substr(0, 1);
        const bool binary = power > 0 && unit == letter + "ib";
        if (unit != decimal && unit != letter && !binary) continue;
        const double bytes = std::round(*number * std::pow(binary ? 1024 : 1000, power));
        if (bytes >= 1 && bytes <= largest_size) return static_cast<std::uint64_t>(bytes);
    }
    return fail(ErrorCode::invalid_argument,
                fmt::format("'{}' is not a size: give a number above 0 and a unit, such as 200MB or 1.5GB",
                            printable(text)));
}

}  // namespace petal
