#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "petal/bytes.hpp"
#include "petal/privacy.hpp"
#include "privacy/base_filter.hpp"

namespace petal {
namespace {

struct Preset {
    std::string_view name;
    Privacy privacy;
};

/// In order of rate.
constexpr std::array<Preset, 4> presets{{
    {"own-node", {0, 0}},
    {"frugal", {2e-5, 1000}},
    {"balanced", {}},
    {"wide", {5e-4, 4000}},
}};

}  // namespace

Result<Privacy> Privacy::parse(std::string_view preset_or_rate) {
    std::string_view text = trim(preset_or_rate);
    for (const Preset& preset : presets) {
        if (text == preset.name) return preset.privacy;
    }
    if (text == "max") return Privacy{0, 0, true};
    const bool percent = text.ends_with('%');
    if (percent) text.remove_suffix(1);
    const double rate = parse_number<double>(text).value_or(NAN) / (percent ? 100 : 1);
    if (!(rate > 0 && rate <= privacy::max_rate)) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format(
                "'{}' is not a privacy setting: give own-node, frugal, balanced, wide, max, or a rate "
                "above 0 and at most {}",
                printable(preset_or_rate), privacy::max_rate));
    }
    const auto nearest_above = std::find_if(presets.begin(), presets.end() - 1, [&](const Preset& preset) {
        return preset.privacy.rate >= rate;
    });
    return Privacy{rate, nearest_above->privacy.coin_cap};
}

}  // namespace petal
