#include "privacy/advice.hpp"

#include <set>

#include <fmt/core.h>

#include "privacy/base_filter.hpp"
#include "privacy/carry_set.hpp"

namespace petal {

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
    switch (cause) {
        case ExposureCause::shared_transaction:
            return "It is in one transaction with another of this wallet's addresses, as when coins are "
                   "spent together or with change. Decoys almost never meet like that, so no rate hides it. "
                   "For a wallet that spends, use auto, max or your own node.";
        case ExposureCause::many_coins:
            return "It holds more than 16 coins. The filter never carries so many for a decoy, so it stands "
                   "out. Give each payer a new address.";
        case ExposureCause::shared_key:
            break;
    }
    return "Its key is watched under more than one script type, and a decoy would match only one. Watch just "
           "the type that you use, in a wallet with new keys.";
}

std::string explain(ExposureCause cause, const Network&) {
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
    const bool opens_to_strangers =
        before.setting.automatic() && !after.setting.automatic() && !hides_nothing(after.setting);
    if (opens_to_strangers) {
        warnings.push_back(
            fmt::format("Leaving auto: the next sync sends strangers a Bloom filter with a rate of {:.3g}, "
                        "unless you name its peers. With it they can recognise this wallet and find the "
                        "addresses that its spends link, past and future.",
                        after.rate));
    }
    if (before.setting.compact_only && after.setting.automatic()) {
        warnings.push_back(
            fmt::format("Leaving max: a peer that you name may be sent a Bloom filter with a rate of {:.3g}, "
                        "so name only nodes that you trust.",
                        after.rate));
    } else if (before.setting.compact_only) {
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
    } else if (after.setting.automatic() || clearly_below(*lowest, after.rate)) {
        warnings.push_back(filter_is_kept(*lowest));
    }
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Some of a wallet's peers.
struct Audience {
    std::set<std::string_view> listed;
    bool unlisted = false;

    void add(const Disclosure& told) {
        unlisted |= told.peer.empty();
        if (!told.peer.empty()) listed.insert(told.peer);
    }
    [[nodiscard]] bool empty() const { return listed.empty() && !unlisted; }
    [[nodiscard]] std::string text(std::string_view noun) const {
        if (listed.empty()) return fmt::format("{}s that are not on record", noun);
        return counted(listed.size(), noun) + (unlisted ? ", and others that are not on record" : "");
    }
};

/// A report's disclosures, added up.
struct Told {
    explicit Told(const PrivacyReport& report) {
        for (const Disclosure& told : report.disclosures) {
            if (told.filter_rate) (told.named ? named : strangers).add(told);
            if (told.matched_blocks > 0) block_sources.add(told);
            blocks += told.matched_blocks;
        }
        // As when an older Petal was still syncing after the wallet had been migrated.
        strangers.unlisted |= report.lowest_rate_sent && strangers.empty() && named.empty();
    }
    [[nodiscard]] bool stranger_may_hold_filter() const { return !strangers.empty(); }

    /// Those that were sent a filter.
    Audience strangers;
    Audience named;
    Audience block_sources;
    std::uint64_t blocks = 0;
};

std::string who_holds_a_filter(const Told& told, const Privacy& setting) {
    if (told.strangers.empty() && told.named.empty()) {
        std::string none_sent = "No filter has ever been sent, to a stranger or to a named peer.";
        if (setting.compact_only || hides_nothing(setting)) return none_sent;
        return none_sent + (setting.automatic()
                                ? " Under auto, only a peer that you name may be sent one."
                                : " To keep it from strangers, set auto or max before the next sync.");
    }
    const std::string to_strangers =
        told.strangers.empty() ? "No stranger has ever been sent a filter."
        : told.strangers.listed.empty()
            ? "A filter has been sent to peers that are not on record, and they may have been strangers."
            : fmt::format("A filter has been sent to {}.", told.strangers.text("stranger"));
    if (!told.named.empty())
        return fmt::format("{} One has been sent to {}.", to_strangers, told.named.text("named peer"));
    return to_strangers + (told.strangers.unlisted ? " No named peer is on record as having been sent one."
                                                   : " No named peer has been sent one.");
}

std::string what_requests_tell(const Told& told) {
    const std::string birthday =
        "Every peer that the wallet scans from can learn its birthday, from the first block that it asks "
        "about.";
    if (told.blocks == 0)
        return birthday + " No fetch of a block that matched a compact filter is on record.";
    return fmt::format(
        "{} The wallet has fetched {} that matched a compact filter, from {}. A peer can guess that a block "
        "which it was asked for holds a transaction of the wallet's, but is not told which.",
        birthday, counted(told.blocks, "block"), told.block_sources.text("peer"));
}

std::string_view what_is_rescanned(Rescan rescan) {
    switch (rescan) {
        case Rescan::of_unfiltered_blocks:
            return "The filter and the history are kept. A sync by Bloom filter first goes over the blocks "
                   "that were scanned without one, to find their decoys.";
        case Rescan::for_decoys:
            return "The next sync scans again from the birthday, to find the new filter's decoys. The "
                   "history is kept.";
        case Rescan::for_scripts:
            return "The wallet now watches further along its addresses, since unused ones pad the filter "
                   "that a named peer may be sent. The next sync scans again from the birthday, for payments "
                   "to those. The history is kept.";
        case Rescan::none:
            break;
    }
    return "What has been scanned is kept.";
}

}  // namespace

PrivacyChange consequences(const Position& before, const Position& after,
                           std::optional<double> lowest_rate_sent, Rescan rescan) {
    PrivacyChange change{.changed = true};
    if (after.setting.compact_only) {
        if (lowest_rate_sent) change.warnings.push_back(filter_is_kept(*lowest_rate_sent));
        change.notes = {
            "No filter is sent from now on. The wallet scans by compact filters or, where no peer serves "
            "them, by whole blocks, which take far more data. While following, it sees unconfirmed payments "
            "by fetching every transaction that is relayed.",
            std::string(what_is_rescanned(rescan))};
        return change;
    }
    warn_of_new_filter(before, after, lowest_rate_sent, change.warnings);
    if (after.setting.automatic()) {
        change.notes.emplace_back(
            "No stranger is sent a filter from now on. From strangers, the wallet scans by compact filters "
            "or whole blocks, and while following it sees unconfirmed payments by fetching every transaction "
            "that is relayed.");
    }
    if (std::optional<std::string> note = excess(after.setting, after.rate))
        change.notes.push_back(std::move(*note));
    if (after.scripts < before.scripts) {
        change.notes.push_back(
            fmt::format("The wallet watches {} scripts instead of {}. That still covers every "
                        "address in use, and the gap limit beyond.",
                        after.scripts, before.scripts));
    }
    change.notes.emplace_back(what_is_rescanned(rescan));
    return change;
}

std::vector<std::string> advice(const PrivacyReport& report, ScanMode last_mode, bool scan_complete,
                                const Network& network) {
    const Privacy& setting = report.setting;
    const Told told(report);
    std::vector<std::string> lines{who_holds_a_filter(told, setting), what_requests_tell(told)};
    if (report.lowest_rate_sent &&
        (setting.compact_only || (setting.automatic() && told.stranger_may_hold_filter()) ||
         clearly_below(*report.lowest_rate_sent, report.rate))) {
        lines.push_back(filter_is_kept(*report.lowest_rate_sent));
    }
    if (hides_nothing(setting)) lines.push_back(no_cover());
    // Under `auto` the filter may never be used, and then its figures are of no concern.
    if (setting.automatic() && !report.lowest_rate_sent) return lines;
    if (std::optional<std::string> note = excess(setting, report.rate)) lines.push_back(std::move(*note));
    if (!network.protocol.bitcoin_traffic && setting.filter_rate() > 0) {
        lines.push_back(fmt::format(
            "The presets' rates were chosen for Bitcoin. Decoys are other people's payments, so on a quieter "
            "chain the same rate gives far fewer. On {}, go by the decoys counted for this wallet.",
            printable(network.name)));
    }
    if (!report.lowest_rate_sent) return lines;

    if (setting.compact_only || last_mode != ScanMode::bloom) {
        lines.emplace_back("Decoys are not counted in blocks that are scanned without a Bloom filter.");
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
