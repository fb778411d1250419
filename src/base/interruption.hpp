// Lets one thread cut another's long work short. The work lies under SQLite's callbacks, where no argument
// could carry a flag, so the flag belongs to the thread. On a thread that has none, nothing is interrupted.
#pragma once

#include <atomic>
#include <exception>
#include <utility>

namespace petal {

struct Interrupted : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "the work was interrupted"; }
};

/// While it lives, the thread that made it heeds the flag.
class Interruption {
public:
    /// How many milliseconds an interrupted thread still waits for a lock, so that its last commit is made.
    static constexpr int grace_ms = 300;

    explicit Interruption(const std::atomic<bool>& flag) : outer_(std::exchange(flag_, &flag)) {}
    Interruption(const Interruption&) = delete;
    Interruption& operator=(const Interruption&) = delete;
    ~Interruption() { flag_ = outer_; }

    [[nodiscard]] static bool possible() { return flag_ != nullptr; }
    [[nodiscard]] static bool requested() { return possible() && *flag_; }
    static void throw_if_requested() {
        if (requested()) throw Interrupted();
    }

private:
    static inline thread_local const std::atomic<bool>* flag_ = nullptr;
    const std::atomic<bool>* outer_;
};

}  // namespace petal
