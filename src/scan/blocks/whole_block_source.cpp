#include "scan/blocks/whole_block_source.hpp"

#include <algorithm>

namespace petal::scan {
namespace {

using namespace std::chrono_literals;

/// How far past the frontier blocks are asked for. The most is Bitcoin Core's BLOCK_DOWNLOAD_WINDOW.
constexpr std::size_t least_ahead = 2;
constexpr std::size_t most_ahead = 1024;
constexpr Height samples_in_flight = 2;
/// A peer that owes blocks and sends no byte for this long, and two round trips, has its work taken over.
constexpr Duration longest_pause = 3s;

Instant silent_at(const PeerDownloadState& download) {
    return download.peer.last_heard() + 2 * download.peer.round_trip() + longest_pause;
}

class BlockRequestQueue final : public RequestQueue {
public:
    using RequestQueue::RequestQueue;

    Step on_block(const Block& block) {
        std::optional<Step> step = unwanted();
        return step ? std::move(*step) : serve_whole_block(block);
    }

private:
    void send_request(RequestKind, Range blocks) override { ask_for_blocks(wire::InvType::block, blocks); }
    [[nodiscard]] p2p::DropCause withheld() const override { return p2p::DropCause::withheld_block; }
};

}  // namespace

void WholeBlockSource::begin() {
    scan_.state.change_mode(ScanMode::blocks);
    scan_.state.coverage.forget_from(frontier());
}

void WholeBlockSource::on_forgotten(Height first) {
    for (auto it = waiting_.lower_bound(first); it != waiting_.end(); it = waiting_.erase(it))
        waiting_bytes_ -= stripped_size_of(it->second);
    waiting_heights_.forget_from(first);
    // Its samples may lie above the new tip.
    if (estimate_ && !estimate_->wanted().empty()) estimate_.reset();
}

// The limit on a download from strangers.

std::uint64_t WholeBlockSource::blocks_left() const {
    const Range again = scan_.state.rescan_due ? Range{scan_.state.start, scan_.target()} : Range{};
    return std::max(0, scan_.target() - frontier() + 1) + std::uint64_t{0} + std::max(0, again.size());
}

std::uint64_t WholeBlockSource::download_limit() const {
    return std::max(scan_.tuning.large_download, scan_.goal.max_data.value_or(0));
}

std::optional<std::uint64_t> WholeBlockSource::bytes_left() const {
    const std::uint64_t blocks = blocks_left();
    // Samples can mislead, so what has really been spent has the last word.
    if (strangers_bytes_ > download_limit()) return strangers_bytes_ / strangers_blocks_ * blocks;
    if (const std::uint64_t most = blocks * most_bytes_per_block(); most <= download_limit()) return most;
    return estimate_ ? estimate_->bytes_for(blocks, download_limit()) : std::nullopt;
}

bool WholeBlockSource::over_limit(std::uint64_t bytes_left) const {
    return bytes_left > download_limit() || (strangers_bytes_ > download_limit() && bytes_left > 0);
}

std::optional<std::uint64_t> WholeBlockSource::refused_download(Instant now) const {
    const std::optional<std::uint64_t> bytes = bytes_left();
    const bool named_serves =
        std::any_of(scan_.downloads.begin(), scan_.downloads.end(), [&](const auto& entry) {
            const p2p::Peer& peer = entry.second.peer;
            return peer.named() && peer.serving(now) && peer.servable().first <= frontier();
        });
    return bytes && over_limit(*bytes) && !named_serves ? bytes : std::nullopt;
}

bool WholeBlockSource::clear_with_limit(PeerDownloadState& download, const Demand& demand, Instant now) {
    // A run this small can surprise nobody, and samples might use it up.
    if (scan_.goal.max_data && *scan_.goal.max_data <= scan_.tuning.large_download / 20) return true;
    tip_known_ |= demand.headers_settled;
    if (!tip_known_) return false;
    if (const std::optional<std::uint64_t> bytes = bytes_left()) return !over_limit(*bytes);

    // Only blocks that this peer has, since one that no peer would serve must not hold up the estimate.
    const Range servable = download.peer.servable();
    const Range left{scan_.state.rescan_due ? demand.blocks.first : demand.frontier,
                     std::min(demand.blocks.last, servable.last)};
    if (left.empty() || left.first < servable.first) return false;
    if (!estimate_) estimate_.emplace(left);
    for (const Height height : estimate_->wanted()) {
        if (download.queue->in_flight(RequestKind::whole_blocks) >= samples_in_flight) break;
        const bool on_its_way =
            std::any_of(scan_.downloads.begin(), scan_.downloads.end(), [&](const auto& entry) {
                const PeerDownloadState& other = entry.second;
                return other.has_asked(RequestKind::whole_blocks, height) &&
                       (&other == &download || delivering(other, now));
            });
        if (!on_its_way && height <= servable.last)
            download.ask({RequestKind::whole_blocks, {height, height}}, now);
    }
    return false;
}

// Asking.

std::optional<Job> WholeBlockSource::pick_job(const Needs& needs) const {
    const Range reach = needs.reach();
    const Height first = needs.demand.frontier;
    if (first < reach.first || first > reach.last) return std::nullopt;
    return Job{RequestKind::blocks, {first, reach.last}};
}

bool WholeBlockSource::delivering(const PeerDownloadState& download, Instant now) const {
    if (!download.peer.ready()) return false;
    if (now < download.overdue_at()) return true;
    // On a slow link every block is overdue, and a second request would only slow it further. A peer is
    // passed over when it is silent, or when the others have run far ahead of it.
    const bool holds_up_others =
        download.has_asked(RequestKind::blocks, frontier()) &&
        (waiting_bytes_ > scan_.tuning.waiting_block_bytes / 2 || waiting_.size() > most_ahead / 2);
    return now < silent_at(download) && !holds_up_others;
}

void WholeBlockSource::request(PeerDownloadState& download, const Demand& demand, Instant now) {
    if (!download.queue || !download.queue->open())
        download.queue = std::make_unique<BlockRequestQueue>(download.peer, scan_.chain);
    if (!download.peer.named() && !clear_with_limit(download, demand, now)) return;

    const auto ahead = static_cast<Height>(
        std::clamp(scan_.tuning.waiting_block_bytes / recent_block_bytes_, least_ahead, most_ahead));
    download.allowance =
        std::min(download.allowance, std::max(1, ahead / static_cast<Height>(scan_.downloads.size())));
    const Range servable = download.peer.servable();
    if (demand.frontier < servable.first) return;

    Coverage taken = waiting_heights_;
    for (const auto& [id, other] : scan_.downloads) {
        if (&other == &download || delivering(other, now)) other.claim(taken, false);
    }
    // The horizon moves in steps, or each block that is read would bring a request of its own.
    const Height step = std::max(1, download.allowance / 4);
    const Height horizon = (demand.frontier + ahead) / step * step - 1;
    const Height last = std::min({demand.blocks.last, servable.last, horizon});
    for (Height first = taken.payments_end(demand.frontier); first <= last;) {
        const Height end =
            taken.find(first, [](const Attestations& held) { return held.payments.size() > 0; });
        if (!download.request({RequestKind::blocks, {first, std::min(last, end - 1)}}, now)) return;
        first = taken.payments_end(end);
    }
}

Instant WholeBlockSource::next_deadline(Instant now) const {
    Instant deadline = never;
    for (const auto& [id, download] : scan_.downloads) {
        if (now >= download.overdue_at() && now < silent_at(download))
            deadline = std::min(deadline, silent_at(download));
    }
    return deadline;
}

// Reading.

RequestQueue::Step WholeBlockSource::on_answer(PeerDownloadState& download, wire::Message& message) {
    auto* const block = std::get_if<Block>(&message);
    if (block == nullptr) return {};
    RequestQueue::Step step = static_cast<BlockRequestQueue&>(*download.queue).on_block(*block);
    if (step.served.empty()) return step;

    const std::size_t bytes = stripped_size_of(*block);
    ++scan_.reports.totals.whole_blocks;
    recent_block_bytes_ = std::max(bytes, recent_block_bytes_ - recent_block_bytes_ / 16);
    if (!download.peer.named()) {
        strangers_bytes_ += bytes;
        ++strangers_blocks_;
    }
    const Height height = step.served.first;
    if (estimate_) estimate_->on_block(height, bytes);
    // A sample from far ahead would take up room for too long.
    if (height - frontier() < static_cast<Height>(most_ahead)) on_block(height, std::move(*block));
    return step;
}

void WholeBlockSource::on_block(Height height, Block block) {
    if (height < frontier() || waiting_.contains(height)) return;
    if (height == frontier()) return read(height, block);
    // Blocks may suddenly be far larger than those before. One that does not fit is asked for again later.
    const std::size_t bytes = stripped_size_of(block);
    if (!waiting_.empty() && waiting_bytes_ + bytes > scan_.tuning.waiting_block_bytes) return;
    waiting_bytes_ += bytes;
    waiting_heights_.add_proven({height, height});
    waiting_.emplace(height, std::move(block));
}

void WholeBlockSource::prepare(Now) {
    while (!waiting_.empty() && waiting_.begin()->first <= frontier()) {
        const auto next = waiting_.extract(waiting_.begin());
        waiting_bytes_ -= stripped_size_of(next.mapped());
        waiting_heights_.forget({next.key(), next.key()});
        if (next.key() == frontier()) read(next.key(), next.mapped());
    }
    if (blocks_left() == 0) strangers_bytes_ = strangers_blocks_ = 0;
}

void WholeBlockSource::read(Height height, const Block& block) {
    const wallet::MatchedBlock own = reader_.own_in(block, {height, scan_.chain.hash_at(height)});
    const wallet::Findings findings = scan_.ledger.apply(own);
    scan_.pool.on_block(block.transactions, height);
    scan_.report(own, findings);
    scan_.state.prove(height);
}

}  // namespace petal::scan
