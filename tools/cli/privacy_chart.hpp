// Draws what each preset costs against the cover that it gives.
#pragma once

#include <string>
#include <string_view>

#include "petal/privacy.hpp"

namespace petal::cli {

/// Whether strangers get no Bloom filter, and so no decoys are needed: `auto` and `max`.
[[nodiscard]] bool needs_no_decoys(const Privacy& setting);
// How the chart and the table of presets both write a preset's name, and its MB a month.
[[nodiscard]] std::string preset_label(const PrivacyPreset& preset);
[[nodiscard]] std::string preset_cost(const PrivacyPreset& preset);

/// An SVG document on a background of its own, so that it reads the same on a light page and a dark one.
[[nodiscard]] std::string privacy_chart(const PrivacyReport& report, std::string_view network);

}  // namespace petal::cli
