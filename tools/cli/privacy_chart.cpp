#include "privacy_chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::string_view ink = "#1f2328";
constexpr std::string_view faint = "#59636e";
constexpr std::string_view grid = "#d8dee4";
constexpr std::string_view blue = "#0b62c4";
constexpr std::string_view green = "#17753a";
constexpr std::string_view orange = "#b84a00";

constexpr double plot_left = 96;
constexpr double plot_right = 680;
/// The scale of decoys lies between two rows that are off it: no filter above, and no decoy below.
constexpr double no_filter_row = 100;
constexpr double top = 140;
constexpr double bottom = 330;
constexpr double no_decoy_row = 365;
constexpr double axis_row = 385;

double x_of(double megabytes) {
    return std::lerp(plot_left, plot_right, std::log(megabytes / 2.5) / std::log(3000 / 2.5));
}

double y_of(double decoys) {
    return decoys < 100 ? no_decoy_row : std::lerp(bottom, top, std::log10(decoys / 100) / 3);
}

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char c : printable(text)) {
        safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
    }
    return safe;
}

class Canvas {
public:
    void text(double x, double y, std::string_view words, std::string_view colour,
              std::string_view attributes = {}) {
        body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" fill=\"{}\" {}>{}</text>\n", x, y, colour,
                             attributes, escaped(words));
    }
    void line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1) {
        body_ += fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\" stroke-width=\"{}\"/>\n",
                             x1, y1, x2, y2, colour, width);
    }
    void dot(double x, double y, std::string_view colour) {
        body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"5\" fill=\"{}\"/>\n", x, y, colour);
    }
    void ring(double x, double y) {
        body_ += fmt::format(
            "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"9\" fill=\"none\" stroke=\"{}\" "
            "stroke-width=\"2.5\"/>\n",
            x, y, orange);
    }

    [[nodiscard]] std::string document() const {
        return fmt::format(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"720\" height=\"490\" viewBox=\"0 0 720 490\" "
            "role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\">\n"
            "<title>The data that each privacy preset costs, against the decoys that it gives</title>\n"
            "<rect x=\"0.5\" y=\"0.5\" width=\"719\" height=\"489\" rx=\"8\" fill=\"#fff\" stroke=\"{}\"/>\n"
            "{}</svg>\n",
            grid, body_);
    }

private:
    std::string body_;
};

constexpr std::string_view centred = R"(text-anchor="middle")";
constexpr std::string_view flush_right = R"(text-anchor="end")";

void draw_axes(Canvas& canvas) {
    for (const std::uint32_t megabytes : {3U, 10U, 30U, 100U, 300U, 1000U}) {
        canvas.line(x_of(megabytes), no_filter_row, x_of(megabytes), axis_row, grid);
        canvas.text(x_of(megabytes), axis_row + 16, format_count(megabytes), faint, centred);
    }
    const auto row = [&](double y, std::string_view label) {
        canvas.line(plot_left, y, plot_right, y, grid);
        canvas.text(plot_left - 8, y + 4, label, faint, flush_right);
    };
    for (const std::uint32_t decoys : {100U, 1000U, 10'000U, 100'000U})
        row(y_of(decoys), format_count(decoys));
    row(no_filter_row, "no filter");
    row(no_decoy_row, "under 100");
    canvas.line(plot_left, axis_row, plot_right, axis_row, faint);
    canvas.text((plot_left + plot_right) / 2, axis_row + 34, "Cost: MB a month, with both witnesses", ink,
                centred);
    canvas.text(-(top + bottom) / 2, 22, "Cover: decoy scripts after a year", ink,
                R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

double row_of(const Privacy& setting, const PrivacyEstimate& estimate) {
    return needs_no_decoys(setting) ? no_filter_row : y_of(estimate.decoy_scripts);
}

/// `max` and `auto` lie close together, so their labels face away from each other.
void label_unfiltered(Canvas& canvas, const PrivacyPreset& preset, double x, std::string_view label) {
    const bool automatic = preset.privacy.automatic();
    const std::string_view side = automatic ? "" : flush_right;
    const double edge = automatic ? x - 2 : x + 2;
    canvas.text(edge, no_filter_row - 30, label, green, fmt::format(R"(font-weight="bold" {})", side));
    canvas.text(edge, no_filter_row - 16, automatic ? "no filter to strangers" : "no filter to any peer", ink,
                side);
}

void draw_presets(Canvas& canvas) {
    const PrivacyEstimate* previous = nullptr;
    for (const PrivacyPreset& preset : privacy_presets()) {
        const PrivacyEstimate& modelled = preset.modelled;
        const double x = x_of(modelled.megabytes_a_month);
        const double y = row_of(preset.privacy, modelled);
        const std::string label = fmt::format("{}: {} MB", preset_label(preset), preset_cost(preset));
        if (needs_no_decoys(preset.privacy)) {
            canvas.dot(x, y, green);
            label_unfiltered(canvas, preset, x, label);
            continue;
        }
        const bool has_decoys = modelled.decoy_scripts > 0;
        if (has_decoys && previous != nullptr)
            canvas.line(x_of(previous->megabytes_a_month), y_of(previous->decoy_scripts), x, y, blue, 2);
        if (has_decoys) previous = &modelled;
        canvas.dot(x, y, blue);

        const double label_row = has_decoys ? y + 26 : y - 16;
        canvas.text(x - 10, label_row, label, blue, R"(font-weight="bold")");
        if (has_decoys)
            canvas.text(x - 10, label_row + 14, format_count(std::llround(modelled.decoy_scripts), "decoy"),
                        ink);
    }
}

void draw_wallet(Canvas& canvas, const PrivacyReport& report, std::string_view network) {
    const bool unfiltered = needs_no_decoys(report.setting);
    const std::optional<PrivacyEstimate> estimate =
        unfiltered
            ? std::ranges::find(privacy_presets(), report.setting.preset(), &PrivacyPreset::name)->modelled
            : PrivacyEstimate::for_rate(report.rate);
    if (estimate) {
        canvas.ring(x_of(estimate->megabytes_a_month), row_of(report.setting, *estimate));
        canvas.ring(33, 444);
    }
    std::string caption =
        fmt::format("The setting of this {} wallet: {}", printable(network, 24), report.setting.preset());
    if (!unfiltered) caption += fmt::format(", at a rate of {:.2g}", report.rate);
    if (report.setting.automatic()) caption += ", shown as among strangers";
    if (!estimate) caption += ", which is off the chart";
    if (report.lowest_rate_sent && (unfiltered || *report.lowest_rate_sent < 0.99 * report.rate))
        caption += fmt::format(". Lowest rate sent: {:.2g}", *report.lowest_rate_sent);
    canvas.text(estimate ? 50 : 24, 448, caption + ".", orange);
}

}  // namespace

bool needs_no_decoys(const Privacy& setting) {
    return setting.automatic() || setting.compact_only;
}

std::string preset_label(const PrivacyPreset& preset) {
    return fmt::format("{}{}", preset.name, preset.privacy == Privacy{} ? " (default)" : "");
}

std::string preset_cost(const PrivacyPreset& preset) {
    const double megabytes = preset.modelled.megabytes_a_month;
    return megabytes < 10 ? fmt::format("{:.1f}", megabytes) : format_count(std::llround(megabytes));
}

std::string privacy_chart(const PrivacyReport& report, std::string_view network) {
    Canvas canvas;
    canvas.text(24, 30, "Cost against cover", ink, R"(font-size="17" font-weight="bold")");
    canvas.text(24, 49, "Modelled on Bitcoin mainnet's blocks of 2024, not measured on this wallet.", faint);
    draw_axes(canvas);
    draw_presets(canvas);
    draw_wallet(canvas, report, network);
    canvas.text(24, 473,
                "Decoys hide a wallet that only receives. No rate hides the addresses that its spends link.",
                faint);
    return canvas.document();
}

}  // namespace petal::cli
