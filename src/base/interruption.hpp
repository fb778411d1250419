// Lets one thread cut another's long work short. The work lies under SQLite's callbacks, where no argument
// could carry a flag, so the flag belongs to the thread. On a thread that has none, nothing is interrupted.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "base/time.hpp"

namespace petal {

struct Interrupted : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "the work was interrupted"; }
};

/// While it lives, the thread that made it heeds the flag.
class Interruption {
public:
    explicit Interruption(const std::atomic<bool>& flag)
        : flag_(flag), outer_(std::exchange(current_, this)) {}
    Interruption(const Interruption&) = delete;
    Interruption& operator=(const Interruption&) = delete;
    ~Interruption() { current_ = outer_; }

    [[nodiscard]] static bool possible() { return current_ != nullptr; }
    [[nodiscard]] static bool requested() { return possible() && current_->flag_; }
    static void throw_if_requested() {
        if (requested()) throw Interrupted();
    }

    /// For a wait for a lock. An interrupted thread waits a little longer in all, so that its last commit is
    /// made.
    [[nodiscard]] static bool out_of_patience() {
        if (!requested()) return false;
        const Instant now = std::chrono::steady_clock::now();
        current_->gives_up_at_ = std::min(current_->gives_up_at_, now + std::chrono::milliseconds(300));
        return now >= current_->gives_up_at_;
    }

private:
    static inline thread_local Interruption* current_ = nullptr;
    const std::atomic<bool>& flag_;
    Interruption* outer_;
    mutable Instant gives_up_at_ = never;
};

}  // namespace petal
