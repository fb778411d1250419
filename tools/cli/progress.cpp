#include "progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <fmt/core.h>

#include "command.hpp"
#include "os/terminal.hpp"
#include "remedy_flags.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto bar_interval = 100ms;
constexpr auto line_interval = 5s;
constexpr auto rate_window = 20s;
constexpr std::size_t bar_cells = 16;
constexpr std::size_t default_columns = 80;

double fraction_done(const Progress& progress) {
    if (progress.last <= progress.first) return progress.reached >= progress.last ? 1 : 0;
    const double first = progress.first;
    return std::clamp((progress.reached - first) / (progress.last - first), 0.0, 1.0);
}

std::string format_duration(long long seconds) {
    if (seconds >= 3600) return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
    if (seconds >= 60) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
    return fmt::format("{}s", seconds);
}

}  // namespace

ProgressDisplay::ProgressDisplay()
    : terminal_(os::is_terminal(os::Stream::error) && environment("TERM") != "dumb"),
      next_draw_(Clock::now() + (terminal_ ? bar_interval : line_interval)) {}

void ProgressDisplay::update(const Progress& progress) {
    const bool new_pass = !latest_ || progress.pass != latest_->pass || progress.reached < latest_->reached;
    if (new_pass || finished_) samples_ = {{Clock::now(), progress.reached}};
    if (progress.reached < progress.last || progress.peers == 0) finished_ = false;
    latest_ = progress;
}

void ProgressDisplay::finish() {
    erase();
    finished_ = true;
}

std::string ProgressDisplay::figures(const Progress& progress, Clock::time_point now) {
    samples_.push_back({now, progress.reached});
    while (samples_.size() > 2 && now - samples_.front().time > rate_window) samples_.pop_front();
    const double blocks = progress.reached - samples_.front().reached;
    const double seconds = std::chrono::duration<double>(now - samples_.front().time).count();

    std::string text = fmt::format("{:3}% {}/{}", static_cast<int>(100 * fraction_done(progress)),
                                   std::max(progress.reached, 0), progress.last);
    if (progress.pass > 1) text += fmt::format(", pass {}", progress.pass);
    if (blocks > 0 && seconds > 0) {
        const double remaining = std::max(progress.last - progress.reached, 0);
        text += fmt::format(", {} blocks/s, {} left", format_count(std::llround(blocks / seconds)),
                            format_duration(std::llround(remaining * seconds / blocks)));
    } else if (!progress.waiting_for.empty()) {
        text += ", waiting for " + with_flags(progress.waiting_for);
    }
    return text + ", " + format_count(progress.peers, "peer");
}

void ProgressDisplay::tick() {
    const Clock::time_point now = Clock::now();
    if (!latest_ || finished_ || now < next_draw_) return;
    next_draw_ = now + (terminal_ ? bar_interval : line_interval);

    const Progress& progress = *latest_;
    std::string line;
    if (progress.peers == 0) {
        line = "Waiting for " + (progress.waiting_for.empty() ? "a peer" : with_flags(progress.waiting_for));
    } else if (terminal_) {
        const auto filled = static_cast<std::size_t>(fraction_done(progress) * bar_cells);
        line = fmt::format("[{:.<{}}] {}", std::string(filled, '#'), bar_cells, figures(progress, now));
    } else {
        line = "Scanning: " + figures(progress, now);
    }
    if (!terminal_) return report(line);
    const std::size_t columns = os::terminal_columns(os::Stream::error).value_or(default_columns);
    // A line that wrapped could not be overwritten.
    std::fprintf(stderr, "\r%s\033[K", line.substr(0, columns - 1).c_str());
    drawn_ = true;
}

void ProgressDisplay::erase() {
    if (drawn_) std::fputs("\r\033[K", stderr);
    drawn_ = false;
}

}  // namespace petal::cli
