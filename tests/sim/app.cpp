#include "sim/app.hpp"

#include <fmt/core.h>

#include "scan/watch_more.hpp"
#include "sim/seeded_random.hpp"
#include "store/wallet_directory.hpp"

namespace petal::sim {

WalletFile::WalletFile(const Keyring& its_keyring, std::uint32_t gap_limit, const Privacy& privacy,
                       const PaymentRules& rules)
    : keyring(its_keyring),
      store(store::Database::in_memory(), store::Access::write, rules),
      database_(store.database()) {
    store.commit();
    const Network& network = test_network();
    must(store::build(store, {{network.name, network.anchors.front().hash},
                              {gap_limit, privacy, privacy::Secret(Hash256{1})},
                              scan::initial_state(network, {}, {}).value(),
                              {keyring.entries().begin(), keyring.entries().end() - 1}}));

    std::string copy;
    for (store::Query tables = database_.query("SELECT name FROM sqlite_schema WHERE type = 'table'");
         tables.step();) {
        const auto name = tables.next<std::string>();
        copy += fmt::format("CREATE TEMP TABLE new_{0} AS SELECT * FROM {0};", name);
        restore_.push_back(fmt::format("DELETE FROM {}", name));
        restore_.push_back(fmt::format("INSERT INTO {0} SELECT * FROM new_{0}", name));
    }
    database_.execute(copy);
}

void WalletFile::reset(const scan::ScanState& origin) {
    store.roll_back();
    for (const std::string& statement : restore_) store.database().run(statement.c_str());
    store.put_scan_state(origin);
    store.commit();
}

std::int64_t WalletFile::changes() {
    return database_.query("SELECT total_changes()").row().next<std::int64_t>();
}

void App::start(const sync::EngineOptions& options, ScanMode mode, std::uint64_t seed) {
    options_ = options;
    policy_ = sync::ModePolicy::fixed(
        {mode, mode == ScanMode::bloom ? p2p::FilterRecipients::any_peer : p2p::FilterRecipients::nobody,
         options.goal.seeks_unconfirmed()});
    start_engine(seed);
}

void App::start(const sync::EngineOptions& options, const Privacy& setting, std::uint64_t seed) {
    options_ = options;
    sync::ModePolicy::Settings settings = sync::policy_settings(options, file_.store);
    settings.privacy = setting;
    policy_ = sync::ModePolicy::create(network_, settings, internet_.now().steady).value();
    start_engine(seed);
}

void App::start_engine(std::uint64_t seed) {
    engine_ = std::make_unique<sync::Engine>(
        network_, file_.store, *policy_, options_,
        [rng = SeededRandom(seed)]() mutable { return rng.next(); },
        [this](Event event) { on_event(std::move(event)); }, internet_.now());
    internet_.attach(engine_.get());
}

bool App::run_until(const std::function<bool()>& condition, Duration longest) {
    const Instant limit = internet_.now().steady + longest;
    while (!condition()) {
        if (internet_.step(limit)) continue;
        if (!engine_ || !engine_->mode_changed()) return false;
        options_.data_used = engine_->data_used();
        must(stop());
        start_engine(1);
    }
    return true;
}

void App::run_for(Duration time) {
    run_until([] { return false; }, time);
}

Result<void> App::stop() {
    Result<void> outcome = engine_->close(internet_.now());
    kill();
    return outcome;
}

void App::kill() {
    internet_.attach(nullptr);
    engine_.reset();
    file_.store.roll_back();
}

void App::amend(const std::function<void(scan::ScanState&)>& change) {
    scan::ScanState state = file_.store.scan_state();
    change(state);
    file_.store.put_scan_state(state);
    file_.store.commit();
}

void App::rescan(const std::optional<Birthday>& from) {
    amend([&](scan::ScanState& state) { scan::scan_again(state, network_, file_.store, from, false); });
}

void App::watch_spare(const std::optional<Birthday>& birthday) {
    amend([&](scan::ScanState& state) {
        must(scan::watch_more(state, network_, file_.store, {&file_.keyring.entries().back(), 1}, birthday));
    });
}

void App::reserve_address() {
    store::reserve_address(file_.store, network_).value();
    file_.store.commit();
}

Status App::status() const {
    return file_.read(
        [&](store::Store& store) { return store::status(store, network_, internet_.now().wall); });
}

Balance App::balance() const {
    return file_.read(
        [&](store::Store& store) { return store::balance(store, network_, internet_.now().wall); });
}

std::vector<HistoryEntry> App::history() const {
    return file_.read([](store::Store& store) { return store::history(store); });
}

std::vector<Coin> App::coins() const {
    return file_.read([&](store::Store& store) { return store::coins(store, network_); });
}

}  // namespace petal::sim
