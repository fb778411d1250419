// What each wallet puts in its filter.
#pragma once

#include <memory>
#include <optional>

#include "audit/model.hpp"
#include "petal/bloom_filter.hpp"
#include "petal/privacy.hpp"

namespace petal::audit {

/// What a wallet is known to put in each filter for a used script, beside the script's hash and its unspent
/// outpoint. The observer tests for these too.
struct ExtraElements {
    bool public_key = false;
    bool spent_outpoint = false;
};

class Policy {
public:
    virtual ~Policy() = default;

    /// The filter that it sends before the block of this height.
    [[nodiscard]] virtual BloomFilter load(Height height) = 0;
    [[nodiscard]] virtual ExtraElements tells() const { return {}; }

    /// Set if it carries strangers' coins: it does so for those whose scripts match this. Only such a policy
    /// is charged for what the outpoints that a node adds do to its rate.
    [[nodiscard]] virtual const BloomFilter* base() const { return nullptr; }
    virtual void on_decoy(const Output& /*output*/, std::uint64_t /*script*/) {}
    /// Whether, before the day is out, it replaces a filter that has drifted to this rate.
    [[nodiscard]] virtual bool reloads(Height /*height*/, double /*rate*/) { return false; }
};

// The wallet and `rng` outlive the policy.

/// Built from the library's own base filter, secret and trim.
[[nodiscard]] std::unique_ptr<Policy> petal_policy(const Wallet& wallet, SeededRandom& rng,
                                                   const Privacy& privacy);
/// Modelled on those wallets' sources, and restarted each day. With `true_rate`, the rate that they ask for
/// is raised until the filter has that one.
[[nodiscard]] std::unique_ptr<Policy> bitcoinj_policy(const Wallet& wallet, SeededRandom& rng,
                                                      std::optional<double> true_rate);
[[nodiscard]] std::unique_ptr<Policy> breadwallet_policy(const Wallet& wallet, SeededRandom& rng,
                                                         std::optional<double> true_rate);

}  // namespace petal::audit
