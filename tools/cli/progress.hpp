// A sync's progress on standard error: a bar on a terminal, and elsewhere a plain line now and then.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>

#include "petal/events.hpp"

namespace petal::cli {

class ProgressDisplay {
public:
    ProgressDisplay();
    ProgressDisplay(const ProgressDisplay&) = delete;
    ProgressDisplay& operator=(const ProgressDisplay&) = delete;
    ~ProgressDisplay() { erase(); }

    void update(const Progress& progress);
    /// Shows nothing more until there is something to scan or to wait for.
    void finish();
    /// Draws, if it is time to.
    void tick();
    /// Makes room for other output. The next `tick` brings the bar back.
    void erase();

private:
    using Clock = std::chrono::steady_clock;

    struct Sample {
        Clock::time_point time;
        Height reached = 0;
    };

    /// The heights, the rate and the time left.
    [[nodiscard]] std::string figures(const Progress& progress, Clock::time_point now);

    bool terminal_;
    bool drawn_ = false;
    bool finished_ = false;
    Clock::time_point next_draw_;
    std::optional<Progress> latest_;
    /// Recent ones only: early blocks are nearly empty, so a mean over the whole run would promise too much.
    std::deque<Sample> samples_;
};

}  // namespace petal::cli
