// What `Client` is to the real engine and store, without its thread and its files.
#pragma once

#include <memory>
#include <stdexcept>

#include "sim/internet.hpp"
#include "sim/keyring.hpp"
#include "store/queries.hpp"
#include "sync/engine.hpp"

namespace petal::sim {

/// Pads next to nothing.
inline constexpr double tiny_rate = 1e-30;

inline constexpr Privacy auto_setting{};
inline constexpr Privacy max_setting{0, 0, true};
inline constexpr Privacy balanced_setting{1e-4, 2000};

/// For what cannot fail unless the test itself is wrong.
inline void must(const Result<void>& outcome) {
    if (!outcome) throw std::logic_error(outcome.error().message);
}

/// A new wallet's database, in memory. It watches every keychain but the spare.
class WalletFile {
public:
    WalletFile(const Keyring& keyring, std::uint32_t gap_limit, const Privacy& privacy,
               const PaymentRules& rules = {});

    /// Makes it new again, which is far quicker than making another.
    void reset(const scan::ScanState& origin);

    /// Runs a query on what is committed, or on what the engine has yet to commit, and leaves it so.
    template <typename Read>
    auto read(Read query) {
        const bool was_open = store.in_transaction();
        auto answer = query(store);
        if (!was_open) store.commit();
        return answer;
    }
    /// Rises with each row that is written.
    [[nodiscard]] std::int64_t changes();

    const Keyring& keyring;
    store::Store store;

private:
    store::Database& database_;
    std::vector<std::string> restore_;
};

class App {
public:
    App(const Network& network, WalletFile& file, Internet& internet)
        : network_(network), file_(file), internet_(internet) {}
    App(const App&) = delete;
    App& operator=(const App&) = delete;
    ~App() { kill(); }

    /// A run that stays in one mode.
    void start(const sync::EngineOptions& options, ScanMode mode = ScanMode::bloom, std::uint64_t seed = 1);
    /// A run in the modes that this setting allows. An engine that ends for a change is followed by the next.
    /// The wallet's own setting, which keeps its filter small, stays as it is.
    void start(const sync::EngineOptions& options, const Privacy& setting, std::uint64_t seed = 1);
    [[nodiscard]] sync::Mode mode() const { return policy_.value().mode(); }
    [[nodiscard]] bool running() const {
        return engine_ && (!engine_->finished() || engine_->mode_changed());
    }
    /// Runs until the condition holds, the run ends or the time is up. Returns the condition.
    bool run_until(const std::function<bool()>& condition, Duration longest);
    void run_for(Duration time);
    /// Commits, and says how the run ended.
    Result<void> stop();
    void kill();

    // As `Client` does them, between runs.
    void rescan(const std::optional<Birthday>& from);
    void watch_spare(const std::optional<Birthday>& birthday);
    void reserve_address();

    [[nodiscard]] Status status() const;
    [[nodiscard]] Balance balance() const;
    [[nodiscard]] std::vector<HistoryEntry> history() const;
    [[nodiscard]] std::vector<Coin> coins() const;

    sync::EventSink on_event = [](const Event&) {};

private:
    void start_engine(std::uint64_t seed);
    void amend(const std::function<void(scan::ScanState&)>& change);

    const Network& network_;
    WalletFile& file_;
    Internet& internet_;
    sync::EngineOptions options_;
    std::optional<sync::ModePolicy> policy_;
    std::unique_ptr<sync::Engine> engine_;
};

}  // namespace petal::sim
