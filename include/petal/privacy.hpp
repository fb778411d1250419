// The privacy setting: how many of other people's scripts the filter matches beside the wallet's own, what
// that costs, and what it hides. Such a script is a decoy.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "petal/bytes.hpp"
#include "petal/types.hpp"

namespace petal {

struct Network;

enum class ScanMode {
    bloom,    ///< BIP37: peers match blocks against the wallet's filter.
    compact,  ///< BIP157: the wallet matches each block's filter, and sends none.
    blocks,   ///< The wallet reads every block whole, and sends no filter.
};

/// `bloom`, `compact` or `blocks`.
[[nodiscard]] std::string_view to_string(ScanMode mode);

/// The default value is the `auto` preset: only peers that the app names may be sent a Bloom filter. Giving
/// `rate` any value is the decision to send a filter of that rate to any peer.
struct Privacy {
    /// Stands in `rate` while none has been chosen.
    static constexpr double unchosen = -1;

    /// The false-positive rate that the base filter is padded to, at most 0.1. Zero means no padding, and is
    /// allowed only with peers that the app names.
    double rate = unchosen;
    /// The most coins that a filter carries, decoys included. The wallet's own are carried even past it.
    std::uint32_t coin_cap = 2000;
    /// The `max` preset: never send a filter. The other two fields are then zero.
    bool compact_only = false;

    /// `auto`, `own-node`, `frugal`, `balanced`, `wide`, `max`, a rate such as `5e-5` or `0.01%`, or a budget
    /// such as `50MB`.
    [[nodiscard]] static Result<Privacy> parse(std::string_view setting);
    /// The same for a wallet on this network. A budget needs Bitcoin's traffic.
    [[nodiscard]] static Result<Privacy> parse_for(std::string_view setting, const Network& network);
    /// The rate that costs about this much with both witnesses, in the model of `PrivacyEstimate`. It goes no
    /// higher than `wide`. Like any rate, it sends a Bloom filter to any peer, even if `auto` is cheaper.
    [[nodiscard]] static Result<Privacy> for_budget(double megabytes_a_month);

    /// Checks a value that an app filled in.
    [[nodiscard]] Result<void> validate() const;
    /// The same. Every setting works on every network.
    [[nodiscard]] Result<void> validate_for(const Network& network) const;
    /// Whether this is `auto`.
    [[nodiscard]] constexpr bool automatic() const { return rate == unchosen; }
    /// `rate`, or under `auto` that of `balanced`.
    [[nodiscard]] constexpr double filter_rate() const { return automatic() ? 1e-4 : rate; }
    /// The name of the preset that it equals, or `custom`.
    [[nodiscard]] std::string_view preset() const;

    friend bool operator==(const Privacy&, const Privacy&) = default;
};

/// Modelled on four Bitcoin mainnet blocks of 2024, over a wallet's first year. No figure here is a wallet's
/// own. Quote it only where `PeerProtocol::bitcoin_traffic` is set.
struct PrivacyEstimate {
    /// Both ways and with both witnesses, for 30 days of blocks and a sync each day. For `max`, and for
    /// `auto` among strangers, compact filters and the blocks that match. Unconfirmed payments are extra.
    double megabytes_a_month = 0;
    /// Those left to an observer who holds every filter sent. Zero for `auto` and `max`, which need none.
    double decoy_scripts = 0;
    double decoy_coins = 0;

    /// Interpolated between the presets. Nothing for a rate above that of `wide`.
    [[nodiscard]] static std::optional<PrivacyEstimate> for_rate(double rate);
};

struct PrivacyPreset {
    std::string_view name;
    Privacy privacy;
    PrivacyEstimate modelled;
};

/// In order of rate, then `auto`, then `max`. `auto` has no rate of its own: see `Privacy::automatic`.
[[nodiscard]] std::span<const PrivacyPreset> privacy_presets();

/// What follows from a new setting, in sentences for the user.
struct PrivacyChange {
    /// False if the wallet already had that setting.
    bool changed = false;
    /// Each way in which the wallet now hides less than it did, or less than the setting suggests.
    std::vector<std::string> warnings;
    std::vector<std::string> notes;
};

/// Why one who holds the wallet's filter can tell a script from the decoys.
enum class ExposureCause {
    shared_transaction,  ///< It is spent with, pays change to, or is paid with another of the wallet's.
    many_coins,          ///< It holds more coins than are ever carried for a decoy.
    shared_key,          ///< Its key is also watched under another script type.
};

[[nodiscard]] std::string_view to_string(ExposureCause cause);
/// For the user: what happened, and what to do about it.
[[nodiscard]] std::string_view explain(ExposureCause cause);
/// The same, since its advice can be followed on every network.
[[nodiscard]] std::string explain(ExposureCause cause, const Network& network);

struct ExposedScript {
    Bytes script;
    std::optional<std::string> address;
    /// In ascending order; never empty.
    std::vector<ExposureCause> causes;
};

/// What one peer has been told that depends on the wallet.
struct Disclosure {
    /// `HOST:PORT`. Empty for peers that are not on record: those that a wallet met before it kept this list,
    /// and the oldest of a very long list.
    std::string peer;
    /// The user or the app chose it. Any other peer is a stranger.
    bool named = false;
    /// The lowest rate of the Bloom filters that it was sent. Unset if it was sent none.
    std::optional<double> filter_rate;
    /// Blocks that it was asked for because their compact filters matched.
    std::uint64_t matched_blocks = 0;
    /// The epoch if that is not on record.
    UnixTime last_told;

    friend bool operator==(const Disclosure&, const Disclosure&) = default;
};

/// This wallet's own figures, from the confirmed blocks that it has scanned.
struct PrivacyReport {
    Privacy setting;
    /// Of the base filter, from the bits that are set; above the setting's if the wallet has grown or is too
    /// large. Zero for `max`.
    double rate = 0;
    /// Of the next filter to be sent: the base and the coins carried with it.
    double wire_rate = 0;
    /// Of the bits that every base filter sent has had in common. Observers keep filters, so this is the rate
    /// that counts. Unset if none was ever sent.
    std::optional<double> lowest_rate_sent;

    /// Blocks scanned since the setting last changed, and the traffic, both ways and with all peers, for each
    /// day's worth of them.
    std::uint64_t measured_blocks = 0;
    std::optional<double> bytes_a_day;

    /// The wallet's scripts that have been paid, and its unspent coins.
    std::uint64_t own_scripts = 0;
    std::uint64_t own_coins = 0;
    /// Decoys of the base filter that were paid once and never dropped from the carried coins, and how many
    /// of them are unspent.
    std::uint64_t decoy_scripts = 0;
    std::uint64_t decoy_coins = 0;
    /// The wallet's share of an observer's candidates at the lowest rate sent; lower is better. A best case,
    /// as it leaves out the transaction graph. Unset with no filter sent, or nothing to find.
    std::optional<double> script_precision;
    std::optional<double> coin_precision;

    /// Among those that have been paid, in order of script.
    std::vector<ExposedScript> exposed;
    /// What these figures mean for this wallet, in sentences for the user.
    std::vector<std::string> advice;
    /// Who has been told what, the most recent first.
    std::vector<Disclosure> disclosures;
};

}  // namespace petal
