// Runs other programs from a test, with no shell in between.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/data.hpp"

namespace petal::test {

struct ProcessResult {
    /// 128 plus the signal's number if one ended it, as shells report.
    int exit_code = 0;
    std::string out;
    std::string err;
    /// Linux starts this from the parent's own peak, so it is an upper bound.
    long peak_rss_kb = 0;
};

/// A child with no input, whose output goes to files, so that it never blocks on a reader.
/// Anything that goes wrong throws, which fails the test.
class Process {
public:
    static constexpr std::chrono::seconds patience{300};

    /// `argv[0]` is looked up on PATH unless it holds a slash.
    explicit Process(const std::vector<std::string>& argv);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    /// Kills the child if it is still running.
    ~Process();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Does nothing once the child has ended.
    void signal(int number);
    [[nodiscard]] bool running();
    /// Throws if the child is still running after `limit`. May be called again.
    ProcessResult wait(std::chrono::milliseconds limit = patience);

    /// What it has written so far.
    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string err() const;
    /// Waits until either stream holds `text`. False if the child ends or `limit` passes first.
    [[nodiscard]] bool wait_for_output(std::string_view text, std::chrono::milliseconds limit = patience);

private:
    TempDirectory files_;
    pid_t pid_ = 0;
    std::optional<ProcessResult> result_;
};

/// Runs a program to its end.
ProcessResult run(const std::vector<std::string>& argv);

}  // namespace petal::test
