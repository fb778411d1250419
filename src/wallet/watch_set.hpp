// The scripts that a wallet watches, and the base filter that stands for them. The two change only together.
//
// Unused scripts are invisible on the chain, so the lookahead is the padding. A range grows by doubling,
// since an addition is hidden only by the other matches that come with it.
#pragma once

#include <span>
#include <vector>

#include "keys/import/watch_list.hpp"
#include "wallet/wallet_storage.hpp"

namespace petal::wallet {

class WatchSet {
public:
    /// Of ranged descriptors, in all. The filter is useless long before this.
    static constexpr std::uint32_t max_scripts = 5'000'000;

    /// A new wallet's secret: from its extended keys if it has any, and else `random`.
    [[nodiscard]] static privacy::Secret secret_for(std::span<const keys::WatchEntry> entries,
                                                    const Hash256& random);
    /// Fills a new wallet's records, which hold only its settings.
    [[nodiscard]] static Result<void> create(WalletStorage& storage,
                                             std::span<const keys::WatchEntry> entries);

    /// What a damaged wallet still tells of its watch set.
    struct Remains {
        FilterRecipe recipe;
        std::vector<Keychain> keychains;
    };
    /// Like `create`, with an entry for each keychain, but gives the base that the wallet had, bit for bit.
    /// Any other would be a second test for an observer.
    static void recreate(WalletStorage& storage, std::span<const keys::WatchEntry> entries,
                         const Remains& remains);
    /// Makes the base anew for the stored settings, in records that have these keychains and no scripts. The
    /// first keychains fill it as they would a new wallet's, under the same tweak, so that bases nest; what
    /// was added since, or is needed to cover the gap limit, follows as one padded step.
    [[nodiscard]] static Result<void> rebuild(WalletStorage& storage, std::span<const Keychain> keychains,
                                              const AddressFormat& format);

    WatchSet(WalletStorage& storage, const AddressFormat& format);

    [[nodiscard]] const Settings& settings() const { return settings_; }
    [[nodiscard]] const BloomFilter& base() const { return record_.base.filter; }
    /// Changes whenever the scripts may have.
    [[nodiscard]] std::uint64_t version() const { return version_; }
    /// Records that a peer is to get the base. Returns the rate of all the bases sent, taken together.
    [[nodiscard]] double note_sent();

    /// Adds descriptors and finishes the growth that they bring. Returns whether any was new.
    [[nodiscard]] Result<bool> add(std::span<const keys::WatchEntry> entries);

    /// Plans to double each range whose end is within the gap limit of an index in use. Returns whether any
    /// was.
    [[nodiscard]] Result<bool> plan_growth();
    [[nodiscard]] bool growing() const { return growing_; }
    /// Does a fraction of a second's work on the planned growth, so that a sync stays quick to stop.
    void grow();

private:
    void begin_step();
    void add_scripts(std::vector<WatchedScript> scripts);
    [[nodiscard]] Result<bool> grow_fully();

    WalletStorage& storage_;
    const AddressFormat& format_;
    Settings settings_;
    FilterRecord record_;
    bool growing_ = false;
    std::uint64_t version_ = 0;
    /// Set at the first sending. Growth only adds bits, so it cannot change this.
    std::optional<double> sent_rate_;
};

/// Whether a keychain's range must grow before it can be trusted to hold all that a restore would reach.
[[nodiscard]] bool needs_growth(const Keychain& keychain, std::uint32_t gap_limit);

/// The descriptor of a stored keychain.
[[nodiscard]] keys::Descriptor descriptor_of(const Keychain& keychain, const AddressFormat& format);

}  // namespace petal::wallet
