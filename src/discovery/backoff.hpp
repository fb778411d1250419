// When to try again, and when to stop hoping.
#pragma once

#include <algorithm>

#include "discovery/peer_source.hpp"

namespace petal::discovery {

/// A delay that doubles with each failure in a row.
struct Schedule {
    Duration first;
    Duration longest;
    /// After this many failures in a row, the next try is not worth waiting for.
    int patience;

    [[nodiscard]] constexpr Duration delay(int failures) const {
        Duration wait = first;
        for (int i = 1; i < failures && wait < longest; ++i) wait *= 2;
        return std::min(wait, longest);
    }
};

/// For a peer that the user named or that has served us. Seven tries span 16 seconds, which outlasts a
/// node's restart.
inline constexpr Schedule trusted_schedule{std::chrono::milliseconds(250), std::chrono::seconds(60), 7};
/// For an address that has never served us.
inline constexpr Schedule stranger_schedule{std::chrono::seconds(5), std::chrono::minutes(10), 1};
/// Only a change of configuration can help such a peer.
inline constexpr Schedule unsuitable_schedule{std::chrono::seconds(60), std::chrono::minutes(10), 1};

/// One peer's record in this run.
class Backoff {
public:
    [[nodiscard]] Instant retry_at() const { return retry_at_; }
    [[nodiscard]] bool given_up() const { return given_up_; }

    /// `useful` says whether the connection that ended made progress. A peer that misbehaved is never
    /// retried.
    void on_ended(Outcome outcome, bool useful, const Schedule& usual, Instant now) {
        const Schedule& schedule = outcome == Outcome::unsuitable ? unsuitable_schedule : usual;
        const bool blameless = useful && outcome == Outcome::dropped;
        if (useful) failures_ = 0;
        if (!blameless) ++failures_;
        given_up_ = outcome == Outcome::misbehaved || failures_ >= schedule.patience;
        retry_at_ = outcome == Outcome::misbehaved ? never : now + schedule.delay(failures_);
    }

private:
    Instant retry_at_ = Instant::min();
    int failures_ = 0;
    bool given_up_ = false;
};

/// Permits `burst` events at once, and one more for each interval that passes.
class RateLimit {
public:
    explicit RateLimit(int burst) : burst_(burst) {}

    [[nodiscard]] bool permits(Instant now) const { return now >= next_at_; }
    [[nodiscard]] Instant next_at() const { return next_at_; }

    void spend(Duration interval, Instant now) {
        next_at_ = std::max(next_at_, now - (burst_ - 1) * interval) + interval;
    }

private:
    int burst_;
    Instant next_at_ = Instant::min();
};

}  // namespace petal::discovery
