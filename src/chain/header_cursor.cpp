#include "chain/header_cursor.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "chain/anchors.hpp"
#include "chain/difficulty.hpp"

namespace petal::chain {
namespace {

constexpr std::chrono::hours max_time_ahead{2};      // Core's MAX_FUTURE_BLOCK_TIME
constexpr std::int64_t max_time_warp_seconds = 600;  // BIP94

std::optional<BlockRef> lowest_trusted_above(const Network& network, Height height) {
    std::optional<BlockRef> lowest;
    for (const BlockRef& block : trusted_blocks(network)) {
        if (block.height > height && (!lowest || block.height < lowest->height)) lowest = block;
    }
    return lowest;
}

}  // namespace

HeaderCursor::HeaderCursor(const Network& network, const Anchor& anchor)
    : network_(&network),
      anchor_height_(anchor.height),
      target_(anchor.bits),
      period_start_time_(anchor.time),
      period_bits_(anchor.bits),
      past_needed_(past_needed(network.pow)) {
    stand_on(anchor.height, anchor.hash, anchor.work);
    remember(anchor.height, {anchor.time, anchor.bits, anchor.work});
}

void HeaderCursor::stand_on(Height height, const BlockHash& hash, const ChainWork& work) {
    height_ = height;
    hash_ = hash;
    work_ = work;
    next_trusted_ = lowest_trusted_above(*network_, height);
}

void HeaderCursor::remember(Height height, const PastBlock& block) {
    times_[height % median_span] = block.time;
    if (past_needed_ == 0) return;
    // Dropping half at a time keeps the blocks in one piece, at a constant cost for each.
    if (std::ssize(past_) == 2 * past_needed_) past_.erase(past_.begin(), past_.begin() + past_needed_);
    past_.push_back(block);
}

std::uint32_t HeaderCursor::next_bits(std::uint32_t next_time) const {
    const ProofOfWork& pow = network_->pow;
    const Height height = height_ + 1;
    if (opens_period(pow, height) && goes_by_period(pow, height)) {
        if (height_ == anchor_height_ && holds_next_bits(pow, height_)) return period_bits_;
        return retarget(pow, pow.bip94 ? period_bits_ : target_.bits(), period_start_time_, time());
    }
    if (const DifficultyEra* era = era_at(pow, height)) return era_bits(pow, *era, height, next_time, past_);
    return excused_as_late(pow, time(), next_time) ? pow.limit_bits : period_bits_;
}

bool HeaderCursor::after_median_time(std::uint32_t next_time) const {
    const Height known = std::min(height_ - anchor_height_ + 1, median_span);
    if (known < median_span && anchor_height_ != 0) return true;
    // A time is above the median exactly when it is above more than half, so nothing needs sorting.
    const auto earlier = std::count_if(times_.begin(), times_.begin() + known,
                                       [&](std::uint32_t past) { return past < next_time; });
    return earlier > known / 2;
}

std::optional<std::string> HeaderCursor::context_fault(const BlockHeader& header) const {
    const Height height = height_ + 1;
    if (!after_median_time(header.time)) return "is not later than the median time of the blocks before it";
    if (network_->pow.bip94 && opens_period(network_->pow, height) &&
        std::int64_t{time()} - header.time > max_time_warp_seconds) {
        return fmt::format("opens a period over {} seconds before its parent (BIP94)", max_time_warp_seconds);
    }
    for (const VersionFloor& floor : network_->version_floors) {
        if (height >= floor.height && header.version < floor.version) {
            return fmt::format("has version {}, where at least {} is required", header.version,
                               floor.version);
        }
    }
    return std::nullopt;
}

Result<void> HeaderCursor::advance(const BlockHeader& header, const BlockHash& its_hash, UnixTime now) {
    const auto refuse = [&](std::string_view why, ErrorCode code = ErrorCode::invalid_header) {
        return fail(code, fmt::format("header {} ({}) {}", height_ + 1, its_hash.hex(), why));
    };
    const ProofOfWork& pow = network_->pow;
    const Height height = height_ + 1;
    if (height == std::numeric_limits<Height>::max()) return refuse("is past the greatest height");
    if (header.previous != hash_) return refuse(fmt::format("does not follow block {}", hash_.hex()));

    if (const std::uint32_t required = next_bits(header.time); header.bits != required) {
        return refuse(fmt::format("has bits {:08x}, where {:08x} are required", header.bits, required));
    }
    const Target target = header.bits == target_.bits() ? target_ : Target(header.bits);
    if (!target.is_met_by(pow.work_hash ? pow.work_hash(header) : its_hash.bytes)) {
        return refuse("does not meet its proof-of-work target");
    }
    const std::optional<ChainWork> work = add_work(work_, target.work());
    if (!work) return refuse("takes the chain's work past 256 bits; the checkpoint's work cannot be right");

    if (const std::optional<std::string> fault = context_fault(header)) return refuse(*fault);
    const bool at_trusted_height = next_trusted_ && next_trusted_->height == height;
    if (at_trusted_height && next_trusted_->hash != its_hash) {
        return refuse(fmt::format("is not the known block {}", next_trusted_->hash.hex()),
                      ErrorCode::wrong_network);
    }
    // Last, so that only a header with nothing else wrong is excused.
    if (const auto ahead = UnixTime(std::chrono::seconds(header.time)) - now; ahead > max_time_ahead) {
        return refuse(fmt::format("is {} minutes ahead of the local clock; check this device's date and time",
                                  std::chrono::ceil<std::chrono::minutes>(ahead).count()),
                      ErrorCode::timed_out);
    }

    if (opens_period(pow, height)) {
        period_start_time_ = pow.whole_period ? time() : header.time;
        period_bits_ = header.bits;
    }
    height_ = height;
    hash_ = its_hash;
    work_ = *work;
    target_ = target;
    remember(height, {header.time, header.bits, *work});
    if (at_trusted_height) next_trusted_ = lowest_trusted_above(*network_, height);
    return {};
}

}  // namespace petal::chain
