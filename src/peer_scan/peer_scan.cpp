#include "petal/peer_scan.hpp"

#include <atomic>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "crypto/random.hpp"
#include "peer_scan/route.hpp"
#include "peer_scan/scan_machine.hpp"
#include "scan/scan_state.hpp"

namespace petal {
namespace {

class PagesInMemory final : public chain::HeaderPages {
public:
    chain::HeaderPage read_page(std::int32_t index) override { return pages_.at(index); }
    void write_page(std::int32_t index, const chain::HeaderPage& page) override {
        if (index == page_count()) pages_.emplace_back();
        pages_.at(index) = page;
    }
    void erase_pages_from(std::int32_t index) override { pages_.resize(std::min(index, page_count())); }
    std::int32_t page_count() override { return static_cast<std::int32_t>(pages_.size()); }

private:
    std::vector<chain::HeaderPage> pages_;
};

}  // namespace

class PeerScan::Impl final : private peer_scan::App {
public:
    Impl(Network network, const Anchor& anchor, const SyncOptions& hooks, p2p::Route route,
         BloomFilter filter)
        : network_(std::move(network)),
          anchor_(anchor),
          route_(std::move(route)),
          filter_(std::move(filter)),
          driver_(peer_scan::driver_for(hooks)) {}

    Result<void> run(Height first, std::optional<Height> last, bool follow, const Handler& handler) {
        if (first < anchor_.height) {
            return fail(ErrorCode::invalid_argument,
                        fmt::format("block {} is before the anchor at height {}; give an earlier birthday",
                                    first, anchor_.height));
        }
        if (last && *last < first)
            return fail(ErrorCode::invalid_argument, "the last block is before the first");
        if (running_.exchange(true)) return fail(ErrorCode::busy, "a scan is already running");
        const struct Ending {
            std::atomic<bool>& running;
            ~Ending() { running = false; }
        } ending{running_};

        handler_ = &handler;
        chain::HeaderChain chain(network_, anchor_, pages_);
        // The genesis block pays nobody.
        peer_scan::ScanMachine machine(network_, chain, filter_, {route_, std::max(first, 1), last, follow},
                                       *this, crypto::random_u64);
        driver_.run(machine);
        return stopped_ ? Result<void>{} : machine.outcome();
    }

    void load(BloomFilter filter) {
        const std::lock_guard lock(mutex_);
        changes_ = {std::move(filter)};
    }

    void add(ByteView element) {
        const std::lock_guard lock(mutex_);
        changes_.additions.emplace_back(element.begin(), element.end());
    }

    void stop() {
        stopped_ = true;
        driver_.stop();
    }

private:
    peer_scan::FilterChanges take_changes() override {
        const std::lock_guard lock(mutex_);
        return std::exchange(changes_, {});
    }

    void on_event(const ScanEvent& event) override {
        if (!stopped_ && *handler_) (*handler_)(event);
    }

    const Network network_;
    const Anchor anchor_;
    const p2p::Route route_;
    BloomFilter filter_;
    PagesInMemory pages_;
    net::Driver driver_;
    const Handler* handler_ = nullptr;

    std::atomic<bool> running_ = false;
    std::atomic<bool> stopped_ = false;
    std::mutex mutex_;
    peer_scan::FilterChanges changes_;
};

PeerScan::PeerScan(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
PeerScan::PeerScan(PeerScan&&) noexcept = default;
PeerScan& PeerScan::operator=(PeerScan&&) noexcept = default;
PeerScan::~PeerScan() = default;

Result<PeerScan> PeerScan::create(PeerScanOptions options, BloomFilter filter) {
    if (const Result<void> valid = options.network.validate(); !valid) return fail(valid.error());
    if (options.birthday < 0) return fail(ErrorCode::invalid_argument, "a height cannot be negative");
    const Result<scan::ScanState> origin = scan::initial_state(
        options.network, options.birthday > 0 ? std::optional<Birthday>(options.birthday) : std::nullopt,
        options.checkpoint);
    if (!origin) return fail(origin.error());

    const SyncOptions hooks{.peers = {options.peer},
                            .resolver = std::move(options.resolver),
                            .dialer = std::move(options.dialer),
                            .encryption = options.encryption,
                            .proxy = options.proxy};
    Result<p2p::Route> route = peer_scan::route_for(hooks, options.network);
    if (!route) return fail(route.error());
    return PeerScan(std::make_unique<Impl>(std::move(options.network), origin->anchor, hooks,
                                           std::move(*route), std::move(filter)));
}

Result<void> PeerScan::scan(Height first, std::optional<Height> last, const Handler& handler) {
    return impl_->run(first, last, false, handler);
}

Result<void> PeerScan::follow(Height first, const Handler& handler) {
    return impl_->run(first, {}, true, handler);
}

void PeerScan::load(BloomFilter filter) {
    impl_->load(std::move(filter));
}

Result<void> PeerScan::add(ByteView element) {
    if (element.size() > BloomFilter::max_element_size) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("a peer takes no element of more than {} bytes; load a new filter instead",
                                BloomFilter::max_element_size));
    }
    impl_->add(element);
    return {};
}

void PeerScan::stop() {
    impl_->stop();
}

}  // namespace petal
