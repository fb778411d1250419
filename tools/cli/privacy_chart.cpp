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
    return std::lerp(plot_left, plot_right, std::log(megabytes / 0.4) / std::log(1000 / 0.4));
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
    for (const std::uint32_t megabytes : {1U, 10U, 100U, 1000U}) {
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
    canvas.text((plot_left + plot_right) / 2, axis_row + 34, "Cost: MB a month from one peer", ink, centred);
    canvas.text(-(top + bottom) / 2, 22, "Cover: decoy scripts after a year", ink,
                R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

double row_of(const Privacy& setting, const PrivacyEstimate& estimate) {
    return setting.compact_only ? no_filter_row : y_of(estimate.decoy_scripts);
}

void draw_presets(Canvas& canvas) {
    const PrivacyEstimate* previous = nullptr;
    for (const PrivacyPreset& preset : privacy_presets()) {
        const PrivacyEstimate& modelled = preset.modelled;
        const double x = x_of(modelled.megabytes_a_month);
        const double y = row_of(preset.privacy, modelled);
        const std::string_view colour = preset.privacy.compact_only ? green : blue;
        const bool has_decoys = modelled.decoy_scripts > 0;
        if (has_decoys && previous != nullptr)
            canvas.line(x_of(previous->megabytes_a_month), y_of(previous->decoy_scripts), x, y, blue, 2);
        if (has_decoys) previous = &modelled;
        canvas.dot(x, y, colour);

        const double label_row = has_decoys ? y + 26 : preset.privacy.compact_only ? y - 30 : y - 16;
        canvas.text(x - 10, label_row, fmt::format("{}: {:.3g} MB", preset.name, modelled.megabytes_a_month),
                    colour, R"(font-weight="bold")");
        if (has_decoys)
            canvas.text(x - 10, label_row + 14, format_count(std::llround(modelled.decoy_scripts), "decoy"),
                        ink);
        if (preset.privacy.compact_only)
            canvas.text(x - 10, label_row + 14, "and the blocks that match", ink);
    }
}

void draw_wallet(Canvas& canvas, const PrivacyReport& report, std::string_view network) {
    const bool unfiltered = report.setting.compact_only;
    const std::optional<PrivacyEstimate> estimate =
        unfiltered ? privacy_presets().back().modelled : PrivacyEstimate::for_rate(report.rate);
    if (estimate) {
        canvas.ring(x_of(estimate->megabytes_a_month), row_of(report.setting, *estimate));
        canvas.ring(33, 444);
    }
    std::string caption =
        fmt::format("The setting of this {} wallet: {}", printable(network, 24), report.setting.preset());
    if (!unfiltered) caption += fmt::format(", at a rate of {:.2g}", report.rate);
    if (!estimate) caption += ", which is off the chart";
    if (report.lowest_rate_sent && (unfiltered || *report.lowest_rate_sent < 0.99 * report.rate))
        caption += fmt::format(". Lowest rate sent: {:.2g}", *report.lowest_rate_sent);
    canvas.text(estimate ? 50 : 24, 448, caption + ".", orange);
}

}  // namespace

std::string privacy_chart(const PrivacyReport& report, std::string_view network) {
    Canvas canvas;
    canvas.text(24, 30, "Cost against cover", ink, R"(font-size="17" font-weight="bold")");
    canvas.text(24, 49, "Modelled on Bitcoin mainnet's traffic of 2017 to 2019, not measured on this wallet.",
                faint);
    draw_axes(canvas);
    draw_presets(canvas);
    draw_wallet(canvas, report, network);
    canvas.text(24, 473,
                "Decoys hide a wallet that only receives. No rate hides the addresses that its spends link.",
                faint);
    return canvas.document();
}

}  // namespace petal::cli
