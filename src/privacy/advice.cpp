#include "privacy/advice.hpp"

#include <fmt/core.h>

#include "privacy/base_filter.hpp"
#include "privacy/carry_set.hpp"

namespace petal {
namespace {

std::string shared_transaction_text(std::string_view remedy) {
    return fmt::format(
        "It is in one transaction with another of this wallet's addresses, as when coins are spent together "
        "or with change. Decoys almost never meet like that, so no rate hides it. For a wallet that spends, "
        "use {}.",
        remedy);
}

}  // namespace

std::string_view to_string(ExposureCause cause) {
    switch (cause) {
        case ExposureCause::shared_transaction:
            return "shared_transaction";
        case ExposureCause::many_coins:
            return "many_coins";
        case ExposureCause::shared_key:
            break;
    }
    return "shared_key";
}

std::string_view explain(ExposureCause cause) {
    static_assert(privacy::max_coins_per_decoy == 16);
    static const std::string with_max = shared_transaction_text("max or your own node");
    switch (cause) {
        case ExposureCause::shared_transaction:
            return with_max;
        case ExposureCause::many_coins:
            return "It holds more than 16 coins. The filter never carries so many for a decoy, so it stands "
                   "out. Give each payer a new address.";
        case ExposureCause::shared_key:
            break;
    }
    return "Its key is watched under more than one script type, and a decoy would match only one. Watch just "
           "the type that you use, in a wallet with new keys.";
}

std::string explain(ExposureCause cause, const Network& network) {
    if (cause == ExposureCause::shared_transaction && !network.protocol.compact_filters)
        return shared_transaction_text("your own node");
    return std::string(explain(cause));
}

namespace privacy {
namespace {

constexpr std::string_view only_new_keys_escape = "Only a wallet with new keys escapes it.";

/// Padding stops just past its goal, so rates that differ by less are the same.
bool clearly_below(double rate, double other) {
    return rate < 0.99 * other;
}

std::string no_cover() {
    return "An own-node filter has no padding: whoever sees it can pick out this wallet's addresses. It is "
           "sent only to the peers that you name, so name only your own node.";
}

std::string filter_is_kept(double lowest_rate_sent) {
    return fmt::format(
        "A filter with a rate of {:.3g} has already been sent, and cannot be taken back. Peers that "
        "kept it can still test this wallet's addresses against it, even those not yet used. {}",
        lowest_rate_sent, only_new_keys_escape);
}

/// Nothing if the filter has the rate that was asked for.
std::optional<std::string> excess(const Privacy& setting, double rate) {
    if (setting.filter_rate() == 0 || !clearly_below(setting.filter_rate(), rate)) return std::nullopt;
    return fmt::format(
        "The filter's true rate is {:.3g}, above the {:.3g} that is set, because of how much the "
        "wallet watches. That costs more data, and no payment is missed.",
        rate, setting.filter_rate());
}

void warn_of_new_filter(const Position& before, const Position& after, std::optional<double> lowest,
                        std::vector<std::string>& warnings) {
    if (before.setting.compact_only) {
        warnings.push_back(fmt::format(
            "Leaving max: the next sync sends peers a Bloom filter with a rate of {:.3g}. With it they can "
            "recognise this wallet and find the addresses that its spends link, past and future.",
            after.rate));
    } else if (after.rate < before.rate || after.setting.filter_rate() < before.setting.filter_rate()) {
        warnings.push_back(
            fmt::format("The new setting is lower: the filter's rate goes from {:.3g} to {:.3g}. A "
                        "lower rate leaves fewer decoys to hide among, and a filter that has "
                        "been sent cannot be taken back.",
                        before.rate, after.rate));
    } else if (after.setting.coin_cap < before.setting.coin_cap) {
        warnings.push_back(
            fmt::format("The filter carries at most {} coins instead of {}, so fewer decoy coins "
                        "hide the balance.",
                        after.setting.coin_cap, before.setting.coin_cap));
    }
    if (hides_nothing(after.setting)) warnings.push_back(no_cover());
    if (!lowest) return;
    if (clearly_below(after.rate_once_sent, std::min(*lowest, after.rate))) {
        warnings.push_back(
            fmt::format("A peer that compares the new filter with earlier ones can bring the rate "
                        "down to {:.3g}. To avoid that, go back to the old setting before you sync.",
                        after.rate_once_sent));
    } else if (clearly_below(*lowest, after.rate)) {
        warnings.push_back(filter_is_kept(*lowest));
    }
}

}  // namespace

PrivacyChange consequences(const Position& before, const Position& after,
                           std::optional<double> lowest_rate_sent) {
    PrivacyChange change{.changed = true};
    if (after.setting.compact_only) {
        if (lowest_rate_sent) change.warnings.push_back(filter_is_kept(*lowest_rate_sent));
        change.notes = {
            "No filter is sent from now on. The wallet needs peers that serve compact filters, and sees a "
            "payment only once it is confirmed.",
            "What has been scanned is kept."};
        return change;
    }
    warn_of_new_filter(before, after, lowest_rate_sent, change.warnings);
    if (std::optional<std::string> note = excess(after.setting, after.rate))
        change.notes.push_back(std::move(*note));
    if (after.scripts < before.scripts) {
        change.notes.push_back(
            fmt::format("The wallet watches {} scripts instead of {}. That still covers every "
                        "address in use, and the gap limit beyond.",
                        after.scripts, before.scripts));
    }
    change.notes.emplace_back(
        "The next sync scans again from the birthday, to find the new filter's decoys. The history is kept.");
    return change;
}

std::vector<std::string> advice(const PrivacyReport& report, ScanMode last_mode, bool scan_complete,
                                const Network& network) {
    std::vector<std::string> lines;
    const Privacy& setting = report.setting;
    if (!report.lowest_rate_sent) {
        lines.emplace_back(
            setting.compact_only
                ? "No filter has ever been sent. Peers learn only which blocks the wallet fetches."
            : network.protocol.compact_filters
                ? "No filter has been sent yet. To keep it so, set max before the next sync."
                : "No filter has been sent yet. To keep it from strangers, sync only with a node of your "
                  "own.");
    } else if (setting.compact_only || clearly_below(*report.lowest_rate_sent, report.rate)) {
        lines.push_back(filter_is_kept(*report.lowest_rate_sent));
    }
    if (hides_nothing(setting)) lines.push_back(no_cover());
    if (std::optional<std::string> note = excess(setting, report.rate)) lines.push_back(std::move(*note));
    if (!network.protocol.bitcoin_traffic && setting.filter_rate() > 0) {
        lines.push_back(fmt::format(
            "The presets' rates were chosen for Bitcoin. Decoys are other people's payments, so on a quieter "
            "chain the same rate gives far fewer. On {}, go by the decoys counted for this wallet.",
            printable(network.name)));
    }
    if (!report.lowest_rate_sent) return lines;

    if (setting.compact_only || last_mode == ScanMode::compact) {
        lines.emplace_back("Decoys are not counted in blocks that are scanned by compact filters.");
    } else if (!scan_complete) {
        lines.emplace_back("The scan is not complete, so not all decoys have been counted.");
    } else if (setting.filter_rate() > 0 && report.decoy_scripts == 0) {
        lines.emplace_back(
            "No decoy has been paid since the birthday, so the filter hides nothing yet. Cover "
            "comes from other people's payments, and a quiet network has few.");
    }
    return lines;
}

}  // namespace privacy
}  // namespace petal
