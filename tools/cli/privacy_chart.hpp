// Draws what each preset costs against the cover that it gives.
#pragma once

#include <string>
#include <string_view>

#include "petal/privacy.hpp"

namespace petal::cli {

/// An SVG document on a background of its own, so that it reads the same on a light page and a dark one.
[[nodiscard]] std::string privacy_chart(const PrivacyReport& report, std::string_view network);

}  // namespace petal::cli
