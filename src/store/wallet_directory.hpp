// A wallet's place on disk: making it, opening it, guarding it against a second sync, and repairing it.
// Every call may throw `Failure`.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>

#include "store/store.hpp"
#include "wallet/watch_set.hpp"

namespace petal::store {

/// All that a wallet cannot fetch again from peers.
struct WalletDefinition {
    NetworkId network;
    wallet::Settings settings;
    scan::ScanState origin;
    std::vector<keys::WatchEntry> entries;
    /// For a repair, which must come to the filter that peers have already seen.
    std::optional<wallet::WatchSet::Remains> remains;
    std::vector<wallet::BroadcastRecord> broadcasts;
    std::vector<Disclosure> disclosures;
};

/// Lays out a new wallet in an empty store, and commits.
[[nodiscard]] Result<void> build(Store& store, const WalletDefinition& definition);

class WalletDirectory {
public:
    /// The file does not hold the rules of its network, which every store opened here is given.
    explicit WalletDirectory(const std::filesystem::path& path, const PaymentRules& rules = {})
        : path_(std::filesystem::absolute(path)), rules_(rules) {}

    /// The wallet appears whole or not at all.
    [[nodiscard]] Result<void> create(const WalletDefinition& definition) const;
    /// The store is in a transaction, on a file whose pages all come from one commit. It migrates an older
    /// format first. If that fails, a reader is still served, as if it had not.
    [[nodiscard]] Store open(Access access) const;
    /// Reads as little as it can, so that a damaged wallet can still be opened for repair.
    [[nodiscard]] NetworkId network() const;

    /// The right to sync, which one holder has at a time. Throws `ErrorCode::busy`.
    [[nodiscard]] os::FileLock claim() const;
    /// Checks every page. Throws `ErrorCode::damaged`.
    void verify() const;
    /// For the holder of the claim. Makes a new wallet from what the damaged one watched, and keeps the old
    /// file beside it.
    [[nodiscard]] Result<void> repair(const Network& network) const;

private:
    [[nodiscard]] std::filesystem::path file() const { return path_ / "wallet.sqlite"; }
    void require_wallet() const;
    [[nodiscard]] os::FileLock enter_turnstile() const;
    [[nodiscard]] Database open_database() const;
    /// In whatever format the file has.
    [[nodiscard]] Store open_sealed(Access access) const;
    /// With `Access::write`, it first waits for any writer to finish.
    [[nodiscard]] Store open_for_salvage(Access access) const;
    [[nodiscard]] Result<void> install(const WalletDefinition& definition) const;

    std::filesystem::path path_;
    PaymentRules rules_;
    /// The file's commit count and time when its seal last held.
    std::shared_ptr<std::atomic<std::uint64_t>> sealed_state_ =
        std::make_shared<std::atomic<std::uint64_t>>();
};

}  // namespace petal::store
