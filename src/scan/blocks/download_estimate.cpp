#include "scan/blocks/download_estimate.hpp"

#include <algorithm>
#include <array>

namespace petal::scan {
namespace {

constexpr std::array<std::int64_t, 16> sixteenths{2, 10, 6, 14, 0, 8, 4, 12, 3, 11, 7, 15, 1, 9, 5, 13};
/// So that the size which the user is told does not rest on one block.
constexpr std::uint64_t least_samples = 4;

}  // namespace

DownloadEstimate::DownloadEstimate(Range blocks) {
    for (const std::int64_t sixteenth : sixteenths) {
        const Height middle = blocks.first + static_cast<Height>(blocks.size() * (2 * sixteenth + 1) / 32);
        if (std::find(wanted_.begin(), wanted_.end(), middle) == wanted_.end()) wanted_.push_back(middle);
    }
}

void DownloadEstimate::on_block(Height height, std::size_t bytes) {
    if (std::erase(wanted_, height) == 0) return;
    ++arrived_;
    bytes_ += bytes;
}

std::optional<std::uint64_t> DownloadEstimate::bytes_for(std::uint64_t blocks, std::uint64_t limit) const {
    const std::uint64_t if_the_rest_are_empty = bytes_ * blocks / (arrived_ + wanted_.size());
    if (!wanted_.empty() && (arrived_ < least_samples || if_the_rest_are_empty <= limit)) return std::nullopt;
    return bytes_ * blocks / arrived_;
}

}  // namespace petal::scan
