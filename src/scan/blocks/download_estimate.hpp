// Estimates what a range of whole blocks takes to fetch, from a few of them. Headers do not show a block's
// size.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/range.hpp"

namespace petal::scan {

class DownloadEstimate {
public:
    /// The samples lie evenly over the range, and depend on nothing else.
    explicit DownloadEstimate(Range blocks);

    /// The samples that have yet to arrive. Each start of the list is itself spread over the range.
    [[nodiscard]] const std::vector<Height>& wanted() const { return wanted_; }
    void on_block(Height height, std::size_t bytes);

    /// For this many blocks. Nothing while further samples could decide whether it is over the limit.
    [[nodiscard]] std::optional<std::uint64_t> bytes_for(std::uint64_t blocks, std::uint64_t limit) const;

private:
    std::vector<Height> wanted_;
    std::uint64_t arrived_ = 0;
    std::uint64_t bytes_ = 0;
};

}  // namespace petal::scan
