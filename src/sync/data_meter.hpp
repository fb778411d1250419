// Counts a run's traffic, and says when it must end to stay within its limit.
#pragma once

#include <algorithm>
#include <optional>

#include "scan/scan_state.hpp"

namespace petal::sync {

class DataMeter {
public:
    DataMeter(const scan::Traffic& used_before, std::optional<std::uint64_t> limit)
        : used_(used_before), limit_(limit) {}

    /// `held` is what had arrived before of the same message.
    void on_received(std::size_t bytes, std::size_t held) {
        used_.received += bytes;
        largest_ = std::max<std::uint64_t>(largest_, bytes + held);
    }
    void on_sent(std::size_t bytes) { used_.sent += bytes; }

    [[nodiscard]] const scan::Traffic& used() const { return used_; }
    /// Nothing if there is no limit.
    [[nodiscard]] std::optional<std::uint64_t> left() const {
        return limit_ ? std::optional(*limit_ - std::min(*limit_, used_.total())) : std::nullopt;
    }
    /// Whether the next answer from each peer might pass the limit. What has been asked for cannot be called
    /// back. Half of the limit is always there to be used, or a small one would allow no progress.
    [[nodiscard]] bool spent(std::size_t peers) const {
        if (!limit_) return false;
        const std::uint64_t margin =
            std::clamp(largest_ * std::max<std::size_t>(peers, 1), *limit_ / 50, *limit_ / 2);
        return used_.total() + margin >= *limit_;
    }

private:
    scan::Traffic used_;
    std::optional<std::uint64_t> limit_;
    /// About the largest message, or the largest read.
    std::uint64_t largest_ = 0;
};

}  // namespace petal::sync
