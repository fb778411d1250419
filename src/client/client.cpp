#include "petal/client.hpp"

#include <fmt/core.h>

#include "client/client_impl.hpp"
#include "client/privacy.hpp"
#include "crypto/random.hpp"
#include "peer_scan/route.hpp"
#include "scan/watch_more.hpp"
#include "store/queries.hpp"
#include "wallet/watch_set.hpp"

namespace petal {
namespace {

using store::Access;
using store::guarded;
using store::Store;

constexpr std::uint32_t max_gap_limit = 1'000'000;

Result<void> check(const WalletOptions& options) {
    if (options.gap_limit < 1 || options.gap_limit > max_gap_limit) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("the gap limit must be from 1 to {}", max_gap_limit));
    }
    return options.privacy.validate().and_then([&] { return options.network.validate(); });
}

Result<void> check(const std::optional<Birthday>& birthday) {
    if (!birthday) return {};
    if (const auto* height = std::get_if<Height>(&*birthday); height != nullptr && *height < 0) {
        return fail(ErrorCode::invalid_argument, "a height cannot be negative");
    }
    // A day allows for the time zone.
    const auto* time = std::get_if<UnixTime>(&*birthday);
    if (time != nullptr && *time > net::Driver::now().wall + std::chrono::days(1)) {
        return fail(ErrorCode::invalid_argument,
                    "the birthday is in the future, so payments until then would be missed");
    }
    return {};
}

Result<sync::EngineOptions> engine_options(const SyncOptions& options, const Network& network) {
    if (options.witnesses < 1 || options.witnesses > 2) {
        return fail(ErrorCode::invalid_argument, "the number of witnesses must be 1 or 2");
    }
    if (options.until && *options.until < 0)
        return fail(ErrorCode::invalid_argument, "a height cannot be negative");
    if (options.max_data == 0U) return fail(ErrorCode::invalid_argument, "the limit on data must be above 0");
    sync::EngineOptions engine{
        .goal = {options.until, options.witnesses, options.follow, options.unconfirmed, options.max_data}};
    Result<p2p::Route> route = peer_scan::route_for(options, network);
    if (!route) return fail(route.error());
    engine.route = std::move(*route);
    engine.shared_wallet = true;
    if (options.timeout)
        engine.timeout = std::clamp<std::chrono::milliseconds>(*options.timeout, {}, std::chrono::years(100));
    return engine;
}

store::NetworkId id_of(const Network& network) {
    return {network.name, network.anchors.front().hash};
}

}  // namespace

Result<client::Runner::Started> Client::Impl::start(const SyncOptions& options) {
    Result<sync::EngineOptions> engine = engine_options(options, network);
    if (!engine) return fail(engine.error());
    return guarded([&] { return runner.start(std::move(*engine), options, shared_from_this()); });
}

Client::Client(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::Client(Client&&) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
    if (this == &other) return *this;
    close();
    impl_ = std::move(other.impl_);
    return *this;
}

Client::~Client() {
    close();
}

void Client::close() {
    if (!impl_) return;
    // The handler may be waiting for the run to end.
    impl_->active_drivers.stop_all();
    impl_->runner.close();
    impl_->dispatcher.close();
    impl_->log.configure({});
}

Result<Client> Client::create(const std::filesystem::path& directory, const WalletOptions& options) {
    const Network& network = options.network;
    if (const Result<void> valid = check(options).and_then([&] { return check(options.watch.birthday); });
        !valid) {
        return fail(valid.error());
    }
    Result<std::vector<keys::WatchEntry>> entries = keys::parse_watch_list(options.watch, network);
    if (!entries) return fail(entries.error());
    Result<scan::ScanState> origin = scan::initial_state(network, options.watch.birthday, options.checkpoint);
    if (!origin) return fail(origin.error());
    if (options.privacy.automatic() || options.privacy.compact_only)
        origin->mode = network.protocol.compact_filters ? ScanMode::compact : ScanMode::blocks;

    const wallet::Settings settings{options.gap_limit, options.privacy,
                                    wallet::WatchSet::secret_for(*entries, crypto::random_hash())};
    return guarded([&] {
        auto impl = std::make_shared<Impl>(directory, network);
        return impl->directory.create({id_of(network), settings, *origin, std::move(*entries)}).map([&] {
            return Client(std::move(impl));
        });
    });
}

Result<Client> Client::open(const std::filesystem::path& directory) {
    return guarded([&]() -> Result<Client> {
        const std::string name = store::WalletDirectory(directory).network().name;
        const Result<Network> network = Network::named(name);
        if (network) return open(directory, *network);
        return fail(
            ErrorCode::wrong_network,
            fmt::format("the wallet is on '{}', which is not a built-in network; the app that made it must "
                        "supply it",
                        printable(name)));
    });
}

Result<Client> Client::open(const std::filesystem::path& directory, const Network& network) {
    if (const Result<void> valid = network.validate(); !valid) return fail(valid.error());
    return guarded([&]() -> Result<Client> {
        auto impl = std::make_shared<Impl>(directory, network);
        const store::NetworkId stored = impl->directory.network();
        if (stored.name == network.name && stored.genesis == id_of(network).genesis)
            return Client(std::move(impl));
        return fail(
            ErrorCode::wrong_network,
            fmt::format("the wallet is on {} (genesis {}), not on {} (genesis {})", printable(stored.name),
                        stored.genesis.hex(), printable(network.name), id_of(network).genesis.hex()));
    });
}

Result<void> Client::start(const SyncOptions& options) {
    return impl_->start(options).map([](const client::Runner::Started&) {});
}

void Client::stop() {
    impl_->active_drivers.stop_all();
    impl_->runner.stop();
}

void Client::suspend() {
    impl_->active_drivers.stop_all();
    impl_->runner.suspend();
}

Result<void> Client::resume() {
    return guarded([&]() -> Result<void> {
        impl_->runner.resume();
        return {};
    });
}

void Client::set_event_handler(std::function<void(const Event&)> handler) {
    impl_->dispatcher.set(std::move(handler), impl_);
}

void Client::set_log(LogOptions options) {
    impl_->log.configure(std::move(options));
}

std::optional<Event> Client::next_event(std::chrono::milliseconds wait) {
    return impl_->events.pop(wait);
}

Result<Status> Client::sync(const SyncOptions& options, const std::function<void(const Event&)>& on_event) {
    const std::shared_ptr<Impl> impl = impl_;  // The handler may destroy this client.
    const Result<client::Runner::Started> started = impl->start(options);
    if (!started) return fail(started.error());
    try {
        // The handler, or another thread, may take the run's `Stopped` for itself.
        while (const std::optional<Event> event = impl->events.pop_during(started->number)) {
            if (on_event) on_event(*event);
            if (impl->runner.closed()) break;
        }
    } catch (...) {
        impl->runner.stop();
        throw;
    }
    const std::optional<Error>& error = started->ending.get().error;
    return error ? fail(*error) : impl->status();
}

Result<void> Client::watch(const Watch& watch) {
    if (Result<void> valid = check(watch.birthday); !valid) return valid;
    const Result<std::vector<keys::WatchEntry>> entries = keys::parse_watch_list(watch, impl_->network);
    if (!entries) return fail(entries.error());
    return impl_->amend([&](Store& store, scan::ScanState& state) {
        return scan::watch_more(state, impl_->network, store, *entries, watch.birthday);
    });
}

Result<void> Client::rescan(std::optional<Height> from) {
    const std::optional<Birthday> birthday = from;
    if (Result<void> valid = check(birthday); !valid) return valid;
    return impl_->amend([&](Store& store, scan::ScanState& state) -> Result<void> {
        scan::scan_again(state, impl_->network, store, birthday, false);
        return {};
    });
}

Result<PrivacyChange> Client::set_privacy(const Privacy& setting) {
    if (const Result<void> valid = setting.validate(); !valid) return fail(valid.error());
    PrivacyChange change;
    const Result<Privacy> current =
        impl_->read([](Store& store) -> Result<Privacy> { return store.settings().privacy; });
    if (current == setting) return change;
    const Result<void> amended = impl_->amend([&](Store& store, scan::ScanState& state) {
        return client::set_privacy(store, state, impl_->network, setting).map([&](PrivacyChange made) {
            change = std::move(made);
        });
    });
    return amended.map([&] { return change; });
}

Result<PrivacyReport> Client::privacy_report() const {
    return impl_->read(
        [&](Store& store) -> Result<PrivacyReport> { return client::privacy_report(store, impl_->network); });
}

const Network& Client::network() const {
    return impl_->network;
}

Result<Status> Client::Impl::status() const {
    return read([&](Store& store) -> Result<Status> {
        return store::status(store, network, net::Driver::now().wall);
    });
}

Result<Status> Client::status() const {
    return impl_->status();
}

Result<Balance> Client::balance() const {
    return impl_->read([&](Store& store) -> Result<Balance> {
        return store::balance(store, impl_->network, net::Driver::now().wall);
    });
}

Result<std::vector<HistoryEntry>> Client::history() const {
    return impl_->read(
        [](Store& store) -> Result<std::vector<HistoryEntry>> { return store::history(store); });
}

Result<HistoryPage> Client::history_page(std::size_t limit, std::string_view cursor) const {
    return impl_->read([&](Store& store) { return store::history_page(store, limit, cursor); });
}

Result<std::vector<Coin>> Client::coins() const {
    return impl_->read(
        [&](Store& store) -> Result<std::vector<Coin>> { return store::coins(store, impl_->network); });
}

Result<Transaction> Client::transaction(const Txid& txid) const {
    return impl_->read([&](Store& store) { return store::evidence(store, txid); })
        .and_then(
            [](const store::Evidence& evidence) { return Transaction::decode_stored(evidence.transaction); });
}

Result<Bytes> Client::proof(const Txid& txid) const {
    return impl_->read([&](Store& store) { return store::evidence(store, txid); })
        .map([](const store::Evidence& evidence) { return evidence.proof; });
}

Result<ReceiveAddress> Client::next_address() const {
    return impl_->read([&](Store& store) { return store::next_address(store, impl_->network); });
}

Result<ReceiveAddress> Client::reserve_address() {
    return guarded([&] {
        Store store = impl_->directory.open(Access::write);
        Result<ReceiveAddress> address = store::reserve_address(store, impl_->network);
        store.commit();
        return address;
    });
}

}  // namespace petal
