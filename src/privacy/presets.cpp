#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "petal/network.hpp"
#include "petal/privacy.hpp"
#include "privacy/base_filter.hpp"

namespace petal {
namespace {

/// The estimates are what `privacy_audit` prints, and a test holds them to it.
constexpr std::array<PrivacyPreset, 6> presets{{
    {"own-node", {0, 0}, {4.1, 0, 0}},
    {"frugal", {2e-5, 1000}, {41, 2700, 240}},
    {"balanced", {1e-4, 2000}, {256, 11'400, 650}},
    {"wide", {5e-4, 4000}, {1010, 37'800, 1330}},
    {"auto", {}, {177, 0, 0}},
    {"max", {0, 0, true}, {140, 0, 0}},
}};
constexpr const PrivacyPreset& own_node = presets[0];
constexpr const PrivacyPreset& frugal = presets[1];
constexpr const PrivacyPreset& wide = presets[3];

/// The upper end of the span between two presets in which a value lies; the last span if it is beyond `wide`.
template <typename Measure>
const PrivacyPreset* preset_above(double value, Measure measure) {
    return std::find_if(&own_node + 1, &wide, [&](const PrivacyPreset& p) { return measure(p) >= value; });
}

const PrivacyPreset* preset_above(double rate) {
    return preset_above(rate, [](const PrivacyPreset& preset) { return preset.privacy.rate; });
}

/// Along a power law, or along a straight line if it starts from zero.
double interpolate(double x, double x0, double x1, double y0, double y1) {
    if (x0 == 0 || y0 == 0) return std::lerp(y0, y1, (x - x0) / (x1 - x0));
    return y1 * std::pow(y0 / y1, std::log(x / x1) / std::log(x0 / x1));
}

/// Carried coins raise the rate on the wire, so a cap that jumped would make the cost jump too.
Privacy with_rate(double rate) {
    const double bounded = std::clamp(rate, frugal.privacy.rate, wide.privacy.rate);
    const PrivacyPreset* const high = preset_above(bounded);
    const Privacy& low = (high - 1)->privacy;
    const double cap =
        interpolate(bounded, low.rate, high->privacy.rate, low.coin_cap, high->privacy.coin_cap);
    return {rate, static_cast<std::uint32_t>(std::lround(cap))};
}

}  // namespace

std::string_view to_string(ScanMode mode) {
    return mode == ScanMode::bloom ? "bloom" : mode == ScanMode::compact ? "compact" : "blocks";
}

std::span<const PrivacyPreset> privacy_presets() {
    return presets;
}

Result<Privacy> Privacy::parse(std::string_view setting) {
    const std::string lower = to_lower(trim(setting));
    for (const PrivacyPreset& preset : presets) {
        if (lower == preset.name) return preset.privacy;
    }
    const auto number_before = [&](std::string_view unit) -> std::optional<double> {
        if (!lower.ends_with(unit)) return std::nullopt;
        return parse_number<double>(trim(std::string_view(lower).substr(0, lower.size() - unit.size())));
    };
    if (const std::optional<double> megabytes = number_before("mb")) return for_budget(*megabytes);
    const double rate = number_before("").value_or(number_before("%").value_or(NAN) / 100);
    if (rate > 0 && rate <= privacy::max_rate) return with_rate(rate);
    return fail(
        ErrorCode::invalid_argument,
        fmt::format("'{}' is not a privacy setting: give auto, own-node, frugal, balanced, wide, max, a rate "
                    "above 0 and at most {}, or a monthly budget such as 50MB",
                    printable(setting), privacy::max_rate));
}

Result<Privacy> Privacy::parse_for(std::string_view setting, const Network& network) {
    if (!network.protocol.bitcoin_traffic && to_lower(trim(setting)).ends_with("mb")) {
        return fail(ErrorCode::unsupported, fmt::format("a budget is worked out from Bitcoin's traffic, so "
                                                        "it means nothing on {}; give a preset or a rate",
                                                        printable(network.name)));
    }
    return parse(setting);
}

Result<Privacy> Privacy::for_budget(double megabytes_a_month) {
    const auto cost = [](const PrivacyPreset& preset) { return preset.modelled.megabytes_a_month; };
    if (!std::isfinite(megabytes_a_month) || megabytes_a_month <= cost(own_node)) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("give a budget above {} MB a month, which is what syncing costs with no decoy",
                        cost(own_node)));
    }
    const PrivacyPreset* const high = preset_above(megabytes_a_month, cost);
    const PrivacyPreset* const low = high - 1;
    return with_rate(interpolate(std::min(megabytes_a_month, cost(wide)), cost(*low), cost(*high),
                                 low->privacy.rate, high->privacy.rate));
}

Result<void> Privacy::validate() const {
    if (!(filter_rate() >= 0 && filter_rate() <= privacy::max_rate)) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("the false-positive rate must be from 0 to {}", privacy::max_rate));
    }
    if (compact_only && rate != 0) {
        return fail(ErrorCode::invalid_argument, "a wallet that sends no filter has no false-positive rate");
    }
    return {};
}

Result<void> Privacy::validate_for(const Network&) const {
    return validate();
}

std::string_view Privacy::preset() const {
    if (automatic()) return "auto";
    for (const PrivacyPreset& preset : presets) {
        if (preset.privacy == *this || (compact_only && preset.privacy.compact_only)) return preset.name;
    }
    return "custom";
}

std::optional<PrivacyEstimate> PrivacyEstimate::for_rate(double rate) {
    // A filter is padded until it has just passed its rate.
    if (!(rate >= 0 && rate <= 1.01 * wide.privacy.rate)) return std::nullopt;
    const PrivacyPreset* const high = preset_above(rate);
    const PrivacyPreset* const low = high - 1;
    const auto figure = [&](double PrivacyEstimate::*field) {
        return interpolate(rate, low->privacy.rate, high->privacy.rate, low->modelled.*field,
                           high->modelled.*field);
    };
    return PrivacyEstimate{figure(&PrivacyEstimate::megabytes_a_month),
                           figure(&PrivacyEstimate::decoy_scripts), figure(&PrivacyEstimate::decoy_coins)};
}

}  // namespace petal
